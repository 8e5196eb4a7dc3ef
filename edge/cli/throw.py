"""`yonder throw` and its `read` command, which reads a throw from a video."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import click

from edge.cli.common import (
    PATH,
    add_camera_options,
    config_option,
    find_unused_path,
    json_option,
    print_record,
    resolve_camera_model,
)
from edge.cli.throw_record import delete_throws, record_throws
from edge.cli.throw_train import evaluate_throws, train_on_throws

MAX_FRAME_INDEX = 10**9 - 1

command = click.Group(
    "throw",
    commands=[record_throws, delete_throws, train_on_throws, evaluate_throws],
    help="""Read throws at a 3x3 grid, and train on your own.

    \b
    Example:
      yonder throw read clip.mp4 --view 90
    """,
)


class FramePixel(NamedTuple):
    """The value of --ball-at."""

    frame_index: int
    x_px: float
    y_px: float


def _parse_frame_pixel(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> FramePixel | None:
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        frame_index, x_px, y_px = text.split(",")
        if 0 <= int(frame_index) <= MAX_FRAME_INDEX:
            return FramePixel(int(frame_index), float(x_px), float(y_px))
    raise click.BadParameter(f"{text!r} is not valid; give FRAME,X,Y, such as 0,410,220")


@command.command("read")
@click.argument("video_path", metavar="VIDEO", type=PATH)
@click.option(
    "--view",
    "view_deg",
    type=click.Choice(["0", "45", "90"]),
    help="The camera's angle to the throw, in degrees; 0 is from under the grid.",
)
@click.option(
    "--ball-at",
    "ball_pixel",
    callback=_parse_frame_pixel,
    metavar="FRAME,X,Y",
    help="Any pixel of the ball, for a ball that is not found without it.",
)
@click.option(
    "--face",
    "face_video_path",
    type=PATH,
    help="A second camera's video of the face, starting at the same instant.",
)
@click.option(
    "--fps",
    "frame_rate_hz",
    type=click.FloatRange(5, 1000),
    help="The capture rate, for slow motion or a directory of frames.",
)
@click.option(
    "--draw",
    "drawing_directory",
    type=PATH,
    help="Save a picture of the throw, or of why none was found, in this directory.",
)
@add_camera_options
@config_option
@json_option
def read_throw(
    *,
    video_path: Path,
    view_deg: str | None,
    ball_pixel: FramePixel | None,
    face_video_path: Path | None,
    frame_rate_hz: float | None,
    drawing_directory: Path | None,
    config_path: Path | None,
    as_json: bool,
    **camera_overrides: float | None,
) -> None:
    """Read the first throw in a video.

    \b
    Example:
      yonder throw read clip.mp4 --view 90 --draw pictures --json
    """
    from msgspec.structs import replace

    from edge.common.images import write_photo
    from edge.config import load_config
    from edge.devices.camera_model import find_missing_camera_keys
    from edge.throwing.assumed_camera import ASSUMED_CAMERA, widen_camera_errors
    from edge.throwing.drawing import draw_throw
    from edge.throwing.video import NoThrowError, read_first_throw, sample_ball_color
    from edge.throwing.watcher import ThrowReader

    config = load_config(config_path)
    throw_config = config.throw
    if view_deg is not None:
        layout = replace(throw_config.layout, view_deg=int(view_deg))
        throw_config = replace(throw_config, layout=layout)
    elif config_path is None:
        raise click.UsageError("give --view, or a --config with [throw.layout] view_deg")
    ball_color = None if ball_pixel is None else sample_ball_color(video_path, *ball_pixel)
    camera, camera_errors = widen_camera_errors(
        resolve_camera_model(config, camera_overrides, ASSUMED_CAMERA),
        find_missing_camera_keys(config, overrides=camera_overrides),
    )
    drawing_path = drawing_directory and find_unused_path(drawing_directory, video_path.stem)
    try:
        reading = read_first_throw(
            ThrowReader(throw_config),
            video_path,
            camera,
            ball_color=ball_color,
            camera_errors=camera_errors,
            face_video_path=face_video_path,
            frame_rate_hz=frame_rate_hz,
        )
    except NoThrowError as error:
        if drawing_path is not None:
            write_photo(drawing_path, error.picture)
            click.echo(f"{drawing_path} shows what was seen.", err=True)
        raise
    result = {"source": str(video_path), **reading.as_dict()}
    if drawing_path is not None:
        write_photo(drawing_path, draw_throw(reading, throw_config.layout))
        result["drawing"] = str(drawing_path)
    template = (
        "{source}, frame {throw_frame}: {message}; released at {release_speed_mps:.1f} m/s, "
        "{release_angle_deg:.0f} degrees"
    )
    print_record(result, template, as_json)
