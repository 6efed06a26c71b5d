"""Failures that end a command with one message and no traceback."""


class CommandError(Exception):
    """The command could not do its work."""

    exit_code = 1


class UsageError(CommandError):
    """The command cannot use what it was given."""

    exit_code = 2
