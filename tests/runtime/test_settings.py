import os
import re
from pathlib import Path

import pytest

from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("LEFTBEHIND_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "leftbehind.toml"


def test_flags_beat_variables_which_beat_the_file(file, monkeypatch):
    file.write_text("port = 1\nhttp_port = 1\nworkers = 1\n")
    monkeypatch.setenv("LEFTBEHIND_CONFIG", str(file))
    monkeypatch.setenv("LEFTBEHIND_PORT", "2")
    monkeypatch.setenv("LEFTBEHIND_HTTP_PORT", "2")

    settings = load_settings(port=3, http_port=None)

    assert (settings.port, settings.http_port, settings.workers) == (3, 2, 1)


def test_an_empty_variable_and_the_tests_own_are_no_settings(monkeypatch):
    monkeypatch.setenv("LEFTBEHIND_API_KEY", "")
    monkeypatch.setenv("LEFTBEHIND_TEST_DATA", "somewhere")

    assert load_settings() == Settings()


def test_a_file_saved_on_windows_is_read(file):
    file.write_bytes(b"\xef\xbb\xbfport = 7\r\nlog_level = 'DEBUG'\r\n")

    assert load_settings(file) == Settings(port=7, log_level="debug")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("webhok_url = 'http://a'", "'webhok_url' in .*: there is no such .* mean webhook_url"),
        ("port = 70000", "'port' in .*less than or equal to 65535"),
        ("port = true", "'port' in .*number"),
        ("deadline_seconds = nan", "'deadline_seconds' in"),
        ("webhook_url = 'example.com/hook'", "'webhook_url' in .*URL"),
        ("redis_url = 'localhost:6379'", "'redis_url' in .*redis://"),
        ("api_key = ''", "'api_key' in .*ASCII"),
        ("webhook_secret = ''", "'webhook_secret' in .*whsec_"),
        ("data_dir = '~no-such-user/a'", "'data_dir' in .*no home folder for ~no-such-user"),
        ("host = ''", "'host' in .*at least 1"),
        ("photo_store = 'gs://a'", "'photo_store' in .*s3://BUCKET"),
        ("redis_sentinels = 'a:1, b'", "'redis_sentinels' in .*HOST:PORT"),
        ("redis_sentinels = ['a:1']", "redis_sentinels needs redis_sentinel_master"),
        ("tls_client_ca_file = 'ca.crt'", "tls_client_ca_file needs tls_cert_file"),
        ("port: 1", "is not TOML.*line 1"),
    ],
)
def test_a_bad_file_is_explained(file, text, message):
    file.write_text(text)

    with pytest.raises(SetupError, match=message):
        load_settings(file)


def test_an_ipv6_host_may_be_typed_as_in_a_url():
    assert load_settings(host="[::1]").host == "::1"


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        ("API_KEY", "hunter 2é"),
        ("API_KEYS", "hunter2"),
        ("WEBHOOK_SECRET", "whsec_hunter 2é"),
        ("REDIS_URL", "hunter2"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1"),
    ],
)
def test_an_error_names_the_variable_but_not_its_secret(monkeypatch, name, secret):
    monkeypatch.setenv(f"LEFTBEHIND_{name}", secret)

    with pytest.raises(SetupError, match=f"^LEFTBEHIND_{name}: ") as caught:
        load_settings()
    assert "hunter" not in str(caught.value)


def test_settings_reach_a_child_process_unchanged(monkeypatch):
    settings = Settings(
        api_key="k=y",
        webhook_url="http://127.0.0.1:1/a?b=c",
        data_dir="a folder/é",
        workers=3,
        redis_sentinels=["a:1", "[::1]:2"],
        redis_sentinel_master="m",
    )
    for name, value in settings.as_environment().items():
        monkeypatch.setenv(name, value)

    assert load_settings() == settings


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()

    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == set(Settings.model_fields)
