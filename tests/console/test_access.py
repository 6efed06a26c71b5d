"""Who gets in, and what nobody gets without a login."""

import asyncio
import re

import pytest

from leftbehind.console.sessions import COOKIE, MOST_TRIES, PROXY_SECRET_HEADER
from leftbehind.console.staff import PAGES
from leftbehind.console.visit import TOKEN_COOKIE
from leftbehind.runtime import users
from tests.support.desk import TOKEN, found

PASSWORD = "correct horse"
SECRET = "what-the-proxy-knows"


@pytest.fixture(autouse=True)
def cheap_passwords(monkeypatch):
    monkeypatch.setattr(users, "_SCRYPT", {"n": 2, "r": 1, "p": 1})


async def paths(desk, method):
    """One for each page, about things that exist."""
    await desk.ride(found("phone"))
    await desk.decide("dismissed")
    record, listed = await desk.record(), await desk.page("/vehicles/cab-7")
    values = {
        "ride": "r",
        "item": "1",
        "vehicle": "cab-7",
        "camera": "left",
        "key:path": record.views["left"].after.blob_key,
        "name": re.search(r"/quiet/([^/]+)/picture", listed)[1],
    }
    return {
        re.sub(r"{(.*?)}", lambda name: values[name[1]], page.path): page
        for page in PAGES
        if page.method == method
    }


async def test_no_page_or_picture_opens_without_a_login_or_on_the_public_port(desk):
    every = [path for path in await paths(desk, "GET") if path != "/login"]
    for path in every:
        assert (await desk.web.get(path, follow_redirects=True)).status_code == 200, path
    tag = (await desk.web.get("/rides/r/items/1/picture")).headers["etag"]

    desk.web.cookies.set(COOKIE, "guessed")
    for path in every:
        assert (await desk.web.get(path, headers={"if-none-match": tag})).status_code == 401, path
        assert (await desk.public.get(path)).status_code == 404, path
    sent_on = await desk.web.get("/rides/r?item=1", headers={"accept": "text/html"})
    assert sent_on.headers["location"] == "/login?next=%2Frides%2Fr%3Fitem%3D1"


async def test_no_form_is_taken_from_another_site_or_without_its_token(desk):
    every = await paths(desk, "POST")
    before = await desk.record()
    fields = {"was": await desk.stamp(), "state": "returned", "note": "x", "kind": "bag"}

    for path in every:
        for token, headers in (
            ("", {}),
            ("1" * 32, {}),
            (TOKEN, {"origin": "https://other.example"}),
            (TOKEN, {"origin": "null"}),
            (TOKEN, {"sec-fetch-site": "same-site"}),
        ):
            response = await desk.web.post(path, data=fields | {"token": token}, headers=headers)
            assert (response.status_code, "did not come from" in response.text) == (403, True), path

    assert (await desk.record()).case.history == before.case.history


async def test_every_answer_forbids_frames_and_other_sites_scripts(desk):
    for response in (await desk.web.get("/"), await desk.public.get("/i/x")):
        policy = response.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy
        assert "script-src 'self';" in policy
        assert response.headers["cache-control"] == "no-store"


async def test_a_form_past_its_size_is_refused(desk):
    async def of_no_stated_length():
        for _ in range(20):
            yield b"x" * 2**12

    await desk.post("/rides/r/notes", 413, note="x" * 2**17)
    kind = {"content-type": "application/x-www-form-urlencoded"}
    chunks = of_no_stated_length()
    assert (await desk.web.post("/login", content=chunks, headers=kind)).status_code == 413


async def test_an_account_is_made_used_and_removed_by_command(desk):
    password = (await desk.fleet.command("users", "add", "Zoë")).stdout.strip()
    desk.web.cookies.delete(COOKIE)

    await desk.post("/login", 403, name="Zoë", password=password + "x")
    signed_in = await desk.post("/login?next=/fleet", name=" ZOË ", password=password)

    assert signed_in.headers["location"] == "/fleet"
    assert "HttpOnly" in signed_in.headers["set-cookie"]
    assert "Zoë" in await desk.page("/account")
    assert password.encode() not in await desk.redis.get("leftbehind:user:zoë")
    assert (await desk.fleet.command("users", "list")).stdout.split() == ["NAME", "Ada", "Zoë"]
    await desk.fleet.command("users", "remove", "zoë")
    assert (await desk.web.get("/")).status_code == 401


@pytest.mark.parametrize(
    "wanted", ["//other.example", "https://other.example", "/%5Cother.example"]
)
async def test_signing_in_leads_to_no_other_site(desk, wanted):
    await desk.fleet.call("set_user", "kim", PASSWORD)

    signed_in = await desk.post(f"/login?next={wanted}", name="kim", password=PASSWORD)

    assert signed_in.headers["location"] == "/"


async def test_a_new_password_or_signing_out_ends_a_session(desk):
    await desk.fleet.call("set_user", "kim", PASSWORD)
    desk.web.cookies.delete(COOKIE)
    first = (await desk.post("/login", name="kim", password=PASSWORD)).cookies[COOKIE]

    await desk.post("/account", 403, old="wrong", new=PASSWORD * 2)
    await desk.post("/account", 400, old=PASSWORD, new="short")
    second = (await desk.post("/account", old=PASSWORD, new=PASSWORD * 2)).cookies[COOKIE]

    async def status_with(session):
        cookies = {"cookie": f"{COOKIE}={session}; {TOKEN_COOKIE}={TOKEN}"}
        return (await desk.web.get("/", headers=cookies)).status_code

    assert (await status_with(first), await status_with(second)) == (401, 200)
    await desk.post("/logout")
    assert await status_with(second) == 401


async def test_guessing_is_cut_short_even_side_by_side(desk):
    await desk.fleet.call("set_user", "kim", PASSWORD)
    guesses = ({"token": TOKEN, "name": "kim", "password": str(n)} for n in range(MOST_TRIES + 5))

    answers = await asyncio.gather(*(desk.web.post("/login", data=guess) for guess in guesses))

    assert sum(answer.status_code == 403 for answer in answers) == MOST_TRIES
    await desk.post("/login", 429, name="KIM", password=PASSWORD)


async def test_behind_a_proxy_only_its_word_counts(desk_with):
    async with desk_with(console_user_header="X-Email", console_proxy_secret=SECRET) as desk:
        await desk.fleet.call("set_user", "kim", PASSWORD)
        await desk.ride(found("phone"))
        named, secret = ("x-email", "zoë@fleet.example".encode()), (PROXY_SECRET_HEADER, SECRET)

        for headers in ([], [named], [secret], [named, (secret[0], "x")], [named, named, secret]):
            assert (await desk.web.get("/rides/r", headers=headers)).status_code == 403
        await desk.post("/login", 404, name="kim", password=PASSWORD)
        assert (await desk.web.get("/rides/r", headers=[named, secret])).status_code == 200
        assert (await desk.record()).case.history[-1].user == "zoë@fleet.example"


async def test_while_redis_is_away_a_page_says_so(desk, redis_server):
    redis_server.kill()
    response = await desk.web.get("/")
    redis_server.start()

    assert (response.status_code, "Not available" in response.text) == (503, True)
