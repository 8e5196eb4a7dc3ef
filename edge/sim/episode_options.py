"""The choices of `yonder simulate`. This module loads no heavy library."""

from enum import StrEnum


class Scenario(StrEnum):
    """What happens in an episode. docs/simulator.md describes each."""

    GO = "go"
    CORRECTION = "correction"
    FURNITURE = "furniture"
    STANDING = "standing"
    STEPPING = "stepping"
    CHAIN = "chain"
    FOLLOW = "follow"


class SensorSet(StrEnum):
    """What the robot has besides its camera."""

    CAMERA = "camera"
    LIDAR = "lidar"
    DEPTH = "depth"
    SONAR = "sonar"
