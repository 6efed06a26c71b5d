"""The addresses in a contact. Nothing else in it is ever used to reach anyone."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

# Narrower than the standards, so that an address cannot hold a second one, a header or a URL.
_EMAIL = re.compile(
    r"[A-Za-z0-9_][A-Za-z0-9._+'-]{0,63}@([A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z-]{2,63}"
)
_PHONE = re.compile(r"\+[1-9][0-9]{6,14}")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}")


class Addresses(NamedTuple):
    email: str = ""
    phone: str = ""
    language: str = ""


def email_in(text: str) -> str:
    """Also from `Name <address>`."""
    named = re.fullmatch(r"[^<>@]*<([^<>]*)>", text.strip())
    address = re.sub(r"(?i)^mailto:", "", named[1] if named else text.strip())
    return address if _EMAIL.fullmatch(address) else ""


def phone_in(text: str) -> str:
    """Only with its country's code: any guess at that could reach a stranger."""
    number = re.sub(r"(?i)^tel:|\(0\)|[\s().\-\u2010-\u2015\u202a-\u202e]", "", text.strip())
    return number if _PHONE.fullmatch(number) else ""


def language_in(text: str) -> str:
    tag = text.strip().lower().replace("_", "-")
    return tag if _LANGUAGE.fullmatch(tag) else ""


def addresses_in(contact: str | Mapping[str, str]) -> Addresses:
    if isinstance(contact, str):
        return Addresses(email_in(contact), phone_in(contact))
    fields = {re.sub(r"[\s_-]", "", key.lower()): text for key, text in contact.items()}

    def first(read: Callable[[str], str], *keys: str) -> str:
        return next(filter(None, (read(fields.get(key, "")) for key in keys)), "")

    return Addresses(
        first(email_in, "email", "emailaddress", "mail"),
        first(phone_in, "mobile", "sms", "phone", "phonenumber"),
        first(language_in, "language", "lang", "locale"),
    )
