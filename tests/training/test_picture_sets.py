"""Labelled pictures, as labelling tools and people save them, all read alike."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as masks

from leftbehind.pair_folders import FolderError
from leftbehind.training.pictures import crops
from leftbehind.training.pictures.finding import TEST, TRAINING, read_pictures
from leftbehind.training.synthesis.dice import Dice
from leftbehind.vision.classes import IGNORED, Legend
from tests.support.pictures import COLOURS, LOOKS, NAMES, scene, write_pictures

PICTURE, LABELS = scene(0)
WITH_COLOURS = [f"{name} {r} {g} {b}" for name, (r, g, b) in zip(NAMES, COLOURS, strict=True)]


def read(folder):
    pictures = read_pictures(folder, TRAINING).regrouped({})
    return pictures.legend.names, pictures.samples[0].load()[1]


def in_colours(labels):
    return Image.fromarray(COLOURS[labels])


def with_palette(labels):
    image = Image.fromarray(labels)
    image.putpalette(COLOURS.tobytes())
    return image


def with_grey_palette(labels):
    """As an optimiser of PNGs leaves it: the numbers are the greys, in some other order."""
    image = Image.fromarray(2 - labels)
    image.putpalette(bytes([2] * 3 + [1] * 3 + [0] * 3))
    return image


@pytest.mark.parametrize(
    ("saved_as", "classes"),
    [
        (Image.fromarray, NAMES),
        (Image.fromarray, WITH_COLOURS),
        (lambda labels: Image.fromarray(labels.astype(np.uint16)), NAMES),
        (lambda labels: Image.fromarray(labels).convert("RGB"), NAMES),
        (lambda labels: Image.fromarray(labels * 10 + 5), ["5 Ground", "25: Bar", "15,Disc"]),
        (with_palette, NAMES),
        (with_palette, WITH_COLOURS),
        (with_grey_palette, NAMES),
        (in_colours, WITH_COLOURS),
        (lambda labels: in_colours(labels).convert("RGBA"), WITH_COLOURS),
        (lambda labels: in_colours(labels).quantize(3), WITH_COLOURS),
        (
            in_colours,
            [
                "\ufeffOur labels\r",
                "name;r;g;b\r",
                "\r",
                *(c.replace(" ", ";") + "\r" for c in WITH_COLOURS),
            ],
        ),
        (in_colours, ["20 30 40\tGround", "250 0 0\tDisc", "0 200 90\t\tBar"]),
        (in_colours, ["# by hand", "Ground #141E28", "Disc: (250, 0, 0)", '"Bar",0,200,90']),
        (Image.fromarray, ["name,id", "Bar,2", "Ground,0", "Disc,1"]),
        (
            in_colours,
            [
                '"B","Note","Name","G","R"',
                '40,x,"Ground",30.0,20',
                "0,,Disc,0,250",
                "90,,Bar,200,0",
            ],
        ),
        (Image.fromarray, ["__ignore__", *NAMES]),
        (Image.fromarray, ["Class name", "", *NAMES, ""]),
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, saved_as, classes):
    names, labels = read(write_pictures(tmp_path, [0], classes, saved_as))
    assert names == NAMES
    assert np.array_equal(labels, LABELS)


def test_folders_and_files_match_in_any_case_and_with_a_label_s_suffix(tmp_path):
    write_pictures(tmp_path / "Train", [0], None)
    (tmp_path / "Classes.TXT").write_text("\n".join(NAMES))
    (tmp_path / "Train/labels/0.png").rename(tmp_path / "Train/labels/0_L.PNG")
    (tmp_path / "Train/labels").rename(tmp_path / "Train/Masks")
    (tmp_path / "Train/images/Thumbs.db").touch()
    (tmp_path / "Train/notes.json").write_text("{}")
    assert np.array_equal(read(tmp_path)[1], LABELS)


def test_a_photo_that_is_stored_sideways_fits_its_upright_labels(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(
        write_pictures(tmp_path, [0]) / "images/0.jpg", exif=exif
    )
    picture, labels = read_pictures(tmp_path, TRAINING).samples[0].load()
    assert np.abs(picture - LOOKS[labels]).mean() < 10


@pytest.mark.parametrize(
    ("saved_as", "classes", "names", "expected"),
    [
        (Image.fromarray, None, ("0", "1", "2"), LABELS),
        (in_colours, None, ("#00c85a", "#141e28", "#fa0000"), (LABELS + 1) % 3),
        (lambda x: Image.fromarray(x == 1), None, ("0", "255"), LABELS == 1),
        (lambda x: Image.fromarray(x == 1), ["no", "yes"], ("no", "yes"), LABELS == 1),
        (Image.fromarray, ["label", "cap", "red"], ("label", "cap", "red"), LABELS),
        (Image.fromarray, ["a", "VOID", "b"], ("a", "b"), np.array([0, IGNORED, 1])[LABELS]),
        (
            lambda x: Image.fromarray(np.uint8([0, 1, 255])[x]),
            ["a", "b"],
            ("a", "b"),
            np.array([0, 1, IGNORED])[LABELS],
        ),
    ],
)
def test_unnamed_binary_and_void_labels(tmp_path, saved_as, classes, names, expected):
    found_names, labels = read(write_pictures(tmp_path, [0], classes, saved_as))
    assert found_names == names
    assert np.array_equal(labels, expected)


@pytest.mark.parametrize(
    ("saved_as", "classes", "cause"),
    [
        (in_colours, NAMES, "has the colour .* give each as 'NAME R G B'"),
        (in_colours, WITH_COLOURS[:2], r"0.png has the colour \(0, 200, 90\)"),
        (Image.fromarray, NAMES[:2], "0.png has the label 2"),
        (lambda _: Image.fromarray(PICTURE), None, "saved as JPEG"),
        (
            lambda labels: Image.fromarray(labels[::2]),
            NAMES,
            "96x64 when upright, but its labels are 96x32",
        ),
        (
            Image.fromarray,
            [WITH_COLOURS[0], "Disc", WITH_COLOURS[2]],
            "all of them a number or a colour",
        ),
        (Image.fromarray, ["Ground", *WITH_COLOURS[1:]], "begin a title with #"),
        (Image.fromarray, ["a", "b", "50 euro note"], "all of them a number"),
        (lambda x: Image.fromarray(np.uint8([0, 128, 255])[x]), None, "may be a class or none"),
        (Image.fromarray, ["1 a", "1 b"], "the same number"),
    ],
)
def test_labels_in_doubt_are_explained(tmp_path, saved_as, classes, cause):
    with pytest.raises(FolderError, match=cause):
        read(write_pictures(tmp_path, [0], classes, saved_as))


def test_splits_within_the_folders_are_kept_apart(tmp_path):
    for split, seeds in (("training", [0, 1]), ("validation", [2])):
        made = write_pictures(tmp_path / "made" / split, seeds)
        for old, new in (("images", "images"), ("labels", "annotations")):
            (tmp_path / new).mkdir(exist_ok=True)
            (made / old).rename(tmp_path / new / split)
    stems = [[s.photo.stem for s in read_pictures(tmp_path, split)] for split in (TRAINING, TEST)]
    assert stems == [["0", "1"], ["2"]]
    (tmp_path / "images/validation").rename(tmp_path / "images/other")
    with pytest.raises(FolderError, match="must both hold a split 'test'"):
        read_pictures(tmp_path, TEST)


def test_a_jpeg_does_for_black_and_white_labels_alone(tmp_path):
    (write_pictures(tmp_path, [0], None) / "labels/0.png").unlink()
    Image.fromarray(255 * (LABELS == 1).astype(np.uint8)).save(tmp_path / "labels/0.jpg")
    assert np.array_equal(read(tmp_path)[1], LABELS == 1)
    for labels in (LABELS, COLOURS[LABELS]):
        Image.fromarray(labels).save(tmp_path / "labels/0.jpg", quality=95)
        with pytest.raises(FolderError, match="save them as PNG"):
            read(tmp_path)


def test_a_picture_without_labels_is_named(tmp_path):
    (write_pictures(tmp_path) / "labels/2.png").unlink()
    with pytest.raises(FolderError, match=r"2\.jpg needs one file of its name"):
        read(tmp_path)


def test_classes_are_matched_to_a_model_s_by_name(tmp_path):
    pictures = read_pictures(write_pictures(tmp_path, [0]), TEST)
    model = Legend.of(["shape", "sky", "GROUND"])
    merged = pictures.in_terms_of(model, {"disc": "Shape", "bar": "shape"})
    assert np.array_equal(merged.samples[0].labels(), np.where(LABELS, 0, 2))
    with pytest.raises(FolderError, match="have a class 'Bar', but the model knows only"):
        pictures.in_terms_of(model, {"disc": "shape"})


def coco_with(tmp_path, *annotations, name="instances.json", file_name="0.jpg"):
    Image.fromarray(PICTURE).save(tmp_path / "0.jpg")
    coco = {
        "images": [{"id": 7, "file_name": file_name, "width": 96, "height": 64}],
        "categories": [{"id": 3, "name": "Disc"}, {"id": 90, "name": "Bar"}],
        "annotations": [{"id": n, "image_id": 7} | each for n, each in enumerate(annotations)],
    }
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(json.dumps(coco), "utf-8-sig")
    return tmp_path


BOX = np.zeros((64, 96), np.uint8)
BOX[10:30, 20:60] = 1
RUNS = np.diff(np.flatnonzero(np.diff(BOX.ravel("F"), prepend=2, append=2))).tolist()
PACKED = masks.encode(np.asfortranarray(BOX))["counts"].decode()


@pytest.mark.parametrize(
    "shape",
    [
        {"segmentation": [[20, 10, 60, 10, 60, 30, 20, 30], [1, 1]]},
        {"segmentation": [[20, 10, 40, 10, 40, 30, 20, 30], [40, 10, 60, 10, 60, 30, 40, 30]]},
        {"segmentation": {"size": [64, 96], "counts": RUNS}, "iscrowd": 1},
        {"segmentation": {"size": [64, 96], "counts": PACKED}},
        {"segmentation": [[[20, 10], [60, 10], [60, 30], [20, 30]]]},
        {"segmentation": [[]], "bbox": [20, 10, 40, 20]},
        {"segmentation": [], "bbox": [20, 10, 40, 20]},
    ],
)
def test_coco_s_shapes_read_alike_and_small_things_lie_on_large_ones(tmp_path, shape):
    under = {"category_id": 3, "bbox": [0, 0, 80, 64]}
    names, labels = read(coco_with(tmp_path, shape | {"category_id": 90}, under))
    assert names == ("background", "Disc", "Bar")
    assert np.array_equal(labels, (np.arange(96) < 80) + BOX)


def test_coco_s_pictures_are_found_from_its_own_folder_and_a_windows_path(tmp_path):
    coco_with(tmp_path, name="annotations/all.json", file_name=r"C:\Users\me\0.jpg")
    assert not read(tmp_path)[1].any()


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"category_id": 4, "bbox": [0, 0, 5, 5]}, "names no image or no category"),
        ({"category_id": 3}, "annotation 0: KeyError"),
        ({"category_id": 3, "segmentation": {"size": [9, 9], "counts": [81]}}, "not the size"),
        (
            {"category_id": 3, "segmentation": {"size": [64, 96], "counts": [5, 10**7]}},
            "annotation 0",
        ),
    ],
)
def test_a_wrong_annotation_is_named(tmp_path, annotation, cause):
    with pytest.raises(FolderError, match=cause):
        read(coco_with(tmp_path, annotation))


@pytest.mark.parametrize("text", ["", "[1]", '{"images": []}', "[" * 100_000])
def test_other_json_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(FolderError, match="is not COCO JSON"):
        read(tmp_path / "a.json")


@pytest.mark.parametrize("room", [10**6, 30_000])
def test_crops_keep_labels_on_their_pixels_whether_held_in_memory_or_not(
    tmp_path, monkeypatch, room
):
    monkeypatch.setattr(crops, "MOST_BYTES_HELD", room)
    album = crops.Album(read_pictures(write_pictures(tmp_path), TRAINING))
    made = crops.crops(album, 21, Dice(1))
    assert (len(made), album.is_held) == (21, room > 30_000)
    for picture, labels in made:
        known = labels != IGNORED
        assert np.abs(picture[known] - LOOKS[labels[known]]).mean() < 10
