"""Measures each stage of reading a throw on real data. Usage: python -m bench.throw_stages"""

import json
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from bench.tables import format_percent, print_table
from edge.common import paths
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel
from edge.people.ranging import TYPICAL_STATURE_M
from edge.throwing.ballistics import estimate_flight
from edge.throwing.config import ThrowConfig, ThrowLayout
from edge.throwing.expression import (
    EXPRESSION_MODEL_FILE_NAME,
    FACE_INPUT_SIDE_PX,
    ExpressionModel,
)
from edge.throwing.flight_model import GRAVITY_MPS2, RELEASE_LAG_S
from edge.throwing.observations import CameraErrors, FlightObservations
from edge.throwing.stroke import Stroke, estimate_release_time_s, find_stroke
from edge.throwing.video import read_first_throw
from edge.throwing.watcher import ThrowReader
from edge.training.throwing.fer2013 import load_faces
from tests.support import throw_data

VIDEO_LABELS_PATH = Path(__file__).with_name("throw_videos.json")
VIDEO_CAMERA = CameraModel(69, 1.2, 0)  # a guess; the throw frame and the path do not depend on it
MAX_FRAME_ERROR = 3
FACE_SIDES_PX = (48, 40, 32, 24, 16)
FLIGHT_TIMES_S = np.arange(8) / throw_data.CAPTURE_RATE_HZ  # from the throw frame
BASKETBALL_RADIUS_M = 0.12
BALL_NOISE_STD_PX = 0.5


def get_paper_throw_time_s(stroke: Stroke) -> float:
    """Return the throw time by the rule of the throw-intent paper, without Yonder's correction."""
    return stroke.track.times_s[stroke.throw_index]


def measure_release_detection() -> None:
    """Print the error of the release time in frames, for each view and estimator."""
    estimators = {"Published rule alone": get_paper_throw_time_s, "Yonder": estimate_release_time_s}
    rows = []
    for view_deg in (0, 45, 90):
        throws = list(throw_data.iter_free_throws(view_deg))
        strokes = [find_stroke(throw.track, view_deg) for throw in throws]
        row = {"View": view_deg, "Throws": len(throws)}
        for title, estimate_time_s in estimators.items():
            frame_errors = [
                round(estimate_time_s(stroke) * throw_data.CAPTURE_RATE_HZ)
                - throw.release_frame_index
                for stroke, throw in zip(strokes, throws, strict=True)
                if stroke is not None
            ]
            correct_count = np.count_nonzero(np.abs(frame_errors) <= MAX_FRAME_ERROR)
            row[title] = format_percent(correct_count / len(throws))
        rows.append(row)
    print_table(rows, f"Throw frame within {MAX_FRAME_ERROR} of the release")


def observe_free_throw(positions_m: Array, rng: np.random.Generator) -> FlightObservations:
    """Project the ball into a level camera, with noise. No border cuts the flight off."""
    camera = throw_data.CAMERA
    focal_length_px = camera.get_intrinsic_matrix(*throw_data.FRAME_SIZE_PX)[0, 0]
    ahead_m, left_m, up_m = (positions_m - (0, 0, camera.height_m)).T
    circles_m = np.column_stack([-left_m, -up_m, np.full_like(up_m, BASKETBALL_RADIUS_M)])
    return FlightObservations(
        times_s=FLIGHT_TIMES_S,
        circles_px=rng.normal(circles_m / ahead_m[:, None] * focal_length_px, BALL_NOISE_STD_PX),
        circle_errors_px=np.zeros_like(circles_m),
        depths_m=np.full_like(FLIGHT_TIMES_S, np.nan),
        focal_length_px=focal_length_px,
        camera=camera,
        camera_errors=CameraErrors(),
        thrower_position_m=np.array([throw_data.CAMERA_DISTANCE_M, 0]),
        thrower_error_m=0.1,
        floor_row_px=focal_length_px * camera.height_m / throw_data.CAMERA_DISTANCE_M,
        stature_px=focal_length_px * TYPICAL_STATURE_M / throw_data.CAMERA_DISTANCE_M,
    )


def reconstruct_release(throw: throw_data.FreeThrow) -> tuple[Array, Array]:
    """Return the position and the velocity that give the measured landing point and entry angle."""
    position_m = throw.ball_positions_m[throw.release_frame_index - 1]
    *ground_offset_m, rise_m = throw.landing_position_m - position_m
    distance_m = math.hypot(*ground_offset_m)
    entry_slope = math.tan(math.radians(throw.entry_angle_deg))
    release_slope = 2 * rise_m / distance_m + entry_slope
    ground_speed_mps = math.sqrt(-GRAVITY_MPS2[2] * distance_m / (release_slope + entry_slope))
    direction = np.append(np.divide(ground_offset_m, distance_m), release_slope)
    return position_m, ground_speed_mps * direction


