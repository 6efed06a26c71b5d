import re

import pytest

from leftbehind.alerts.loading import load_alerts
from leftbehind.alerts.texts import NOTICES, Texts
from leftbehind.runtime.errors import SetupError
from leftbehind.v1.case_pb2 import CaseItem
from leftbehind.v1.result_pb2 import Item
from tests.support.cli import leftbehind
from tests.support.mail import pictures_in
from tests.support.tools import ROOT

EXAMPLES = ROOT / "examples"
MAIL = '[channels]\nmail = "mailto://user:hunter2@127.0.0.1?from=a@fleet.example&to={email}"\n'
DESK = '[channels]\ndesk = "json://user:hunter2@127.0.0.1"\n'


def saved(folder, text):
    (file := folder / "file.toml").write_text(text)
    return file


def said(texts, language="", notice="passenger", things=(("phone", "rear-left"),), link=""):
    items = [CaseItem(label=label, seen=Item(camera=camera)) for label, camera in things]
    return texts.wording(language).alert(notice, items, 0, vehicle="cab-7", ride="r", link=link)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAIL + "[passengers]", "passengers in .*: there is no such key"),
        (MAIL + "[passenger]\nabove_confidence = 99", "passenger.above_confidence in"),
        (MAIL + '[driver]\nvia = ["sms"]', "'sms', which is not in"),
        (MAIL + '[staff]\nvia = "mail"', "must name its receivers itself"),
        (DESK + '[passenger]\nvia = ["desk"]', "has no {email} or {phone}"),
        (DESK, "no `via` names the channel desk"),
        (MAIL + '[cleaning]\nkinds = ["rubbish"]', "'rubbish' is none of"),
        (MAIL.replace("{email}", "{contact}"), "no other braces"),
        ('[channels]\nx = "json://{email}"', "may not choose the server"),
        ('[channels]\nx = "pigeon://hunter2/{phone}"', "not a URL that Apprise can use"),
        *((MAIL.replace("hunter2", f"{a}hunter2"), "percent-encode") for a in "@:/#?"),
        (MAIL.replace("hunter2", "12/hunter2"), "percent-encode"),
        (MAIL.replace("{email}", "{email},boss@fleet.example"), "several receivers"),
        ("[channels", "is not TOML"),
    ],
)
def test_a_bad_rule_is_named_and_no_password_is(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause) as refusal:
        load_alerts(saved(tmp_path, text), None)

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[de]\npasenger = "x"', "did you mean passenger"),
        ('[de]\npassenger = "{contact}"', "there is no placeholder {contact}"),
        ('[de]\npage_title = "{link}"', "it may use none"),
        ('[de]\npassenger = "{things} {link}"', "needs a line without {link}"),
        ("[de]\ndriver = 3", "must be a text"),
        ('language = "fr"', r"there is no table \[fr\]"),
        ('time_zone = "CEST"', "such as Europe/Berlin"),
        ('passenger = "x"', "a table such as"),
    ],
)
def test_so_is_a_bad_text(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause):
        Texts(saved(tmp_path, text))


def test_things_and_places_are_listed_and_a_line_with_no_link_is_left_out():
    things = [("phone", "rear-left"), ("keys", "rear-left"), ("umbrella", "front")]

    assert said(Texts(), things=things) == (
        "Did you leave a phone, keys and an umbrella behind?",
        "You may have left a phone, keys and an umbrella in cab-7, rear left and front, "
        "on 1 January at 00:00 UTC.",
    )
    assert said(Texts(), link="L")[1].endswith("\nIs it yours? L")


def test_a_language_falls_back_on_its_family_and_an_unknown_one_on_the_fleets(tmp_path):
    file = saved(
        tmp_path,
        'language = "de"\ntime_zone = "Europe/Berlin"\n'
        '[de]\ndriver = "{things}, {place}, {time}"\ntime_format = "%H:%M"\n'
        'kinds.phone = "ein Handy"\ncameras.Rear-Left = "hinten links"\n'
        '[PT]\ndriver = "um {things}"\n[pt_BR]\nkinds.phone = "celular"',
    )
    texts = Texts(file)

    assert said(texts, "fr", "driver")[1] == "ein Handy, hinten links, 01:00"
    assert said(texts, "pt-br", "driver")[1] == "um celular"
    assert said(texts, "en-gb", "driver")[1].startswith("A passenger may have left a phone")


def test_a_name_cannot_bring_in_a_placeholder():
    item = CaseItem(name="{link} {ride}")
    values = {"vehicle": "cab-7", "ride": "secret", "link": "secret"}

    assert Texts().wording().alert("driver", [item], 0, **values)[0].endswith(": {link} {ride}")


def test_check_shows_every_alert_of_the_examples_in_every_language():
    files = "--alerts-file", EXAMPLES / "alerts.toml", "--texts-file", EXAMPLES / "texts.toml"

    shown = leftbehind("alerts", "check", *files).stdout

    headings = re.findall(r"(?m)^(\w+) \[(\w+)\], by", shown)
    assert headings == [(notice, language) for language in ("en", "de") for notice in NOTICES]
    assert "You may have left a phone in cab-7, rear left seat" in shown
    assert "falls back" not in shown


def test_send_tries_one_channel(tmp_path, mail):
    file = saved(tmp_path, f'[channels]\nMail = "{mail.channel()}"')
    command = "alerts", "send", "mail", "--alerts-file", file, "--to"

    assert "needs a mail address" in leftbehind(*command, "+442079460000").stderr
    assert leftbehind(*command, "kim@example.com").returncode == 0
    assert [len(pictures_in(each)) for each in mail.to("kim@example.com")] == [1]
