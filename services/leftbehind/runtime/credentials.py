"""The API key and the webhook secret, made at first start where none is set."""

import base64
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from leftbehind.names import API_KEY_FILE
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import WEBHOOK_SECRET_PREFIX, Settings

WEBHOOK_SECRET_FILE = "webhook-secret"


def api_key(settings: Settings) -> str:
    if settings.api_key is not None:
        return settings.api_key.get_secret_value()
    return _kept_secret(settings.data_dir / API_KEY_FILE, "lb_" + secrets.token_urlsafe(32))


def webhook_secret(settings: Settings) -> str:
    if settings.webhook_secret is not None:
        return settings.webhook_secret.get_secret_value()
    fresh = WEBHOOK_SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    return _kept_secret(settings.data_dir / WEBHOOK_SECRET_FILE, fresh)


def _kept_secret(path: Path, fresh: str) -> str:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            print(fresh, file=draft, flush=True)
            os.fsync(draft.fileno())
            # A link appears whole or not at all, so services that start together agree.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    secret = path.read_text().strip()
    if not secret:
        raise SetupError(f"{path} is empty; delete it to have a new secret made")
    return secret
