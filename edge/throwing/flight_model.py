"""The physical model of a flight: what the camera sees of it, and where it meets the grid."""

import math

import numpy as np

from edge.common.arrays import Array
from edge.people.ranging import TYPICAL_STATURE_M
from edge.throwing.config import ThrowLayout
from edge.throwing.grid import compute_grid_frame
from edge.throwing.observations import FlightObservations

GRAVITY_MPS2 = np.array([0, 0, -9.81])
DEPTH_ERROR_M = 0.03
DEPTH_ERROR_PER_M = 0.004  # multiplies the squared depth

# The hand releases the ball this long before the throw frame, in which the ball is clear of it.
RELEASE_LAG_S = 0.045
# Priors. The release offset is from the thrower's neck, to their right and forward.
RELEASE_OFFSET_M = np.array([0, 0.3])
RELEASE_OFFSET_ERROR_M = np.array([0.25, 0.25])
# The floor's row is extrapolated from the thrower's pose, whose legs may be bent or out of view.
FLOOR_ERROR_STATURES = 0.1
LANDING_SPREAD_ZONES = np.array([1.2, 1.8])  # right and up, around the grid's center
# Those priors have heavy tails beyond this many standard deviations, as the layout can be wrong.
TAIL_DEVIATIONS = 2
# The deceleration by drag, divided by the squared speed. A tennis ball or a basketball has 0.02.
DRAG_PER_M = 0.01
DRAG_ERROR_PER_M = 0.012
RADIUS_BIAS_ERROR_PX = 0.2
# A thrower who is farther than this from the mark shows that the layout is wrong by the excess.
MAX_MARK_DISTANCE_M = 0.5

# Lower bounds that keep the residuals finite for implausible states.
MIN_FORWARD_SPEED_MPS = 0.3
MIN_DEPTH_M = 0.1
INITIAL_FLIGHT_DURATION_S = 0.6

# The columns of a state vector. The position and the velocity are those in the throw frame. The
# last five columns are in standard deviations of their priors.
POSITION_COLUMNS = slice(0, 3)
VELOCITY_COLUMNS = slice(3, 6)
RADIUS_COLUMN = 6
RADIUS_BIAS_COLUMN = 7
DRAG_COLUMN = 8
PITCH_COLUMN = 9
FOCAL_LENGTH_COLUMN = 10
HEIGHT_COLUMN = 11
STATE_SIZE = 12


