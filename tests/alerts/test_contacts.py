import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftbehind.alerts.channels import _service
from leftbehind.alerts.rules import Rules
from leftbehind.contacts import Addresses, addresses_in

MAIL, PHONE = Addresses(email="kim+taxi@example.com"), Addresses(phone="+442079460000")


@pytest.mark.parametrize(
    ("contact", "addresses"),
    [
        (" kim+taxi@example.com\n", MAIL),
        ("Kim Lee <kim+taxi@example.com>", MAIL),
        ("MAILTO:kim+taxi@example.com", MAIL),
        ({"E-Mail": "kim+taxi@example.com", "name": "Kim"}, MAIL),
        ("+44 (0)20 7946-0000", PHONE),
        ("tel:+44.20.7946.0000", PHONE),
        ("\u202a+44\u00a020\u00a07946\u00a00000\u202c", PHONE),
        ({"phone_number": "+442079460000", "Language": "pt_BR"}, PHONE._replace(language="pt-br")),
    ],
)
def test_an_address_is_read_however_it_is_typed(contact, addresses):
    assert addresses_in(contact) == addresses


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com/hook",
        "json://kim@example.com",
        "mailto://kim@example.com",
        "kim@example.com, lee@example.com",
        "kim@example.com\nBcc: lee@example.com",
        "kim@example.com?smtp=example.org",
        "kim@example.com&bcc=lee@example.com",
        "kim%40example.org@example.com",
        "kim@127.0.0.1",
        "020 7946 0000",
        "+442079460000/+442079460001",
        "+44\u0662\u066079460000",
    ],
)
def test_anything_else_is_no_address(text):
    assert addresses_in(text) == addresses_in({"email": text, "phone": text}) == Addresses()


@given(st.text("ab1.+'-_,;&?/:%# <>=", min_size=1, max_size=12))
def test_what_passes_reaches_apprise_as_that_one_receiver_or_none(name):
    addresses = addresses_in(f"k{name}@example.com")
    rules = Rules(channels={"mail": "mailto://127.0.0.1?from=a@fleet.example&to={email}"})

    if url := rules.url_for("mail", addresses):
        service = _service(url)
        assert [address for _, address in service.targets] in ([addresses.email], [])
        assert (service.smtp_host, service.cc, service.bcc) == ("127.0.0.1", set(), set())
    else:
        assert not addresses.email
