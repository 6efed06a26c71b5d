"""The commands that run services: `up` and `serve`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.names import API_KEY_FILE, ServiceName

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Host = Annotated[
    str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
]
Port = Annotated[
    int | None, typer.Option(help="The gRPC port; 0 takes a free one.", show_default="50051")
]
HttpPort = Annotated[int | None, typer.Option(help="Capture's HTTP port.", show_default="8080")]
DataDir = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where photos, rides and generated secrets are kept.",
        show_default="~/.local/share/leftbehind",
    ),
]


def up(
    port: Port = None,
    http_port: HttpPort = None,
    data_dir: DataDir = None,
    host: Host = None,
    config: Config = None,
) -> None:
    """Run Redis, Ray, the six services and the console on this machine, until Ctrl-C."""
    require("serve")
    from leftbehind.launcher.stack import running_stack
    from leftbehind.runtime import credentials
    from leftbehind.runtime.logs import configure_logs
    from leftbehind.runtime.settings import load_settings

    with setup_errors_explained(), suppress(KeyboardInterrupt):
        interrupt_on_signals()
        settings = load_settings(
            config, port=port, http_port=http_port, data_dir=data_dir, host=host
        )
        configure_logs("up", settings.log_level)
        with running_stack(settings) as stack:
            scheme = "https" if settings.tls_cert_file else "http"
            lines = {
                "gRPC": stack.address(ServiceName.CAPTURE),
                "HTTP": f"{scheme}://{stack.address(ServiceName.CAPTURE, 'http')}",
                "console": f"{scheme}://{stack.address(ServiceName.CONSOLE, 'console')}",
                "links": f"{scheme}://{stack.address(ServiceName.CONSOLE, 'links')}",
            }
            if settings.api_key is None:
                lines["API key"] = f"in {settings.data_dir / API_KEY_FILE}"
            if settings.webhook_url is None:
                lines["webhook"] = "none; set LEFTBEHIND_WEBHOOK_URL to get alerts"
            elif settings.webhook_secret is None:
                secret_file = settings.data_dir / credentials.WEBHOOK_SECRET_FILE
                lines["webhook"] = f"signed with the secret in {secret_file}"
            typer.echo("".join(f"{name:8} {text}\n" for name, text in lines.items()) + "ready")
            stack.keep_running()


def serve(
    service: Annotated[ServiceName, typer.Argument(help="The service to run.")],
    port: Port = None,
    http_port: HttpPort = None,
    data_dir: DataDir = None,
    host: Host = None,
    config: Config = None,
) -> None:
    """Run one service, as a container does. SIGTERM makes it drain and stop."""
    require("services")
    import uvloop

    from leftbehind.runtime.logs import configure_logs
    from leftbehind.runtime.service import run_service
    from leftbehind.runtime.settings import load_settings
    from leftbehind.runtime.tracing import exporting_traces

    with setup_errors_explained():
        settings = load_settings(
            config, port=port, http_port=http_port, data_dir=data_dir, host=host
        )
        configure_logs(service, settings.log_level)
        if service == ServiceName.INFERENCE and settings.runs_ray:
            require("serve")
        module = import_module(f"leftbehind.{service}.service")
        with exporting_traces(service, settings):
            uvloop.run(run_service(module.open_service, settings))


def interrupt_on_signals() -> None:
    """SIGINT is among them, because a shell starts a background job with it ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # Under nohup, a closed terminal must not stop anything.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


@contextmanager
def setup_errors_explained() -> Iterator[None]:
    from leftbehind.models.errors import ModelError
    from leftbehind.runtime.errors import SetupError

    try:
        yield
    except (SetupError, ModelError) as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        if error.filename is None:
            raise
        raise UsageError(f"cannot use {error.filename}: {error.strerror}") from None
