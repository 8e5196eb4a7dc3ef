"""`yonder teach record`: labelled photos of the user pointing at a grid of floor markers."""

import csv
import math
import uuid
from itertools import product
from pathlib import Path

from edge.common.images import write_photo
from edge.config import Config
from edge.devices.camera_model import build_camera_model
from edge.errors import InputError
from edge.geometry.camera_image import CameraImage
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.step_helpers import describe_floor_position
from edge.tools.evaluation.labelled_photos import LABEL_COLUMNS, LABELS_FILE_NAME

# In the user frame: the distance from the user's feet, and the angle from the direction to the
# robot, positive to the user's right.
MARKER_RADII_M = (1, 2, 3)
MARKER_ANGLES_DEG = (-120, -90, -60, -30, 30, 60, 90, 120)
OWNER_ONLY_MODE = 0o700  # the photos show a person


def record_marker_photos(
    environment: CalibrationEnvironment,
    config: Config,
    output_directory: Path,
    user_distance_m: float,
) -> None:
    """Photograph a gesture at each marker, and append the photos to the directory's labels file.

    Each photo is saved at once, so an interrupted run loses nothing and a later run adds to it.

    Args:
        environment: The user and the camera.
        config: Must describe the camera.
        output_directory: Created if necessary.
        user_distance_m: How far in front of the robot the user stands.

    Raises:
        InputError: The directory has a labels file with another header.
    """
    output_directory.mkdir(OWNER_ONLY_MODE, parents=True, exist_ok=True)
    labels_path = output_directory / LABELS_FILE_NAME
    _check_header(labels_path)
    environment.show_message(
        f"Mark a position {user_distance_m:g} m straight in front of the robot. Pictures of you "
        f"are saved in {output_directory}."
    )
    with (
        environment.open_camera(config) as camera,
        labels_path.open("a", newline="", buffering=1) as labels_file,
    ):
        camera_model = build_camera_model(config, camera.lens)
        writer = csv.DictWriter(labels_file, LABEL_COLUMNS)
        if labels_file.tell() == 0:
            writer.writeheader()
        for radius_m, angle_deg in product(MARKER_RADII_M, MARKER_ANGLES_DEG):
            angle_rad = math.radians(angle_deg)
            position_text = describe_floor_position(
                radius_m * math.cos(angle_rad), radius_m * math.sin(angle_rad)
            )
            if not environment.ask_yes_or_no(
                "marker_fits", f"Is there room for a marker {position_text}?"
            ):
                continue
            instruction = "From your position, point at it."
            for frame in environment.capture_frames("marker", instruction, camera, config):
                file_name = f"{radius_m}m{angle_deg:+}-{uuid.uuid4().hex[:6]}.jpg"
                # The labels have no column for lens distortion, so it is removed from the photo.
                image = CameraImage(frame.bgr, camera_model)
                write_photo(output_directory / file_name, image.bgr)
                writer.writerow(
                    {
                        "file": file_name,
                        "distance_m": user_distance_m,
                        "radius_m": radius_m,
                        "angle_deg": angle_deg,
                        "hfov_deg": image.camera.hfov_deg,
                        "camera_height_m": camera_model.height_m,
                        "camera_pitch_deg": camera_model.pitch_down_deg,
                    }
                )


def _check_header(labels_path: Path) -> None:
    """Refuse to append to a file whose columns or line endings would not match the new rows."""
    expected_header = ",".join(LABEL_COLUMNS).encode() + b"\r\n"
    if labels_path.exists() and not labels_path.read_bytes().startswith(expected_header):
        raise InputError(
            f"{labels_path} was edited, or written by another program; name a new directory"
        )
