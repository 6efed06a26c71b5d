import shutil

import pytest

from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import SHIPPED, Network, model_version
from leftbehind.models.errors import ModelError
from leftbehind.refine.stage import with_version
from leftbehind.samples import BAG, self_test
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.result_pb2 import PairResult
from tests.support.up import leftbehind


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "mine")


def test_a_sound_model_passes_and_its_version_is_printed(model):
    assert leftbehind("check-model", model).stdout == model_version(str(model)) + "\n"


@pytest.mark.parametrize(
    ("found", "words"), [([], "does not see"), ([BAG], "sees a bag on an empty seat")]
)
def test_a_model_that_sees_nothing_or_everything_fails(found, words):
    with pytest.raises(ModelError, match=words):
        self_test("mine", lambda *_: found)


@pytest.mark.parametrize("network", [Network.FIRST_LOOK, Network.SECOND_LOOK])
def test_weights_that_load_but_are_ruined_fail(model, network):
    whole = network.weights(model).read_bytes()
    network.weights(model).write_bytes(whole[: len(whole) // 4].ljust(len(whole), b"\0"))

    refused = leftbehind("check-model", model)

    assert (refused.returncode, "failed its self-test" in refused.stderr) == (2, True)


def test_a_service_with_a_failing_model_never_listens(model, tmp_path):
    Calibration(offset=-50).save(model)

    refused = leftbehind("serve", "refine", port=0, data_dir=tmp_path, model=model)

    assert (refused.returncode, "failed its self-test" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("first_look", "named"), [("", "b@2"), ("b@2", "b@2"), ("a@1", "a@1+b@2")])
def test_a_result_names_each_model_that_had_a_part_in_it(first_look, named):
    analysis = Analysis(result=PairResult(model=first_look))

    assert with_version(analysis, "b@2").result.model == named
