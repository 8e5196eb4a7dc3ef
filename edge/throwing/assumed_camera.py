"""The camera of a video whose geometry is not given, and how far off that assumption can be."""

from collections.abc import Collection
from dataclasses import replace

from edge.geometry.camera import CameraModel
from edge.throwing.observations import CameraErrors

# A phone or a webcam, held or on a tripod. The errors are standard deviations. They are
# wide because the fit takes them as independent, whereas a low camera is also tilted up.
ASSUMED_CAMERA = CameraModel(hfov_deg=69, height_m=1.2, pitch_down_deg=0)
ASSUMED_TILT_ERROR_DEG = 20.0
ASSUMED_ERRORS = CameraErrors(height_m=0.6, relative_focal_length=0.2)


def widen_camera_errors(
    camera: CameraModel, assumed_keys: Collection[str]
) -> tuple[CameraModel, CameraErrors]:
    """Return `camera` and its errors, given which `[camera]` keys are those of ASSUMED_CAMERA."""
    errors = CameraErrors()
    if "hfov_deg" in assumed_keys:
        errors = replace(errors, relative_focal_length=ASSUMED_ERRORS.relative_focal_length)
    if "height_m" in assumed_keys:
        errors = replace(errors, height_m=ASSUMED_ERRORS.height_m)
    if "pitch_down_deg" in assumed_keys:
        camera = replace(camera, tilt_error_deg=ASSUMED_TILT_ERROR_DEG)
    return camera, errors
