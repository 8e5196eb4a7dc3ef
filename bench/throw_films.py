"""Measures accuracy and CPU time on rendered videos of new people who throw in held-out rooms.

Usage: python -m bench.throw_films [THROW_COUNT]
"""

import math
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bench.rays import run_peer
from bench.tables import format_percent, print_table
from bench.throw_intent import ReactedThrow, evaluate_record, print_intent_table
from bench.throw_reliability import (
    MeasuredThrow,
    observe_with_assumed_camera,
    print_reliability_table,
)
from edge.common.images import Frame
from edge.throwing.config import ThrowConfig, ThrowLayout
from edge.throwing.observations import FlightObservations
from edge.throwing.records import ThrowRecord
from edge.throwing.watcher import ThrowReader, ThrowReading
from edge.tools.evaluation.throws import EvaluatedThrow, compute_confusion_tables
from edge.training.throwing.reaction_simulation import ReactionSimulator
from tests.support import data, throw_data
from tests.support.throw_rendering import (
    FRAME_RATE_HZ,
    ThrowVideo,
    create_face_frame,
    sample_rendered_thrower,
)

DEFAULT_THROW_COUNT = 180
VIEWS_DEG = (0, 45, 90)  # each person throws once in each
TIMED_THROW_COUNT = 12
MAX_FRAME_ERROR = 3


@dataclass(kw_only=True)
class Trial:
    """The result for one video. `evaluation` is None if no throw was read."""

    view_deg: int
    frame_cpu_times_s: list[float]
    evaluation: EvaluatedThrow | None = None
    observations: FlightObservations | None = None
    assumed_observations: FlightObservations | None = None
    has_reaction: bool
    is_throw_frame_correct: bool = False
    speed_error_mps: float = math.nan
    angle_error_deg: float = math.nan
    # The CPU time of the update that returned the reading; None if only finish() did.
    answer_cpu_time_s: float | None = None


def run_trial(
    reader: ThrowReader, video: ThrowVideo, frames: list[Frame], face_frames: list[np.ndarray]
) -> Trial:
    """Feed one video to a watcher, which is not told the ball's color."""
    watcher = reader.watch(video.camera)
    trial = Trial(
        view_deg=reader.config.layout.view_deg,
        frame_cpu_times_s=[],
        has_reaction=not np.array_equal(face_frames[0], face_frames[-1]),
    )
    for frame, face_bgr in zip(frames, face_frames, strict=True):
        start_time_s = time.process_time()
        watcher.add_face_frame(face_bgr, frame.time_s)
        reading = watcher.update(frame.bgr, frame.time_s)
        trial.frame_cpu_times_s.append(time.process_time() - start_time_s)
        if reading is not None:
            trial.answer_cpu_time_s = trial.frame_cpu_times_s[-1]
            break
    else:
        reading = watcher.finish()
    if reading is not None:
        frame_error = reading.throw.release_frame.index - video.release_time_s * FRAME_RATE_HZ
        trial.is_throw_frame_correct = abs(frame_error) <= MAX_FRAME_ERROR
        trial.evaluation = label_reading(reader, video, reading)
        trial.observations = reading.throw.observations
        speed_mps, angle_deg = throw_data.measure_speed_and_angle(video.throw.release_velocity_mps)
        trial.speed_error_mps = reading.flight.release_speed_mps - speed_mps
        trial.angle_error_deg = reading.flight.release_angle_deg - angle_deg
    return trial


def label_reading(reader: ThrowReader, video: ThrowVideo, reading: ThrowReading) -> EvaluatedThrow:
    """Combine the features of `reading` with the true intent and outcome of `video`."""
    record = ThrowRecord(
        person="",
        layout=reader.config.layout,
        intent_index=video.throw.intent_index,
        outcome_index=video.throw.outcome_index,
        features=reading.features,
    )
    return evaluate_record(reader, record)


