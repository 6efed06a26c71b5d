"""Signing in and out, and changing one's password."""

import re

from starlette.responses import Response

from leftbehind.console.sessions import COOKIE
from leftbehind.console.visit import Page, Visit
from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.logs import log
from leftbehind.runtime.users import LEAST_PASSWORD
from leftbehind.v1.user_pb2 import User


async def login_page(visit: Visit, error: RefusedError | None = None) -> Response:
    if visit.sessions.is_by_proxy:
        return visit.go_to("/")
    return visit.page(
        "login",
        error.http_status if error else 200,
        error=str(error or ""),
        has_users=await visit.sessions.users.exist(),
    )


async def sign_in(visit: Visit) -> Response:
    _check_own_login(visit)
    try:
        user = await visit.sessions.check_password(visit.field("name"), visit.field("password"))
    except RefusedError as error:
        # Not the name, where people type their password by mistake.
        log.warning("refused a sign-in", cause=str(error))
        return await login_page(visit, error)
    log.info("signed in", user=user.name)
    wanted = visit.query("next")
    # Anything else could lead to another site.
    is_local = re.fullmatch(r"/([A-Za-z0-9?][\x21-\x5b\x5d-\x7e]*)?", wanted)
    return await _with_session(visit, user, wanted if is_local else "/")


async def sign_out(visit: Visit) -> Response:
    await visit.sessions.end(visit.request)
    response = visit.go_to("/login")
    response.delete_cookie(COOKIE)
    return response


async def account_page(visit: Visit) -> Response:
    return visit.page("account", least_password=LEAST_PASSWORD)


async def change_password(visit: Visit) -> Response:
    _check_own_login(visit)
    await visit.sessions.check_password(visit.user, visit.field("old"))
    user = await visit.sessions.users.set_password(visit.user, visit.field("new"))
    log.info("changed their password", user=user.name)
    return await _with_session(visit, user, "/account?saved=1")


async def _with_session(visit: Visit, user: User, location: str) -> Response:
    response = visit.go_to(location)
    visit.set_cookie(response, COOKIE, await visit.sessions.start(user))
    return response


def _check_own_login(visit: Visit) -> None:
    if visit.sessions.is_by_proxy:
        raise NotFoundError("passwords are the fleet's sign-on's business")


PAGES = [
    Page("GET", "/login", login_page, needs_login=False),
    Page("POST", "/login", sign_in, needs_login=False),
    Page("POST", "/logout", sign_out),
    Page("GET", "/account", account_page),
    Page("POST", "/account", change_password),
]
