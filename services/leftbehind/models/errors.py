class ModelError(Exception):
    """A model cannot be found, loaded or understood."""


class SlowPathWarning(UserWarning):
    """The quick way failed, and a slower one gives the result."""
