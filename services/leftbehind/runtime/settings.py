"""Every setting, and where it comes from: flags, then LEFTBEHIND_* variables, then one file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from redis.connection import parse_url
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from leftbehind.names import DEFAULT_CONSOLE_PORT, DEFAULT_DATA_DIR, DEFAULT_LINK_PORT, DEFAULT_PORT
from leftbehind.results import DEFAULT_SENSITIVITY
from leftbehind.runtime.errors import SetupError

PREFIX = "LEFTBEHIND_"
WEBHOOK_SECRET_PREFIX = "whsec_"
_FILE_VARIABLE = "LEFTBEHIND_CONFIG"
# The file's own variable, those that only clients read, and the one for tests.
_NOT_SETTINGS = {
    _FILE_VARIABLE,
    "LEFTBEHIND_CAMERA_LOGIN",
    "LEFTBEHIND_SERVER",
    "LEFTBEHIND_TLS_CA_FILE",
    "LEFTBEHIND_TEST_DATA",
}
# Each of these settings means nothing without the one beside it.
_NEEDS = (
    ("tls_cert_file", "tls_key_file"),
    ("tls_key_file", "tls_cert_file"),
    ("tls_client_ca_file", "tls_cert_file"),
    ("redis_sentinels", "redis_sentinel_master"),
    ("redis_sentinel_master", "redis_sentinels"),
    ("inference_address", "inference_key"),
    ("torchserve_key_file", "torchserve_url"),
    ("console_user_header", "console_proxy_secret"),
    ("console_proxy_secret", "console_user_header"),
)

_MINUTE, _HOUR, _DAY = 60, 3600, 86400


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _full_path(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError(f"there is no home folder for {path.parts[0]}") from None


def _address(text: str) -> str:
    if not re.fullmatch(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+):\d{1,5}", text):
        raise ValueError("must be HOST:PORT")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"(?i)https?://(\[[0-9a-f:.]+\]|[a-z0-9.-]+)(:\d{1,5})?/?", text):
        raise ValueError("must be https://HOST or http://HOST, with any port and no path")
    return text.lower().rstrip("/")


def as_list(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _photo_store(text: str) -> str:
    if text.lower() in ("folder", "redis"):
        return text.lower()
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", text):
        raise ValueError("must be folder, redis or s3://BUCKET[/PREFIX]")
    return text.rstrip("/")


_Number = BeforeValidator(_not_boolean)
Port = Annotated[int, Field(ge=0, le=65535), _Number]
Count = Annotated[int, Field(ge=1, le=1024), _Number]
Seconds = Annotated[float, Field(gt=0, le=3650 * _DAY), _Number]
Wait = Annotated[float, Field(ge=0, le=3650 * _DAY), _Number]
Share = Annotated[float, Field(ge=0, le=1), _Number]
Size = Annotated[int, Field(ge=1), _Number]
FullPath = Annotated[Path, AfterValidator(_full_path)]
Address = Annotated[str, AfterValidator(_address)]
Origin = Annotated[str, AfterValidator(_origin)]
# An IPv6 address is often typed as in a URL.
Host = Annotated[str, AfterValidator(lambda host: host.strip("[]")), Field(min_length=1)]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
]


class Settings(BaseModel):
    """One class for all services, so that they can share a file. docs/settings.md explains it."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    host: Host = "127.0.0.1"
    port: Port = DEFAULT_PORT
    http_port: Port = 8080
    health_port: Port | None = None
    metrics_port: Port | None = None
    api_key: SecretStr | None = None
    old_api_key: SecretStr | None = None
    metrics_key: SecretStr | None = None
    tls_cert_file: FullPath | None = None
    tls_key_file: FullPath | None = None
    tls_client_ca_file: FullPath | None = None

    data_dir: FullPath = Path(DEFAULT_DATA_DIR)
    # Not TMPDIR: Unix sockets go here, and their paths may have only 107 bytes.
    scratch_dir: FullPath = Path("/tmp")
    redis_url: SecretStr | None = None
    redis_password: SecretStr | None = None
    redis_sentinels: Annotated[tuple[Address, ...], BeforeValidator(as_list)] = ()
    redis_sentinel_master: str | None = None
    redis_sentinel_password: SecretStr | None = None
    redis_replicas: Annotated[int, Field(ge=0, le=16), _Number] | None = None
    photo_store: Annotated[str, AfterValidator(_photo_store)] = "folder"
    photo_budget_mb: Size = 512
    max_backlog: Size = 5000

    log_level: LogLevel = "info"
    otlp_endpoint: HttpUrl | None = None
    trace_share: Share = 1
    ready_file: Path | None = None

    webhook_url: HttpUrl | None = None
    webhook_secret: SecretStr | None = None
    old_webhook_secret: SecretStr | None = None
    mqtt_url: SecretStr | None = None
    alerts_file: FullPath | None = None
    texts_file: FullPath | None = None

    console_host: Host | None = None
    console_port: Port = DEFAULT_CONSOLE_PORT
    console_url: Origin | None = None
    console_user_header: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")] | None = None
    console_proxy_secret: Annotated[SecretStr, Field(min_length=16)] | None = None
    link_port: Port = DEFAULT_LINK_PORT
    link_url: Origin | None = None

    deadline_seconds: Seconds = 30
    ride_timeout_seconds: Seconds = 12 * _HOUR
    analysis_timeout_seconds: Seconds = _HOUR
    retake_seconds: Wait = 5 * _MINUTE
    keep_people_seconds: Wait = 0
    keep_photos_seconds: Seconds = _HOUR
    keep_rides_seconds: Seconds = 30 * _DAY
    keep_clear_share: Share = 0

    model: str = "default"
    detector: str = "yolo"
    trigger_model: str = "trigger"
    max_watched_cameras: Count = 20
    sensitivity: Share = DEFAULT_SENSITIVITY
    threads: Count = 1
    workers: Count = 2
    inference_runtime: Literal["auto", "onnx", "torch"] = "auto"
    inference_replicas: Count = 1
    inference_max_replicas: Count | None = None
    inference_idle_seconds: Seconds = 2 * _MINUTE
    batch_size: Count = 8
    ray_address: str | None = None
    inference_address: Address | None = None
    inference_key: SecretStr | None = None
    torchserve_url: HttpUrl | None = None
    torchserve_key_file: FullPath | None = None

    reclaim_seconds: Annotated[float, Field(ge=1, le=10 * _MINUTE), _Number] = 10
    live_seconds: Seconds = 10
    linger_seconds: Wait = 0
    drain_seconds: Seconds = 10

    @property
    def confirming_replicas(self) -> int:
        """How many of Redis's replicas must have an upload before it is accepted."""
        if self.redis_replicas is not None:
            return self.redis_replicas
        return 1 if self.redis_sentinels else 0

    @property
    def most_replicas(self) -> int:
        return self.inference_max_replicas or self.inference_replicas

    @property
    def runs_ray(self) -> bool:
        """Whether the inference service deploys its own replicas."""
        return self.inference_address is None and self.torchserve_url is None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for key, other in _NEEDS:
            if getattr(self, key) and not getattr(self, other):
                raise SetupError(f"the setting {key} needs {other} as well")
        if self.most_replicas < self.inference_replicas:
            raise SetupError("the setting inference_max_replicas is below inference_replicas")
        if self.inference_address is not None and self.torchserve_url is not None:
            raise SetupError("set inference_address or torchserve_url, not both")
        return self

    @field_validator(
        "api_key", "old_api_key", "metrics_key", "inference_key", "console_proxy_secret"
    )
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None:
            text = key.get_secret_value()
            if not text or not all("!" <= character <= "~" for character in text):
                raise ValueError("must be ASCII, with no spaces or line breaks")
        return key

    @field_validator("webhook_secret", "old_webhook_secret")
    @classmethod
    def _can_sign(cls, secret: SecretStr | None) -> SecretStr | None:
        text = secret.get_secret_value() if secret is not None else None
        if text is not None and (not text or text.startswith(WEBHOOK_SECRET_PREFIX)):
            try:
                Webhook(text)
            except (ValueError, EmptyWebhookSecretError):
                raise ValueError(
                    "must be whsec_ and then base64, such as whsec_$(openssl rand -base64 32), "
                    "or other text that does not start with whsec_"
                ) from None
        return secret

    @field_validator("redis_url")
    @classmethod
    def _names_a_server(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            try:
                parse_url(url.get_secret_value())  # type: ignore[no-untyped-call]
            except ValueError:
                # The parser's own message can quote the password, which it took for the port.
                raise ValueError(
                    "must be redis://[USER:PASSWORD@]HOST[:PORT], rediss://... or unix://PATH, "
                    "with any / ? # in the password percent-encoded"
                ) from None
        return url

    def as_environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        return {PREFIX + key.upper(): _as_text(value) for key, value in self if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return ",".join(value) if isinstance(value, tuple) else str(value)


def load_settings(file: Path | None = None, **flags: object) -> Settings:
    """Raises SetupError, naming the key and its source, for an unknown key or a bad value."""
    if file is None and os.environ.get(_FILE_VARIABLE):
        file = Path(os.environ[_FILE_VARIABLE])
    # Each key's value and where it came from. Later sources win.
    given: dict[str, tuple[object, str]] = {}
    if file is not None:
        given |= {key: (value, f"{key!r} in {file}") for key, value in read_toml(file).items()}
    for name, text in os.environ.items():
        if name.startswith(PREFIX) and name not in _NOT_SETTINGS and text:
            given[name.removeprefix(PREFIX).lower()] = (text, name)
    for key, flag in flags.items():
        if flag is not None:
            given[key] = (flag, "--" + key.replace("_", "-"))

    try:
        return Settings.model_validate({key: value for key, (value, _) in given.items()})
    except ValidationError as error:
        # Values stay out of the message, because some are secrets.
        lines = []
        for problem in error.errors():
            key = str(problem["loc"][0])
            cause = _unknown(key) if problem["type"] == "extra_forbidden" else problem["msg"]
            lines.append(f"{given[key][1]}: {cause.removeprefix('Value error, ')}")
        raise SetupError("\n".join(lines)) from None


def read_toml(file: Path) -> Mapping[str, object]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise SetupError(f"{file} is not TOML in UTF-8: {error}") from None


def _unknown(key: str) -> str:
    close = difflib.get_close_matches(key.lower(), Settings.model_fields, n=1)
    return "there is no such setting" + (f"; did you mean {close[0]}?" if close else "")
