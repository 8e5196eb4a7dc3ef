"""Colored point clouds that mark people, targets and paths. Rerun draws nothing for a bare pose."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from foxglove_schemas_protobuf.PackedElementField_pb2 import PackedElementField
from foxglove_schemas_protobuf.PointCloud_pb2 import PointCloud

from edge.fieldlog.entries import Topic

MARKER_COLORS_RGB: dict[str, tuple[int, int, int]] = {
    Topic.PEOPLE: (0, 255, 255),
    Topic.TARGET: (255, 0, 255),
    Topic.PATH: (255, 255, 0),
}
POINT_SPACING_M = 0.08
PERSON_HEIGHT_M = 1.7
TARGET_RADIUS_M = 0.15
MAX_SEGMENT_POINT_COUNT = 300
POINT_TYPE = np.dtype(
    [(name, "<f4") for name in "xyz"] + [(name, "u1") for name in ("red", "green", "blue", "alpha")]
)

type Position = tuple[float, float, float]


def build_marker(topic: str, message: Any) -> Any:
    """Return the PointCloud for a Protobuf message of a topic in MARKER_COLORS_RGB."""
    color = (*MARKER_COLORS_RGB[topic], 255)
    points = np.array([(*point, *color) for point in _list_points(topic, message)], POINT_TYPE)
    fields = [
        PackedElementField(
            name=name,
            offset=offset,
            type=PackedElementField.UINT8 if value_type == "u1" else PackedElementField.FLOAT32,
        )
        for name, (value_type, offset, *_) in (POINT_TYPE.fields or {}).items()
    ]
    marker = PointCloud(
        timestamp=message.timestamp,
        frame_id=message.frame_id,
        point_stride=POINT_TYPE.itemsize,
        fields=fields,
        data=points.tobytes(),
    )
    marker.pose.orientation.w = 1
    return marker


def _list_points(topic: str, message: Any) -> list[Position]:
    if topic == Topic.TARGET:
        center = message.pose.position
        angles_rad = np.arange(0, math.tau, POINT_SPACING_M / TARGET_RADIUS_M)
        offsets_m = TARGET_RADIUS_M * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        return [(center.x + x_m, center.y + y_m, 0) for x_m, y_m in offsets_m]
    positions = [(pose.position.x, pose.position.y, 0.0) for pose in message.poses]
    if topic == Topic.PATH:
        segments = list(pairwise(positions))
    else:
        segments = [(feet, (*feet[:2], PERSON_HEIGHT_M)) for feet in positions]
    return [point for segment in segments for point in _sample_segment(*segment)]


def _sample_segment(start: Position, end: Position) -> list[Position]:
    point_count = int(min(math.dist(start, end) / POINT_SPACING_M + 1, MAX_SEGMENT_POINT_COUNT))
    return [(x, y, z) for x, y, z in np.linspace(start, end, point_count).tolist()]
