"""Yonder: say "robot, go there", point at the floor, and the robot drives to that spot."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge.errors import DeviceError, InputError, RequestRejectedError, SetupError, YonderError

if TYPE_CHECKING:
    from edge.client.robot_client import RobotClient
    from edge.geometry.camera import CameraModel
    from edge.people.ranging import RangeCue
    from edge.pointing.estimator import PointingEstimator
    from edge.pointing.result import PointingResult

__all__ = [
    "CameraModel",
    "DeviceError",
    "InputError",
    "PointingEstimator",
    "PointingResult",
    "RangeCue",
    "RequestRejectedError",
    "RobotClient",
    "SetupError",
    "YonderError",
]

# These are imported on first use, so that `yonder stop` does not wait for NumPy and OpenCV.
_LAZY_EXPORT_MODULES = {
    "CameraModel": "edge.geometry.camera",
    "PointingEstimator": "edge.pointing.estimator",
    "PointingResult": "edge.pointing.result",
    "RangeCue": "edge.people.ranging",
    "RobotClient": "edge.client.robot_client",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY_EXPORT_MODULES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORT_MODULES[name]), name)
