"""Options and output that the commands share. Results go to stdout, and messages to stderr."""

import contextlib
import dataclasses
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from edge.errors import InputError, SetupError
from edge.pointing.method import PointingMethod

if TYPE_CHECKING:
    from edge.config import Config
    from edge.geometry.camera import CameraModel

JSON_DECIMAL_PLACES = 3
TEXT_DECIMAL_PLACES = 2


class CameraOption(NamedTuple):
    """A command-line option that sets one parameter of the camera model."""

    flag: str
    help_text: str


# By the `[camera]` key that each overrides.
CAMERA_OPTIONS = {
    "hfov_deg": CameraOption("--hfov", "Horizontal field of view, in degrees."),
    "height_m": CameraOption("--camera-height", "Height of the lens above the floor, in meters."),
    "pitch_down_deg": CameraOption("--camera-pitch", "Downward tilt in degrees; negative is up."),
}

PATH = click.Path(path_type=Path)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object per line."
)
config_option = click.option(
    "--config", "config_path", type=PATH, envvar="YONDER_CONFIG", help="A TOML config file."
)
method_option = click.option(
    "--method",
    type=click.Choice([method.value for method in PointingMethod]),
    help="The pointing method; cascade needs no download.  [default: fused]",
)
models_option = click.option(
    "--models", type=PATH, help="A directory of models from `yonder train pointing`."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed."
)


def add_camera_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Add CAMERA_OPTIONS to a command, as keyword arguments named after their config keys."""
    for key, option in reversed(CAMERA_OPTIONS.items()):
        function = click.option(option.flag, key, type=float, help=option.help_text)(function)
    return function


def resolve_camera_model(
    config: "Config", options: Mapping[str, float | None], assumed: "CameraModel | None" = None
) -> "CameraModel":
    """Build a camera model from the values of `add_camera_options`, and then from the config.

    Args:
        assumed: Supplies the values that neither gives, with a warning. Without it, a missing
            value is a usage error.
    """
    from edge.devices.camera_model import find_missing_camera_keys

    overrides = dict(options)
    if missing_keys := find_missing_camera_keys(config, overrides=overrides):
        if assumed is None:
            flags = ", ".join(CAMERA_OPTIONS[key].flag for key in missing_keys)
            raise click.UsageError(f"give {flags}, or a --config with a [camera] section")
        overrides |= {key: getattr(assumed, key) for key in missing_keys}
        values = " ".join(f"{CAMERA_OPTIONS[key].flag} {overrides[key]}" for key in missing_keys)
        click.echo(f"Assuming {values}; zones are right only with the true values.", err=True)
    return build_file_camera(config, overrides)


def build_file_camera(config: "Config", overrides: Mapping[str, float | None]) -> "CameraModel":
    """Return the model for a file. Unlike an opened camera's frames, it can still be mirrored."""
    from edge.devices.camera_model import build_camera_model

    camera = build_camera_model(config, overrides=overrides)
    if not config.camera.mirrored:
        return camera
    mirrored_lens = camera.lens.flip_axes(horizontal=True, vertical=False)
    return dataclasses.replace(camera.with_lens(mirrored_lens), mirrored=True)


def round_floats(value: Any, decimal_places: int = JSON_DECIMAL_PLACES) -> Any:
    """Round every float in nested mappings and sequences. NaN and infinity become None."""
    if isinstance(value, float):
        return round(value, decimal_places) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: round_floats(item, decimal_places) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [round_floats(item, decimal_places) for item in value]
    return value


def print_record(record: Mapping[str, Any], template: str, as_json: bool) -> None:
    """Print `record` as JSON, or through `template`, a format string over its keys."""
    if as_json:
        click.echo(json.dumps(round_floats(record)))
    else:
        click.echo(template.format_map(round_floats(record, TEXT_DECIMAL_PLACES)))


def print_error(error: object) -> None:
    """Print `error` to standard error, in the format of Click's own errors."""
    click.echo(f"Error: {error}", err=True)


def process_each_file(files: Iterable[Path], process_file: Callable[[Path], None]) -> None:
    """Process every file, even after an InputError, then exit: with status 1 if any failed."""
    has_failed = False
    for file in files:
        try:
            process_file(file)
        except InputError as error:
            print_error(error if str(file) in str(error) else f"{file}: {error}")
            has_failed = True
    sys.exit(1 if has_failed else 0)


def find_unused_path(directory: Path, stem: str, suffix: str = ".jpg") -> Path:
    """Return a path for an output file, numbered if needed so that it overwrites nothing."""
    path = directory / f"{stem}{suffix}"
    copy_number = 1
    while path.exists():
        copy_number += 1
        path = directory / f"{stem}-{copy_number}{suffix}"
    return path


@contextlib.contextmanager
def require_training_extra() -> Iterator[None]:
    """Turn a failed import inside the block into a SetupError that names the `train` extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f"training needs {error.name}; in a checkout, run: pip install '.[train]'"
        ) from error
