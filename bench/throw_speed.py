"""Times `yonder throw read` and the API on a short video, and on two that are ten times as long.

The long videos start with the thrower standing still, or with the empty room.
Usage: python -m bench.throw_speed [OTHER_CHECKOUT]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from bench.tables import print_table
from edge.common.arrays import Array
from edge.common.images import read_frames
from edge.common.video import VideoFileWriter
from edge.geometry.camera import CameraModel
from edge.throwing.config import ThrowConfig, ThrowLayout
from edge.throwing.video import read_first_throw
from edge.throwing.watcher import ThrowReader
from edge.training.demo_assets import draw_demo_room
from tests.support.data import REPOSITORY_ROOT

SHORT_VIDEO_PATH = REPOSITORY_ROOT / "tests/golden/0.1.0/throws/throw.mp4"
CAMERA = CameraModel(hfov_deg=69, height_m=0.85, pitch_down_deg=-16.6)
BALL_PIXEL = "348,385"  # in the short video's first frame
FRAME_RATE_HZ = 30
LENGTH_FACTOR = 10
SHORT_VIDEO_RUN_COUNT = 7  # interleaved; the table gives the median
NOISE_IMAGE_COUNT = 7
NOISE_STD = 2


def write_long_video(path: Path, lead_in_bgr: Array, throw_images: list[Array]) -> int:
    """Write the throw after a still scene with sensor noise. Return the throw's first index."""
    noise = np.random.default_rng(0).normal(0, NOISE_STD, (NOISE_IMAGE_COUNT, *lead_in_bgr.shape))
    noisy_images = (lead_in_bgr + noise).clip(0, 255).astype(np.uint8)
    lead_in_count = (LENGTH_FACTOR - 1) * len(throw_images)
    lead_in = [noisy_images[index % NOISE_IMAGE_COUNT] for index in range(lead_in_count)]
    writer = VideoFileWriter(path, FRAME_RATE_HZ)
    for index, bgr in enumerate(lead_in + throw_images):
        writer.write_frame(bgr, index / FRAME_RATE_HZ)
    writer.close()
    return lead_in_count


def measure_command_cpu_s(checkout: Path, video_path: Path, *options: str) -> float:
    command = [sys.executable, "-m", "edge", "throw", "read", str(video_path), "--view", "90"]
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run([*command, *options], cwd=checkout, env=environment, check=True)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


def run_benchmark(directory: Path, other_checkout: Path | None) -> None:
    cv2.setNumThreads(1)
    images = [frame.bgr for frame in read_frames(SHORT_VIDEO_PATH)]
    room_bgr = cv2.resize(draw_demo_room(), images[0].shape[1::-1])
    videos = {"Short": (SHORT_VIDEO_PATH, 0)}
    for title, lead_in_bgr in {"Standing": images[0], "Empty": room_bgr}.items():
        path = directory / f"{title}.mp4"
        videos[title] = (path, write_long_video(path, lead_in_bgr, images))
    reader = ThrowReader(ThrowConfig(layout=ThrowLayout(view_deg=90)))
    rows = []
    for title, (path, start_index) in videos.items():
        samples_s = defaultdict(list)
        for _ in range(SHORT_VIDEO_RUN_COUNT if path == SHORT_VIDEO_PATH else 1):
            start_time_s = time.process_time()
            read_first_throw(reader, path, CAMERA)
            samples_s["API"].append(time.process_time() - start_time_s)
            samples_s["Command"].append(measure_command_cpu_s(REPOSITORY_ROOT, path))
            if other_checkout is not None:
                option = f"--ball-at={start_index},{BALL_PIXEL}"  # release 0.1.0 needs it
                time_s = measure_command_cpu_s(other_checkout, path, option)
                samples_s["Other checkout"].append(time_s)
        duration_s = (start_index + len(images)) / FRAME_RATE_HZ
        cells = {name: f"{np.median(times_s):.2f} s" for name, times_s in samples_s.items()}
        rows.append({"Video": f"{title}, {duration_s:.0f} s", **cells})
    print_table(rows, "CPU time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(temporary_directory), Path(sys.argv[1]) if sys.argv[1:] else None)