def measure_mediapipe_cpu_ms(frames: list[Frame]) -> float:
    """Return MediaPipe Pose's mean CPU time per frame."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.bmp") for index in range(len(frames))]
        for path, frame in zip(paths, frames, strict=True):
            cv2.imwrite(str(path), frame.bgr)
        return run_peer("tracking", paths)["cpu_ms"]


def print_accuracy_table(trials: list[Trial]) -> None:
    """Print the accuracy of each measure by view. A throw that was not read counts as wrong."""
    groups = {
        str(view_deg): [trial for trial in trials if trial.view_deg == view_deg]
        for view_deg in VIEWS_DEG
    }
    groups["All"] = trials
    cells_by_measure = defaultdict(dict)
    for title, group in groups.items():
        evaluations = [trial.evaluation for trial in group if trial.evaluation is not None]
        cells_by_measure["read at all"][title] = format_percent(len(evaluations) / len(group))
        for measure, table in compute_confusion_tables(evaluations).items():
            cells_by_measure[measure][title] = format_percent(table.matrix.trace() / len(group))
    rows = [{"Correct": measure, **cells} for measure, cells in cells_by_measure.items()]
    print_table(rows, f"{len(trials)} throws, by view")


def print_timing_table(trials: list[Trial], mediapipe_cpu_times_ms: list[float]) -> None:
    frame_times_s = [
        statistics.mean(trial.frame_cpu_times_s) for trial in trials[:TIMED_THROW_COUNT]
    ]
    answer_times_s = [
        trial.answer_cpu_time_s for trial in trials if trial.answer_cpu_time_s is not None
    ]
    correct_fraction = np.mean([trial.is_throw_frame_correct for trial in trials])
    speed_errors_mps = [trial.speed_error_mps for trial in trials]
    angle_errors_deg = [trial.angle_error_deg for trial in trials]
    row = {
        f"Throw frame within {MAX_FRAME_ERROR}": format_percent(correct_fraction),
        "Median speed error": f"{np.nanmedian(np.abs(speed_errors_mps)):.2f} m/s",
        "Median angle error": f"{np.nanmedian(np.abs(angle_errors_deg)):.1f} degrees",
        "CPU per frame": f"{1000 * np.mean(frame_times_s):.2f} ms",
        "MediaPipe": f"{np.mean(mediapipe_cpu_times_ms):.2f} ms",
        "Answer after the window, median": f"{np.median(answer_times_s):.3f} s",
        "Worst": f"{max(answer_times_s):.3f} s",
    }
    print_table([row])


def run_benchmark(throw_count: int) -> None:
    rng = np.random.default_rng([data.SEED, 5])
    reaction_simulator = ReactionSimulator(throw_data.FER2013_DIRECTORY / "test", "PrivateTest")
    readers = [
        ThrowReader(ThrowConfig(layout=ThrowLayout(view_deg=view_deg))) for view_deg in VIEWS_DEG
    ]
    room_paths = data.list_held_out_rooms()
    trials = []
    mediapipe_cpu_times_ms = []
    for throw_index in range(throw_count):
        view_index = throw_index % len(VIEWS_DEG)
        if view_index == 0:
            thrower = sample_rendered_thrower(rng)
        reader = readers[view_index]
        room_bgr = cv2.imread(str(rng.choice(room_paths)))
        video = ThrowVideo(thrower, reader.config.layout, room_bgr, int(rng.integers(2**20)))
        frames = list(video.render_frames())
        relative_times_s = np.array([frame.time_s for frame in frames]) - video.release_time_s
        faces = reaction_simulator.render_faces(thrower.traits, video.throw, relative_times_s, rng)
        trial = run_trial(reader, video, frames, [create_face_frame(face) for face in faces])
        trial.assumed_observations = observe_with_assumed_camera(
            reader, frames, np.random.default_rng([data.SEED, throw_index])
        )
        trials.append(trial)
        if throw_index < TIMED_THROW_COUNT:
            processed_frames = frames[: len(trial.frame_cpu_times_s)]
            mediapipe_cpu_times_ms.append(measure_mediapipe_cpu_ms(processed_frames))
    print_accuracy_table(trials)
    read_trials = [trial for trial in trials if trial.evaluation is not None]
    print_intent_table(
        [ReactedThrow(trial.evaluation, trial.has_reaction) for trial in read_trials]
    )
    print_reliability_table(
        readers[0],
        [
            MeasuredThrow(trial.evaluation.record, trial.observations, trial.assumed_observations)
            for trial in read_trials
        ],
    )
    print_timing_table(trials, mediapipe_cpu_times_ms)


if __name__ == "__main__":
    run_benchmark(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_THROW_COUNT)
