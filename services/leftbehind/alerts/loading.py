"""Reads and checks the two files about alerts to people."""

from pathlib import Path

from leftbehind.alerts.rules import Rules
from leftbehind.alerts.texts import Texts


def load_alerts(alerts_file: Path | None, texts_file: Path | None) -> tuple[Rules, Texts]:
    rules = Rules.read(alerts_file)
    if rules.channels:
        from leftbehind.alerts.channels import check_channels

        check_channels(rules)
    return rules, Texts(texts_file)
