"""Reads and checks the two files about alerts to people."""

from pathlib import Path

from leftbehind.alerts.rules import Rules
from leftbehind.alerts.texts import Texts
from leftbehind.runtime.settings import Settings


def load_alerts(alerts_file: Path | None, texts_file: Path | None) -> tuple[Rules, Texts]:
    rules = Rules.read(alerts_file)
    if rules.channels:
        from leftbehind.alerts.channels import check_channels

        check_channels(rules)
    return rules, Texts(texts_file)


def missing_link(rules: Rules, settings: Settings) -> str:
    """A problem to report, and no reason to refuse to start: verdicts would stop too."""
    if rules.channels_for("passenger") and settings.link_url is None:
        return "passengers cannot answer their alerts, since link_url is not set"
    return ""
