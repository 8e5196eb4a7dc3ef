"""Every simulated base by name. The contract tests and the benchmarks run on each entry."""

import random
from collections.abc import Callable
from functools import partial

from firmware_bridge.simulated.board import Board
from firmware_bridge.simulated.create2 import Create2
from firmware_bridge.simulated.h_bridge.bases import GpioBase, Pca9685Base
from firmware_bridge.simulated.ros2 import Ros2Robot
from firmware_bridge.simulated.ros_arduino import RosArduino
from firmware_bridge.simulated.waveshare import Waveshare
from firmware_bridge.simulated.yonder import FirmwareBuild, Yonder

# Each factory takes the generator of the base's random errors.
BOARDS: dict[str, Callable[[random.Random], Board]] = {
    "ros_arduino": RosArduino,
    "create2": Create2,
    "ugv_rover": partial(Waveshare, "ugv_rover"),
    "ugv_beast": partial(Waveshare, "ugv_beast"),
    "rasprover": partial(Waveshare, "rasprover"),
    "ugv01": partial(Waveshare, "ugv01"),
    "wave_rover": partial(Waveshare, "wave_rover"),
    "ugv02": partial(Waveshare, "ugv02"),
    "gpio": GpioBase,
    "freenove_4wd": partial(Pca9685Base, "freenove_4wd"),
    "jetbot": partial(Pca9685Base, "jetbot"),
    "ros2": Ros2Robot,
    "yonder": partial(Yonder, FirmwareBuild.NATIVE),
    "yonder_simavr": partial(Yonder, FirmwareBuild.SIMAVR),
}
