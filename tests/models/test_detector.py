"""Users' own YOLOs: each layout as a small graph with a known answer, and real networks."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper, parser
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantType,
    quantize_dynamic,
    quantize_static,
)
from PIL import Image

from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.models.detector import Detector
from leftbehind.models.errors import ModelError
from leftbehind.models.labels import COCO_NAMES
from leftbehind.models.yolo_layouts import Family
from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import decode, resize
from leftbehind.vision.types import Size
from tests.support.cabins import PICTURES, pixels
from tests.support.cli import invoked

CAMVID_CAR = 8
# For an input of 64 x 64.
CELLS = 8 * 8 + 4 * 4 + 2 * 2
PICTURE = np.full((96, 128, 3), (255, 0, 0), np.uint8)


def constant_graph(path, output, names=None, sides="64, 64", kind="float", **metadata):
    """It gives `output`, plus `slope` times the largest value in its first channel."""
    model = parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        yolo ({kind}[1, 3, {sides}] images) => (float[{", ".join(map(str, output.shape))}] found)
        <int64 first = {{0}}> {{
            floats = Cast <to = 1> (images)
            channel = Gather <axis = 1> (floats, first)
            level = ReduceMax <keepdims = 0> (channel)
            unseen = Mul (level, slope)
            found = Add (output, unseen)
        }}""")
    model.graph.initializer.append(numpy_helper.from_array(np.float32(output), "output"))
    model.graph.initializer.append(
        numpy_helper.from_array(np.float32(metadata.pop("slope", 0)), "slope")
    )
    helper.set_model_props(model, metadata | ({"names": names} if names else {}))
    onnx.save(model, path)
    return path


def answer(family, classes=2, raw=False):
    """One thing of the last class, 16 x 8 around (24, 16), seen by two cells of stride 8."""
    rows = np.zeros((CELLS * (3 if family == Family.V5 else 1), 5 + classes))
    for cell, sureness in ((18, 0.9), (19, 0.6)):
        box = (3 - cell % 8, 2 - cell // 8, np.log(2), 0) if raw else (24, 16, 16, 8)
        rows[cell, :5], rows[cell, -1] = (*box, sureness), 1
    if family != Family.V8:
        return rows[None]
    return np.hstack([rows[:, :4], rows[:, 5:] * rows[:, 4:5]]).T[None]


@pytest.mark.parametrize(
    ("family", "raw"),
    [(Family.YOLOX, True), (Family.YOLOX, False), (Family.V5, False), (Family.V8, False)],
)
@pytest.mark.parametrize(
    "options", [{}, {"kind": "float16"}, {"sides": "h, w", "imgsz": "[64, 64]"}]
)
def test_each_layout_gives_the_same_box(tmp_path, family, raw, options):
    graph = constant_graph(
        tmp_path / "y.onnx", answer(family, raw=raw), "{0: 'cat', 1: 'hat'}", **options
    )
    detector = Detector(graph, 1)

    (found,) = detector.detect(PICTURE)

    assert detector.layout.family == family
    assert (found.box, found.name) == (Box(32, 24, 64, 40), "hat")
    assert found.score == pytest.approx(0.9)


@pytest.mark.parametrize(("family", "level"), [(Family.YOLOX, 114), (Family.V5, 1), (Family.V8, 1)])
def test_yolox_takes_blue_first_in_bytes_and_the_others_red_first_up_to_one(
    tmp_path, family, level
):
    slope = np.zeros_like(output := answer(family))
    slope[(0, 0, 18) if family == Family.V8 else (0, 18, 0)] = 0.1 if level > 1 else 10
    (found, *_) = Detector(
        constant_graph(tmp_path / "y.onnx", output, "[1, 2]", slope=slope), 1
    ).detect(PICTURE)
    assert found.box.x1 == round(32 + 2 * level * slope.max())


@pytest.mark.parametrize(
    ("metadata", "file", "text"),
    [
        ("['cat', 'hat']", None, None),
        ('{"1": "hat", "0": "cat"}', None, None),
        ("['a', 'b']", "y.txt", "\ufeffcat\r\n\r\nhat \r\n"),
        (None, "y.names", "names:\n  1: hat\n  0: cat\n"),
    ],
)
def test_names_come_from_a_file_or_the_metadata(tmp_path, metadata, file, text):
    if file:
        (tmp_path / file).write_text(text)
    graph = constant_graph(tmp_path / "y.onnx", answer(Family.V8), metadata)
    assert Detector(graph, 1).names == ["cat", "hat"]


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        (answer(Family.V5), {}, r"scores 2 classes, but COCO, the default, names 80.*y\.txt"),
        (answer(Family.V5), {"names": "__import__('os')"}, "its metadata names 0"),
        (np.zeros((1, 300, 6)), {}, r"no known YOLO layout: it has .*\[1, 300, 6\]"),
        (answer(Family.YOLOX), {"names": "[1, 2, 3]"}, "no known YOLO layout"),
        ((answer(Family.V8) / 2.5).round() * 2.5, {}, "rounds its scores"),
        (np.zeros((1, 1000)), {}, "no known YOLO layout"),
        (answer(Family.V8), {"task": "pose"}, "no known YOLO layout"),
        (answer(Family.V8) - 7, {}, "no known YOLO layout"),
        (answer(Family.V8), {"kind": "uint8"}, "no known YOLO layout"),
    ],
    ids=[
        "no names",
        "bad names",
        "with NMS",
        "transposed",
        "one scale",
        "a classifier",
        "poses",
        "logits",
        "bytes",
    ],
)
def test_what_cannot_be_read_is_explained(tmp_path, output, options, cause):
    with pytest.raises(ModelError, match=cause):
        Detector(constant_graph(tmp_path / "y.onnx", output, **options), 1)


