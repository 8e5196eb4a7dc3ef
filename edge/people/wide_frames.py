"""A second detector pass for very wide frames, in whose center people are too small for the first.

Toward the borders, a rectilinear image magnifies people, so those need no such pass.
"""

from collections.abc import Callable
from typing import Protocol

from edge.common.arguments import MIN_SIDE_PX
from edge.geometry.camera_image import CameraImage
from edge.geometry.lens import Lens
from edge.geometry.view import BodyView

# The detector is trained on frames up to this wide.
MAX_SINGLE_PASS_HFOV_DEG = 103
# The center's width and height in focal lengths. It spans 77 degrees, in the shape of the input.
CENTER_SIZE = (1.6, 1.28)
# The first pass sees a person of this apparent height well.
MAX_CENTER_APPARENT_HEIGHT = 0.9


class _Sighting(Protocol):
    """The part of `frame_detector.Sighting` that this module uses."""

    @property
    def log_odds(self) -> float: ...
    @property
    def view(self) -> BodyView: ...
    @property
    def is_cut_off_above(self) -> bool: ...
    @property
    def is_cut_off_sideways(self) -> bool: ...
    def matches_view(self, view: BodyView) -> bool: ...


def find_sightings_in_passes[T: _Sighting](
    image: CameraImage, run_detector: Callable[[CameraImage], list[T]]
) -> list[T]:
    """Return everybody in `image`, the most probable first."""
    sightings = run_detector(image)
    if image.camera.hfov_deg <= MAX_SINGLE_PASS_HFOV_DEG:
        return sightings
    for sighting in run_detector(_crop_center(image)):
        is_whole = not (sighting.is_cut_off_above or sighting.is_cut_off_sideways)
        if not is_whole or sighting.view.apparent_height > MAX_CENTER_APPARENT_HEIGHT:
            continue
        duplicates = [other for other in sightings if other.matches_view(sighting.view)]
        if all(other.log_odds < sighting.log_odds for other in duplicates):
            sightings = [other for other in sightings if other not in duplicates] + [sighting]
    return sorted(sightings, key=lambda sighting: -sighting.log_odds)


def _crop_center(image: CameraImage) -> CameraImage:
    matrix = image.camera.get_intrinsic_matrix(image.width, image.height)
    width, height = (
        min(max(round(extent * matrix[0, 0]), MIN_SIDE_PX), limit_px)
        for extent, limit_px in zip(CENTER_SIZE, (image.width, image.height), strict=True)
    )
    left, top = (
        int(min(max(center_px - length_px / 2, 0), limit_px - length_px))
        for center_px, length_px, limit_px in zip(
            matrix[:2, 2], (width, height), (image.width, image.height), strict=True
        )
    )
    matrix[:2, 2] -= (left, top)
    lens = Lens.from_intrinsics(matrix, width_px=width, height_px=height)
    return CameraImage(
        image.bgr[top : top + height, left : left + width], image.camera.with_lens(lens)
    )
