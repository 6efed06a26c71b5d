"""Decodes a pair, aligns it, and judges whether it can be used."""

import numpy as np

from leftbehind.dismissals import is_still_there
from leftbehind.models.matcher import features_of, stride_in
from leftbehind.proposals import difference_of
from leftbehind.results import inconclusive, settled
from leftbehind.v1.analysis_pb2 import Analysis, CameraSetup, Flaw
from leftbehind.v1.result_pb2 import REASON_CAMERA_MOVED, REASON_PHOTO_DAMAGED, Reason
from leftbehind.vision.alignment import align, align_from
from leftbehind.vision.correspondence import matched
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError
from leftbehind.vision.sketch import sketch
from leftbehind.vision.types import Homography
from leftbehind.vision.usability import Fault, Finding, judge


def preprocess(photos: PhotoPair, setup: CameraSetup | None = None) -> Analysis:
    analysis = Analysis(setup=setup)
    try:
        analysis.width, analysis.height = photos.after.size
        before, after = photos.surfaces(np.eye(3))
    except PhotoError as error:
        return settled(analysis, inconclusive(REASON_PHOTO_DAMAGED, str(error)))
    after_to_before = align(before, after)
    finding = judge(photos, after_to_before)
    if finding is not None and finding.fault == Fault.CAMERA_MOVED:
        after_to_before, finding = _after_a_knock(photos) or (after_to_before, finding)
    analysis.after_to_before.extend(after_to_before.ravel())
    analysis.sketch = sketch(after.picture)
    analysis.largest_difference = difference_of(analysis, photos)
    analysis.absent_dismissals.extend(
        each.id for each in analysis.setup.dismissals if not is_still_there(each, photos.after)
    )
    if analysis.setup.zones_are_stale:
        detail = "the camera has turned since its zones were drawn"
        analysis.doubt.CopyFrom(Flaw(reason=REASON_CAMERA_MOVED, detail=detail))

    if finding is None:
        return analysis
    reason = Reason.Value(f"REASON_{finding.fault.name}")
    if not finding.worth_analysing:
        return settled(analysis, inconclusive(reason, finding.detail))
    analysis.doubt.CopyFrom(Flaw(reason=reason, detail=finding.detail))
    return analysis


def _after_a_knock(photos: PhotoPair) -> tuple[Homography, Finding] | None:
    """An alignment that lets items be found. Part of the cabin is lost, so it rules out `clear`."""
    before, after = photos.surfaces(np.eye(3))
    guess = matched(
        features_of(before.picture), features_of(after.picture), stride_in(after.picture)
    )
    if guess is None or (alignment := align_from(guess, before, after)) is None:
        return None
    knocked = Finding(Fault.CAMERA_MOVED, "the camera was knocked between the photos", True)
    finding = judge(photos, alignment) or knocked
    return (alignment, knocked) if finding.worth_analysing else None
