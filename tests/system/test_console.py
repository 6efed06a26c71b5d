"""Staff and a passenger in real Chromium, on `leftbehind up` with the shipped model."""

import base64
import re

import pytest
from playwright.sync_api import expect

from leftbehind.bench.processes import free_ports
from leftbehind.results import verdict_name
from leftbehind.samples import sample_pair
from tests.support.browser import DESKTOP, PHONE, chromium, watched_page
from tests.support.cabins import retaken
from tests.support.mail import MailServer, pictures_in, text_of
from tests.support.scenes import cabin_with
from tests.support.up import Up
from tests.support.waiting import until
from tests.support.webhook import API_KEY

PASSWORD = "a long password"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def up(browser, tmp_path_factory, mail):
    folder, (link_port,) = tmp_path_factory.mktemp("up"), free_ports(1)
    rules = folder / "alerts.toml"
    rules.write_text(f'channels.mail = "{mail.channel()}"\npassenger.wait_seconds = 0')
    links = {"link_port": link_port, "link_url": f"http://127.0.0.1:{link_port}"}
    with Up(folder, api_key=API_KEY, inference_runtime="onnx", alerts_file=rules, **links) as up:
        with up.client() as client:
            client.set_user("Ada", PASSWORD)
        yield up


@pytest.fixture
def page(browser, up):
    with watched_page(browser) as page:
        yield signed_in(page, up)


def signed_in(page, up):
    page.goto(up.site("console"))
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    page.wait_for_load_state()
    return page


def ride(client, name, vehicle, pair, contact=None):
    client.open_ride(name, vehicle, ["rear"], contact)
    for phase, photo in zip(("before", "after"), pair, strict=True):
        client.add_photo(name, "rear", phase, photo)
    return verdict_name(until(lambda: (r := client.get_ride(name)).revision and r).verdict)


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def decide(page, key, state):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.press(key)
    expect(page.locator("#state")).to_contain_text(state)


def is_drawn(picture):
    return picture.evaluate("image => image.decode().then(() => image.naturalWidth > 0)")


def test_from_a_submitted_ride_to_returned_by_keyboard_alone(browser, up, client, page, mail):
    expect(page.get_by_text("No cases yet")).to_be_visible()
    client.set_driver("cab-7", "dan@example.com")

    assert ride(client, "ride-1", "cab-7", sample_pair("phone"), "kim@example.com") == "items"

    card = page.locator(".card", has_text="cab-7")
    expect(card).to_contain_text("Phone")
    assert is_drawn(card.locator("img"))
    assert until(lambda: mail.to("dan@example.com"))[0]["subject"] == "Left in cab-7: a phone"
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.locator(".outlines .chosen")).to_be_visible()
    page.keyboard.press("b")
    expect(page.locator("img.before")).to_have_css("clip-path", re.compile(r"inset\(0px( 0%.*)?\)"))
    page.keyboard.press("r")
    page.keyboard.press("Tab")
    page.keyboard.type(f"dotted {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen h2")).to_have_text(f"dotted {MARKUP}")
    assert mail.to("kim@example.com") == []
    decide(page, "c", "Confirmed")

    (sent,) = until(lambda: mail.to("kim@example.com"))
    assert len(pictures_in(sent)) == 1
    with watched_page(browser, PHONE) as phone:
        phone.goto(re.search(r"http\S+", text_of(sent))[0])
        assert is_drawn(phone.locator("img"))
        phone.get_by_role("button", name="Mine", exact=True).tap()
        expect(phone.get_by_role("status")).to_contain_text("it is yours")

        expect(page.locator("#log")).to_contain_text("The passenger said of the item Mine")
        expect(page.locator("#state")).to_contain_text("Passenger: mine")
        decide(page, "t", "Returned")
        phone.reload()
        expect(phone.get_by_text("This has been returned.")).to_be_visible()

    press(page, "i")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("Cab 7")
    press(page, "Enter")
    expect(card).to_contain_text("Returned")
    expect(page.locator("footer")).to_contain_text("Asia/Tokyo")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert ",returned,Ada,mine," in download.value.path().read_text()


def test_a_dismissed_thing_is_quiet_until_it_is_undone_or_goes(up, client, page):
    empty, bag = cabin_with(), cabin_with(("bag", (300, 430), 0))
    seeds = iter(range(100))

    def verdict(name, before, after):
        pair = (retaken(picture, seed=next(seeds)) for picture in (before, after))
        return ride(client, name, "cab-8", pair)

    assert verdict("first", empty, bag) == "items"
    page.goto(f"{up.site('console')}/rides/first")
    decide(page, "d", "Dismissed")
    expect(page.get_by_text("no alert in this place")).to_be_visible()
    assert verdict("unchanged", bag, bag) == verdict("again", empty, bag * 0.8) == "clear"
    decide(page, "u", "Open")
    assert verdict("undone", empty, bag) == "items"
    decide(page, "d", "Dismissed")
    assert verdict("gone", empty, empty) == "clear"
    assert verdict("back", empty, bag) == "items"


def test_keys_that_come_faster_than_the_server_act_in_order_and_a_note_stays_a_note(
    up, client, page
):
    ride(client, "hasty", "cab-11", sample_pair("wallet-and-keys"))
    page.goto(f"{up.site('console')}/rides/hasty")
    held = []
    page.route("**/items/1/state", lambda route: held.append(route))

    page.keyboard.type("c2dnhanded to the desk")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()

    expect(page.locator("#state")).to_have_text("Dismissed")
    expect(page.locator("a.item")).to_contain_text("Confirmed")
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.press("Enter")
    expect(page.locator("#log")).to_contain_text("noted handed to the desk")
    expect(page.locator("#log li", has_text="marked")).to_have_count(2)


