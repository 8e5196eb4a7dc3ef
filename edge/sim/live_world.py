"""A world that runs in real time around a simulated base, and the camera that looks into it."""

import math
import threading
import time

import numpy as np

from edge.common.arrays import Array
from edge.common.images import Frame
from edge.devices.camera import Lens
from edge.sim.range_sensors import RangeSensors
from edge.sim.render.room import RoomRenderer
from edge.sim.scenes import Scene, build_demo_room, build_scene_people
from edge.sim.world.throw import pose_throw
from edge.sim.world.world import World
from edge.sim.world_camera import Snapshot, WorldCamera, take_snapshot
from firmware_bridge.events import DrivingEvent, Event, TripEndEvent
from firmware_bridge.geometry import Pose
from firmware_bridge.simulated.chassis import Chassis

MAX_STEP_S = 0.05
# The user lowers their arm this long after the robot has set off, or has refused.
ARM_HOLD_S = 2.0
# A followed user waits while the robot is farther away than this.
MAX_LEAD_M = 2.2
THROW_FRAME_INTERVAL_S = 1 / 30


class LiveWorld:
    """Implements Camera. Each measurement first advances the world to the present.

    Any thread may call the methods. The chassis moves in a thread of its own, and a wall or a
    piece of furniture blocks it.
    """

    is_live = True
    lens: Lens | None = None

    def __init__(self, chassis: Chassis, scene: Scene) -> None:
        self._chassis = chassis
        self._room = build_demo_room()
        self._camera = WorldCamera(RoomRenderer(self._room), is_mount_exact=True)
        self._rng = np.random.default_rng(0)
        self._lock = threading.RLock()
        self._last_frame_time_s = -math.inf
        self._watch_start_time_s = time.monotonic()
        self.start_scene(scene)

    def start_scene(self, scene: Scene) -> None:
        """Rebuild the room around the robot, so that it stands at the scene's start."""
        with self._lock:
            self._scene = scene
            self._chassis_start_pose = self._chassis.pose
            self._start_time_s: float | None = None
            self._world = self._build_world()

    def handle_event(self, event: Event) -> None:
        """Let the people react to an event of the service."""
        with self._lock:
            world = self._world
            if isinstance(event, DrivingEvent) and not world.user.walked_m:
                world.user.waypoints = list(map(self._scene.start_pose.to_world, self._scene.route))
            if isinstance(event, DrivingEvent | TripEndEvent) or event.event == "refused":
                # The end of the previous scene's trip must not lower an arm that has just risen.
                end_time_s = max(world.time_s, ARM_HOLD_S) + ARM_HOLD_S
                for person in world.people:
                    if person.gesture:
                        person.gesture.end_time_s = min(person.gesture.end_time_s, end_time_s)

    def read_frame(self, not_before_s: float, *, full_resolution: bool = False) -> Frame:
        """Render the present. Only a watch asks for `full_resolution`, so the user then throws."""
        if full_resolution:
            not_before_s = max(not_before_s, self._last_frame_time_s + THROW_FRAME_INTERVAL_S)
        time.sleep(max(not_before_s - time.monotonic(), 0))
        with self._lock:
            now_s = time.monotonic()
            self._advance_world(now_s)
            snapshot = take_snapshot(self._world, 0, self._chassis.turn_rate_rad_per_s)
            self._last_frame_time_s = now_s
            if full_resolution:
                snapshot = _add_throw(snapshot, now_s - self._watch_start_time_s)
            else:
                self._watch_start_time_s = now_s
        return self._camera.render_frame(snapshot, now_s)

    def measure_lidar_ranges_m(self, sensor_pose: Pose, angles_rad: Array) -> Array:
        """The callback of a SimulatedLidar over the robot's axle."""
        with self._lock:
            self._advance_world(time.monotonic())
            sensors = RangeSensors(self._world, self._rng)
            return sensors.measure_lidar_ranges_m(self._world.robot_pose, angles_rad)

    def render_start(self) -> Array:
        """Return the camera's image of the scene's start, with the arms fully raised."""
        world = self._build_world()
        world.time_s = ARM_HOLD_S
        return self._camera.render_frame(take_snapshot(world), 0).bgr

    def close(self) -> None:
        pass

    def _build_world(self) -> World:
        people = build_scene_people(self._scene)
        return World(room=self._room, people=people, robot_pose=self._scene.start_pose)

    def _advance_world(self, now_s: float) -> None:
        if self._start_time_s is None:
            self._start_time_s = now_s
        world = self._world
        robot_pose = _change_frame(
            self._chassis.pose, self._chassis_start_pose, self._scene.start_pose
        )
        world.user.attention_point = robot_pose.point
        world.user.is_waiting = math.dist(world.user.pose.point, robot_pose.point) > MAX_LEAD_M
        while (remaining_s := now_s - self._start_time_s - world.time_s) > 1e-3:
            world.advance(min(remaining_s, MAX_STEP_S), robot_pose)
            if world.robot_pose != robot_pose:
                robot_pose = world.robot_pose
                self._chassis.pose = _change_frame(
                    robot_pose, self._scene.start_pose, self._chassis_start_pose
                )


def _add_throw(snapshot: Snapshot, elapsed_s: float) -> Snapshot:
    (appearance, posture), *others = snapshot.people
    posture, ball_m = pose_throw(appearance.physique, posture, snapshot.robot_pose, elapsed_s)
    return snapshot._replace(people=[(appearance, posture), *others], ball_position_m=ball_m)


def _change_frame(pose: Pose, old_reference: Pose, new_reference: Pose) -> Pose:
    """Return the pose that is to `new_reference` as `pose` is to `old_reference`."""
    point = new_reference.to_world(old_reference.to_local(pose.point))
    return Pose(*point, pose.heading - old_reference.heading + new_reference.heading)
