import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterator
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from leftbehind.runtime.context import Context
from leftbehind.runtime.settings import Settings
from tests.support.desk import running_desk
from tests.support.fleet import running_fleet
from tests.support.mail import MailServer
from tests.support.materials import write_materials
from tests.support.redis_server import RedisServer
from tests.support.s3 import S3Server
from tests.support.up import without_network
from tests.support.webhook import API_KEY, Receiver

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(items):
    """Files that mostly wait go beside those that mostly compute, and the short ones last."""
    first = ("system/test_cameras", "test_accuracy", "system/", "launcher/", "training/")

    def turn(item):
        return next(
            (n for n, name in enumerate(first) if f"tests/{name}" in item.nodeid), len(first)
        )

    items.sort(key=turn)


@pytest.fixture(scope="session")
def test_data() -> Path:
    """The folder of outside data sets, which cannot be part of the project."""
    folder = os.environ.get("LEFTBEHIND_TEST_DATA")
    if not folder:
        pytest.skip("LEFTBEHIND_TEST_DATA does not name a folder of outside data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def materials_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_materials(tmp_path_factory.mktemp("materials"))


@pytest.fixture(scope="session")
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture(scope="session")
def network_namespaces() -> None:
    if not shutil.which("unshare") or subprocess.run(without_network(["true"])).returncode:
        pytest.skip("needs unshare, ip, and leave to make a network namespace")


@pytest.fixture
def redis_server() -> Iterator[RedisServer]:
    # Not tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = RedisServer(Path(folder))
        yield server
        server.kill()


@pytest.fixture
async def context(redis_server: RedisServer, tmp_path: Path) -> AsyncIterator[Context]:
    context = Context.connect(
        Settings(
            redis_url=redis_server.url,
            data_dir=tmp_path,
            api_key=API_KEY,
            port=0,
            http_port=0,
            reclaim_seconds=1,
        )
    )
    async with context.redis:
        yield context


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def running(context, receiver):
    """Starts capture and the notifier, with the settings that it is given."""
    return partial(running_fleet, context, receiver)


@pytest.fixture
async def fleet(running):
    async with running(deadline_seconds=3600) as fleet:
        yield fleet


@pytest.fixture
def desk_with(running, tmp_path):
    """Starts the console too, with the rules, texts and settings that it is given."""
    return partial(running_desk, running, tmp_path)


@pytest.fixture
async def desk(desk_with):
    async with desk_with() as desk:
        yield desk


@pytest.fixture
def mail() -> Iterator[MailServer]:
    with MailServer() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3Server]:
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server: S3Server, monkeypatch: pytest.MonkeyPatch) -> S3Server:
    for name, value in s3_server.variables.items():
        monkeypatch.setenv(name, value)
    return s3_server