@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_a_quantised_detector_finds_what_the_whole_one_does(tmp_path, static):
    picture = resize(pixels("bag")[300:, 200:800], Size(160, 160))
    model = onnx.load(Network.YOLO.graph(SHIPPED))

    class Pictures(CalibrationDataReader):
        feeds = iter([{"pictures": picture.transpose(2, 0, 1)[None] / np.float32(255)}])

        def get_next(self):
            return next(self.feeds, None)

    # As exporters do, this leaves alone the layers that suffer most: here, all but the last few.
    last = [node.name for node in model.graph.node if node.op_type == "Conv"][-6:]
    if static:
        quantize_static(model, tmp_path / "y.onnx", Pictures(), nodes_to_quantize=last)
    else:
        quantize_dynamic(
            model, tmp_path / "y.onnx", nodes_to_quantize=last, weight_type=QuantType.QUInt8
        )

    assert any("Quantize" in node.op_type for node in onnx.load(tmp_path / "y.onnx").graph.node)
    whole, rounded = (
        Detector(g, 1).detect(picture)[0]
        for g in (Network.YOLO.graph(SHIPPED), tmp_path / "y.onnx")
    )
    assert rounded.box.iou(whole.box) > 0.85


def test_a_real_yolox_finds_real_cars(test_data):
    detector = Detector(test_data / "models/yolox_nano.onnx", 1)
    assert (detector.layout.family, detector.names) == (Family.YOLOX, list(COCO_NAMES))
    covered = []
    for path in sorted((test_data / "data/camvid/test/images").iterdir())[::12]:
        is_car = np.asarray(Image.open(path.parents[1] / f"labels/{path.stem}.png")) == CAMVID_CAR
        found = detector.detect(decode(path.read_bytes()))
        covered += [is_car[d.box.slices].mean() for d in found if d.name == "car" and d.score > 0.5]
    assert len(covered) > 15
    assert np.mean(covered) > 0.65


def test_compare_takes_a_real_yolox(test_data):
    photos = PICTURES / "bag/before.jpg", PICTURES / "bag/after.jpg"
    result = json.loads(
        invoked("compare", *photos, "--json", "--detector", test_data / "models/yolox_nano.onnx")
    )
    assert [item["label"] for item in result["items"]] == ["bag"]
