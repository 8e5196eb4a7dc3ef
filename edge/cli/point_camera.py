"""Decides which camera took each file of `yonder point`, and explains what was assumed."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from edge.cli.common import CAMERA_OPTIONS, build_file_camera
from edge.common.arrays import Array
from edge.common.images import Frame
from edge.common.photo_metadata import FocalLength
from edge.config import Config
from edge.devices.camera_model import REQUIRED_CAMERA_KEYS, find_missing_camera_keys
from edge.geometry.camera import HFOV_RANGE_DEG, CameraModel
from edge.geometry.camera_image import CameraImage
from edge.pointing.camera_check import (
    MIN_REFUSAL_LIKELIHOOD_RATIO,
    StandingObservation,
    are_feet_too_low,
    compute_implied_stature_m,
    fit_portrait_hfov,
    is_too_short_for_adult,
    observe_person,
)
from edge.pointing.camera_estimation import CameraEstimate, PartialCamera, estimate_camera
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingReason, PointingResult
from edge.pointing.user_profile import UserProfile

# Across the longer side. The main cameras of phones, and webcams, see 55 to 80 degrees.
TYPICAL_FOV_DEG = 66
# Standard deviations of the focal length's logarithm.
TYPICAL_FOCAL_LENGTH_ERROR = 0.2
EXIF_FOCAL_LENGTH_ERROR = 0.04
CROPPED_EXIF_FOCAL_LENGTH_ERROR = 0.15
PORTRAIT_FOCAL_LENGTH_ERROR = 0.35
# A given field of view contradicts EXIF if their focal lengths differ by more than this factor.
MAX_EXIF_FOCAL_LENGTH_RATIO = 1.25
# Above this likelihood ratio, a portrait image may have been given a landscape field of view.
MIN_DOUBT_LIKELIHOOD_RATIO = 0.5

# A video's camera is the median of this many estimates.
VIDEO_SAMPLE_COUNT = 3
VIDEO_SAMPLE_INTERVAL_S = 0.45

SOURCE_TYPICAL = "typical"
SOURCE_ESTIMATED = "estimated"


@dataclass(frozen=True, kw_only=True)
class CheckedResult:
    """A result after the camera's values were tested against its frame.

    Attributes:
        contradiction: Which values the picture contradicts. The result then has no target.
        doubt: Which value may be wrong, although the picture does not prove it.
    """

    result: PointingResult
    contradiction: str | None = None
    doubt: str | None = None


@dataclass(frozen=True, kw_only=True)
class ResolvedCamera:
    """The camera of one file.

    Attributes:
        sources: For each `[camera]` key that the user did not give, where its value came from.
        exif_contradiction: Why the given field of view cannot be that of this photo.
    """

    estimate: CameraEstimate
    sources: Mapping[str, str]
    user_height_m: float | None
    exif_contradiction: str | None

    @property
    def model(self) -> CameraModel:
        return self.estimate.camera

    def get_values(self) -> dict[str, float]:
        """Return the field of view, height and pitch by their `[camera]` keys."""
        return {key: getattr(self.model, key) for key in REQUIRED_CAMERA_KEYS}

    def describe_assumptions(self) -> str:
        """Return the assumed values as options, so that the user can correct and reuse them."""
        values = self.get_values()
        return ", ".join(
            f"{CAMERA_OPTIONS[key].flag} {round(values[key], 2):.3g} ({source})"
            for key, source in self.sources.items()
        )

    def check_result(self, bgr: Array, result: PointingResult) -> CheckedResult:
        """Refuse a target that rests on contradicted values, or else widen its uncertainty."""
        refusal = result.with_rejection(PointingReason.CAMERA_MISMATCH)
        if self.exif_contradiction:
            return CheckedResult(result=refusal, contradiction=self.exif_contradiction)
        if result.reason is PointingReason.NOT_ON_FLOOR:
            note = f"the figure floats above the floor, unless {self._name_values('or')} is wrong"
            return CheckedResult(result=result, doubt=note)
        if not (result.target or result.reason is PointingReason.CAMERA_MISMATCH):
            return CheckedResult(result=result)

        image = CameraImage(bgr, self.model)
        user = observe_person(image, result.figures[0])
        hfov_deg, likelihood_ratio = fit_portrait_hfov(image, user, self.user_height_m)
        portrait_text = (
            f"{self._name_value('hfov_deg')} must span the {image.width} pixels across this "
            f"upright picture; if it is that of a landscape picture, give about {hfov_deg:.0f}"
        )
        if likelihood_ratio > MIN_REFUSAL_LIKELIHOOD_RATIO:
            return CheckedResult(result=refusal, contradiction=portrait_text)
        if are_feet_too_low(image.camera, user, self.user_height_m):
            contradiction = (
                f"{self._describe_stature(image, user)}; correct the wrong value, or omit it to "
                "have it estimated"
            )
            return CheckedResult(result=refusal, contradiction=contradiction)
        if likelihood_ratio > MIN_DOUBT_LIKELIHOOD_RATIO:
            estimate = replace(self.estimate, focal_length_error=PORTRAIT_FOCAL_LENGTH_ERROR)
            return CheckedResult(result=estimate.widen_uncertainty(result), doubt=portrait_text)
        doubt = None
        if self.user_height_m is None and is_too_short_for_adult(image.camera, user):
            doubt = f"{self._describe_stature(image, user)}; if they are not, check the values"
        return CheckedResult(result=self.estimate.widen_uncertainty(result), doubt=doubt)

    def _describe_stature(self, image: CameraImage, user: StandingObservation) -> str:
        stature_m = compute_implied_stature_m(image.camera, user)
        return f"with {self._name_values('and')}, the person would be {stature_m:.1f} m tall"

    def _name_value(self, key: str) -> str:
        return f"{CAMERA_OPTIONS[key].flag} {self.get_values()[key]:.4g} ({key})"

    def _name_values(self, conjunction: str) -> str:
        given_keys = [key for key in REQUIRED_CAMERA_KEYS if key not in self.sources]
        return f" {conjunction} ".join(map(self._name_value, given_keys or REQUIRED_CAMERA_KEYS))


class CameraResolver:
    """Takes each value from the options, the config, EXIF or the picture, in that order.

    Args:
        options: The values of `add_camera_options`.

    Raises:
        InputError: A given value or the calibration file is invalid.
    """

    def __init__(
        self,
        config: Config,
        options: Mapping[str, float | None],
        estimator: PointingEstimator,
        user_height_m: float | None,
    ) -> None:
        self._config = config
        self._estimator = estimator
        self._user_height_m = UserProfile(height_m=user_height_m).height_m
        self._missing_keys = find_missing_camera_keys(config, overrides=options)
        placeholders = {key: getattr(CameraModel, key) for key in self._missing_keys}
        self._given_camera = build_file_camera(config, {**options, **placeholders})

    def resolve_photo_camera(self, bgr: Array, exif: FocalLength | None) -> ResolvedCamera:
        """Return the camera of an upright photo."""
        height, width = bgr.shape[:2]
        camera = self._given_camera
        sources = {}
        focal_length_error = 0.0
        contradiction = None
        if "hfov_deg" in self._missing_keys:
            hfov_deg, focal_length_error, sources["hfov_deg"] = _assume_hfov(width, height, exif)
            camera = replace(camera, hfov_deg=hfov_deg)
        elif exif and not camera.lens.has_distortion:
            contradiction = _find_exif_contradiction(camera, width, height, exif)
        # In these cases the field of view is known to be that of this shape, even if it is upright.
        is_upright_camera = self._config.camera.width_px <= self._config.camera.height_px
        if (sources or exif or is_upright_camera) and camera.image_aspect_ratio is None:
            camera = replace(camera, image_aspect_ratio=width / height)

        known = PartialCamera(
            camera=camera,
            focal_length_error=focal_length_error,
            is_height_known="height_m" not in self._missing_keys,
            is_pitch_known="pitch_down_deg" not in self._missing_keys,
        )
        estimate = estimate_camera(self._estimator, bgr, known, self._user_height_m)
        for key in self._missing_keys:
            sources.setdefault(key, SOURCE_ESTIMATED if estimate.is_fitted else SOURCE_TYPICAL)
        return ResolvedCamera(
            estimate=estimate,
            sources=sources,
            user_height_m=self._user_height_m,
            exif_contradiction=contradiction,
        )

    def resolve_video_camera(self, frames: Iterable[Frame]) -> ResolvedCamera:
        """Return the camera of a video, which is assumed to be fixed. `frames` is not empty."""
        fitted_cameras = []
        sample_time_s = -math.inf
        has_mount = not {"height_m", "pitch_down_deg"} & set(self._missing_keys)
        for frame in islice(frames, 1 if has_mount else None):
            if frame.time_s - sample_time_s >= VIDEO_SAMPLE_INTERVAL_S:
                sample_time_s = frame.time_s
                camera = self.resolve_photo_camera(frame.bgr, exif=None)
                if camera.estimate.is_fitted:
                    fitted_cameras.append(camera)
            if len(fitted_cameras) == VIDEO_SAMPLE_COUNT:
                break
        fitted_cameras.sort(key=lambda camera: camera.model.pitch_down_deg)
        return fitted_cameras[len(fitted_cameras) // 2] if fitted_cameras else camera


def _assume_hfov(width: int, height: int, exif: FocalLength | None) -> tuple[float, float, str]:
    """Return the field of view, the error of its focal length, and its source."""
    if exif is None:
        per_long_side = 0.5 / math.tan(math.radians(TYPICAL_FOV_DEG) / 2)
        error, source = TYPICAL_FOCAL_LENGTH_ERROR, SOURCE_TYPICAL
    else:
        per_long_side = exif.per_long_side
        error = CROPPED_EXIF_FOCAL_LENGTH_ERROR if exif.may_be_cropped else EXIF_FOCAL_LENGTH_ERROR
        source = f"from EXIF, {exif.equivalent_mm:.0f} mm equivalent"
    focal_length = per_long_side * max(width, height) / width
    hfov_deg = _convert_to_hfov_deg(focal_length)
    min_hfov_deg, max_hfov_deg = HFOV_RANGE_DEG
    supported_hfov_deg = min(max(hfov_deg, min_hfov_deg), max_hfov_deg)
    if supported_hfov_deg != hfov_deg:
        source = f"the nearest supported value to {hfov_deg:.0f}, {source}"
        error += abs(focal_length * 2 * math.tan(math.radians(supported_hfov_deg) / 2) - 1)
    return supported_hfov_deg, error, source


def _find_exif_contradiction(
    camera: CameraModel, width: int, height: int, exif: FocalLength
) -> str | None:
    exif_focal_length = exif.per_long_side * max(width, height) / width
    ratio = camera.lens.focal_length / exif_focal_length
    is_too_wide = ratio < 1 / MAX_EXIF_FOCAL_LENGTH_RATIO
    # Cropping narrows a photo, and leaves its EXIF data unchanged.
    is_too_narrow = ratio > MAX_EXIF_FOCAL_LENGTH_RATIO and not exif.may_be_cropped
    if not (is_too_wide or is_too_narrow):
        return None
    return (
        f"--hfov {camera.hfov_deg:.4g} (hfov_deg) contradicts the photo's EXIF data, which gives "
        f"{_convert_to_hfov_deg(exif_focal_length):.0f} degrees; omit the value, or if the photo "
        "was cropped, save it without EXIF data"
    )


def _convert_to_hfov_deg(focal_length: float) -> float:
    return math.degrees(2 * math.atan(0.5 / focal_length))
