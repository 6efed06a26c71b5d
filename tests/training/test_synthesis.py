import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from leftbehind.evaluation.staging import CALM
from leftbehind.pair_folders import FolderError
from leftbehind.training.batches import Examples
from leftbehind.training.losses import Truth, change_losses
from leftbehind.training.materials import read_materials
from leftbehind.training.synthesis.camera import photograph
from leftbehind.training.synthesis.composition import Composition, Role
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.framings import CLOSE_UP, DETECTOR_VIEW, WHOLE_CABIN
from leftbehind.training.synthesis.light import Conditions
from leftbehind.training.synthesis.portraits import sittings
from leftbehind.training.synthesis.scenes import compose
from leftbehind.vision.portrait import SIDE
from leftbehind.vision.regions import bounds
from tests.support.materials import write_labelled


@pytest.fixture(scope="module")
def materials(materials_folder):
    return read_materials(materials_folder)


def batch_of(materials, framing=WHOLE_CABIN, size=32, seed=0):
    return Composition(*next(iter(Examples(materials, partial(compose, framing), size, seed))))


def roles_at(batch, ids):
    return batch.roles.gather(1, ids.flatten(1).long()).view_as(ids)


def test_folder_names_become_labels(materials):
    assert sorted(cut_out.label for cut_out in materials.objects) == ["bag", "phone"]


def test_a_bad_material_is_named(materials_folder, tmp_path):
    folder = shutil.copytree(materials_folder, tmp_path / "materials")
    (folder / "cabins/notes.jpg").write_text("not a photo")
    with pytest.raises(FolderError, match=r"notes\.jpg: the file is not a JPEG"):
        read_materials(folder)


def test_a_seed_gives_the_same_pairs(materials):
    first, again, other = (batch_of(materials, size=4, seed=seed) for seed in (1, 1, 2))
    assert all(map(torch.equal, first, again))
    assert not torch.equal(first.after, other.after)


@pytest.mark.parametrize("framing", [WHOLE_CABIN, CLOSE_UP, DETECTOR_VIEW])
def test_labels_lie_on_what_changed_and_in_the_right_photo(materials, framing):
    batch = batch_of(materials, framing)
    in_after, in_before = roles_at(batch, batch.after_ids), roles_at(batch, batch.before_ids)
    change = (batch.after.float() - batch.before.float()).abs().mean(3)

    assert not (in_after == Role.REMOVED).any()
    assert not (in_before == Role.ADDED).any()
    untouched = (batch.after_ids == 0) & (batch.before_ids == 0)
    assert change[in_after == Role.ADDED].median() > 5 * change[untouched].median().clamp(min=1)


def test_a_folder_of_cabin_photos_alone_is_enough(materials_folder):
    batch = batch_of(read_materials(materials_folder / "cabins"), size=64)
    assert (batch.roles == Role.ADDED).any()
    assert not (batch.roles == Role.PERSON).any()


def test_sun_lights_the_two_photos_differently(materials):
    scene = batch_of(materials, size=16).after

    def change(conditions):
        torch.manual_seed(0)
        before, after = photograph(scene, scene, conditions)
        return ((after.float() - before.float()).abs().mean(3) > 80).float().mean()

    assert change(replace(CALM, sun=1)) > 0.05
    assert change(Conditions(same_light=1, grain=0)) < 0.001


def test_the_loss_prefers_the_truth_and_minds_one_false_spot(materials):
    batch = batch_of(materials, size=8)
    in_after, in_before = roles_at(batch, batch.after_ids), roles_at(batch, batch.before_ids)
    is_person = in_after == Role.PERSON
    planes = [(in_after == Role.ADDED) | is_person, in_before == Role.REMOVED, is_person]
    truth = torch.nn.functional.avg_pool2d(torch.stack(planes, 1).float(), 2).logit(1e-3)
    spotted = truth.clone()
    spotted[:, 0, :4, :4] = 5

    def loss(logits):
        return sum(change_losses(logits, Truth(*batch[2:]), batch.after).values())

    assert loss(truth) + 0.5 < loss(spotted)
    assert loss(truth) + 0.5 < loss(torch.full_like(truth, -7))


def test_a_labelled_pair_teaches_its_own_mask(tmp_path):
    own = read_materials(write_labelled(tmp_path))
    (example,) = own.labelled
    example.after[example.mask == 255] = (255, 0, 255)
    batch = batch_of(own, CLOSE_UP)
    on_item = (batch.after == torch.tensor([255, 0, 255])).all(3)
    assert on_item.flatten(1).any(1).sum() >= 5
    assert (roles_at(batch, batch.after_ids)[on_item] == Role.ADDED).float().mean() > 0.9


def test_two_portraits_show_one_thing_upright(materials):
    for first, second, _ in sittings(materials, 12, Dice(0)):
        for box in (bounds(portrait[..., 3] > 127) for portrait in (first, second)):
            assert 0.75 < max(box.size) / SIDE <= 1
        assert not np.array_equal(first, second)
