"""The picture of an episode: the room from a high corner, beside what the robot's camera sees."""

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.common.drawing import AMBER, BLUE, GREEN, WHITE, Color, draw_label, draw_polyline
from edge.geometry.camera import CameraModel
from edge.pointing.drawing import CAPTION_HEIGHT_PX, CAPTION_POSITION_PX
from edge.sim.episodes.simulation import Simulation
from edge.sim.render.canvas import NEAR_PLANE_M, Canvas, Viewpoint, build_viewpoint
from edge.sim.render.people import draw_person, draw_surfaces
from edge.sim.world.layouts import Layout
from edge.sim.world.skeleton import Bone, BoneTransform, build_rotation
from edge.sim.world.surface import Surface, join_surfaces, loft_surface
from firmware_bridge.geometry import Point

SIZE_PX = (768, 480)
INSET_SIZE_PX = (224, 168)
INSET_MARGIN_PX = 6
VIEWPOINT_HEIGHT_M = 2.45
CORNER_INSET_M = 0.15
HFOV_RANGE_DEG = (50, 120)
# The field of view is this much wider than the people and the targets need.
FRAMING_MARGIN = 1.3
TARGET_RING_RADIUS_M = 0.25
GOAL_RING_RADIUS_M = 0.06
FLOOR_PLANE_INDEX = 0
ROBOT_POINT_SPACING_M = 0.004
CAPTIONS = {
    "target": "reads the gesture",
    "driving": "drives",
    "turning": "turns to find the user",
    "following": "follows",
    "step_back": "asks the user to step back",
    "arrived": "has arrived",
}


class OverviewPainter:
    """Draws the intended spots in green, the robot's goal in amber, and its path in blue."""

    def __init__(self, simulation: Simulation, layout: Layout) -> None:
        self._simulation = simulation
        self._targets = layout.targets
        self._viewpoint = _choose_viewpoint(layout)
        self._room_canvas = simulation.room_renderer.draw_room(self._viewpoint)
        self._robot_surface = _build_robot_surface(layout.world.robot_radius_m)
        self._driven_path: list[Point] = []

    def draw_picture(self) -> Array:
        """Return a BGR image of the present instant."""
        simulation = self._simulation
        snapshot = simulation.take_snapshot()
        pose = snapshot.robot_pose
        self._driven_path.append(pose.point)
        canvas = replace(self._room_canvas, bgr=self._room_canvas.bgr.copy())
        self._draw_floor_markings(canvas)

        def measure_distance_m(point: Point) -> float:
            return math.dist(point, self._viewpoint.position[:2])

        transform = BoneTransform(
            Bone.TORSO, build_rotation(pose.heading), np.array([*pose.point, 0])
        )
        painters = [(pose, partial(draw_surfaces, canvas, [self._robot_surface], [transform]))]
        painters += [
            (posture.pose, partial(draw_person, canvas, appearance, posture))
            for appearance, posture in snapshot.people
        ]
        for _, draw in sorted(painters, key=lambda painter: -measure_distance_m(painter[0].point)):
            draw()

        bgr: Array = cv2.GaussianBlur(canvas.bgr, (3, 3), 0.6)
        frame = simulation.camera.render_frame(snapshot, snapshot.time_s)
        inset = cv2.resize(frame.bgr, INSET_SIZE_PX, interpolation=cv2.INTER_AREA)
        inset = cv2.copyMakeBorder(inset, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=WHITE)
        top = CAPTION_HEIGHT_PX + INSET_MARGIN_PX
        bgr[top : top + len(inset), -inset.shape[1] - INSET_MARGIN_PX : -INSET_MARGIN_PX] = inset
        bgr[:CAPTION_HEIGHT_PX] //= 3
        draw_label(bgr, self._build_caption(), CAPTION_POSITION_PX)
        draw_label(bgr, "robot's camera", (SIZE_PX[0] - INSET_SIZE_PX[0], CAPTION_POSITION_PX[1]))
        return bgr

    def _build_caption(self) -> str:
        caption = ""
        for event in self._simulation.events:
            fields = event.to_dict()
            if event.event == "heard":
                caption = f'heard "{fields["command"]}"'
            elif event.event in ("refused", "stopped"):
                caption = f"{event.event}: {fields['reason']}"
            elif event.event in CAPTIONS:
                caption = f"the robot {CAPTIONS[event.event]}"
        return f"Simulation, {self._simulation.world.time_s:.0f} s    {caption}"

    def _draw_floor_markings(self, canvas: Canvas) -> None:
        marked = canvas.bgr.copy()

        def draw_on_floor(points: Array, color: Color, thickness: int) -> None:
            offsets = np.column_stack([points, np.zeros(len(points))]) - self._viewpoint.position
            projected = offsets @ self._viewpoint.projection.T
            depths_m = np.where(projected[:, 2:] > NEAR_PLANE_M, projected[:, 2:], np.nan)
            draw_polyline(marked, projected[:, :2] / depths_m, color, thickness)

        angles_rad = np.linspace(0, math.tau, 33)
        ring = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        for target in self._targets:
            draw_on_floor(ring * TARGET_RING_RADIUS_M + target, GREEN, 2)
        draw_on_floor(np.array(self._driven_path), BLUE, 2)
        if goal := self._simulation.core.status.target:
            draw_on_floor(
                ring * GOAL_RING_RADIUS_M + self._simulation.convert_to_world(goal), AMBER, 3
            )
        np.copyto(canvas.bgr, marked, where=(canvas.plane_indices == FLOOR_PLANE_INDEX)[..., None])


