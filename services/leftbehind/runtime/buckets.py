"""Opening an S3 bucket. obstore takes its address and credentials from the AWS_* variables."""

import os
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from leftbehind.runtime.errors import SetupError

SCHEME = "s3://"


def open_bucket(url: str) -> S3Store:
    # A silent bucket must fail well within a handler's time. Passed as `client_options`, this
    # would displace every such variable, AWS_ALLOW_HTTP among them.
    os.environ.setdefault("AWS_TIMEOUT", "20s")
    # obstore would retry for three minutes. An outage is better waited out by the caller.
    try:
        return S3Store.from_url(
            url,
            retry_config={
                "max_retries": 2,
                "retry_timeout": timedelta(seconds=5),
                "backoff": {
                    "init_backoff": timedelta(seconds=0.1),
                    "max_backoff": timedelta(seconds=1),
                    "base": 2,
                },
            },
        )
    except (BaseError, ValueError) as error:
        raise SetupError(f"cannot use {url}: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    """obstore goes on with a dump of its own structures."""
    return str(error).partition("\n")[0]
