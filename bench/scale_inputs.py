"""Writes the inputs of `bench.scale`. `scale` is 1 for the usual size."""

import os
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import soundfile

from edge.common.images import write_photo
from edge.fieldlog.entries import NANOSECONDS_PER_SECOND, Topic
from edge.fieldlog.reader import read_entries
from edge.fieldlog.writer import LogFileWriter
from edge.sim.demo import ASSETS_DIRECTORY
from edge.throwing.grid import ZONE_COUNT
from edge.throwing.records import save_record
from tests.support import lens_scenes, mode_data, speech
from tests.support.data import CACHE_DIRECTORY, REPOSITORY_ROOT
from tests.support.throw_records import generate_records

GOLDEN_DIRECTORY = REPOSITORY_ROOT / "tests/golden/0.1.0"
THROW_VIDEO_PATH = GOLDEN_DIRECTORY / "throws/throw.mp4"
SCENE_PATH = ASSETS_DIRECTORY / "scene.jpg"
VIDEO_DURATION_S = 10
VIDEO_FRAME_RATE_HZ = 10
FRAMES_PER_STILL_IMAGE = 25
SPEECH_DURATION_S = 20
DRIVING_ROW_COUNT = 10_000
EPISODE_COUNT = 24
EPISODE_ROW_COUNT = 300
STRATEGY_COUNT = 6
SUB_TASKS = "abcdefghijk"
MARKER_COUNT = 24
CHECKERBOARD_PHOTO_COUNT = 20
THROW_COUNT = 45
DRIVES_PER_FILE = 50
DRIVE_INTERVAL_NS = 600 * NANOSECONDS_PER_SECOND
LOG_START_TIME_NS = 1_700_000_000 * NANOSECONDS_PER_SECOND


def resize_scene(scale: int) -> np.ndarray:
    """Return the demo's photo, with `scale` times its 640x480 pixels."""
    return cv2.resize(cv2.imread(str(SCENE_PATH)), None, fx=scale**0.5, fy=scale**0.5)


