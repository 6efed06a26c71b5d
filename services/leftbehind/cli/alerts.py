"""`leftbehind alerts`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.extras import require
from leftbehind.cli.services import Config, setup_errors_explained

if TYPE_CHECKING:
    from leftbehind.alerts.rules import Rules
    from leftbehind.alerts.texts import Texts, Wording

alerts = typer.Typer(no_args_is_help=True, help="Try the alerts to people, with no server.")

AlertsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The rules.", show_default="the setting")
]
TextsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The wording.", show_default="the setting")
]


@alerts.command()
def check(
    alerts_file: AlertsFile = None, texts_file: TextsFile = None, config: Config = None
) -> None:
    """Check the rules and the texts, and show each alert in each language."""
    rules, texts = _load(alerts_file, texts_file, config)
    from leftbehind.alerts.texts import NOTICES

    for language in texts.languages:
        for notice in NOTICES:
            title, body = _sample(texts.wording(language), notice)
            via = ", ".join(rules.channels_for(notice)) or "no channel"
            indented = "".join(f"    {line}\n" for line in (title, *body.splitlines()))
            typer.echo(f"{notice} [{language}], by {via}\n{indented}")
        if lacking := texts.untranslated(language):
            typer.echo(f"[{language}] falls back on English for: {', '.join(lacking)}\n")


@alerts.command()
def send(
    channel: Annotated[str, typer.Argument(help="A name in the rules' channels.")],
    to: Annotated[str, typer.Option(help="A mail address or a phone number.")] = "",
    language: Annotated[str, typer.Option(help="Such as de.")] = "",
    alerts_file: AlertsFile = None,
    texts_file: TextsFile = None,
    config: Config = None,
) -> None:
    """Send a made-up alert, with a picture, through one channel."""
    rules, texts = _load(alerts_file, texts_file, config)
    from leftbehind.alerts import channels
    from leftbehind.contacts import addresses_in, language_in
    from leftbehind.runtime.errors import DeliveryError
    from leftbehind.samples import sample_pair

    if (channel := channel.lower()) not in rules.channels:
        raise UsageError(f"the channels are: {', '.join(rules.channels) or 'none'}")
    if not (url := rules.url_for(channel, addresses_in(to))):
        needed = "a mail address" if rules.address_kind(channel) == "email" else "a number with +"
        raise UsageError(f"{channel} needs {needed} in --to")
    notice = "passenger" if rules.address_kind(channel) else "staff"
    title, body = _sample(texts.wording(language_in(language)), notice)
    try:
        channels.send(url, title, body, [sample_pair("phone")[1]])
    except DeliveryError as error:
        raise CommandError(error) from None
    typer.echo("sent")


def _load(
    alerts_file: Path | None, texts_file: Path | None, config: Path | None
) -> tuple["Rules", "Texts"]:
    require("services")
    from leftbehind.alerts.loading import load_alerts, missing_link
    from leftbehind.runtime.settings import load_settings

    with setup_errors_explained():
        settings = load_settings(config, alerts_file=alerts_file, texts_file=texts_file)
        rules, texts = load_alerts(settings.alerts_file, settings.texts_file)
    if problem := missing_link(rules, settings):
        typer.echo(f"warning: {problem}", err=True)
    return rules, texts


def _sample(wording: "Wording", notice: str) -> tuple[str, str]:
    from leftbehind.v1.case_pb2 import CaseItem
    from leftbehind.v1.result_pb2 import Item

    label = "litter" if notice == "cleaning" else "phone"
    item = CaseItem(label=label, seen=Item(camera="rear-left"))
    values = {"vehicle": "cab-7", "ride": "a-test", "link": "https://example.com/link"}
    return wording.alert(notice, [item], time.time(), **values)
