"""The alerts file: the channels, and who hears what through them."""

import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StrictBool,
    ValidationError,
    model_validator,
)

from leftbehind.contacts import Addresses
from leftbehind.rides.case import ANSWERS, KINDS, UNRETURNED
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import Share, Wait, as_list, read_toml
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import CaseItem
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_OCCUPIED

MAX_CHANNELS = 32
_ADDRESS = re.compile(r"\{(\w*)\}")
_MAIL_URL = re.compile(
    r"(?i)mailtos?://([^:@/?#]+(:[^:@/?#]*)?@)?[\w.{}-]*(:\d+)?/?(\?[\w+-]+=.*)?"
)


def _as_names(value: object) -> object:
    names = as_list(value)
    return [str(name).lower() for name in names] if isinstance(names, list) else names


def _lower_keys(value: object) -> object:
    return {key.lower(): each for key, each in value.items()} if isinstance(value, dict) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Audience(_Table):
    via: Names | None = None
    picture: StrictBool = True


class Crew(Audience):
    above_confidence: Share = 0


class Passenger(Audience):
    above_confidence: Share | None = None
    wait_seconds: Wait = 10
    link_hours: Annotated[float, Field(gt=0, le=24 * 90, strict=True)] = 72


class Cleaning(Audience):
    kinds: Names = ("litter",)


class Rules(_Table):
    channels: Annotated[dict[str, SecretStr], BeforeValidator(_lower_keys)] = {}
    driver: Crew = Crew()
    passenger: Passenger = Passenger()
    staff: Crew = Crew()
    cleaning: Cleaning = Cleaning()

    @classmethod
    def read(cls, file: Path | None) -> "Rules":
        try:
            return cls.model_validate(read_toml(file) if file else {})
        except ValidationError as error:
            # Values stay out of the message, because the channels hold passwords.
            lines = (
                f"{'.'.join(map(str, each['loc'])) or 'the rules'} in {file}: "
                + ("there is no such key" if each["type"] == "extra_forbidden" else each["msg"])
                for each in error.errors()
            )
            raise SetupError("\n".join(lines).replace("Value error, ", "")) from None

    def audience(self, notice: str) -> Audience:
        audience: Audience = getattr(self, "staff" if notice in ANSWERS else notice)
        return audience

    def channels_for(self, notice: str) -> tuple[str, ...]:
        if (via := self.audience(notice).via) is not None:
            return tuple(dict.fromkeys(via))
        personal = (name for name in self.channels if self.address_kind(name))
        return tuple(personal) if notice in ("driver", "passenger") else ()

    def address_kind(self, channel: str) -> str:
        """`email` or `phone`, or nothing for a channel whose receivers are fixed."""
        return next(iter(_ADDRESS.findall(self.channels[channel].get_secret_value())), "")

    def url_for(self, channel: str, addresses: Addresses) -> str:
        """Nothing, where the channel needs an address that is lacking."""
        url, kind = self.channels[channel].get_secret_value().strip(), self.address_kind(channel)
        if kind and not getattr(addresses, kind):
            return ""
        return _ADDRESS.sub(lambda _: quote(getattr(addresses, kind), safe=""), url)

    def is_for(self, notice: str, record: RideRecord, item: CaseItem) -> bool:
        """Whether, as things stand, this notice should name the item."""
        if item.state not in UNRETURNED:
            return False
        if notice in ANSWERS:
            return item.answer == ANSWERS[notice]
        is_confirmed = item.state == cases.ITEM_STATE_CONFIRMED
        # In an occupied cabin, its owner may still be there.
        if not is_confirmed and record.result.verdict == VERDICT_OCCUPIED:
            return False
        is_litter = item.label in self.cleaning.kinds
        if notice == "cleaning" or is_litter:
            return notice == "cleaning" and is_litter
        if notice == "passenger" and (item.owner_uncertain or record.is_cancelled):
            return False
        least: float | None = getattr(self, notice).above_confidence
        return is_confirmed or (least is not None and item.seen.confidence > least)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.channels) > MAX_CHANNELS:
            raise ValueError(f"there are over {MAX_CHANNELS} channels")
        for name, url in self.channels.items():
            _check_channel(name, url.get_secret_value())
        used: set[str] = set()
        for who in ("driver", "passenger", "staff", "cleaning"):
            for name in self.channels_for(who):
                used.add(name)
                if name not in self.channels:
                    raise ValueError(f"{who}.via names {name!r}, which is not in [channels]")
                if who == "passenger" and not self.address_kind(name):
                    raise ValueError(f"passenger.via: {name} has no {{email}} or {{phone}}")
                if who == "staff" and self.address_kind(name):
                    raise ValueError(f"staff.via: {name} must name its receivers itself")
        if unused := [name for name in self.channels if name not in used]:
            raise ValueError(f"no `via` names the channel {unused[0]}")
        if unknown := [kind for kind in self.cleaning.kinds if kind not in KINDS]:
            raise ValueError(f"cleaning.kinds: {unknown[0]!r} is none of {', '.join(KINDS)}")
        return self


def _check_channel(name: str, url: str) -> None:
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name) or name in ("webhook", "mqtt"):
        raise ValueError(
            f"{name[:40]!r} is no name for a channel: use letters, digits, - and _, and neither "
            "webhook nor mqtt"
        )
    if len(kinds := set(_ADDRESS.findall(url))) > 1 or kinds - {"email", "phone"}:
        raise ValueError(f"channels.{name} may hold {{email}} or {{phone}}, and no other braces")
    server = re.split(r"[/?]", url.partition("://")[2])[0]
    # Apprise would take part of such a password for the server, and send the rest to it.
    is_mail = url.strip().lower().startswith("mailto")
    if server.count("@") > 1 or (is_mail and not _MAIL_URL.fullmatch(url.strip())):
        raise ValueError(
            f"channels.{name}: percent-encode any @ : / ? # in the user and the password, and name "
            "a mail's receiver with ?to="
        )
    if "{email}" in server:
        raise ValueError(f"channels.{name}: {{email}} may not choose the server; use ?to={{email}}")
