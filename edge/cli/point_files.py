"""Processes the photos, videos and directories of `yonder point`."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from edge.cli.common import find_unused_path, print_record
from edge.cli.point_camera import CameraResolver, ResolvedCamera
from edge.cli.point_text import GestureReporter, describe_result
from edge.common import images
from edge.common.photo_metadata import read_focal_length
from edge.common.video import VideoFileWriter, read_frame_rate_hz
from edge.errors import InputError
from edge.pointing.drawing import draw_result
from edge.pointing.estimator import PointingEstimator
from edge.pointing.result import PointingResult


@dataclass(frozen=True, kw_only=True)
class FileProcessor:
    """Prints the results for a file, and optionally saves a drawing of them."""

    estimator: PointingEstimator
    resolver: CameraResolver
    user_parameters: dict[str, Any]
    drawing_directory: Path | None
    as_json: bool

    def process_file(self, path: Path) -> None:
        """Raises InputError, after any results, if the file or the camera's values are at fault."""
        if images.is_photo(path):
            self._process_photo(path)
        elif path.is_dir() and not images.is_depth_recording(path):
            raise InputError(f"{path} holds no photos or videos; name another directory")
        else:
            self._process_video(path)

    def _process_photo(self, path: Path) -> None:
        bgr = images.read_photo(path)
        camera = self.resolver.resolve_photo_camera(bgr, read_focal_length(path))
        _print_assumptions(path, camera)
        result = self.estimator.estimate(bgr, camera.model, **self.user_parameters)
        checked = camera.check_result(bgr, result)
        record: dict[str, Any] = {"source": str(path)}
        if self.drawing_directory is not None:
            drawing_path = find_unused_path(self.drawing_directory, path.stem)
            images.write_photo(drawing_path, draw_result(bgr, camera.model, checked.result))
            record["drawing"] = str(drawing_path)
        if self.as_json:
            _print_json(record, checked.result, camera)
        else:
            click.echo(f"{path}: {describe_result(checked.result)}")
        if checked.doubt:
            click.echo(f"{path}: {checked.doubt}", err=True)
        if checked.contradiction:
            raise InputError(f"{path}: {checked.contradiction}")

    def _process_video(self, path: Path) -> None:
        camera = self.resolver.resolve_video_camera(_read_decodable_frames(path))
        _print_assumptions(path, camera)
        stream = self.estimator.stream(camera.model, **self.user_parameters)
        reporter = GestureReporter(str(path))
        contradiction = None
        has_shown_doubt = False
        with contextlib.ExitStack() as stack:
            stack.callback(lambda: self._print_line(reporter.finish_video()))
            writer = self._create_writer(path, stack)
            for index, frame in enumerate(images.read_frames(path)):
                result = stream.update(frame.bgr, frame.time_s, frame.depth_m)
                checked = camera.check_result(frame.bgr, result)
                contradiction = contradiction or checked.contradiction
                if checked.doubt and not has_shown_doubt:
                    has_shown_doubt = True
                    click.echo(f"{path}: {checked.doubt}", err=True)
                record = {"source": str(path), "frame": index, "time_s": frame.time_s}
                if writer:
                    drawing = draw_result(frame.bgr, camera.model, checked.result)
                    writer.write_frame(drawing, frame.time_s)
                    record["drawing"] = str(writer.path)
                if self.as_json:
                    _print_json(record, checked.result, camera)
                self._print_line(reporter.add_result(checked.result, frame.time_s))
        if contradiction:
            raise InputError(f"{path}: {contradiction}")

    def _create_writer(self, path: Path, stack: contextlib.ExitStack) -> VideoFileWriter | None:
        if self.drawing_directory is None:
            return None
        output_path = find_unused_path(self.drawing_directory, path.resolve().stem, ".mp4")
        writer = VideoFileWriter(output_path, read_frame_rate_hz(path))
        stack.callback(writer.close)
        click.echo(f"{path}: drawing to {output_path}", err=True)
        return writer

    def _print_line(self, line: str | None) -> None:
        if line and not self.as_json:
            click.echo(line)


def expand_directories(paths: Iterable[Path]) -> Iterator[Path]:
    """Replace each directory by its photos and videos, and report every other entry.

    A recording with color/ and depth/ is kept whole, and so is a directory with nothing to read.
    """
    for path in paths:
        if not path.is_dir() or images.is_depth_recording(path):
            yield path
            continue
        has_input = False
        for entry in sorted(path.iterdir(), key=images.get_natural_sort_key):
            if skip_reason := _get_skip_reason(entry):
                click.echo(f"Skipped {entry}: {skip_reason}", err=True)
            else:
                has_input = True
                yield entry
        if not has_input:
            yield path


def _get_skip_reason(path: Path) -> str | None:
    if path.name.startswith("."):
        return "it is hidden"
    if path.is_dir():
        return "it is a directory; name it to have it read"
    if path.suffix.lower() in images.VIDEO_SUFFIXES or images.is_photo(path):
        return None
    return "it is not a photo or a video of a known format"


def _read_decodable_frames(path: Path) -> Iterator[images.Frame]:
    """Yield the frames up to a fault, which is reported when the video is read again."""
    frames = images.read_frames(path)
    yield next(frames)
    with contextlib.suppress(InputError):
        yield from frames


def _print_assumptions(path: Path, camera: ResolvedCamera) -> None:
    if camera.sources:
        click.echo(f"{path}: assuming {camera.describe_assumptions()}", err=True)


def _print_json(record: dict[str, Any], result: PointingResult, camera: ResolvedCamera) -> None:
    camera_fields = {"camera": camera.get_values(), "assumed": list(camera.sources)}
    print_record(record | result.as_dict() | camera_fields, "", as_json=True)
