"""What every runtime of the first look takes and gives."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.types import Array, Homography

# Two photos, and the map from after to before.
Shot: TypeAlias = tuple[PhotoPair, Homography]
# A pair's logits, None if nothing in them comes near a threshold, or why it failed.
Seen: TypeAlias = Array | Exception | None
Look: TypeAlias = Callable[[Sequence[Shot]], list[Seen]]
