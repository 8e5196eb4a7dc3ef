"""`yonder point`: pointing estimation on photos and recordings."""

from pathlib import Path

import click

from edge.cli.common import (
    PATH,
    add_camera_options,
    config_option,
    json_option,
    method_option,
    models_option,
    process_each_file,
)
from edge.common.stream_url import is_url


@click.command("point")
@click.argument("files", nargs=-1, required=True, type=PATH)
@add_camera_options
@click.option(
    "--calibration-file",
    "calibration_path",
    type=PATH,
    help="A ROS or OpenCV camera calibration, instead of --hfov.",
)
@click.option("--mirrored", "is_mirrored", is_flag=True, help="The pictures are mirror images.")
@click.option(
    "--user-height", "user_height_m", type=float, help="The user's height in meters, if known."
)
@method_option
@models_option
@click.option(
    "--draw",
    "drawing_directory",
    type=PATH,
    help="Save an annotated copy of each photo or video in this directory.",
)
@config_option
@json_option
def estimate_targets(
    files: tuple[Path, ...],
    calibration_path: Path | None,
    is_mirrored: bool,
    user_height_m: float | None,
    method: str | None,
    models: Path | None,
    drawing_directory: Path | None,
    config_path: Path | None,
    as_json: bool,
    **camera_values: float | None,
) -> None:
    """Find the spot pointed at in photos, videos, or directories of them.

    Camera values that neither an option nor the config gives are taken from EXIF data or estimated
    from the picture, and printed.

    \b
    Example:
      yonder point photo.jpg
      yonder point clip.mp4 --hfov 62.2 --camera-height 0.25 --camera-pitch -10 --draw out
    """
    from msgspec.structs import replace

    from edge.cli.point_camera import CameraResolver
    from edge.cli.point_files import FileProcessor, expand_directories
    from edge.config import load_config
    from edge.pointing.estimator import PointingEstimator

    if any(is_url(str(path)) and not path.exists() for path in files):
        raise click.UsageError("give files; for a camera's URL, set [camera] source and use run")
    config = load_config(config_path)
    camera_config = replace(config.camera, mirrored=config.camera.mirrored or is_mirrored)
    if calibration_path is not None:
        camera_config = replace(
            camera_config, calibration_file=str(calibration_path), hfov_deg=None, distortion=()
        )
    config = replace(config, camera=camera_config)
    user_parameters = config.pointing.user_parameters
    if user_height_m is not None:
        user_parameters = user_parameters | {"user_height_m": user_height_m}
    estimator = PointingEstimator(
        method or config.pointing.method, models or config.pointing.models
    )
    processor = FileProcessor(
        estimator=estimator,
        resolver=CameraResolver(config, camera_values, estimator, user_parameters["user_height_m"]),
        user_parameters=user_parameters,
        drawing_directory=drawing_directory,
        as_json=as_json,
    )
    process_each_file(expand_directories(files), processor.process_file)


command = estimate_targets