def test_a_miss_is_boxed_with_a_drag(up, client, page):
    assert ride(client, "missed", "cab-12", sample_pair("sun-moved")) == "clear"
    page.goto(f"{up.site('console')}/rides/missed")
    press(page, "m")
    assert is_drawn(page.locator("img.before"))
    canvas = page.locator("[data-canvas]")

    canvas.drag_to(canvas, source_position={"x": 99, "y": 99}, target_position={"x": 199, "y": 180})
    page.get_by_role("button", name="Report and confirm").click()

    expect(page.locator(".chosen.panel")).to_contain_text("Reported by staff")
    assert is_drawn(page.locator(".chosen.panel img"))


def test_a_zone_that_is_drawn_on_the_picture_silences_what_lies_in_it(up, client, page):
    pair = retaken(cabin_with()), retaken(cabin_with(("phone", (650, 520), 0)), seed=1)
    assert ride(client, "zoned-1", "cab-9", pair) == "items"
    page.goto(f"{up.site('console')}/vehicles/cab-9/cameras/rear")
    canvas = page.locator("[data-canvas]")
    size = canvas.bounding_box()

    for x, y in ((0.55, 0.6), (0.8, 0.6)):
        canvas.click(position={"x": x * size["width"], "y": y * size["height"]})
    page.get_by_role("button", name="Save the zones").click()
    expect(page.get_by_role("alert")).to_contain_text("A zone needs 3 to 64 corners")
    canvas.focus()
    for key in [*["Shift+ArrowDown"] * 3, "Enter", *["Shift+ArrowLeft"] * 3, "Enter"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="Save the zones").click()

    expect(page.get_by_text("1 ignored zone")).to_be_visible()
    (zone,) = client.get_vehicle("cab-9").cameras[0].zones
    assert list(zone.xy) == pytest.approx([0.55, 0.6, 0.8, 0.6, 0.8, 0.9, 0.5, 0.9], abs=0.005)
    assert ride(client, "zoned-2", "cab-9", pair) == "clear"


def test_two_dropped_photos_give_a_result_and_a_bad_one_its_cause(up, page):
    def drop(**files):
        page.wait_for_load_state()
        page.evaluate(
            """files => {
                const dataTransfer = new DataTransfer();
                for (const [name, text] of Object.entries(files)) {
                    const bytes = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
                    dataTransfer.items.add(new File([bytes], name));
                }
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
            }""",
            {name: base64.b64encode(data).decode() for name, data in files.items()},
        )

    before, after = sample_pair("bag")
    page.goto(f"{up.site('console')}/compare")
    drop(after=after, before=before)
    expect(page.locator("#result li")).to_contain_text("Bag")
    assert is_drawn(page.locator("img.before"))

    drop(before=before, after=after[:3000])
    expect(page.get_by_role("alert")).to_contain_text("After photo: the photo is cut short")


def test_another_sites_form_does_nothing_and_its_picture_does_not_load(up, client, page):
    ride(client, "forged", "cab-10", sample_pair("phone"))
    case = f"{up.site('console')}/rides/forged"
    page.goto(case)
    # Even with the token, and from a port of the same host, to which cookies are sent.
    fields = {name: page.locator(f"[name={name}]").first.input_value() for name in ("token", "was")}
    inputs = "".join(f"<input name={name} value={value}>" for name, value in fields.items())
    body = (
        f"<img src={case}/items/1/picture><form method=post action={case}/items/1/state>"
        f"{inputs}<button name=state value=dismissed>Win</button></form>"
    )
    elsewhere = f"{up.http}/elsewhere"
    page.route(elsewhere, lambda route: route.fulfill(body=body, content_type="text/html"))

    page.goto(elsewhere)
    assert page.locator("img").evaluate("image => image.naturalWidth") == 0
    page.get_by_role("button").click()

    expect(page.get_by_role("alert")).to_contain_text("did not come from this site")
    page.goto(case)
    expect(page.locator("#state")).to_have_text("Open")


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_page_fits_its_screen_and_names_its_controls(browser, up, client, device):
    name, vehicle = f"{device['viewport']['width']}" + "r" * 120, "v" * 128
    ride(client, name, vehicle, sample_pair("wallet-and-keys"), {"name": "n" * 300})
    paths = [
        "/",
        f"/rides/{name}",
        f"/rides/{name}?report=1",
        f"/rides?vehicle={vehicle}",
        "/fleet",
    ]
    paths += [f"/vehicles/{vehicle}", f"/vehicles/{vehicle}/cameras/rear", "/compare", "/account"]

    with watched_page(browser, device) as page:
        signed_in(page, up)
        for path in paths:
            assert page.goto(up.site("console") + path).ok, path
            width = page.evaluate("document.documentElement.scrollWidth")
            assert width <= device["viewport"]["width"], path
            unnamed = page.locator("input:not([type=hidden], [hidden], [aria-label]), select")
            assert unnamed.evaluate_all("all => all.every((each) => each.labels.length)"), path


def test_the_inbox_says_when_it_is_cut_off_and_recovers(page):
    page.context.set_offline(True)
    expect(page.locator("#offline")).to_contain_text("not up to date")
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
