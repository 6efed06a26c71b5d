"""The GPU's path, on a GPU where there is one and otherwise on the CPU."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from leftbehind.inference import torch_look
from leftbehind.inference.stage import load_first_look
from leftbehind.inference.torch_photos import as_bytes, decoded, is_for_the_card, warped
from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.models.errors import SlowPathWarning
from leftbehind.models.torch_runtime import TorchChangeNetwork, _Recording, best_device
from leftbehind.samples import dimmed_pair
from leftbehind.vision.pair import WORKING_AREA, Photo, PhotoPair
from leftbehind.vision.photos import PhotoError, encode_jpeg
from tests.support.cabins import pair_bytes, pixels, saved

pytestmark = pytest.mark.filterwarnings("error::leftbehind.models.errors.SlowPathWarning")
STILL = np.eye(3)
KNOCK = np.array([[0.99, 0.02, 0.015], [-0.02, 1.01, -0.03], [0.01, -0.02, 1]])


def bag(size=(1280, 960)):
    return [encode_jpeg(cv2.resize(pixels("bag", side), size)) for side in ("before", "after")]


def sideways(side):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(pixels("bag", side)), exif=exif)


@pytest.fixture(scope="module")
def look():
    return load_first_look(runtime="torch").look


@pytest.mark.parametrize("size", [(1280, 960), (1920, 1080), (640, 480), (320, 240), (1001, 777)])
@pytest.mark.parametrize("alignment", [STILL, KNOCK])
def test_the_card_makes_the_pictures_that_the_cpu_does(size, alignment):
    photos = PhotoPair(*bag(size))
    working = photos.after.size.with_area(WORKING_AREA)

    before, after = decoded([photos.before, photos.after], working, best_device()).chunk(2)

    found = as_bytes(torch.cat([warped(before, [alignment]), after])).cpu().numpy()
    assert np.abs(found.astype(int) - np.stack(photos.aligned(alignment))).mean() < 1


def test_only_plain_jpegs_of_a_camera_s_size_go_to_the_card():
    whole = bag()[0]
    others = [
        sideways("after"),
        saved(pixels("bag"), "PNG"),
        saved(pixels("bag")[..., 0]),
        bag((4000, 3000))[0],
        whole[:-4000],
        b"\r\n" + whole,
        b"",
    ]

    assert is_for_the_card(Photo(whole, "")) == (1280, 960)
    assert not any(is_for_the_card(Photo(each, "")) for each in others)


def test_each_pair_of_a_mixed_batch_gets_its_own_mask_and_quiet_ones_none(look, monkeypatch):
    monkeypatch.setattr(torch_look, "CHUNK", 2)
    pairs = [
        bag(),
        dimmed_pair(),
        pair_bytes("phone"),
        (sideways("before"), sideways("after")),
        bag((1280, 720)),
        (bag((640, 480))[0], bag()[1]),
    ]
    shots = [(PhotoPair(*pair), STILL) for pair in pairs]

    found, expected = look(shots), load_first_look(compiled=False).look(shots)

    assert found.pop(1) is None
    assert expected.pop(1)[:2].max() < -1.2
    for ours, theirs in zip(found, expected, strict=True):
        ours, theirs = ours[0] > 0, theirs[0] > 0
        assert (ours & theirs).sum() > 0.9 * (ours | theirs).sum()


def test_a_jpeg_that_the_card_refuses_fails_alone(look):
    before, after = bag()
    # Its header is sound, but no decoder has its Huffman tables.
    start = after.index(b"\xff\xda")
    broken = after[: start + 6] + b"\x33" + after[start + 7 :]
    assert is_for_the_card(Photo(broken, ""))

    with pytest.warns(SlowPathWarning):
        good, bad = look([(PhotoPair(before, after), STILL), (PhotoPair(before, broken), STILL)])

    assert good[0].max() > 0
    assert isinstance(bad, PhotoError)


def test_an_overflow_is_not_taken_for_a_quiet_pair():
    class Overflowing:
        device = torch.device("cpu")

        def __call__(self, befores, _afters):
            return torch.full((len(befores), 3, 4, 4), -torch.inf)

    look = torch_look.TorchLook(Overflowing(), WORKING_AREA, (0.25, 0.5))

    assert look([(PhotoPair(*bag()), STILL)])[0] is not None


@pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests record real graphs")
def test_batches_share_a_padded_recording_and_keep_their_own_logits():
    network = TorchChangeNetwork(Network.FIRST_LOOK, SHIPPED, threads=1)
    batches = [torch.randint(256, (2, n, 64, 96, 3), dtype=torch.uint8) for n in (4, 3, 1)]
    expected, shapes = [network(*batch) for batch in batches], []

    def record(shape):
        """As a CUDA graph does, it reads and writes the same memory each time."""
        shapes.append(shape[0])
        inputs, logits = (
            torch.zeros((2, *shape), dtype=torch.uint8),
            torch.zeros(shape[0], 3, 32, 48),
        )
        graph = SimpleNamespace(replay=lambda: logits.copy_(network._logits(*inputs)))
        return _Recording(graph, *inputs, logits)

    network._record, network._is_recorded = record, True
    found = [network(*batch) for batch in batches]

    assert shapes == [4, 1]
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
