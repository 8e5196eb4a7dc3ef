"""An extended Kalman filter for one person's position, velocity and range bias.

The camera derives range from an assumed height, so its error is one constant factor for each
person. The logarithm of that factor is part of the state. Lidar determines it at once, and parallax
does so gradually while the person stands still.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from firmware_bridge.geometry import Point, Pose, wrap_angle

POSITION = slice(0, 2)
VELOCITY = slice(2, 4)
RANGE_BIAS = 4
STATE_SIZE = 5

# Errors are standard deviations, and drifts are standard deviations after one second.
INITIAL_SPEED_ERROR_MPS = 0.7
WALKING_SPEED_DRIFT_MPS = 0.6
VELOCITY_DECAY_TIME_S = 4.0
STANDING_POSITION_DRIFT_M = 0.02
STANDING_SPEED_ERROR_MPS = 0.01
RANGE_BIAS_DRIFT = 0.01
BEARING_ERROR_RAD = math.radians(0.7)
# The reported point moves about the body as the person turns and gestures.
BODY_POINT_ERROR_M = 0.04
MIN_RANGE_M = 0.2
# A larger squared Mahalanobis distance shows a maneuver, for which the covariance is widened.
MANEUVER_THRESHOLD = 12.0


@dataclass(frozen=True, kw_only=True)
class CameraMeasurement:
    """The direction and range of a person in one frame.

    Attributes:
        camera_pose: In the odometry frame, at the capture time `time_s`.
        position: In the robot frame.
        range_error: Of the log range, independent between frames.
        bias_error: Of the log range, common to the frames with a pose. Zero without a pose.
    """

    time_s: float
    camera_pose: Pose
    position: Point
    range_error: float
    bias_error: float

    @property
    def range_m(self) -> float:
        return max(math.hypot(*self.position), MIN_RANGE_M)

    @property
    def world_position(self) -> Point:
        return self.camera_pose.to_world(self.position)

    @property
    def bearing_rad(self) -> float:
        """The direction of the person in the odometry frame."""
        return self.camera_pose.heading + math.atan2(self.position[1], self.position[0])


class Innovation(NamedTuple):
    """A two-dimensional measurement, linearized at the current state. Its unit is the meter."""

    residual: Array
    jacobian: Array
    noise: Array


class MotionFilter:
    """The state and its covariance at `time_s`, in the odometry frame."""

    def __init__(self, position: Point, position_error_m: float, time_s: float) -> None:
        self.time_s = time_s
        self.mean = np.array([*position, 0.0, 0.0, 0.0])
        errors = [position_error_m] * 2 + [INITIAL_SPEED_ERROR_MPS] * 2 + [0.0]
        self.covariance = np.diag(np.square(errors))
        self.initial_bias_error = 0.0

    @property
    def position(self) -> Point:
        return float(self.mean[0]), float(self.mean[1])

    @property
    def velocity_mps(self) -> Point:
        return float(self.mean[2]), float(self.mean[3])

    @property
    def position_error_m(self) -> float:
        """The standard deviation along the least certain axis."""
        (variance_x, covariance), (_, variance_y) = self.covariance[POSITION, POSITION].tolist()
        half_difference = math.hypot((variance_x - variance_y) / 2, covariance)
        return math.sqrt((variance_x + variance_y) / 2 + half_difference)

    @property
    def range_factor(self) -> float:
        """The true range divided by the one that the camera reports."""
        return math.exp(-self.mean[RANGE_BIAS])

    @property
    def remaining_bias_fraction(self) -> float:
        """The error of the range bias, as a fraction of that before any other evidence."""
        if self.initial_bias_error == 0:
            return 1.0
        return min(math.sqrt(self.covariance[RANGE_BIAS, RANGE_BIAS]) / self.initial_bias_error, 1)

    def predict_state(self, time_s: float, *, is_standing: bool) -> None:
        """Advance to `time_s`, unless the state is already later."""
        elapsed_s = time_s - self.time_s
        if elapsed_s <= 0:
            return
        self.time_s = time_s
        transition = np.eye(STATE_SIZE)
        noise = np.zeros((STATE_SIZE, STATE_SIZE))
        noise[RANGE_BIAS, RANGE_BIAS] = RANGE_BIAS_DRIFT**2 * elapsed_s
        speed_variance = WALKING_SPEED_DRIFT_MPS**2 * elapsed_s
        for position_index, velocity_index in ((0, 2), (1, 3)):
            if is_standing:
                transition[velocity_index, velocity_index] = 0
                noise[position_index, position_index] = STANDING_POSITION_DRIFT_M**2 * elapsed_s
                noise[velocity_index, velocity_index] = STANDING_SPEED_ERROR_MPS**2
                continue
            transition[position_index, velocity_index] = elapsed_s
            transition[velocity_index, velocity_index] = math.exp(
                -elapsed_s / VELOCITY_DECAY_TIME_S
            )
            noise[position_index, position_index] = speed_variance * elapsed_s**2 / 3
            noise[position_index, velocity_index] = speed_variance * elapsed_s / 2
            noise[velocity_index, position_index] = speed_variance * elapsed_s / 2
            noise[velocity_index, velocity_index] = speed_variance
        self.mean = transition @ self.mean
        self.covariance = transition @ self.covariance @ transition.T + noise

    def relocate(self, position: Point, position_error_m: float, time_s: float) -> None:
        """Discard the position and the velocity, and keep the range bias."""
        fresh = MotionFilter(position, position_error_m, max(time_s, self.time_s))
        fresh.set_range_bias(*self.get_range_bias())
        self.time_s = fresh.time_s
        self.mean = fresh.mean
        self.covariance = fresh.covariance

    def widen_range_bias(self, origin: Point, error: float) -> None:
        """Allow for a further error of the log range from `origin`, such as that of a child."""
        direction = np.zeros(STATE_SIZE)
        direction[POSITION] = self.mean[POSITION] - origin
        direction[RANGE_BIAS] = -1 if self.initial_bias_error else 0
        self.covariance += np.outer(direction, direction) * error**2

    def set_range_factor(self, origin: Point, factor: float, error: float) -> None:
        """Replace `range_factor`, and move the position along the line of sight from `origin`."""
        self.mean[POSITION] = origin + (self.mean[POSITION] - origin) * factor / self.range_factor
        self.set_range_bias(-math.log(factor), error**2)

    def get_range_bias(self) -> tuple[float, float]:
        """Return its mean and variance."""
        return float(self.mean[RANGE_BIAS]), float(self.covariance[RANGE_BIAS, RANGE_BIAS])

    def set_range_bias(self, mean: float, variance: float) -> None:
        """Replace it with a value that is independent of the rest of the state."""
        self.mean[RANGE_BIAS] = mean
        self.covariance[RANGE_BIAS] = 0
        self.covariance[:, RANGE_BIAS] = 0
        self.covariance[RANGE_BIAS, RANGE_BIAS] = variance

    def linearize_camera_measurement(self, measurement: CameraMeasurement) -> Innovation:
        """Return the residual along and across the line of sight. The frame may be an older one."""
        if measurement.bias_error and not self.initial_bias_error:
            self.initial_bias_error = measurement.bias_error
            self.covariance[RANGE_BIAS, RANGE_BIAS] = measurement.bias_error**2
        age_s = self.time_s - measurement.time_s
        x_m, y_m, speed_x_mps, speed_y_mps, bias = self.mean.tolist()
        offset_x = x_m - age_s * speed_x_mps - measurement.camera_pose.x
        offset_y = y_m - age_s * speed_y_mps - measurement.camera_pose.y
        range_m = max(math.hypot(offset_x, offset_y), MIN_RANGE_M)
        bearing_rad = math.atan2(offset_y, offset_x)
        cosine = math.cos(bearing_rad)
        sine = math.sin(bearing_rad)
        bias_weight = 1.0 if measurement.bias_error else 0.0
        residual = range_m * np.array(
            [
                math.log(measurement.range_m / range_m) - bias_weight * bias,
                wrap_angle(measurement.bearing_rad - bearing_rad),
            ]
        )
        jacobian = np.array(
            [
                [cosine, sine, -age_s * cosine, -age_s * sine, bias_weight * range_m],
                [-sine, cosine, age_s * sine, -age_s * cosine, 0],
            ]
        )
        body_variance = BODY_POINT_ERROR_M**2 + WALKING_SPEED_DRIFT_MPS**2 * abs(age_s) ** 3 / 3
        errors_m = range_m * np.array([measurement.range_error, BEARING_ERROR_RAD])
        return Innovation(residual, jacobian, np.diag(errors_m**2 + body_variance))

    def linearize_position(self, position: Array, error_m: float) -> Innovation:
        """Return the residual of a position that was measured at `time_s`."""
        residual = position - self.mean[POSITION]
        return Innovation(residual, np.eye(2, STATE_SIZE), np.eye(2) * error_m**2)

    def compute_cost(self, innovation: Innovation, extra_error_m: float) -> float:
        """Return the negative log likelihood, which is zero for an exact and certain prediction."""
        covariance = self._project_covariance(innovation) + np.eye(2) * extra_error_m**2
        inverse, determinant = invert_matrix(covariance)
        squared_distance = float(innovation.residual @ inverse @ innovation.residual)
        return (squared_distance + math.log(determinant / extra_error_m**4)) / 2

    def update_state(self, innovation: Innovation) -> bool:
        """Apply a measurement, and return whether it agreed with the prediction."""
        inverse, _ = invert_matrix(self._project_covariance(innovation))
        is_expected = innovation.residual @ inverse @ innovation.residual <= MANEUVER_THRESHOLD
        if not is_expected:
            variance = innovation.residual @ innovation.residual / 2
            self.covariance += np.diag([variance] * 4 + [0])
            inverse, _ = invert_matrix(self._project_covariance(innovation))
        cross_covariance = self.covariance @ innovation.jacobian.T
        gain = cross_covariance @ inverse
        self.mean = self.mean + gain @ innovation.residual
        covariance = self.covariance - gain @ cross_covariance.T
        self.covariance = (covariance + covariance.T) / 2
        return bool(is_expected)

    def _project_covariance(self, innovation: Innovation) -> Array:
        jacobian = innovation.jacobian
        return np.asarray(jacobian @ self.covariance @ jacobian.T + innovation.noise)


def invert_matrix(matrix: Array) -> tuple[Array, float]:
    """Return the inverse and the determinant of a 2x2 matrix, several times faster than NumPy."""
    (top_left, top_right), (bottom_left, bottom_right) = matrix.tolist()
    determinant = top_left * bottom_right - top_right * bottom_left
    adjugate = np.array([[bottom_right, -top_right], [-bottom_left, top_left]])
    return adjugate / determinant, determinant
