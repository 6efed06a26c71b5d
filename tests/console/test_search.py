"""The inbox, its search and its export, and the fleet's figures."""

import csv
import html
import io
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftbehind.console.inbox import CASES_A_PAGE
from leftbehind.console.spreadsheet import inert
from leftbehind.console.visit import ZONE_COOKIE
from leftbehind.rides.indexes import folded
from tests.drills.inbox import store_cases
from tests.support.desk import found
from tests.support.fleet import CLEAR

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp()
MARKUP = '<img src=x onerror="alert(1)">'


def tile(page, title):
    return re.search(rf"<h2>{title}</h2>\s*<strong>(.*?)</strong>", page)[1]


async def test_cases_are_found_by_vehicle_kind_state_and_local_time(desk):
    cases = [
        ("a", "cab-7", NOON, found("phone", "bag")),
        ("b", "cab-8", NOON + 3600, found("phone")),
        ("c", "cab-7", NOON + 86400, found("keys")),
    ]
    await store_cases(desk.redis, cases)
    await desk.decide("returned", 2, "a")
    desk.web.cookies.set(ZONE_COOKIE, "Asia/Tokyo")

    for query, rides in [
        ({}, "cba"),
        ({"vehicle": " Cab 7"}, "ca"),
        ({"kind": "Phone"}, "ba"),
        ({"vehicle": "cab-7", "kind": "phone"}, "a"),
        ({"state": "returned", "kind": "bag"}, "a"),
        ({"state": "returned", "kind": "phone"}, ""),
        ({"from": "2027-01-01T21:00", "to": "2027-01-01T21:00"}, "a"),
        ({"from": "2027-01-01 21:01"}, "cb"),
        ({"to": "2027-01-01"}, "ba"),
        ({"to": "2027-01-01T12:30Z"}, "a"),
        ({"vehicle": "*"}, ""),
    ]:
        assert "".join(await desk.listed(**query)) == rides, query
    assert "1 Jan 21:00" in await desk.page("/")
    assert (await desk.web.get("/?vehicle=b")).headers["location"] == "/rides/b"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("from=01/02/2027", "must be a time such as"),
        ("to=9999-12-31", "must be a time such as"),
        ("from=2027-01-02&to=2027-01-01", "ends before it starts"),
        ("state=lost", "must be one of"),
        ("cursor=x", "not complete"),
    ],
)
async def test_a_search_that_makes_no_sense_says_why(desk, query, cause):
    response = await desk.web.get(f"/?{query}")

    assert (response.status_code, cause in response.text) == (400, True)


def test_ids_that_differ_only_in_their_spelling_are_one_vehicle():
    assert folded("B-TX 12") == folded("btx_12") != folded("B-TX 1-2")
    assert folded("1 12") == folded("1-12") != folded("11-2")


async def test_pages_and_the_export_have_each_case_once_even_of_one_moment(desk):
    ids = [f"r{number}" for number in range(2 * CASES_A_PAGE + 200)]
    await store_cases(desk.redis, [(ride, "cab-7", NOON, found("phone")) for ride in ids])

    listed, path = [], "/"
    while path:
        page = await desk.page(path)
        listed += re.findall(r'class="card" href="/rides/([^?]+)', page)
        path = (older := re.search(r'href="([^"]+)">Older', page)) and html.unescape(older[1])
    exported = [row["ride"] for row in csv.DictReader(io.StringIO(await desk.page("/cases.csv")))]

    assert listed == exported == sorted(ids, reverse=True)


async def test_markup_and_formulas_stay_text_in_pages_and_in_the_export(desk):
    await desk.sign_in(f"@{MARKUP}")
    await desk.ride(found("phone"), "007", vehicle_id="A1+B1=C1", contact={MARKUP: MARKUP})
    await desk.rename(kind="phone", name=f"=1+1;-2 {MARKUP}", ride="007")
    await desk.post("/rides/007/notes", note=f"{MARKUP}\n+SUM(A1)")
    await desk.post("/vehicles/A1+B1=C1/cameras/left", name=MARKUP, corners="0,0 9,0 9,9")
    await desk.decide("confirmed", ride="007")

    paths = ("/?state=all", "/rides/007", "/vehicles/A1+B1=C1/cameras/left", f"/?kind={MARKUP}")
    pages = [await desk.page(path) for path in paths]
    pages.append((await desk.public.get(await desk.link("007"))).text)
    for page in pages:
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page
    export = await desk.web.get("/cases.csv?state=all")
    (row,) = csv.DictReader(io.StringIO(export.content.decode("utf-8-sig")))
    assert export.content.startswith(b"\xef\xbb\xbf")
    assert (row["ride"], row["vehicle"], row["state"]) == ("'007", "A1+B1=C1", "confirmed")
    assert (row["name"], row["decided_by"]) == (f"'=1+1;'-2 {MARKUP}", f"'@{MARKUP}")
    assert row["notes"] == f"'@{MARKUP}: {MARKUP}\n'+SUM(A1)"


@given(st.lists(st.text("=+-@a1 \t\r\n;,\"'"), min_size=2, max_size=3), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_expects(cells, separator):
    csv.writer(saved := io.StringIO()).writerow(map(inert, ["first", *cells]))

    read = csv.reader(io.StringIO(saved.getvalue(), newline=""), delimiter=separator)

    assert not [cell for row in read for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


async def test_the_fleets_figures_follow_revisions_and_decisions(desk):
    assert "No ride ended in this time." in await desk.page("/fleet")
    for ride in "abcd":
        await desk.ride(found("phone"), ride)
    await desk.ride(CLEAR, "e")
    await desk.fleet.photograph(CLEAR, take=2, ride="d")
    for ride, state in (("a", "dismissed"), ("b", "dismissed"), ("b", "returned")):
        await desk.decide(state, ride=ride)
    await desk.settled()

    page = await desk.page("/fleet", days=7)

    verdicts = dict(re.findall(r'<th scope="row">(\w+)\s*<td>.*\s*<td>(\d+)', page))
    assert (verdicts["Items"], verdicts["Clear"], verdicts["Occupied"]) == ("3", "2", "0")
    assert (tile(page, "Alerts dismissed"), tile(page, "Items returned")) == ("50%", "1")
    assert "1 still open" in page
    assert tile(page, "Time to alert").endswith((" s", " min"))
    assert 'href="/vehicles/cab-7"' in page
