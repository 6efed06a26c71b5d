"""The console service. Its two sites have a port each, so that one can be public."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.alerts.texts import Texts
from leftbehind.console.passenger import passengers_app
from leftbehind.console.staff import staff_app
from leftbehind.runtime.context import Context
from leftbehind.runtime.service import Service, Site


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    host, texts = settings.console_host or settings.host, Texts(settings.texts_file)
    sites = [
        Site("console", staff_app(context), host, settings.console_port),
        Site("links", passengers_app(context, texts), host, settings.link_port),
    ]
    yield Service([], lambda _server: None, [], sites=sites)