def write_pointing_inputs(scale: int) -> None:
    """Write photo.jpg, clip.mp4, which cycles through the demo's photos, and labelled/."""
    cv2.imwrite("photo.jpg", resize_scene(scale))
    images = [cv2.imread(str(path)) for path in sorted(ASSETS_DIRECTORY.glob("*.jpg"))]
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter("clip.mp4", codec, VIDEO_FRAME_RATE_HZ, (640, 480))
    for frame_index in range(scale * VIDEO_DURATION_S * VIDEO_FRAME_RATE_HZ):
        image = images[frame_index // FRAMES_PER_STILL_IMAGE % len(images)]
        video.write(cv2.resize(image, (640, 480)))
    video.release()
    shutil.copytree(GOLDEN_DIRECTORY / "labelled-photos", "labelled")
    header, *lines = Path("labelled/labels.csv").read_text().splitlines(keepends=True)
    Path("labelled/labels.csv").write_text(header + "".join(lines) * scale)


def write_throw_inputs(scale: int) -> None:
    """Write throw.mp4, in which the thrower waits until the video has `scale` times its length."""
    capture = cv2.VideoCapture(str(THROW_VIDEO_PATH))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    frame_rate_hz = capture.get(cv2.CAP_PROP_FPS)
    video = cv2.VideoWriter("throw.mp4", codec, frame_rate_hz, frames[0].shape[1::-1])
    for frame in frames[:1] * (len(frames) * (scale - 1)) + frames:
        video.write(frame)
    video.release()


def write_speech_inputs(scale: int) -> None:
    """Write speech.wav, of audiobooks."""
    from bench import voices
    from edge.training.voice.recordings import Split

    samples = np.concatenate(voices.load_audiobook_clips(Split.TEST))
    sample_count = scale * SPEECH_DURATION_S * speech.SAMPLE_RATE_HZ
    soundfile.write("speech.wav", np.resize(samples, sample_count), speech.SAMPLE_RATE_HZ)


def write_table_inputs(scale: int) -> None:
    """Write driving.csv, episodes.csv with its episodes, and one long episode."""
    log = mode_data.simulate_operator(seed=7, job_count=80)
    # The time column is omitted, because the rows are repeated.
    header = ",".join([*log.columns[1:], "mode"]) + "\n"
    lines = [
        ",".join([*(f"{value:.4g}" for value in row[1:]), label]) + "\n"
        for row, label in zip(log.values, log.labels, strict=True)
    ]
    _write_repeated_lines(Path("driving.csv"), header, lines, scale * DRIVING_ROW_COUNT)
    rng = np.random.default_rng(0)
    episode_lines = ["file,strategy\n"]
    for index in range(scale * EPISODE_COUNT):
        _write_random_episode(Path(f"{index}.csv"), EPISODE_ROW_COUNT, rng)
        episode_lines.append(f"{index}.csv,s{index % STRATEGY_COUNT}\n")
    Path("episodes.csv").write_text("".join(episode_lines))
    _write_random_episode(Path("long.csv"), scale * DRIVING_ROW_COUNT, rng)


def write_log_inputs(scale: int) -> None:
    """Write logs/, with `scale` files of DRIVES_PER_FILE drives and without pictures."""
    episode_directory = CACHE_DIRECTORY / "scale-episode"
    if not episode_directory.exists():
        arguments = ["simulate", "--episodes", "1", "--seed", "1", "--log", episode_directory]
        subprocess.run([sys.executable, "-m", "edge", *arguments], capture_output=True, check=True)
    header, *entries = read_entries(min(episode_directory.glob("*/*.mcap")))
    entries = [entry for entry in entries if entry.topic != Topic.PICTURE]
    Path("logs").mkdir()
    first_path = Path("logs/0.mcap")
    writer = LogFileWriter(first_path)
    writer.add_entry(header._replace(time_ns=LOG_START_TIME_NS))
    for drive_index in range(DRIVES_PER_FILE):
        offset_ns = LOG_START_TIME_NS + drive_index * DRIVE_INTERVAL_NS - entries[0].time_ns
        chunk_end_ns = 0
        for entry in entries:
            if entry.time_ns > chunk_end_ns:  # the service writes once a second
                writer.end_chunk()
                chunk_end_ns = entry.time_ns + NANOSECONDS_PER_SECOND
            writer.add_entry(entry._replace(time_ns=entry.time_ns + offset_ns))
    writer.finish()
    for index in range(1, scale):
        os.link(first_path, f"logs/{index}.mcap")


def write_session_inputs(scale: int) -> None:
    """Write configs whose devices are files, and the answers to the recording commands."""
    Path("robot.toml").write_text(
        f'[base]\ndriver = "sim"\n[console]\nport = 0\n'
        f'[voice]\nfile = "{ASSETS_DIRECTORY / "robot_go_there.flac"}"\nsounds = false\n'
        f'[camera]\nsource = "{SCENE_PATH}"\n'
        "hfov_deg = 62.2\nheight_m = 0.25\npitch_down_deg = -10\n"
    )
    Path("throw.toml").write_text(
        f'[throw.layout]\nview_deg = 90\n[camera]\nsource = "{THROW_VIDEO_PATH}"\n'
        "hfov_deg = 69\nheight_m = 0.85\npitch_down_deg = -16.6\n"
    )
    Path("markers.txt").write_text("y\n\n" * MARKER_COUNT)
    Path("outcomes.txt").write_text("\n8\n" * ZONE_COUNT)


def write_training_inputs(scale: int) -> None:
    """Write checkerboard photos with lens.toml, marker photos in room/, and records in throws/."""
    from tests.edge.training.test_fine_tuning import MARKERS, write_marker_photos

    rng = np.random.default_rng(0)
    lens = lens_scenes.TrueLens("equidistant", hfov_deg=130)
    positions = cycle(lens_scenes.CheckerboardCamera.POSITIONS)
    for index, position in enumerate(islice(positions, scale * CHECKERBOARD_PHOTO_COUNT)):
        photo = lens_scenes.photograph_checkerboard(lens, rng, position)
        write_photo(Path(f"boards/{index}.jpg"), photo)
    Path("lens.toml").write_text('[camera]\nsource = "boards"\n')
    Path("enter.txt").write_text("\n" * 3)

    photo_directory = CACHE_DIRECTORY / "scale-markers"
    if not (photo_directory / "labels.csv").exists():
        write_marker_photos(photo_directory, MARKERS)
    labels_path = shutil.copytree(photo_directory, Path("room")) / "labels.csv"
    header, *lines = labels_path.read_text().splitlines()
    labels_path.write_text("\n".join([header, *lines * scale]))

    for record in generate_records(scale * THROW_COUNT):
        save_record(Path("throws"), record)


def _write_random_episode(path: Path, row_count: int, rng: np.random.Generator) -> None:
    lines = [
        ",".join(f"{probability:.3f}" for probability in row) + "\n"
        for row in rng.dirichlet(np.ones(len(SUB_TASKS)), 100)
    ]
    _write_repeated_lines(path, ",".join(SUB_TASKS) + "\n", lines, row_count)


def _write_repeated_lines(path: Path, header: str, lines: list[str], row_count: int) -> None:
    path.write_text(header + "".join(islice(cycle(lines), row_count)))
