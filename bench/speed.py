"""CPU time per frame and peak memory, compared with MediaPipe Pose lite.

Usage: python -m bench.speed [ROUND_COUNT]

Each measurement runs in a new process. The baseline of a row is the faster MediaPipe release.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.rays import LATEST_PEER_PYTHON, PEER_PYTHON, run_peer
from bench.tables import print_table
from edge.geometry.camera import CameraModel
from edge.pointing.method import PointingMethod
from tests.support import data

ROUND_COUNT = 3
RENDERED_FRAME_COUNT = 100
PYTHON_BY_PEER = {"MediaPipe 0.10.14": PEER_PYTHON, "MediaPipe, latest": LATEST_PEER_PYTHON}
COLUMN_NAMES = (*PYTHON_BY_PEER, PointingMethod.FUSED, PointingMethod.CASCADE)
SINGLE_THREAD_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class Workload(NamedTuple):
    """Images to process independently ("cold") or as one video ("tracking")."""

    mode: Literal["cold", "tracking"]
    paths: Sequence[Path]
    cameras: Sequence[CameraModel]


def create_workloads() -> dict[str, Workload]:
    def create_workload(
        mode: Literal["cold", "tracking"], paths: Sequence[Path], camera: CameraModel
    ) -> Workload:
        return Workload(mode, paths, [camera] * len(paths))

    rendered_directory = data.get_rendered_set_directory("low")
    rendered_paths = sorted(rendered_directory.glob("*.jpg"))
    rendered_cameras = [scene.camera for scene in data.read_scenes(rendered_directory)]
    rendered_clip_paths = sorted(data.get_rendered_clip_directory().glob("*.jpg"))
    real_clip_directory = data.DATA_DIRECTORY / "pointing/realsense-floor-pointing/color"
    return {
        "Cold, real people": create_workload(
            "cold", data.list_gesture_photos()[::4], data.GESTURES_CAMERA
        ),
        "Cold, rendered people pointing": Workload(
            "cold", rendered_paths[:RENDERED_FRAME_COUNT], rendered_cameras[:RENDERED_FRAME_COUNT]
        ),
        "Cold, empty rooms": create_workload("cold", data.list_held_out_rooms(), data.ROOMS_CAMERA),
        "Tracking, rendered video": create_workload(
            "tracking", rendered_clip_paths, data.CLIP_CAMERA
        ),
        "Tracking, real video": create_workload(
            "tracking", sorted(real_clip_directory.glob("*.jpg")), data.REALSENSE_CAMERA
        ),
    }


def run_workload(column_name: str, workload: Workload) -> dict[str, Any]:
    """Return the output of `cpu_timer.measure_and_print` for one of COLUMN_NAMES."""
    if column_name in PYTHON_BY_PEER:
        return run_peer(workload.mode, workload.paths, PYTHON_BY_PEER[column_name])
    # MediaPipe does not remove lens distortion, so the comparison leaves it out.
    camera_keys = ("hfov_deg", "height_m", "pitch_down_deg")
    frames = [
        (str(path), {key: getattr(camera, key) for key in camera_keys})
        for path, camera in zip(workload.paths, workload.cameras, strict=True)
    ]
    worker_path = data.REPOSITORY_ROOT / "bench/yonder_worker.py"
    process = subprocess.run(
        [sys.executable, worker_path, column_name, workload.mode],
        input=json.dumps(frames),
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(process.stdout)


def format_cpu_time(cpu_ms: float, baseline_cpu_ms: float) -> str:
    if cpu_ms <= baseline_cpu_ms:
        return f"{cpu_ms:.2f} ms ({baseline_cpu_ms / cpu_ms:.1f}x faster)"
    return f"{cpu_ms:.2f} ms ({cpu_ms / baseline_cpu_ms:.1f}x slower)"


def main(round_count: int = ROUND_COUNT) -> None:
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    rows = []
    peak_memory_mb = dict.fromkeys(COLUMN_NAMES, 0.0)
    for title, workload in create_workloads().items():
        cpu_times_ms: dict[str, list[float]] = {name: [] for name in COLUMN_NAMES}
        # The runs are interleaved, so that a temporary load affects every column equally.
        for _ in range(round_count):
            for name in COLUMN_NAMES:
                measurement = run_workload(name, workload)
                cpu_times_ms[name].append(measurement["cpu_ms"])
                peak_memory_mb[name] = max(peak_memory_mb[name], measurement["peak_mb"])

        peer_times_ms = {name: statistics.median(cpu_times_ms.pop(name)) for name in PYTHON_BY_PEER}
        baseline_cpu_ms = min(peer_times_ms.values())
        row = {"Frames": title} | {name: f"{ms:.2f} ms" for name, ms in peer_times_ms.items()}
        for name, times_ms in cpu_times_ms.items():
            row[name] = format_cpu_time(statistics.median(times_ms), baseline_cpu_ms)
        rows.append(row)

    memory_cells = {name: f"{peak_mb:.0f} MB" for name, peak_mb in peak_memory_mb.items()}
    print_table([*rows, {"Frames": "Peak memory, all of these", **memory_cells}])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