class FlightModel:
    """Predicts the observations and the landing point for a batch of states, one state per row.

    Args:
        observations: The ball, the thrower and the camera.
        layout: Where the grid is assumed to be.
        layout_error_m: The standard deviation of each coordinate of the grid's position.

    Attributes:
        grid_error_m: `layout_error_m`, increased if the thrower is not on the mark.
    """

    def __init__(
        self, observations: FlightObservations, layout: ThrowLayout, layout_error_m: float
    ) -> None:
        self._observations = observations
        self._zone_size_m = layout.zone_size_m
        self.grid = compute_grid_frame(layout, is_ball_moving_left=observations.is_ball_moving_left)
        self._camera_position_m = np.array([0, 0, observations.camera.height_m])
        mark_distance_m = math.dist(observations.thrower_position_m, (layout.camera_distance_m, 0))
        self.grid_error_m = layout_error_m + max(mark_distance_m - MAX_MARK_DISTANCE_M, 0)
        # A camera that was measured predicts the floor's row better than the thrower's pose does.
        self._floor_error_px = FLOOR_ERROR_STATURES * observations.stature_px
        self._is_floor_informative = self._floor_error_px < math.hypot(
            observations.focal_length_px * math.radians(observations.camera.tilt_error_deg),
            observations.stature_px * observations.camera_errors.height_m / TYPICAL_STATURE_M,
        )

    def create_initial_state(self) -> Array:
        """Start at the thrower's distance, with a velocity that reaches the grid's center."""
        observations = self._observations
        pitch_rad = math.radians(observations.camera.pitch_down_deg)
        index = np.abs(observations.times_s).argmin()
        right, down, radius = observations.circles_px[index] / observations.focal_length_px
        sine = math.sin(pitch_rad)
        cosine = math.cos(pitch_rad)
        depth_m = observations.thrower_position_m[0]
        offset_m = depth_m * np.array([cosine - down * sine, -right, -sine - down * cosine])
        position_m = self._camera_position_m + offset_m
        mean_velocity_mps = (self.grid.center_m - position_m) / INITIAL_FLIGHT_DURATION_S
        state = np.zeros(STATE_SIZE)
        state[POSITION_COLUMNS] = position_m
        state[VELOCITY_COLUMNS] = mean_velocity_mps - GRAVITY_MPS2 * (INITIAL_FLIGHT_DURATION_S / 2)
        state[RADIUS_COLUMN] = radius * depth_m
        return state

    def compute_positions_m(self, states: Array, times_s: Array) -> Array:
        """Return the ball's position, of shape (state, time, 3). `times_s` is broadcast to it."""
        velocities_mps = states[:, None, VELOCITY_COLUMNS]
        drags_per_m = DRAG_PER_M + DRAG_ERROR_PER_M * states[:, None, DRAG_COLUMN, None]
        elapsed_s = times_s[..., None]
        # Drag takes this fraction of the velocity, which is small enough for a first-order term.
        losses = drags_per_m * np.linalg.norm(velocities_mps, axis=2, keepdims=True) * elapsed_s
        losses = losses.clip(-1, 1)
        return np.asarray(
            states[:, None, POSITION_COLUMNS]
            + velocities_mps * elapsed_s / (1 + losses / 2)
            + GRAVITY_MPS2 / 2 * elapsed_s**2 / (1 + losses / 3)
        )

    def compute_flight_durations_s(self, states: Array, grid_centers_m: Array) -> Array:
        """Return the time from the throw frame until the ball reaches the grid's plane."""
        axis = self.grid.forward_axis
        speeds_mps = (states[:, VELOCITY_COLUMNS] @ axis).clip(MIN_FORWARD_SPEED_MPS)
        durations_s = (grid_centers_m - states[:, POSITION_COLUMNS]) @ axis / speeds_mps
        remainders_m = grid_centers_m - self.compute_positions_m(states, durations_s[:, None])[:, 0]
        corrections_s = remainders_m @ axis / speeds_mps
        return np.asarray(durations_s + corrections_s.clip(-abs(durations_s), abs(durations_s)))

    def compute_landing_points(self, states: Array, grid_centers_m: Array) -> Array:
        """Return (right, up) in zone widths from the grid's center, which may vary by state."""
        durations_s = self.compute_flight_durations_s(states, grid_centers_m)
        impacts_m = self.compute_positions_m(states, durations_s[:, None])[:, 0]
        return np.asarray((impacts_m - grid_centers_m) @ self.grid.plane_axes.T / self._zone_size_m)

    def compute_measurement_errors(self, states: Array) -> Array:
        """Return predicted minus measured values, of shape (state, frame, 4).

        The first three are those of `circles_px`. The last is the depth's, in standard deviations.
        """
        observations = self._observations
        positions_m = self.compute_positions_m(states, observations.times_s)
        offsets_px, depths_m, scales = self._project_points(states, positions_m)
        radii_m = states[:, RADIUS_COLUMN, None]
        radii_px = radii_m * scales + RADIUS_BIAS_ERROR_PX * states[:, RADIUS_BIAS_COLUMN, None]
        depth_errors = (depths_m - radii_m - observations.depths_m) / (
            DEPTH_ERROR_M + DEPTH_ERROR_PER_M * depths_m**2
        )
        depth_errors[:, np.isnan(observations.depths_m)] = 0
        return np.dstack(
            [np.dstack([offsets_px, radii_px]) - observations.circles_px, depth_errors]
        )

    def compute_prior_residuals(self, states: Array) -> Array:
        """Return each state's deviations from the priors, in standard deviations."""
        observations = self._observations
        releases_m = self.compute_positions_m(states, np.array([-RELEASE_LAG_S]))[:, 0]
        offsets_m = releases_m[:, :2] - observations.thrower_position_m
        right_and_forward_axes = self.grid.axes[::2, :2]
        offset_errors_m = np.hypot(
            RELEASE_OFFSET_ERROR_M, observations.thrower_error_m * right_and_forward_axes[:, 0]
        )
        offset_deviations = (
            offsets_m @ right_and_forward_axes.T - RELEASE_OFFSET_M
        ) / offset_errors_m
        residuals = [_compress_tails(offset_deviations), self.compute_landing_residuals(states)]
        if self._is_floor_informative:
            floor_points_m = (releases_m - RELEASE_OFFSET_M @ self.grid.axes[::2]) * (1, 1, 0)
            floor_offsets_px, _, _ = self._project_points(states, floor_points_m[:, None])
            floor_errors_px = floor_offsets_px[..., 1] - observations.floor_row_px
            residuals.append(_compress_tails(floor_errors_px / self._floor_error_px))
        return np.hstack([*residuals, states[:, RADIUS_BIAS_COLUMN:]])

    def compute_landing_residuals(self, states: Array) -> Array:
        """Return the part of `compute_prior_residuals` that keeps the landing near the grid."""
        spread_zones = np.hypot(LANDING_SPREAD_ZONES, self.grid_error_m / self._zone_size_m)
        return _compress_tails(
            self.compute_landing_points(states, self.grid.center_m) / spread_zones
        )

    def _project_points(self, states: Array, points_m: Array) -> tuple[Array, Array, Array]:
        """Project points of shape (state, point, 3) with each state's camera.

        Returns:
            The offsets (right, down) from the principal point, the depths, and pixels per meter.
        """
        camera = self._observations.camera
        errors = self._observations.camera_errors
        pitches_rad = np.radians(
            camera.pitch_down_deg + camera.tilt_error_deg * states[:, PITCH_COLUMN, None]
        )
        focal_lengths_px = self._observations.focal_length_px * np.exp(
            errors.relative_focal_length * states[:, FOCAL_LENGTH_COLUMN, None]
        )
        ahead_m, left_m, up_m = np.moveaxis(points_m - self._camera_position_m, 2, 0)
        up_m = up_m - errors.height_m * states[:, HEIGHT_COLUMN, None]
        sines = np.sin(pitches_rad)
        cosines = np.cos(pitches_rad)
        depths_m = (ahead_m * cosines - up_m * sines).clip(MIN_DEPTH_M)
        scales = focal_lengths_px / depths_m
        offsets_px = np.dstack([-left_m * scales, -(ahead_m * sines + up_m * cosines) * scales])
        return offsets_px, depths_m, scales


def _compress_tails(deviations: Array) -> Array:
    return np.asarray(np.arcsinh(deviations / TAIL_DEVIATIONS) * TAIL_DEVIATIONS)
