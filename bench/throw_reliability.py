"""The reliability tables of `bench.throw_films`: does a probability of p come true p of the time?

Each flight is fitted again as a user would have configured it, with errors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from bench.tables import print_table
from edge.common.arrays import Array
from edge.common.images import Frame
from edge.throwing.assumed_camera import ASSUMED_CAMERA, widen_camera_errors
from edge.throwing.ballistics import estimate_flight
from edge.throwing.classifier import ThrowPrediction
from edge.throwing.features import extract_features
from edge.throwing.observations import FlightObservations
from edge.throwing.records import ThrowRecord
from edge.throwing.watcher import ThrowReader

BIN_EDGES = (0, 0.4, 0.6, 0.8, 1.001)
# The standard deviations of a set-up that was measured with a tape. The videos have a pitch error.
LAYOUT_STD_M = 0.03
FOCAL_LENGTH_RELATIVE_STD = 0.01
# An assumed lens differs from the true one by this, since every video has the assumed hfov_deg.
GUESSED_FOCAL_LENGTH_RELATIVE_STD = 0.2


class MeasuredThrow(NamedTuple):
    record: ThrowRecord
    observations: FlightObservations
    # Measured from the video again, with the assumed camera. None if that found no throw.
    assumed_observations: FlightObservations | None


def observe_with_assumed_camera(
    reader: ThrowReader, frames: Sequence[Frame], rng: np.random.Generator
) -> FlightObservations | None:
    """Search the video as `yonder throw read` does when it is given no camera values."""
    half_fov_tangent = math.tan(math.radians(ASSUMED_CAMERA.hfov_deg / 2))
    half_fov_tangent *= rng.lognormal(0, GUESSED_FOCAL_LENGTH_RELATIVE_STD)
    camera, errors = widen_camera_errors(
        replace(ASSUMED_CAMERA, hfov_deg=2 * math.degrees(math.atan(half_fov_tangent))),
        ("hfov_deg", "height_m", "pitch_down_deg"),
    )
    watcher = reader.watch(camera, detect_distant=True, camera_errors=errors)
    for frame in takewhile(lambda _: not watcher.has_detected_throw, frames):
        watcher.update(frame.bgr, frame.time_s)
    reading = watcher.finish()
    return reading and reading.throw.observations


def refit_throw(
    reader: ThrowReader, record: ThrowRecord, observations: FlightObservations, offset_m: Array
) -> ThrowPrediction:
    """Classify with a grid that is assumed to be `offset_m` (right, up) from the true one."""
    layout = record.layout
    flight = estimate_flight(observations, layout, reader.config.layout_error_m)
    features = extract_features(
        ball_directions=np.zeros_like(record.features.ball_positions_m),  # the LSTM's weight is 0
        camera_height_m=observations.camera.height_m,
        landing_points=flight.landing_points - offset_m / layout.zone_size_m,
        layout=layout,
        reaction_logits=record.features.reaction_logits,
    )
    return reader.classifier.classify_throw(features, layout, reader.prior_counts)


def summarize_reliability(probabilities: Array, true_indices: list[int]) -> dict[str, str]:
    """Return for each bin of the highest probability: its mean, the accuracy, and the count."""
    confidences = probabilities.max(1)
    is_correct = probabilities.argmax(1) == true_indices
    cells = {}
    selections = {
        f"{low:.0%}-{high:.0%}": (confidences >= low) & (confidences < high)
        for low, high in pairwise(BIN_EDGES)
    }
    for title, selection in (selections | {"All": confidences > 0}).items():
        cells[title] = ""
        if selection.any():
            cells[title] = (
                f"{confidences[selection].mean():.0%}, {is_correct[selection].mean():.0%} "
                f"({selection.sum()})"
            )
    return cells


def print_reliability_table(reader: ThrowReader, throws: Sequence[MeasuredThrow]) -> None:
    rng = np.random.default_rng(0)
    measured = [
        (
            record,
            replace(
                one,
                focal_length_px=one.focal_length_px * rng.lognormal(0, FOCAL_LENGTH_RELATIVE_STD),
            ),
        )
        for record, one, _ in throws
    ]
    assumed = [(record, one) for record, _, one in throws if one is not None]
    rows = []
    for title, pairs in {"measured": measured, "assumed": assumed}.items():
        predictions = [
            refit_throw(reader, *pair, offset_m=rng.normal(0, LAYOUT_STD_M, 2)) for pair in pairs
        ]
        for name in ("outcome", "intent"):
            cells = summarize_reliability(
                np.array([getattr(one, f"{name}_probabilities") for one in predictions]),
                [getattr(record, f"{name}_index") for record, _ in pairs],
            )
            rows.append({"Result": f"{name.capitalize()}, {title} camera", **cells})
    print_table(rows, "Stated probability, fraction correct (count)")
