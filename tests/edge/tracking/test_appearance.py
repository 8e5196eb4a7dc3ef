"""Clothing colors, measured in an image and compared."""

import cv2
import numpy as np
import pytest

from edge.geometry.camera import CameraModel
from edge.messages.people import PersonAppearance
from edge.pointing.result import PointingResult, PointingStatus
from edge.tracking.appearance import AppearanceModel, measure_appearances
from edge.tracking.camera_association import (
    MAX_MATCHING_APPEARANCE_COST,
    MAX_PARTIAL_APPEARANCE_COST,
)
from tests.support.tracking_scenes import BLUE, RED

CAMERA = CameraModel(hfov_deg=62, height_m=0.25, pitch_down_deg=-15)


def measure_painted_people(*positions):
    """Paint each person with blue trousers and a red shirt."""
    image = np.full((480, 640, 3), 128, np.uint8)
    for x, y in positions:
        for color, bottom_m, top_m in ((BLUE, 0, 0.95), (RED, 0.95, 1.45)):
            corners = [(x, y + side, z) for side in (-0.15, 0.15) for z in (bottom_m, top_m)]
            pixels = CAMERA.project_points(np.array(corners), 640, 480).astype(np.int32)
            cv2.fillConvexPoly(image, cv2.convexHull(pixels), color)
    result = PointingResult(status=PointingStatus.NOT_POINTING, people=positions)
    return measure_appearances(image, CAMERA, result)


def test_only_patches_in_view_and_not_occluded_are_measured():
    far, near, hidden = measure_painted_people((3, 1), (1.1, -0.2), (3, -0.55))
    assert far == PersonAppearance(lower_color=BLUE, upper_color=RED)
    assert near == PersonAppearance(lower_color=BLUE)
    assert hidden == PersonAppearance()


def test_shade_matches_and_another_hue_does_not():
    model = AppearanceModel()
    model.add_appearance(PersonAppearance(lower_color=BLUE))
    shaded = PersonAppearance(lower_color=(119, 49, 21))
    assert model.compute_cost(shaded) < MAX_MATCHING_APPEARANCE_COST
    assert model.compute_cost(PersonAppearance(lower_color=RED)) > MAX_PARTIAL_APPEARANCE_COST
    assert model.compute_cost(PersonAppearance(upper_color=BLUE)) is None


def test_front_and_back_of_a_jacket_are_both_recognized():
    model = AppearanceModel()
    front = PersonAppearance(lower_color=BLUE, upper_color=RED)
    back = PersonAppearance(lower_color=BLUE, upper_color=(100, 100, 100))
    model.add_appearance(front)
    assert MAX_MATCHING_APPEARANCE_COST < model.compute_cost(back) < MAX_PARTIAL_APPEARANCE_COST
    for appearance in [front] * 4 + [back] * 5:
        model.add_appearance(appearance)
    assert max(model.compute_cost(front), model.compute_cost(back)) < 0


@pytest.mark.parametrize(("frame_count", "min_cost"), [(2, 6), (3, 1.5)])
def test_briefly_seen_colors_are_not_recognized_like_the_usual_ones(frame_count, min_cost):
    model = AppearanceModel()
    usual = PersonAppearance(lower_color=BLUE, upper_color=RED)
    passerby = PersonAppearance(lower_color=RED, upper_color=BLUE)
    for appearance in [usual] * 20 + [passerby] * frame_count + [usual] * 20:
        model.add_appearance(appearance)
    assert model.compute_cost(passerby) > min_cost
    assert model.compute_cost(usual) < 0
