import shutil

from leftbehind.models.catalogue import SHIPPED, model_version
from tests.drills.fleet import rides
from tests.drills.local import final_check, installation
from tests.support.up import leftbehind


def test_rides_flow_with_their_photos_and_their_model_in_a_bucket(s3, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "tuned-3")
    for file in folder.iterdir():
        s3.store("models/tuned-3").put(file.name, file)
    settings = {"model": "s3://fleet/models/tuned-3/", "photo_store": "s3://fleet/rides"}

    with installation(tmp_path, **settings) as (up, fleet):
        fleet.send_flat_out(rides(), 4)
        final_check(up, fleet)
        assert len(s3.keys("rides")) == 10
        assert fleet.client.item_picture("ride-3", 0)
        fleet.client.erase_ride("ride-3")

    assert len(s3.keys("rides")) == 8
    assert not (up.data_dir / "photos").exists()
    assert fleet.alerts.by_ride["ride-3"][0][1]["data"]["model"] == model_version(str(folder))


def test_a_bucket_with_no_whole_model_is_explained(s3):
    s3.store("models/half").put("first-look.onnx", b"")

    for path, words in [("none", "there is no model in"), ("half", "is not a whole model")]:
        refused = leftbehind("check-model", f"s3://fleet/models/{path}")

        assert refused.returncode == 2
        assert words in refused.stderr
        assert f"s3://fleet/models/{path}" in refused.stderr
