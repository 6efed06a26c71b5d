"""The fleet's wording, in each of its languages, over the shipped English."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from leftbehind.contacts import language_in
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import read_toml
from leftbehind.v1.case_pb2 import CaseItem

SHIPPED = Path(__file__).with_name("texts.toml")
NOTICES = ("driver", "passenger", "staff", "cleaning", "mine", "not_mine")

_PLACEHOLDER = re.compile(r"\{+\s*(\w*)\s*\}+")
_IN_ALERTS = ("things", "vehicle", "place", "time", "ride", "link")
_TABLES = ("kinds", "cameras")

# A table's entries are under keys such as "kinds.phone".
Words = dict[str, str]


@dataclass(frozen=True)
class Wording:
    """In one language. What it returns is plain text."""

    language: str
    words: Words
    zone: ZoneInfo

    def say(self, key: str, **values: str) -> str:
        lines = (
            _PLACEHOLDER.sub(lambda found: values[found[1]], line)
            for line in self.words[key].strip().splitlines()
            if values.get("link") or "link" not in _PLACEHOLDER.findall(line)
        )
        return "\n".join(lines)

    def thing(self, item: CaseItem) -> str:
        return item.name or self.words.get(f"kinds.{item.label.casefold()}", item.label)

    def time(self, moment: float) -> str:
        return datetime.fromtimestamp(moment, self.zone).strftime(self.words["time_format"])

    def alert(
        self, notice: str, items: Sequence[CaseItem], moment: float, **values: str
    ) -> tuple[str, str]:
        """Its title and its body. `values` are the vehicle, the ride and the link."""
        places = (
            self.words.get(f"cameras.{camera.casefold()}", re.sub(r"[-_]", " ", camera))
            for item in items
            if (camera := item.seen.camera)
        )
        values |= {
            "things": self._listed(map(self.thing, items)),
            "place": self._listed(places) or self.words["somewhere"],
            "time": self.time(moment),
        }
        return " ".join(self.say(f"{notice}_title", **values).split()), self.say(notice, **values)

    def _listed(self, phrases: Iterable[str]) -> str:
        *first, last = dict.fromkeys(phrases) or [""]
        return f"{', '.join(first)} {self.words['and']} {last}" if first else last


class Texts:
    def __init__(self, file: Path | None = None) -> None:
        """Raises SetupError, naming the key, for a file that could not be used."""
        shipped = dict(read_toml(SHIPPED))
        own = dict(read_toml(file)) if file else {}
        language, zone = (str(own.pop(key, shipped[key])) for key in ("language", "time_zone"))
        self._english = _flattened(shipped["en"])
        self._tables: dict[str, Words] = {"en": {}}
        for name, table in own.items():
            if not language_in(name) or not isinstance(table, dict):
                raise SetupError(
                    f"{name!r} in {file}: expected language, time_zone, or a table such as [de]"
                )
            self._tables[language_in(name)] = words = _flattened(table)
            for key, text in words.items():
                if problem := self._problem(key, text):
                    raise SetupError(f"{name}.{key} in {file}: {problem}")
        self._default = language_in(language)
        if self._default not in self._tables:
            raise SetupError(f"'language' in {file}: there is no table [{language}]")
        try:
            self._zone = ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise SetupError(f"'time_zone' in {file}: give a name such as Europe/Berlin") from None

    @property
    def languages(self) -> list[str]:
        return list(self._tables)

    def wording(self, language: str = "") -> Wording:
        """pt-br falls back on pt, and a text that neither has on English."""
        chain = self._chain(language) or self._chain(self._default)
        # Names of places are better in the fleet's own language than as the cameras' ids.
        usual = self._tables[self._default]
        words = self._english | {k: text for k, text in usual.items() if k.startswith("cameras.")}
        for name in ("en", *chain):
            words |= self._tables[name]
        return Wording(chain[-1], words, self._zone)

    def untranslated(self, language: str) -> list[str]:
        chain = self._chain(language)
        own = {key for name in chain for key in self._tables[name]}
        return [] if "en" in chain else [key for key in self._english if key not in own]

    def _chain(self, language: str) -> list[str]:
        parts = language.split("-")
        names = ("-".join(parts[:count]) for count in range(1, len(parts) + 1))
        return [name for name in names if name in self._tables]

    def _problem(self, key: str, text: object) -> str:
        if key not in self._english and key.partition(".")[0] not in _TABLES:
            close = difflib.get_close_matches(key, self._english, n=1)
            return "there is no such text" + (f"; did you mean {close[0]}?" if close else "")
        if not isinstance(text, str) or not text.strip():
            return "must be a text"
        allowed: Sequence[str] = ("vehicle", "time") if key == "page_introduction" else ()
        if key.removesuffix("_title") in NOTICES:
            allowed = _IN_ALERTS
        for name in _PLACEHOLDER.findall(text):
            if name not in allowed:
                known = ", ".join(f"{{{each}}}" for each in allowed) or "none"
                return f"there is no placeholder {{{name}}}; it may use {known}"
        if key in NOTICES and all("link" in _PLACEHOLDER.findall(x) for x in text.split("\n") if x):
            return "needs a line without {link}, for when there is no link"
        return ""


def _flattened(table: Any) -> Words:
    words: Words = {}
    for key, value in table.items():
        if key.lower() in _TABLES and isinstance(value, Mapping):
            words |= {f"{key}.{name}".casefold(): text for name, text in value.items()}
        else:
            words[key.lower()] = value
    return words
