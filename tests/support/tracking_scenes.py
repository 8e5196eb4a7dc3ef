"""What a noisy lidar and camera measure of people and furniture, for tests of the tracker."""

import math

import numpy as np

from edge.messages.inputs import PointingObservation
from edge.messages.people import PersonAppearance
from edge.pointing.result import NO_PERSON_RESULT, PointingReason, PointingResult, PointingStatus
from edge.tracking.appearance import is_occluded_by
from firmware_bridge.arrays import build_unit_vectors
from firmware_bridge.lidar.ld06 import Ld06Decoder
from firmware_bridge.lidar.sweep_assembler import SweepAssembler

HFOV_DEG = 60
RED = (40, 40, 180)
BLUE = (170, 70, 30)
ASSUMED_HEIGHT_M = 1.7
NEAR_FRACTION = 0.8
LEG_RADIUS_M = 0.055
CHASSIS_RADIUS_M = 0.17
WALL_RADIUS_M = 9.0
BEAM_ANGLES_RAD = np.linspace(-math.pi, math.pi, 450, endpoint=False)


def list_legs(position, velocity_mps=(0, 0), time_s=0.0):
    """Return the centers of two legs, which swing along the velocity."""
    velocity = complex(*velocity_mps)
    direction = velocity / abs(velocity) if velocity else 1
    offset = direction * (0.1j + 0.25 * min(abs(velocity), 1) * math.sin(5 * time_s))
    return [complex(*position) + offset, complex(*position) - offset]


def measure_ranges_m(legs, origin, angles_rad, rng):
    """Cast rays at round legs. A ray that misses them ends at WALL_RADIUS_M."""
    ranges_m = np.full(len(angles_rad), WALL_RADIUS_M)
    for leg in legs:
        local = (leg - complex(*origin)) * np.exp(-1j * angles_rad)
        is_hit = (local.real > 0) & (np.abs(local.imag) < LEG_RADIUS_M)
        depths_m = np.sqrt(LEG_RADIUS_M**2 - local.imag[is_hit] ** 2)
        ranges_m[is_hit] = np.minimum(ranges_m[is_hit], local.real[is_hit] - depths_m)
    return ranges_m + rng.normal(0, 0.01, len(ranges_m))


def scan_legs(legs, origin, rng):
    """Return the (N, 2) points of one revolution."""
    ranges_m = measure_ranges_m(legs, origin, BEAM_ANGLES_RAD, rng)
    return origin + ranges_m[:, None] * build_unit_vectors(BEAM_ANGLES_RAD)


def observe_people(people, pose, time_s, rng, range_factor=1.0, is_pointing=False):
    """Return the observation of `people`, a list of (position, color), with occlusion.

    Args:
        range_factor: The reported range divided by the true one, as for a child.
    """
    local_people = [(pose.to_local(position), color) for position, color in people]
    positions = []
    appearances = []
    for position, color in local_people:
        is_hidden = any(is_occluded_by(position, other) for other, _ in local_people)
        if is_hidden or abs(math.atan2(position[1], position[0])) > math.radians(HFOV_DEG / 2):
            continue
        noise = np.exp(rng.normal(0, 0.02) + 1j * rng.normal(0, 0.005))
        measured = complex(complex(*position) * range_factor * noise)
        positions.append((measured.real, measured.imag))
        shade = rng.uniform(0.85, 1.15)
        seen_color = color and tuple(round(channel * shade) for channel in color)
        appearances.append(PersonAppearance(lower_color=seen_color, height_m=ASSUMED_HEIGHT_M))
    result = NO_PERSON_RESULT
    if positions:
        result = PointingResult(
            status=PointingStatus.POINTING,
            target=(1.0, 0.0),
            user=positions[0],
            people=tuple(positions),
            nearest_positions=tuple((x * NEAR_FRACTION, y * NEAR_FRACTION) for x, y in positions),
        )
        if not is_pointing:
            result = result.with_rejection(PointingReason.ARMS_IDLE)
    return PointingObservation(time_s=time_s, result=result, appearances=tuple(appearances))


def read_ld06_scans(path):
    """Return the (N, 2) counterclockwise points of each revolution in a recording."""
    measurements = Ld06Decoder().decode_measurements(path.read_bytes())
    scans = []
    for sweep in SweepAssembler().add_measurements(measurements, 0.0):
        points = sweep.ranges_m[:, None] * build_unit_vectors(sweep.angles_rad)
        scans.append(points[sweep.ranges_m > CHASSIS_RADIUS_M][::-1])
    return scans
