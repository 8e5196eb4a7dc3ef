"""A simulated user and robot for `yonder calibrate --simulate`."""

import contextlib
import math
from typing import Any, override

from edge.common.images import Frame
from edge.config import Config
from edge.devices.camera import Camera
from edge.sim.demo import ASSETS_DIRECTORY, load_scene_ground_truth
from edge.sim.still_camera import StillImageCamera
from edge.tools.calibration.environment import CalibrationEnvironment
from firmware_bridge.simulated.server import BoardServer

# The simulated user mismeasures the wheels by this factor, so the wheels step has work to do.
MEASUREMENT_ERROR_FACTOR = 1.04


class SimulatedEnvironment(CalibrationEnvironment):
    """Prints each question with its answer, which comes from the simulation's ground truth.

    Args:
        base: The simulated base that the wheels step drives.
    """

    def __init__(self, base: BoardServer) -> None:
        self._base = base
        self._camera = StillImageCamera()
        self._marked_pose = base.board.chassis.pose

    @override
    def ask_value(self, key: str, question: str, value_type: Any, default: object = None) -> Any:
        answer = self._get_answers_by_key().get(key, default)
        self.show_message(f"{question}: {answer}")
        return answer

    @override
    def ask_yes_or_no(self, key: str, question: str) -> bool:
        is_yes = key != "upside_down"
        self.show_message(f"{question} {'yes' if is_yes else 'no'}")
        return is_yes

    @override
    def wait_for_enter(self, key: str, instruction: str) -> None:
        """The wheels step waits for Enter while the user marks the robot's pose on the floor."""
        self._marked_pose = self._base.board.chassis.pose
        self.show_message(instruction)

    @override
    def find_serial_ports(self) -> list[str]:
        return [str(self._base.config.port)]

    @override
    def find_cameras(self) -> list[str]:
        return [str(ASSETS_DIRECTORY / "scene.jpg")]

    @override
    def find_microphones(self) -> list[str]:
        return []

    @override
    def find_speakers(self) -> list[str]:
        return []

    @override
    def open_camera(self, config: Config) -> contextlib.AbstractContextManager[Camera]:
        return contextlib.nullcontext(self._camera)

    @override
    def capture_frames(
        self, key: str, instruction: str, camera: Camera, config: Config
    ) -> list[Frame]:
        """Return the rendered picture that is named after `key`, such as standing-0.jpg."""
        self.show_message(instruction)
        self._camera.show_asset(key)
        return [camera.read_frame(0)]

    def _get_answers_by_key(self) -> dict[str, object]:
        true_base = self._base.config
        pose = self._base.board.chassis.pose
        scene = load_scene_ground_truth()
        return {
            "driver": true_base.driver,
            "wheel_radius_m": round((true_base.wheel_radius_m or 0) * MEASUREMENT_ERROR_FACTOR, 4),
            "track_m": round((true_base.track_m or 0) / MEASUREMENT_ERROR_FACTOR, 3),
            "ticks_per_rev": true_base.ticks_per_rev,
            "hfov": scene["camera"]["hfov_deg"],
            "height": scene["stature_m"],
            "distance": round(math.dist(pose.point, self._marked_pose.point), 3),
            "overshoot": round(math.degrees(pose.heading - self._marked_pose.heading) - 360),
        }
