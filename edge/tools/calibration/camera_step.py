"""`yonder calibrate camera`: measure the camera's height and pitch, and detect mirroring."""

import logging
from collections.abc import Sequence
from itertools import chain

import click

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.config import Config
from edge.devices.camera import Camera, Lens
from edge.devices.camera_model import build_camera_model
from edge.errors import InputError
from edge.geometry.camera import HFOV_RANGE_DEG, CameraModel
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.mirror_check import detect_mirroring
from edge.tools.calibration.mount_advice import describe_pitch, describe_usable_distance
from edge.tools.calibration.mount_from_depth import estimate_mount_from_depth
from edge.tools.calibration.mount_from_person import estimate_mount_from_person
from edge.tools.calibration.standing_pose import StandingPoseFinder
from edge.tools.calibration.step_helpers import ask_user_height_m

logger = logging.getLogger(__name__)

STANDING_POSITIONS = (
    "about 2.5 m from the robot, straight ahead",
    "about 3.5 m away, a large step to your own right",
    "as far away as the room allows, up to 5 m",
    "about 4 m away, a large step to your own left",
    "about 3 m away, straight ahead",
)
RIGHT_STEP_INDEX = 1
LEFT_STEP_INDEX = 3
# A wider lens usually bends straight lines.
MAX_PINHOLE_HFOV_DEG = 90
# The fit uses only the lens of its camera model, but the model also requires a mount.
PLACEHOLDER_MOUNT = {"height_m": 1.0, "pitch_down_deg": 0.0}


def calibrate_camera(environment: CalibrationEnvironment, config: Config) -> ConfigChanges:
    """Fit the mount to the floor in a depth image if possible, and otherwise to the user."""
    with environment.open_camera(config) as camera:
        hfov_deg = config.camera.hfov_deg
        if not (hfov_deg or config.camera.calibration_file):
            hfov_deg = _ask_hfov_deg(environment, camera.lens)
        lens_model = build_camera_model(
            config, camera.lens, overrides={"hfov_deg": hfov_deg, **PLACEHOLDER_MOUNT}
        )
        if (
            lens_model.hfov_deg > MAX_PINHOLE_HFOV_DEG
            and lens_model.image_aspect_ratio is None
            and not lens_model.distortion
        ):
            environment.show_message(
                "A lens this wide usually bends straight lines. If yours does, first run "
                "`yonder calibrate --lens`."
            )
        frame = camera.read_frame(0)
        is_mirrored = config.camera.mirrored
        user_height_m = ask_user_height_m(environment, config)
        camera_model = _try_depth_fit(frame, lens_model)
        if camera_model is None:
            photos = _photograph_standing_user(environment, camera, config)
            pose_finder = StandingPoseFinder(config.pointing.models)
            camera_model = estimate_mount_from_person(
                pose_finder, list(chain.from_iterable(photos)), lens_model, user_height_m
            )
            # The photos already have the configured flip, so mirrored ones mean that it is wrong.
            is_mirrored ^= _confirm_mirroring(environment, pose_finder, camera_model, photos)
    environment.show_message(
        f"The camera is {camera_model.height_m:.2f} m high and tilted "
        f"{describe_pitch(camera_model.pitch_down_deg)}."
    )
    height_px, width_px = frame.bgr.shape[:2]
    environment.show_message(
        describe_usable_distance(camera_model, height_px / width_px, user_height_m)
    )
    return {
        "camera": {
            "hfov_deg": hfov_deg,
            "height_m": camera_model.height_m,
            "pitch_down_deg": camera_model.pitch_down_deg,
            "mirrored": is_mirrored or None,
        }
    }


def _ask_hfov_deg(environment: CalibrationEnvironment, lens: Lens | None) -> float | None:
    """Return the horizontal field of view, or None if the camera's own value is right."""
    if lens and not lens.is_nominal:
        return None
    nominal_hfov_deg = round(lens.hfov_deg, 1) if lens else None
    if nominal_hfov_deg:
        environment.show_message(
            f"With Raspberry Pi's own lens, this camera sees {nominal_hfov_deg:g} degrees. Modules "
            "by other makers often have a wider lens, which you must measure."
        )
    environment.show_message(
        "Face a wall from a distance d, and measure the width w in view: the field of view is "
        "2 atan(w / 2d)."
    )
    hfov_deg: float = environment.ask_value(
        "hfov",
        "The horizontal field of view in degrees",
        click.FloatRange(*HFOV_RANGE_DEG),
        default=nominal_hfov_deg,
    )
    return None if hfov_deg == nominal_hfov_deg else hfov_deg


def _confirm_mirroring(
    environment: CalibrationEnvironment,
    pose_finder: StandingPoseFinder,
    camera_model: CameraModel,
    photos: Sequence[Sequence[Array]],
) -> bool:
    """Return whether the photos are mirrored. A user who confused the sides can deny it."""
    is_mirrored = detect_mirroring(
        pose_finder,
        camera_model,
        right_step_photos=photos[RIGHT_STEP_INDEX],
        left_step_photos=photos[LEFT_STEP_INDEX],
    )
    if is_mirrored is None:
        raise InputError(
            "cannot tell whether the camera is mirrored, because you were not seen both to the "
            "right and to the left; take a large step to each side, and stay in view"
        )
    if not is_mirrored:
        return False
    if not environment.ask_yes_or_no(
        "mirrored",
        "The pictures are mirrored. Did you step first to your own right, and then to your left?",
    ):
        raise InputError("cannot tell whether the camera is mirrored; step to the sides as asked")
    return True


def _try_depth_fit(frame: Frame, lens_model: CameraModel) -> CameraModel | None:
    if frame.depth_m is None:
        return None
    try:
        return estimate_mount_from_depth(frame.depth_m, lens_model)
    except InputError as error:  # a camera that is tilted up sees too little floor
        logger.info("cannot fit the mount to the depth image: %s", error)
        return None


def _photograph_standing_user(
    environment: CalibrationEnvironment, camera: Camera, config: Config
) -> list[list[Array]]:
    """Return the photos of each of STANDING_POSITIONS."""
    photos = []
    for index, position in enumerate(STANDING_POSITIONS):
        instruction = f"Stand upright and face the robot, arms hanging, {position}."
        frames = environment.capture_frames(f"standing-{index}", instruction, camera, config)
        photos.append([frame.bgr for frame in frames])
    return photos
