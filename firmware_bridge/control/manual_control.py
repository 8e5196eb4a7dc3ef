"""Turns an operator's joystick velocities into smooth velocity commands."""

from dataclasses import replace
from typing import override

from firmware_bridge.config import Limits
from firmware_bridge.control.command_source import CommandSource
from firmware_bridge.control.surroundings import Surroundings
from firmware_bridge.control.velocity_limits import (
    MIN_SPEED_MPS,
    MIN_TURN_RATE_RAD_PER_S,
    compute_approach_speed_mps,
    limit_acceleration,
)
from firmware_bridge.gate import MotionRejectedError
from firmware_bridge.geometry import clamp_magnitude
from firmware_bridge.motion import VelocityCommand
from firmware_bridge.protocol import LeaseRenewal
from firmware_bridge.reasons import StopReason

# Bounds the state of the acceleration limiter. The safety gate applies the configured limit.
MAX_TURN_RATE_RAD_PER_S = 3.0


class ManualControl(CommandSource):
    """Steers a manual drive, which has no goal and never arrives."""

    def __init__(self, limits: Limits, max_speed_mps: float) -> None:
        self._limits = limits
        self._max_speed_mps = max_speed_mps
        self._desired_command = VelocityCommand()
        self._last_command = VelocityCommand()

    @override
    def handle_renewal(self, renewal: LeaseRenewal) -> None:
        """Set the velocity to approach. One that is too slow for the motors counts as zero."""
        speed_mps, turn_rate_rad_per_s = renewal.manual_velocity
        speed_mps = clamp_magnitude(speed_mps, self._max_speed_mps)
        speed_mps = max(speed_mps, -self._limits.blind_speed_mps)  # no rear cliff sensors
        if abs(speed_mps) < MIN_SPEED_MPS:
            speed_mps = 0
            if abs(turn_rate_rad_per_s) < MIN_TURN_RATE_RAD_PER_S:
                turn_rate_rad_per_s = 0
        self._desired_command = VelocityCommand(
            speed_mps, clamp_magnitude(turn_rate_rad_per_s, MAX_TURN_RATE_RAD_PER_S)
        )

    @override
    def compute_command(self, surroundings: Surroundings, elapsed_s: float) -> VelocityCommand:
        """Slow down toward an obstacle or a person. The trip ends at the stopping distance."""
        desired = self._desired_command
        if desired.speed_mps != 0:
            clearances = surroundings.measure_clearances(is_reverse=desired.speed_mps < 0)
            travel_m = min(clearance.travel_m for clearance in clearances)
            max_speed_mps = max(compute_approach_speed_mps(travel_m, self._limits), MIN_SPEED_MPS)
            desired = replace(desired, speed_mps=clamp_magnitude(desired.speed_mps, max_speed_mps))
        command = limit_acceleration(self._last_command, desired, self._limits, elapsed_s)
        # The safety gate does not know the obstacles that have left the sensors' view.
        pose = surroundings.pose.reverse_heading() if command.speed_mps < 0 else surroundings.pose
        if abs(command.speed_mps) > surroundings.measure_grid_clearance(pose).max_speed_mps:
            raise MotionRejectedError(StopReason.OBSTACLE)
        self._last_command = command
        return command
