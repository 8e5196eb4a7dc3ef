"""The search for a flight and the measurement of the ball, on drawn discs and a given pose."""

import cv2
import numpy as np
import pytest

from edge.geometry.camera import CameraModel
from edge.geometry.camera_image import CameraImage
from edge.geometry.view import BodyView
from edge.throwing.ball_color import BallColor
from edge.throwing.blobs import Blob
from edge.throwing.clip import build_clip
from edge.throwing.flight_search import Flight, search_flight
from edge.throwing.frame_buffer import BufferedFrame
from edge.throwing.outline import fit_outline
from edge.throwing.reasons import NoThrowReason
from edge.throwing.thrower_track import ThrowerPose, ThrowerTrack

SIZE_PX = (480, 280)
FRAME_RATE_HZ = 30
FRAME_COUNT = 22
RELEASE_FRAME_INDEX = 3
STATURE_PX = 140
GRAVITY_PX_PER_S2 = 9.81 / 1.7 * STATURE_PX
NECK_PX = np.array([70.0, 160.0])
HAND_PX = np.array([80.0, 125.0])
VELOCITY_PX_PER_S = np.array([480.0, -260.0])
BALL_RADIUS_PX = 7
BALL_COLOR = BallColor((30, 110, 220))
SKY_COLOR = BallColor((235, 200, 160))


@pytest.fixture(scope="module")
def background():
    blocks = np.random.default_rng(0).integers(110, 200, (14, 24), np.uint8)
    gray = cv2.resize(blocks, SIZE_PX, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(cv2.GaussianBlur(gray, (0, 0), 1), cv2.COLOR_GRAY2BGR)


def draw_ball(background, center_px):
    """Return a copy of `background` with an antialiased disc."""
    columns = np.arange(SIZE_PX[0])
    rows = np.arange(SIZE_PX[1])[:, None]
    distances_px = np.hypot(columns - center_px[0], rows - center_px[1])
    opacities = (BALL_RADIUS_PX + 0.5 - distances_px).clip(0, 1).astype(np.float32)
    ball = np.empty_like(background)
    ball[:] = BALL_COLOR.bgr
    return cv2.blendLinear(ball, background, opacities, 1 - opacities)


def create_clip(
    background,
    *,
    gravity_factor=1.0,
    wrist_px=HAND_PX,
    shake_px=0,
    visible_indices=None,
    is_held=False,
):
    frames = []
    for index in range(FRAME_COUNT):
        time_s = (index - RELEASE_FRAME_INDEX) / FRAME_RATE_HZ
        drop_px = gravity_factor * GRAVITY_PX_PER_S2 / 2 * time_s**2
        bgr = background
        if time_s >= 0 and (visible_indices is None or index in visible_indices):
            bgr = draw_ball(background, HAND_PX + VELOCITY_PX_PER_S * time_s + (0, drop_px))
        elif is_held and index > 0:
            bgr = draw_ball(background, HAND_PX)
        bgr = np.roll(bgr, round(shake_px * np.sin(index)), axis=0)
        image = CameraImage(bgr, CameraModel(69, 1.2, 0))
        frames.append(BufferedFrame(index=index, time_s=time_s, image=image, downscale_factor=1))
    pose = ThrowerPose(
        view=BodyView(0, 0, 0.4),
        stature_px=STATURE_PX,
        wrists_px=np.array([wrist_px, wrist_px]),
        index_fingers_px=np.array([wrist_px, wrist_px]),
        neck_px=NECK_PX,
        hips_px=NECK_PX + (0, 40),
        head_px=NECK_PX - (0, 14),
        quality=1,
    )
    return build_clip(frames, ThrowerTrack(0, pose))


@pytest.mark.parametrize("given_color", [None, BALL_COLOR, SKY_COLOR])
def test_search_finds_the_ball_with_no_color_or_any_color(given_color, background):
    flight = search_flight(create_clip(background), given_color, is_color_required=False)
    assert BALL_COLOR.measure_distance(flight.ball_color) < 10


def test_search_ignores_a_ball_without_the_required_color(background):
    result = search_flight(create_clip(background), SKY_COLOR, is_color_required=True)
    assert result.reason is NoThrowReason.NO_FLIGHT


def test_search_compensates_a_shaking_camera(background):
    flight = search_flight(create_clip(background, shake_px=6), None, is_color_required=False)
    assert isinstance(flight, Flight)
    assert len(flight.track) > 15


@pytest.mark.parametrize("gravity_factor", [0, 0.25, 3])
def test_search_rejects_an_object_that_does_not_fall_freely(gravity_factor, background):
    clip = create_clip(background, gravity_factor=gravity_factor)
    result = search_flight(clip, None, is_color_required=False)
    assert result.reason is NoThrowReason.NO_FREE_FALL
    if gravity_factor:
        expected_rate_hz = FRAME_RATE_HZ / gravity_factor**0.5
        assert result.capture_rate_hz == pytest.approx(expected_rate_hz, rel=0.1)


def test_search_rejects_a_ball_that_comes_from_no_hand(background):
    clip = create_clip(background, wrist_px=NECK_PX + (0, 60))
    assert search_flight(clip, None, is_color_required=False).reason is NoThrowReason.NOT_FROM_HAND


def test_search_accepts_a_ball_that_rested_in_a_hand_that_the_pose_misses(background):
    clip = create_clip(background, wrist_px=NECK_PX + (0, 60), is_held=True)
    assert isinstance(search_flight(clip, None, is_color_required=False), Flight)


def test_search_rejects_blobs_that_appear_in_few_frames(background):
    clip = create_clip(background, visible_indices={3, 4, 5, 8, 11, 14, 17, 20})
    assert search_flight(clip, None, is_color_required=False).reason is NoThrowReason.NO_FLIGHT


@pytest.mark.parametrize("center_px", [(200.3, 100.6), (2.4, 50.2)], ids=["inside", "at_border"])
def test_outline_is_accurate_to_a_fraction_of_a_pixel(center_px, background):
    outline = fit_outline(
        draw_ball(background, center_px),
        background,
        Blob(center_px[0] + 1, center_px[1] - 1, BALL_RADIUS_PX - 1, quality=1),
        motion_px=np.array([1.0, 0]),
        principal_point_px=np.array(SIZE_PX) / 2,
    )
    assert outline[:3] == pytest.approx((*center_px, BALL_RADIUS_PX), abs=0.25)
