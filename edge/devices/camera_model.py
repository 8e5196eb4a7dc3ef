"""Builds the `CameraModel` from the config, the camera's own lens data and explicit overrides."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge.config import CameraConfig, Config
from edge.devices.camera import Lens
from edge.devices.mounted_camera import orient_lens
from edge.errors import InputError
from edge.geometry.camera import CameraModel
from edge.geometry.distortion import DistortionModel

REQUIRED_CAMERA_KEYS = ("hfov_deg", "height_m", "pitch_down_deg")

type CameraOverrides = Mapping[str, float | None]


def build_camera_model(
    config: Config, lens: Lens | None = None, overrides: CameraOverrides | None = None
) -> CameraModel:
    """Take each parameter from `overrides`, else from `[camera]`, else from `lens`.

    The model describes the frames of `open_camera`, which are upright and not mirrored.

    Args:
        config: Gives `[camera]`, and whether `[base]` is a real base.
        lens: What the opened camera reports for itself, if anything.
        overrides: Values for any of REQUIRED_CAMERA_KEYS. A value of None is ignored.

    Raises:
        InputError: A parameter is out of range, or is missing while the base is real. A guessed
            value would send a real robot to the wrong position; without a real base, a missing
            parameter takes the default of `CameraModel`.
    """
    missing_keys = find_missing_camera_keys(config, lens, overrides)
    has_real_base = config.base.driver is not None and not config.base.is_simulated
    if missing_keys and has_real_base:
        raise InputError(
            f"the config needs [camera] {', '.join(missing_keys)}; run `yonder calibrate`"
        )
    return CameraModel(**_merge_parameters(config, lens, overrides))


def find_missing_camera_keys(
    config: Config, lens: Lens | None = None, overrides: CameraOverrides | None = None
) -> list[str]:
    """List those of REQUIRED_CAMERA_KEYS for which none of the arguments gives a value."""
    parameters = _merge_parameters(config, lens, overrides)
    return [key for key in REQUIRED_CAMERA_KEYS if key not in parameters]


def _merge_parameters(
    config: Config, lens: Lens | None, overrides: CameraOverrides | None
) -> dict[str, Any]:
    lens = _read_configured_lens(config.camera) or lens
    parameters = lens.get_model_parameters() if lens else {}
    if config.camera.distortion:
        parameters["distortion"] = config.camera.distortion
        parameters["distortion_model"] = DistortionModel.PINHOLE
    configured_values = {key: getattr(config.camera, key) for key in REQUIRED_CAMERA_KEYS}
    for values in (configured_values, overrides or {}):
        parameters |= {key: value for key, value in values.items() if value is not None}
    return parameters


def _read_configured_lens(config: CameraConfig) -> Lens | None:
    if not config.calibration_file:
        return None
    if config.hfov_deg is not None or config.distortion:
        raise InputError(
            "[camera] calibration_file replaces hfov_deg and distortion; remove those two keys"
        )
    # The parsers are imported on first use, to keep start-up short.
    from edge.geometry.calibration_file import read_calibration_file

    # The file describes the frames as the camera delivers them.
    return orient_lens(
        read_calibration_file(Path(config.calibration_file)),
        is_upside_down=config.upside_down,
        is_mirrored=config.mirrored,
    )
