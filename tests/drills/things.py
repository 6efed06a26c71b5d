"""How often one of the driver's things stays quiet, and whether it ever hides a passenger's."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from leftbehind.evaluation.staging import Stage, dice_for
from leftbehind.known_things import is_too_plain, known_thing
from leftbehind.pipeline import Pipeline
from leftbehind.results import outline_of
from leftbehind.training.materials import read_materials
from leftbehind.training.synthesis.looks import Look
from leftbehind.v1.analysis_pb2 import CameraSetup
from leftbehind.vision.photos import encode_jpeg


def things(_folder, materials):
    """Registers each object of a materials folder from one made-up pair, and shows it in others."""
    materials, pipeline, counts = read_materials(Path(materials)), Pipeline(), Counter()
    for number, cut_out in enumerate(materials.objects):
        dice = dice_for("things", number)
        cabin, long_side = dice.choice(materials.cabins), dice.spread(70, 170)

        def compare(look, setup, already=None, dice=dice, cabin=cabin, long_side=long_side):
            stage = Stage(materials, cabin, dice)
            # That makes another cabin of it, and these pairs are all from one camera.
            stage.light(recolour=False)
            for each, across, was_there in (
                (already, (0.12, 0.36), True),
                (look, (0.6, 0.86), False),
            ):
                if each is not None:
                    sprite = stage.posed(
                        each, stage.spot(across), long_side * dice.spread(0.87, 1.15)
                    )
                    stage.put(replace(sprite, opacity=1), was_there, True)
            before, after = map(encode_jpeg, stage.shoot())
            return pipeline.compare(before, after, setup), after

        own = Look.of(cut_out)
        result, photo = compare(own, None)
        counts["objects"] += 1
        if len(result.items) != 1:
            continue
        thing = known_thing(photo, outline_of(result.items[0]))
        if is_too_plain(thing):
            counts["too plain"] += 1
            continue
        thing.name = "own"
        setup = CameraSetup(things=[thing])
        counts["registered"] += 1
        counts["quiet"] += bool(compare(own, setup)[0].known)
        counts["a second one hidden"] += bool(compare(own, setup, already=own)[0].known)
        kin = [each for each in materials.objects if each.label == cut_out.label]
        for other in dice.sample(kin, min(len(kin), 4)):
            if other is not cut_out:
                counts["others of its kind"] += 1
                counts["others hidden"] += bool(compare(Look.of(other), setup)[0].known)
    return dict(counts)
