"""Finds how the camera shifted between two photos, whatever the light did."""

import cv2
import numpy as np

from leftbehind.vision.pair import to_fractions
from leftbehind.vision.texture import Surface
from leftbehind.vision.types import Array, Homography, Plane, Size

GRID_STEP = 24
STILL_PX = 0.6
FIT_PX = 1.5
LEAST_MATCHES = 20
# Mean difference of grey levels between two patches of evened texture that show the same thing.
MOST_PATCH_ERROR = 28
_FRAME = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def align(before: Surface, after: Surface) -> Homography:
    """The homography from after to before, in fractions; the identity unless the proof is good."""
    size = Size.of(after.picture)
    source, target = _trackable(after), _trackable(before)
    grid = _grid(size)

    start, end = _track(source, target, grid, np.eye(3))
    still = int((np.linalg.norm(end - start, axis=1) < STILL_PX).sum())
    if still >= max(LEAST_MATCHES, len(start) / 2):
        return np.eye(3)

    motion, support = _fit(start, end)
    if support < len(grid) / 3:
        jumped = _fit(*_track(source, target, grid, _overall_shift(source, target)))
        motion, support = max((motion, support), jumped, key=lambda fit: fit[1])
    if support >= LEAST_MATCHES / 2:
        motion, support = _fit(*_track(source, target, grid, motion))
    # A moved bag or shadow also tracks well, but the cabin around it stays put.
    if support < max(LEAST_MATCHES, 1.5 * still):
        return np.eye(3)
    return _in_fractions(motion, size)


def align_from(guess: Homography, before: Surface, after: Surface) -> Homography | None:
    """As `align`, from a rough homography in pixels. None if the texture does not bear it out."""
    size = Size.of(after.picture)
    source, target, motion = _trackable(after), _trackable(before), guess
    for _ in range(2):
        motion, support = _fit(*_track(source, target, _grid(size), motion))
        if support < LEAST_MATCHES:
            return None
    return _in_fractions(motion, size)


def unseen_share(after_to_before: Homography) -> float:
    """How much of either photo the other one does not show."""
    views = (before_in_after(each) for each in (after_to_before, np.linalg.inv(after_to_before)))
    return 1 - min(cv2.intersectConvexConvex(_FRAME, corners)[0] for corners in views)


def before_in_after(after_to_before: Homography) -> Array:
    """The corners of the before photo, in fractions of the after photo."""
    return np.asarray(cv2.perspectiveTransform(_FRAME[None], np.linalg.inv(after_to_before))[0])


def _grid(size: Size) -> Array:
    rows, columns = np.mgrid[
        GRID_STEP // 2 : size.height : GRID_STEP, GRID_STEP // 2 : size.width : GRID_STEP
    ]
    return np.column_stack([columns.ravel(), rows.ravel()]).astype(np.float32)


def _in_fractions(motion: Homography, size: Size) -> Homography:
    fractions = to_fractions(size)
    return np.asarray(fractions @ motion @ np.linalg.inv(fractions))


def _trackable(surface: Surface) -> Plane:
    return cv2.convertScaleAbs(np.maximum(surface.evened, -3.2), alpha=40, beta=128)


def _track(source: Plane, target: Plane, points: Array, guess: Homography) -> tuple[Array, Array]:
    """The points that were found again, and where, searching from `guess`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if not np.array_equal(guess, np.eye(3)):
        size = Size.of(source)
        target = cv2.warpPerspective(target, guess, size, flags=flags, borderValue=(128,))
    found, tracked, error = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        points,
        points.copy(),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
    )
    good = (tracked.ravel() == 1) & (error.ravel() < MOST_PATCH_ERROR)
    return points[good], cv2.perspectiveTransform(found[None], guess)[0][good]


def _fit(start: Array, end: Array) -> tuple[Homography, int]:
    if len(start) < LEAST_MATCHES / 2:
        return np.eye(3), 0
    # A full homography swings wildly where it has no points, so it needs many of them.
    if len(start) >= 4 * LEAST_MATCHES:
        motion, inliers = cv2.findHomography(start, end, cv2.RANSAC, FIT_PX, maxIters=200)
        if motion is not None and inliers.sum() >= 3 * LEAST_MATCHES:
            return motion, int(inliers.sum())
    rigid, inliers = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=FIT_PX)
    if rigid is None or not 0.5 < np.linalg.det(rigid[:, :2]) < 2:
        return np.eye(3), 0
    return np.vstack([rigid, [0, 0, 1]]), int(inliers.sum())


def _overall_shift(source: Plane, target: Plane) -> Homography:
    small = [cv2.pyrDown(plane).astype(np.float32) - 128 for plane in (source, target)]
    window = cv2.createHanningWindow(Size.of(small[0]), cv2.CV_32F)
    (dx, dy), _ = cv2.phaseCorrelate(small[0], small[1], window)
    return np.array([[1, 0, 2 * dx], [0, 1, 2 * dy], [0, 0, 1]])
