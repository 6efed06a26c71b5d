import numpy as np
import pytest

from leftbehind.pair_folders import FolderError
from leftbehind.results import item_of
from leftbehind.training.labelled import LabelledPair, find_cases
from leftbehind.training.scoring import mark, summarise
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, VERDICT_OCCUPIED, PairResult
from leftbehind.vision.boxes import Box
from leftbehind.vision.regions import Outline
from tests.support.cabins import pair_bytes, saved, true_mask

ITEM, EITHER = Box(10, 10, 30, 30), Box(60, 60, 90, 90)


def pair(kind):
    mask = np.zeros((100, 100), np.uint8)
    mask[ITEM.slices], mask[EITHER.slices] = 255 * (kind == "added"), 128
    return LabelledPair(b"", b"", kind, mask)


def result(verdict, *boxes):
    corners = [[[x1, y1], [x2 - 1, y1], [x2 - 1, y2 - 1], [x1, y2 - 1]] for x1, y1, x2, y2 in boxes]
    items = [item_of(Outline((np.int32(ring),)), 1) for ring in corners]
    return PairResult(verdict=verdict, items=items, width=100, height=100)


@pytest.mark.parametrize(
    ("answer", "iou", "found", "missed"),
    [
        (result(VERDICT_ITEMS, ITEM), 1, 1, 0),
        (result(VERDICT_ITEMS, ITEM, EITHER), 1, 1, 0),
        (result(VERDICT_ITEMS, Box(10, 10, 15, 30)), 0.25, 0, 0),
        (result(VERDICT_ITEMS, Box(0, 0, 50, 100)), 0.08, 0, 0),
        (result(VERDICT_OCCUPIED, ITEM), 0, 0, 0),
        (result(VERDICT_CLEAR), 0, 0, 1),
    ],
    ids=["exact", "and an excused one", "a sliver", "half the cabin", "no alert", "clear"],
)
def test_an_added_item(answer, iou, found, missed):
    marks = mark(pair("added"), answer)
    assert (marks["iou"], marks["found"], marks["missed"]) == ([iou], [found], [missed])


def test_an_alarm_is_false_unless_it_lies_where_either_answer_is_right():
    assert mark(pair("unchanged"), result(VERDICT_ITEMS, ITEM))["false_alarm"] == [True]
    assert "false_alarm" not in mark(pair("unchanged"), result(VERDICT_ITEMS, EITHER))


def test_outlines_weigh_by_set_and_verdicts_by_pair():
    good, bad = {"iou": [1.0], "missed": [0]}, {"iou": [0.0], "missed": [1]}
    assert summarise([("large", good)] * 3 + [("small", bad)])["all"] == {"iou": 50, "missed": 25}


@pytest.fixture
def labelled(tmp_path):
    mask = saved(true_mask("phone").astype(np.uint8) * 255, "PNG")
    for side, data in zip(("before", "after", "mask"), (*pair_bytes(), mask), strict=True):
        (tmp_path / side).mkdir()
        (tmp_path / side / "cab7.png").write_bytes(data)
    return tmp_path


@pytest.mark.parametrize(
    "index",
    [
        "id,kind\ncab7,added\n",
        "\ufeffOur test set;;\r\n\r\nKind;Note;ID\r\nAdded;x, y;Cab7\r\n;;\r\n",
        'id\tkind\n"cab7"\t added \n',
    ],
    ids=["plain", "spreadsheet", "tabs"],
)
def test_an_index_is_read_as_people_save_it(labelled, index):
    (labelled / "index.csv").write_text(index)
    (case,) = find_cases(labelled)
    assert case.load().kind == "added"


@pytest.mark.parametrize(
    ("index", "cause"),
    [("name\ncab7", "header"), ("id,kind\ncab7,new", "'new'"), ("id,kind\ncab8,added", "'cab8'")],
)
def test_a_bad_index_is_explained(labelled, index, cause):
    (labelled / "index.csv").write_text(index)
    with pytest.raises(FolderError, match=cause):
        find_cases(labelled)