def _choose_viewpoint(layout: Layout) -> Viewpoint:
    """Return the view of the whole episode from the better corner behind the robot."""
    world = layout.world
    room = world.room
    floor_points = [world.robot_pose.point, *layout.targets, *layout.route]
    points = [(*point, 0.0) for point in floor_points]
    points += [(*person.pose.point, z) for person in world.people for z in (0, person.stature_m)]
    views = []
    for y in (CORNER_INSET_M, room.width_m - CORNER_INSET_M):
        position = np.array([CORNER_INSET_M, y, VIEWPOINT_HEIGHT_M])
        offsets = np.array(points) - position
        yaws_rad = np.arctan2(offsets[:, 1], offsets[:, 0])
        pitches_rad = np.arctan2(-offsets[:, 2], np.hypot(*offsets.T[:2]))
        rotation = build_rotation(*((v.min() + v.max()) / 2 for v in (yaws_rad, pitches_rad)))
        ahead, left, up = (offsets @ rotation).T
        half_width = np.abs([left / ahead, up / ahead * SIZE_PX[0] / SIZE_PX[1]]).max()
        views.append((math.degrees(2 * math.atan(half_width * FRAMING_MARGIN)), position, rotation))
    hfov_deg, position, rotation = min(views, key=lambda view: view[0])
    camera = CameraModel(hfov_deg=float(np.clip(hfov_deg, *HFOV_RANGE_DEG)))
    return build_viewpoint(position, rotation, camera.get_intrinsic_matrix(*SIZE_PX), SIZE_PX)


def _build_robot_surface(radius_m: float) -> Surface:
    def build_cylinder(
        x_m: float, cylinder_radius_m: float, heights_m: Point, color: Color
    ) -> Surface:
        bottom_m, top_m = heights_m
        sections = [(z, cylinder_radius_m, cylinder_radius_m, x_m) for z in (bottom_m, top_m)]
        return loft_surface(
            [*sections, (top_m + 0.005, 0, 0, x_m)],
            np.array(color),
            scale_m=1,
            spacing_m=ROBOT_POINT_SPACING_M,
        )

    return join_surfaces(
        build_cylinder(0, radius_m, (0.02, 0.07), (45, 45, 45)),
        build_cylinder(0, radius_m * 0.95, (0.07, 0.13), (40, 110, 235)),
        build_cylinder(-0.03, 0.045, (0.13, 0.19), (35, 35, 35)),
        build_cylinder(0.09, 0.012, (0.13, 0.23), (210, 210, 210)),
        build_cylinder(0.1, 0.03, (0.23, 0.27), (25, 25, 25)),
    )
