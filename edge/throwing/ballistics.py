"""Estimates where a flight meets the grid, by fitting a 3D trajectory to one camera's view of it.

Gravity fixes the scale of the trajectory. The ball's apparent size, the thrower's position and any
depth measurements constrain it further. The posterior includes the uncertainty of the camera's
pitch, height and focal length, of the grid's position, of the drag, and of the noise level itself.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.inference.activations import apply_softmax
from edge.throwing.config import ThrowLayout
from edge.throwing.flight_model import (
    GRAVITY_MPS2,
    RELEASE_LAG_S,
    STATE_SIZE,
    VELOCITY_COLUMNS,
    FlightModel,
)
from edge.throwing.grid import GridFrame
from edge.throwing.intent import compute_landing_log_prior
from edge.throwing.observations import FlightObservations

SAMPLE_COUNT = 1000
PATH_POINT_COUNT = 20
MIN_OBSERVATION_COUNT = 3
# An earlier observation belongs to the free flight if it raises the fit's cost by at most this.
MAX_COST_PER_OBSERVATION = 9.0
# Noise that an outline's own standard error misses, such as jitter of the timestamps. Its level is
# unknown, so there is a fit for each of these, and they are mixed by their marginal likelihoods.
NOISE_LEVELS_PX = (2.7, 0.9, 0.3, 0.1, 0.033)
REFERENCE_RADIUS_PX = 20  # the noise grows with the square root of the radius over this
# For x, y and the radius. Motion blur and timing errors act mostly along x.
NOISE_FACTORS = np.array([3, 1, 1])

MAX_ITERATION_COUNT = 25
FINITE_DIFFERENCE_STEP = 1e-6
DAMPING = 1e-3
MAX_STEP_HALVING_COUNT = 8
CONVERGED_COST_CHANGE = 0.02
# Measurement errors have Student's t distribution with this many degrees of freedom.
DEGREES_OF_FREEDOM = 4


@dataclass(frozen=True, kw_only=True)
class FlightEstimate:
    """The posterior over a flight.

    Attributes:
        landing_points: SAMPLE_COUNT samples of (right, up), in zone widths from the grid's center.
        release_velocities_mps: Samples of the velocity at the release, in the robot frame.
        path_m: Points of the most probable flight, from the throw frame to the grid's plane.
        grid: Where the grid was assumed to be.
    """

    landing_points: Array
    release_velocities_mps: Array
    path_m: Array
    grid: GridFrame

    @property
    def release_speed_mps(self) -> float:
        return float(np.median(np.linalg.norm(self.release_velocities_mps, axis=1)))

    @property
    def release_angle_deg(self) -> float:
        """The angle above the horizontal."""
        ahead_mps, left_mps, up_mps = self.release_velocities_mps.T
        return math.degrees(np.median(np.arctan2(up_mps, np.hypot(ahead_mps, left_mps))))


class _Fit(NamedTuple):
    state: Array
    information_matrix: Array
    cost: float  # twice the negative log posterior, without the normalizing terms
    log_evidence: float


def estimate_flight(
    observations: FlightObservations, layout: ThrowLayout, layout_error_m: float
) -> FlightEstimate:
    """Fit the flight, and sample its posterior. The result is deterministic.

    Args:
        observations: The ball, the thrower and the camera.
        layout: Where the grid is assumed to be.
        layout_error_m: The standard deviation of each coordinate of the grid's position.
    """
    model = FlightModel(observations, layout, layout_error_m)
    fits = _fit_free_flight(model, observations)
    rng = np.random.default_rng(0)
    probabilities = apply_softmax(np.array([fit.log_evidence for fit in fits]))
    sample_counts = np.bincount(
        rng.choice(len(fits), SAMPLE_COUNT, p=probabilities), minlength=len(fits)
    )
    states = np.vstack(
        [
            _sample_states(fit, count, rng)
            for fit, count in zip(fits, sample_counts.tolist(), strict=True)
        ]
    )
    grid_centers_m = rng.normal(model.grid.center_m, model.grid_error_m, (SAMPLE_COUNT, 3))

    landing_points = model.compute_landing_points(states, grid_centers_m)
    # The fit needs a prior with one smooth mode, which gives too much weight to missing the grid.
    # Importance resampling replaces it with that of a throw at one of the nine zones. The release
    # velocity is not resampled, since it is also reported for throws at any other target.
    log_weights = compute_landing_log_prior(landing_points) + 0.5 * (
        model.compute_landing_residuals(states) ** 2
    ).sum(1)
    quantiles = (np.arange(SAMPLE_COUNT) + 0.5) / SAMPLE_COUNT
    indices = apply_softmax(log_weights).cumsum()[:-1].searchsorted(quantiles)

    best_state = fits[int(probabilities.argmax())].state[None]
    (duration_s,) = model.compute_flight_durations_s(best_state, model.grid.center_m)
    path_times_s = np.linspace(0, duration_s, PATH_POINT_COUNT)
    return FlightEstimate(
        landing_points=landing_points[indices],
        release_velocities_mps=states[:, VELOCITY_COLUMNS] - GRAVITY_MPS2 * RELEASE_LAG_S,
        path_m=model.compute_positions_m(best_state, path_times_s)[0],
        grid=model.grid,
    )


def _fit_free_flight(model: FlightModel, observations: FlightObservations) -> list[_Fit]:
    """Return a fit for each of NOISE_LEVELS_PX, to the frames in which the ball flew freely."""
    factors = np.sqrt(observations.circles_px[:, 2:] / REFERENCE_RADIUS_PX) * NOISE_FACTORS
    errors_by_level = [
        np.hypot(observations.circle_errors_px, level_px * factors) for level_px in NOISE_LEVELS_PX
    ]

    def fit_each_level(state: Array, first_index: int) -> list[_Fit]:
        fits = []
        for errors_px in errors_by_level:
            fits.append(_fit_state(model, state, errors_px, first_index))
            state = fits[-1].state
        return fits

    # The hand may still have been pushing the ball up to the throw frame. Those observations are
    # left out, and then added back, latest first, for as long as they agree with the flight.
    times_s = observations.times_s
    certain_index = max(min(int((times_s <= 0).sum()), len(times_s) - MIN_OBSERVATION_COUNT), 0)
    fits = fit_each_level(model.create_initial_state(), certain_index)
    level_index = int(np.argmax([fit.log_evidence for fit in fits]))
    fit = fits[level_index]
    first_index = certain_index
    while first_index > 0:
        longer_fit = _fit_state(model, fit.state, errors_by_level[level_index], first_index - 1)
        if longer_fit.cost > fit.cost + MAX_COST_PER_OBSERVATION:
            break
        fit = longer_fit
        first_index -= 1
    return fits if first_index == certain_index else fit_each_level(fit.state, first_index)


def _fit_state(model: FlightModel, state: Array, circle_errors_px: Array, first_index: int) -> _Fit:
    """Fit the frames from `first_index` on, by Gauss-Newton with a line search."""
    scales = np.column_stack([circle_errors_px, np.ones(len(circle_errors_px))])[first_index:]

    def compute_residuals(states: Array) -> tuple[Array, Array]:
        """Return the residuals, and the cost of each state."""
        errors = model.compute_measurement_errors(states)[:, first_index:] / scales
        errors = errors.reshape(len(states), -1)
        priors = model.compute_prior_residuals(states)
        costs = (DEGREES_OF_FREEDOM + 1) * np.log1p(errors**2 / DEGREES_OF_FREEDOM).sum(1)
        return np.hstack([errors, priors]), costs + (priors**2).sum(1)

    perturbations = np.vstack([np.zeros(STATE_SIZE), np.eye(STATE_SIZE) * FINITE_DIFFERENCE_STEP])
    step_fractions = 0.5 ** np.arange(MAX_STEP_HALVING_COUNT)[:, None]
    for _ in range(MAX_ITERATION_COUNT):
        residuals, (cost, *_) = compute_residuals(state + perturbations)
        jacobian = (residuals[1:] - residuals[0]) / FINITE_DIFFERENCE_STEP
        weights = np.ones(residuals.shape[1])
        weights[: scales.size] = (DEGREES_OF_FREEDOM + 1) / (
            DEGREES_OF_FREEDOM + residuals[0, : scales.size] ** 2
        )
        information_matrix = (jacobian * weights) @ jacobian.T + DAMPING * np.eye(STATE_SIZE)
        step = np.linalg.solve(information_matrix, -(jacobian * weights) @ residuals[0])
        candidates = state + step * step_fractions
        _, costs = compute_residuals(candidates)
        if costs.min() < cost:
            state = candidates[costs.argmin()]
        if not costs.min() < cost - CONVERGED_COST_CHANGE:
            break
    # Laplace's approximation of the marginal likelihood.
    log_determinant = np.linalg.slogdet(information_matrix).logabsdet
    log_evidence = -(cost + log_determinant) / 2 - np.log(scales).sum()
    return _Fit(state, information_matrix, float(cost), float(log_evidence))


def _sample_states(fit: _Fit, sample_count: int, rng: np.random.Generator) -> Array:
    """Sample the Gaussian around the optimum."""
    precisions, axes = np.linalg.eigh(fit.information_matrix)
    deviations = rng.standard_normal((sample_count, STATE_SIZE)) / np.sqrt(precisions.clip(DAMPING))
    return np.asarray(fit.state + deviations @ axes.T)
