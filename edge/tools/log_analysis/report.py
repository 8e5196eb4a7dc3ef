"""Renders a log's summary as one self-contained HTML page."""

import base64
from collections import Counter
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from edge.fieldlog.clock import format_local_time
from edge.tools.log_analysis.summary import CommandSummary, LogSummary
from firmware_bridge.geometry import Point

MAX_LISTED_COMMANDS = 200
MAP_MARGIN_M = 0.6
THUMBNAIL_SIZE_PX = 480
THUMBNAIL_JPEG_QUALITY = 75


class LatencyRow(NamedTuple):
    """The statistics of one latency, as a row of the report's table."""

    name: str
    sample_count: int
    median_ms: float
    percentile_90_ms: float
    max_ms: float


class MapView(NamedTuple):
    """A square of floor in SVG coordinates: meters, x to the right and y down."""

    left_m: float
    top_m: float
    size_m: float


def render_report(summary: LogSummary) -> str:
    """Return the page. Text from the log is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("edge.tools.log_analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        local_time=format_local_time,
        svg_point=_convert_to_svg,
        map_view=_compute_map_view,
        thumbnail=_encode_thumbnail,
    )
    recent_commands = summary.commands[-MAX_LISTED_COMMANDS:]
    failure_counts = Counter(
        (command.outcome, command.explanation)
        for command in summary.commands
        if not command.has_arrived
    )
    return environment.get_template("report.html").render(
        summary=summary,
        arrival_count=len(summary.commands) - failure_counts.total(),
        failure_counts=failure_counts.most_common(),
        latency_rows=_compute_latency_rows(summary),
        recent_commands=recent_commands,
    )


def _compute_latency_rows(summary: LogSummary) -> list[LatencyRow]:
    samples_ms = {
        "command to wheels": [
            command.drive_latency_s * 1000
            for command in summary.commands
            if command.drive_latency_s is not None
        ]
    }
    for stage, duration_counts in summary.frame_duration_counts.items():
        samples_ms[f"one frame, {stage}"] = list(duration_counts.elements())
    return [
        LatencyRow(
            name=name,
            sample_count=len(durations_ms),
            median_ms=float(np.median(durations_ms)),
            percentile_90_ms=float(np.percentile(durations_ms, 90)),
            max_ms=max(durations_ms),
        )
        for name, durations_ms in samples_ms.items()
        if durations_ms
    ]


def _convert_to_svg(point: Point) -> Point:
    """Convert from the odometry frame, so that the robot's initial heading points up."""
    return -point[1], -point[0]


def _compute_map_view(command: CommandSummary) -> MapView | None:
    """Return the view that holds all of a command's positions, or None if it has only one."""
    positions = [*command.path, *command.person_positions, command.target, command.goal]
    points = np.array([_convert_to_svg(position) for position in positions if position])
    if len(points) <= 1:
        return None
    size_m = np.ptp(points, axis=0).max() + 2 * max(MAP_MARGIN_M, command.uncertainty_m)
    left_m, top_m = (points.min(axis=0) + points.max(axis=0) - size_m) / 2
    return MapView(left_m, top_m, size_m)


def _encode_thumbnail(picture_base64: str) -> str:
    """Return a logged picture as a small JPEG in Base64, or "" if it cannot be decoded."""
    encoded = np.frombuffer(base64.b64decode(picture_base64), np.uint8)
    bgr = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    if bgr is None:
        return ""
    scale = THUMBNAIL_SIZE_PX / max(bgr.shape)
    thumbnail = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", thumbnail, [cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_JPEG_QUALITY])
    return base64.b64encode(jpeg.tobytes()).decode()
