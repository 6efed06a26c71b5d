import pytest

from leftbehind.pair_folders import FolderError
from leftbehind.training.labelled import find_cases
from tests.support.materials import write_labelled


@pytest.fixture
def labelled(tmp_path):
    return write_labelled(tmp_path)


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
    assert case.load()[0].kind == "added"


@pytest.mark.parametrize(
    ("index", "cause"),
    [("name\ncab7", "header"), ("id,kind\ncab7,new", "'new'"), ("id,kind\ncab8,added", "'cab8'")],
)
def test_a_bad_index_is_explained(labelled, index, cause):
    (labelled / "index.csv").write_text(index)
    with pytest.raises(FolderError, match=cause):
        find_cases(labelled)