def measure_release_velocity() -> None:
    """Print the error of the release speed and angle, for each view and source of the ball."""
    rng = np.random.default_rng(0)
    rows = []
    for view_deg in (0, 45, 90):
        # The default grid is not where the hoop is, as for any video that has no config.
        layout = ThrowLayout(view_deg=view_deg, side_camera_distance_m=throw_data.CAMERA_DISTANCE_M)
        truths = []
        errors_by_source = defaultdict(list)
        for throw in throw_data.iter_free_throws(view_deg):
            position_m, velocity_mps = reconstruct_release(throw)
            truths.append(throw_data.measure_speed_and_angle(velocity_mps))
            times_s = FLIGHT_TIMES_S[:, None] + RELEASE_LAG_S
            positions_by_source = {
                "Reconstructed": position_m
                + velocity_mps * times_s
                + GRAVITY_MPS2 / 2 * times_s**2,
                "Captured": throw.ball_positions_m[throw.release_frame_index :][: len(times_s)],
            }
            for source, positions_m in positions_by_source.items():
                if np.isfinite(positions_m).all():
                    observations = observe_free_throw(positions_m, rng)
                    flight = estimate_flight(observations, layout, ThrowConfig().layout_error_m)
                    estimate = (flight.release_speed_mps, flight.release_angle_deg)
                    errors_by_source[source].append(np.abs(np.subtract(estimate, truths[-1])))
        for source, errors in errors_by_source.items():
            speed_errors_mps, angle_errors_deg = np.percentile(errors, (50, 90), axis=0).T
            rows.append(
                {
                    "View": view_deg,
                    "Ball": source,
                    "Throws": len(errors),
                    "True m/s and degrees": np.median(truths, axis=0).round(1),
                    "Speed error, m/s": speed_errors_mps.round(2),
                    "Angle error, degrees": angle_errors_deg.round(1),
                }
            )
    print_table(rows, "Release velocity: median and 90th percentile of the error")


def measure_ball_tracking() -> None:
    """Print the error of the tracked ball in pixels, with no color given."""
    reader = ThrowReader(ThrowConfig(layout=ThrowLayout(view_deg=90)))
    rows = []
    for file_name, labels in json.loads(VIDEO_LABELS_PATH.read_bytes())["videos"].items():
        video_path = throw_data.FREE_THROW_VIDEO_DIRECTORY / file_name
        true_path_px = labels["ball_path_px"]
        summary = read_first_throw(reader, video_path, VIDEO_CAMERA).summary
        centers_by_frame = {index: (x_px, y_px) for index, x_px, y_px in summary.ball}
        max_error_px = max(
            math.dist(centers_by_frame[index], true_center_px)
            for index, true_center_px in enumerate(true_path_px)
        )
        rows.append(
            {
                "Video": file_name,
                "Frames late": summary.throw_frame - labels["release_frame"],
                "Largest error, radii": f"{max_error_px / labels['ball_radius_px']:.2f}",
            }
        )
    print_table(rows, "Real videos")


def compute_expression_accuracy(model: ExpressionModel, file_prefix: str, side_px: int) -> float:
    """Classify FER2013 test faces after reducing them to `side_px`."""
    faces, labels = load_faces(throw_data.FER2013_DIRECTORY / "test", file_prefix)
    small_faces = (
        cv2.resize(face, (side_px, side_px), interpolation=cv2.INTER_AREA) for face in faces
    )
    predictions = np.array([model.compute_logits(face).argmax() for face in small_faces])
    return float(np.mean(predictions == labels))


def measure_expression_accuracy() -> None:
    """Print the expression model's accuracy on FER2013, at several face sizes."""
    models_directory = paths.get_shipped_models_directory() / "throwing"
    model = ExpressionModel(models_directory / EXPRESSION_MODEL_FILE_NAME)
    row = {"All": format_percent(compute_expression_accuracy(model, "", FACE_INPUT_SIDE_PX))}
    for side_px in FACE_SIDES_PX:
        accuracy = compute_expression_accuracy(model, "PrivateTest", side_px)
        row[f"{side_px} px"] = format_percent(accuracy)
    print_table([row], "FER2013 test split; and its private half with smaller faces")


if __name__ == "__main__":
    measure_release_detection()
    measure_release_velocity()
    measure_ball_tracking()
    measure_expression_accuracy()
