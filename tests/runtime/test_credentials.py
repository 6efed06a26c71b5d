from concurrent.futures import ThreadPoolExecutor

import pytest

from leftbehind.names import API_KEY_FILE
from leftbehind.runtime.access import bears_key
from leftbehind.runtime.credentials import api_key, webhook_secret
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import Settings


@pytest.mark.parametrize("secret", [api_key, webhook_secret])
def test_services_that_start_together_make_one_private_secret(tmp_path, secret):
    with ThreadPoolExecutor(8) as pool:
        made = set(pool.map(secret, [Settings(data_dir=tmp_path)] * 8))

    (file,) = tmp_path.iterdir()
    assert made == {file.read_text().strip()}
    assert file.stat().st_mode & 0o777 == 0o600
    assert secret(Settings(data_dir=tmp_path / "another")) not in made


def test_an_emptied_key_file_does_not_open_the_door(tmp_path):
    (tmp_path / API_KEY_FILE).write_text("\n")

    with pytest.raises(SetupError, match="is empty"):
        api_key(Settings(data_dir=tmp_path))


@pytest.mark.parametrize(
    ("header", "accepted"),
    [
        ("Bearer key", True),
        ("bearer  key", True),
        ("Bearer Key", False),
        ("Bearer keys", False),
        ("Bearer kéy", False),
        ("Basic key", False),
        ("key", False),
        ("", False),
    ],
)
def test_only_the_key_itself_is_accepted(header, accepted):
    assert bears_key(header, "key") is accepted
