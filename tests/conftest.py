import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def test_data() -> Path:
    """The folder of outside data sets, which cannot be part of the project."""
    folder = os.environ.get("LEFTBEHIND_TEST_DATA")
    if not folder:
        pytest.skip("LEFTBEHIND_TEST_DATA does not name a folder of outside data sets")
    return Path(folder)
