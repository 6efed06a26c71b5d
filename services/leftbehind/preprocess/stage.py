"""Decodes a pair, aligns it, and judges whether it can be used."""

import numpy as np

from leftbehind.results import inconclusive, settled
from leftbehind.v1.analysis_pb2 import Analysis, Flaw
from leftbehind.v1.result_pb2 import REASON_PHOTO_DAMAGED, Reason
from leftbehind.vision.alignment import align
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError
from leftbehind.vision.usability import judge


def preprocess(photos: PhotoPair) -> Analysis:
    analysis = Analysis()
    try:
        analysis.width, analysis.height = photos.after.size
        after_to_before = align(*photos.aligned(np.eye(3)))
    except PhotoError as error:
        return settled(analysis, inconclusive(REASON_PHOTO_DAMAGED, str(error)))
    analysis.after_to_before.extend(after_to_before.ravel())

    finding = judge(photos, after_to_before)
    if finding is None:
        return analysis
    reason = Reason.Value(f"REASON_{finding.fault.name}")
    if not finding.worth_analysing:
        return settled(analysis, inconclusive(reason, finding.detail))
    analysis.doubt.CopyFrom(Flaw(reason=reason, detail=finding.detail))
    return analysis
