import pytest

from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.pair_folders import FolderError
from leftbehind.training.class_folders import find_classes


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("folders", "positive", "model", "expected"),
    [
        (["Empty", "Occupied"], None, None, ["empty", "occupied"]),
        (["busy", "free"], None, TriggerSpec(), ["free", "busy"]),
        (["open", "shut"], "OPEN", None, ["shut", "open"]),
        (["open", "shut"], None, TriggerSpec(positive="shut"), ["open", "shut"]),
        (["empty", "occupied"], "empty", TriggerSpec(), ["occupied", "empty"]),
    ],
)
def test_the_positive_class_comes_second(tmp_path, folders, positive, model, expected):
    write(tmp_path, *(f"{name}/1.jpg" for name in folders))
    assert [each.name for each in find_classes(tmp_path, positive, model)] == expected


def test_photos_are_found_at_any_depth_among_stray_files(tmp_path):
    strays = (
        "empty/notes.txt",
        "empty/._1.JPG",
        "empty/list.pdf",
        "__MACOSX/empty/1.jpg",
        "doc/a.md",
    )
    write(tmp_path, "empty/1.JPG", "empty/cab 7/2.heic", "vehicle/3.webp", "cover.jpg", *strays)
    found = [[path.name for path in each.files] for each in find_classes(tmp_path, None)]
    assert found == [["1.JPG", "2.heic"], ["3.webp"]]


@pytest.mark.parametrize(
    ("folders", "positive", "cause"),
    [
        ([], None, "but has none"),
        (["empty"], None, "but has empty"),
        (["empty", "car", "van"], None, "but has car, empty, van"),
        (["cat", "dog"], None, "--positive 'cat' or 'dog'"),
        (["empty", "free"], None, "say which class"),
        (["empty", "car"], "van", "no class 'van'"),
        (["train/empty", "test/empty"], None, "holds splits"),
    ],
)
def test_a_folder_that_is_not_two_plain_classes_is_explained(tmp_path, folders, positive, cause):
    with pytest.raises(FolderError, match=cause):
        find_classes(write(tmp_path, *(f"{name}/1.jpg" for name in folders)), positive)
