"""One `leftbehind up`, with real Redis and Ray, for each module in this folder."""

from collections.abc import Iterator

import pytest

from leftbehind.client import Client
from leftbehind.pipeline import Pipeline
from tests.support.up import Up
from tests.support.webhook import API_KEY, WEBHOOK_SECRET, Receiver


@pytest.fixture(scope="module")
def receiver() -> Iterator[Receiver]:
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def up(tmp_path_factory: pytest.TempPathFactory, receiver: Receiver) -> Iterator[Up]:
    settings = {
        "api_key": API_KEY,
        "webhook_url": receiver.url,
        "webhook_secret": WEBHOOK_SECRET,
        "inference_runtime": "onnx",
        "deadline_seconds": 3600,
        "reclaim_seconds": 2,
    }
    with Up(tmp_path_factory.mktemp("up"), **settings) as up:
        yield up


@pytest.fixture
def client(up: Up) -> Iterator[Client]:
    with up.client() as client:
        yield client


@pytest.fixture(scope="session")
def pipeline() -> Pipeline:
    return Pipeline()
