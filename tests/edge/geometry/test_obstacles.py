"""Depth images as rays for the obstacle grid."""

import math

import cv2
import msgspec
import numpy as np
import pytest

from edge import CameraModel
from edge.geometry.obstacles import build_depth_scan, compute_free_distance_m
from firmware_bridge.protocol import MAX_PACKET_BYTES, DepthScan

WIDTH_PX = 320
HEIGHT_PX = 240
CAMERA = CameraModel(hfov_deg=70, height_m=0.25, pitch_down_deg=0)
WIDE_CAMERA = CameraModel(
    hfov_deg=120, height_m=0.25, pitch_down_deg=0, distortion=(-0.3176, 0.1305, 0, 0, -0.0277)
)


def render_depth_m(camera, *, distance_m, y_range_m, height_m):
    """Return the depth of a floor and a board that faces a level camera, through its lens."""
    pixels = np.indices((WIDTH_PX, HEIGHT_PX), float).T.reshape(-1, 1, 2)
    matrix = camera.get_intrinsic_matrix(WIDTH_PX, HEIGHT_PX)
    coefficients = np.array(camera.distortion or (0.0,) * 4)
    criteria = (cv2.TERM_CRITERIA_COUNT, 30, 0)
    directions = cv2.undistortPoints(pixels, matrix, coefficients, criteria=criteria)
    right, down = directions.T.reshape(2, HEIGHT_PX, WIDTH_PX)
    # The lens model has no solution for the corners of a wide image.
    is_valid = np.hypot(*(pixels[:, 0] - matrix[:2, 2]).T) <= WIDTH_PX / 2
    floor_depth_m = camera.height_m / np.maximum(down, 0.01)
    is_on_board = (y_range_m[0] < -right * distance_m) & (-right * distance_m < y_range_m[1])
    is_on_board &= (camera.height_m - down * distance_m < height_m) & (distance_m < floor_depth_m)
    depth_m = np.where(is_on_board, distance_m, floor_depth_m)
    return (depth_m * is_valid.reshape(depth_m.shape)).astype(np.float32)


def list_hits(depth_m, camera=CAMERA):
    scan = build_depth_scan(depth_m, camera, time_s=1, camera_ahead_m=0)
    packet = msgspec.json.encode(scan)
    assert len(packet) < MAX_PACKET_BYTES
    return [ray for ray in msgspec.json.decode(packet, type=DepthScan).rays if ray.is_hit]


@pytest.mark.parametrize(("camera", "y_range_m"), [(CAMERA, (0.2, 0.5)), (WIDE_CAMERA, (0.6, 0.9))])
def test_hits_lie_on_the_obstacle_also_through_a_distorting_lens(camera, y_range_m):
    hits = list_hits(render_depth_m(camera, distance_m=1, y_range_m=y_range_m, height_m=1), camera)
    left_m = [hit.far_m * math.sin(hit.bearing_rad) for hit in hits]
    assert (min(left_m), max(left_m)) == pytest.approx(y_range_m, abs=0.05)
    assert [h.far_m * math.cos(h.bearing_rad) for h in hits] == pytest.approx(
        [1] * len(hits), abs=0.04
    )


def test_floor_is_no_obstacle_through_a_distorting_lens():
    depth_m = render_depth_m(WIDE_CAMERA, distance_m=9, y_range_m=(0, 0), height_m=0)
    assert list_hits(depth_m, WIDE_CAMERA) == []
    assert compute_free_distance_m(depth_m, WIDE_CAMERA, 0.17) > 5


def test_stray_pixels_are_no_obstacle():
    depth_m = render_depth_m(CAMERA, distance_m=9, y_range_m=(0, 0), height_m=0)
    rng = np.random.default_rng(0)
    is_stray = rng.random(depth_m.shape) < 0.005
    assert list_hits(np.where(is_stray, rng.uniform(0.3, 3, depth_m.shape), depth_m)) == []


def test_low_obstacle_is_not_cleared_from_where_it_would_be_out_of_view():
    low_hits, tall_hits = (
        list_hits(render_depth_m(CAMERA, distance_m=0.6, y_range_m=(-0.1, 0.1), height_m=height_m))
        for height_m in (0.08, 1)
    )
    assert min(hit.near_m for hit in low_hits) > max(hit.near_m for hit in tall_hits)


@pytest.mark.parametrize("invalid_depth_m", [0, math.nan, math.inf])
def test_image_without_valid_depth_has_no_rays(invalid_depth_m):
    depth_m = np.full((HEIGHT_PX, WIDTH_PX), invalid_depth_m, np.float32)
    assert build_depth_scan(depth_m, CAMERA, time_s=1, camera_ahead_m=0).rays == ()
