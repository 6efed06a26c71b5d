"""Decodes a pair, aligns it, and judges whether it can be used."""

import numpy as np

from leftbehind.dismissals import is_still_there
from leftbehind.proposals import difference_of
from leftbehind.results import inconclusive, settled
from leftbehind.v1.analysis_pb2 import Analysis, CameraSetup, Flaw
from leftbehind.v1.result_pb2 import REASON_CAMERA_MOVED, REASON_PHOTO_DAMAGED, Reason
from leftbehind.vision.alignment import align
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError
from leftbehind.vision.sketch import sketch
from leftbehind.vision.usability import judge


def preprocess(photos: PhotoPair, setup: CameraSetup | None = None) -> Analysis:
    analysis = Analysis(setup=setup)
    try:
        analysis.width, analysis.height = photos.after.size
        before, after = photos.surfaces(np.eye(3))
    except PhotoError as error:
        return settled(analysis, inconclusive(REASON_PHOTO_DAMAGED, str(error)))
    after_to_before = align(before, after)
    analysis.after_to_before.extend(after_to_before.ravel())
    analysis.sketch = sketch(after.picture)
    analysis.largest_difference = difference_of(analysis, photos)
    analysis.absent_dismissals.extend(
        each.id for each in analysis.setup.dismissals if not is_still_there(each, photos.after)
    )
    if analysis.setup.zones_are_stale:
        detail = "the camera has turned since its zones were drawn"
        analysis.doubt.CopyFrom(Flaw(reason=REASON_CAMERA_MOVED, detail=detail))

    finding = judge(photos, after_to_before)
    if finding is None:
        return analysis
    reason = Reason.Value(f"REASON_{finding.fault.name}")
    if not finding.worth_analysing:
        return settled(analysis, inconclusive(reason, finding.detail))
    analysis.doubt.CopyFrom(Flaw(reason=reason, detail=finding.detail))
    return analysis
