"""A seeded mutation fuzzer, and a valid sample for each of Yonder's parsers.

A parser passes if it returns or raises one of its documented errors. The serial protocols of bases
and lidars are fuzzed with their simulations, in tests/firmware_bridge.
"""

import contextlib
import gzip
import io
import json
import random
import re
import shutil
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import msgspec
import numpy as np
import soundfile
from click.testing import CliRunner

from edge.cli.main import main
from edge.client.events import decode_event
from edge.common import images
from edge.common.images import read_photo
from edge.common.photo_metadata import read_focal_length
from edge.common.stream_url import redact_url
from edge.common.video_container import find_codec_name, is_truncated
from edge.config import load_config
from edge.devices.audio_file import read_audio_file
from edge.devices.mjpeg_stream import split_parts
from edge.errors import YonderError
from edge.fieldlog.entries import Entry
from edge.fieldlog.reader import read_entries
from edge.fieldlog.writer import LogFileWriter
from edge.geometry.calibration_file import format_calibration_file, read_calibration_file
from edge.geometry.camera import CameraModel
from edge.pointing.gesture_calibration import read_gesture_calibration
from edge.strategy.episodes import read_episodes, read_spans
from edge.teleop.model import ModeModel
from edge.throwing.records import read_records
from edge.tools.evaluation.labelled_photos import read_labelled_photos
from firmware_bridge.config import BaseConfig
from firmware_bridge.drivers import create_driver
from firmware_bridge.ros2_node.wire import encode_message
from tests.support.data import REPOSITORY_ROOT

GOLDEN_DIRECTORY = REPOSITORY_ROOT / "tests/golden/0.1.0"
MAX_MUTATION_COUNT = 3
MAX_SPAN_BYTES = 40
# Headers hold most of the structure of a binary file.
HEADER_BYTES = 400
TOKEN_PATTERN = re.compile(rb'"[^"\n]{0,40}"|-?\d[\d.]*|\[[^\[\]\n]*\]|true|false|null')
UNUSUAL_TOKENS = (
    *b'null true 0 -1 0.5 1e308 -1e308 1e-320 nan inf [] [[]] [1] {} "" "{x}" "\\u0000"'.split(),
    b"9" * 30,
)
UNUSUAL_BYTES = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\0\0\0\1", b"\n", b'"')
ENTRIES_PER_TOPIC = 8
LOG_COMMANDS = ("show", "history", "report --out -", "export", "replay", "convert --out ../a.mcap")


class FuzzTarget(NamedTuple):
    """A parser. `companions` is a directory of files that must lie beside the fuzzed one."""

    file_name: str
    build_sample: Callable[[], bytes]
    parse: Callable[[Path], object]
    errors: tuple[type[Exception], ...] = (YonderError,)
    companions: Path | None = None


def mutate_bytes(content: bytes, rng: random.Random) -> bytes:
    """Replace a few values, or else flip, overwrite, repeat, delete or cut off bytes."""
    is_token_mutation = content.isascii() and rng.random() < 0.7
    for _ in range(rng.randint(1, MAX_MUTATION_COUNT)):
        if is_token_mutation and (tokens := list(TOKEN_PATTERN.finditer(content))):
            start, end = rng.choice(tokens).span()
            content = content[:start] + rng.choice(UNUSUAL_TOKENS) + content[end:]
            continue
        start = rng.randint(0, rng.choice([len(content), min(len(content), HEADER_BYTES)]))
        head, tail = content[:start], content[start:]
        size = rng.randint(1, MAX_SPAN_BYTES)
        new_bytes = rng.choice(UNUSUAL_BYTES)
        flipped_byte = bytes(byte ^ 1 << rng.randrange(8) for byte in tail[:1])
        new_tails = [
            flipped_byte + tail[1:],
            new_bytes + tail[len(new_bytes) :],
            tail[:size] + tail,
            tail[size:],
            b"",
        ]
        content = head + rng.choices(new_tails, weights=[4, 4, 1, 1, 1])[0]
    return content


def find_failures(name: str, seeds: range, directory: Path) -> dict[int, Exception]:
    """Parse one mutation of a target's sample for each seed. Return the undocumented errors."""
    target = TARGETS[name]
    path = directory / "input" / target.file_name
    path.parent.mkdir(parents=True)
    if target.companions:
        shutil.copytree(target.companions, path.parent, dirs_exist_ok=True)
    sample = target.build_sample()
    path.write_bytes(sample)
    target.parse(path)  # the sample itself must be valid
    failures = {}
    for seed in seeds:
        path.write_bytes(mutate_bytes(sample, random.Random(seed)))
        try:
            with contextlib.suppress(*target.errors):
                target.parse(path)
        except Exception as error:
            failures[seed] = error
    return failures


def _run_command(*arguments: object) -> None:
    CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def _from_file(path: Path, parse: Callable[[Path], object], **options) -> FuzzTarget:
    return FuzzTarget(path.name, path.read_bytes, parse, **options)


def _from_directory(path: Path, parse: Callable[[Path], object]) -> FuzzTarget:
    return _from_file(path, lambda path: parse(path.parent), companions=path.parent)


@cache
def _encode_image(suffix: str) -> bytes:
    import pillow_heif
    from PIL import Image

    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif.update({274: 6, 41989: 26})  # the orientation and the equivalent focal length
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1"))
    output = io.BytesIO()
    image.save(output, Image.registered_extensions()[suffix], exif=exif.tobytes())
    return output.getvalue()


def _encode_sound() -> bytes:
    output = io.BytesIO()
    soundfile.write(output, np.zeros((400, 2)), 16000, format="WAV", subtype="FLOAT")
    return output.getvalue()


def _encode_calibration(suffix: str) -> bytes:
    if suffix == ".yaml":
        lens = CameraModel(hfov_deg=80, distortion=(-0.2, 0.05, 0, 0, 0)).lens
        return format_calibration_file(lens, width_px=640, height_px=480).encode()
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", np.array([[410.0, 0, 325], [0, 409, 236], [0, 0, 1]]))
    storage.write("distortion_coefficients", np.array([[-0.2, 0.05, 0, 0, 0]]))
    return storage.releaseAndGetString().encode()


def _encode_log_messages(topics: Collection[str]) -> bytes:
    """Return one line for each of the first entries of each of `topics`."""
    lines = []
    for entry in read_entries(GOLDEN_LOG_PATH):
        prefix = entry.topic.encode() + b" "
        count = sum(line.startswith(prefix) for line in lines)
        if entry.topic in topics and count < ENTRIES_PER_TOPIC:
            lines.append(prefix + entry.data)
    return b"\n".join(lines)


def _read_log_messages(path: Path) -> None:
    """Write the lines as a log with valid checksums, and give it to each reading command."""
    log_path = path.with_suffix(".mcap")
    log_path.unlink(missing_ok=True)
    writer = LogFileWriter(log_path)
    for line in path.read_bytes().splitlines():
        topic, _, data = line.partition(b" ")
        with contextlib.suppress(KeyError, ValueError):  # not a topic
            writer.add_entry(Entry(1, topic.decode(), data))
    writer.finish()
    with contextlib.chdir(path.parent):
        for command in LOG_COMMANDS:
            Path("../a.mcap").unlink(missing_ok=True)
            _run_command("log", *command.split(), log_path)


def _encode_model_fields() -> bytes:
    """Return the mode model's fields as JSON, without the data of its arrays."""
    document = msgspec.msgpack.decode(MODE_MODEL_PATH.read_bytes())
    fields = {key: item["shape"] if type(item) is dict else item for key, item in document.items()}
    return json.dumps(fields).encode()


def _predict_with_model_fields(path: Path) -> None:
    document = msgspec.msgpack.decode(MODE_MODEL_PATH.read_bytes())
    try:
        for key, value in json.loads(path.read_bytes()).items():
            is_array = type(document[key]) is dict
            document[key] = document[key] | {"shape": value} if is_array else value
        path.write_bytes(msgspec.msgpack.encode(document))
    except (ValueError, KeyError, OverflowError):
        return
    _run_command("mode", "predict", path, DRIVING_LOG_PATH, "--json")


def _encode_odometry() -> bytes:
    fields = {"trip": None, "is_trip_active": False, "goal_status": "active", "y": 0.0}
    fields |= {"heading": 0.0, "speed": 0.1, "turn_rate": 0.0}
    return b"".join(encode_message("odometry", time_s=step, x=0.1, **fields) for step in (1, 2))


def _decode_odometry(path: Path) -> None:
    create_driver(BaseConfig(driver="ros2")).decode_telemetry(path.read_bytes(), 0)


def _read_photo(path: Path) -> None:
    read_focal_length(path)
    read_photo(path)


def _read_reduced_photo(path: Path) -> None:
    """Lower the limits, so that a small photo is decoded in strips or tiles."""
    with mock.patch.multiple(images, MAX_DECODED_PIXEL_COUNT=2000, MAX_PHOTO_PIXEL_COUNT=30_000):
        read_photo(path)


ARRIVED_EVENT = {
    "event": "arrived",
    "time_s": 1.5,
    "goal": [1, 2],
    "pose": [1, 2, 0],
    "error_m": 0.1,
    "odometry_uncertainty_m": 0.1,
}
GOLDEN_LOG_PATH = min(GOLDEN_DIRECTORY.glob("field_log/*.mcap"))
MODE_MODEL_PATH = GOLDEN_DIRECTORY / "mode_model/plain_scalar.model"
DRIVING_LOG_PATH = GOLDEN_DIRECTORY / "mode_model/driving.csv"
STRATEGY_MODEL_PATH = GOLDEN_DIRECTORY / "strategy_model/from_tables"
EPISODE_PATH = GOLDEN_DIRECTORY / "strategy_model/episode.csv"
_predict_modes = partial(_run_command, "mode", "predict", "--json", MODE_MODEL_PATH)
_predict_strategies = partial(_run_command, "strategy", "predict", "--json")

TARGETS = {
    "config": _from_file(GOLDEN_DIRECTORY / "config/robot.toml", load_config),
    **{
        f"calibration{suffix}": FuzzTarget(
            f"camera{suffix}", partial(_encode_calibration, suffix), read_calibration_file
        )
        for suffix in (".yaml", ".xml", ".json")
    },
    "driving_log": _from_file(DRIVING_LOG_PATH, _predict_modes),
    "compressed_table": FuzzTarget(
        "log.csv.gz", lambda: gzip.compress(DRIVING_LOG_PATH.read_bytes(), mtime=0), _predict_modes
    ),
    "sub_task_table": _from_file(EPISODE_PATH, partial(_predict_strategies, STRATEGY_MODEL_PATH)),
    "episodes": _from_directory(
        REPOSITORY_ROOT / "examples/strategies/training/episodes.csv", read_episodes
    ),
    "spans": FuzzTarget(
        "spans.csv",
        lambda: b"file,start_s,end_s,sub_task\nspans.csv,0,1.5,pour\nspans.csv,1.5,3,stir\n",
        lambda path: read_spans(path.parent),
    ),
    "labels": _from_directory(
        GOLDEN_DIRECTORY / "labelled-photos/labels.csv", read_labelled_photos
    ),
    "mode_model": _from_file(MODE_MODEL_PATH, ModeModel.load),
    "mode_model_fields": FuzzTarget("model", _encode_model_fields, _predict_with_model_fields),
    "strategy_manifest": _from_directory(
        STRATEGY_MODEL_PATH / "manifest.json", lambda path: _predict_strategies(path, EPISODE_PATH)
    ),
    "gesture_calibration": _from_file(
        REPOSITORY_ROOT / "models/pointing/gesture_calibration.json",
        lambda path: read_gesture_calibration(path.parent),
    ),
    "throw_record": _from_file(
        min(GOLDEN_DIRECTORY.glob("throws/records/*/*.json")),
        lambda path: read_records(path.parents[1]),
    ),
    "log_file": _from_file(GOLDEN_LOG_PATH, partial(_run_command, "log", "history")),
    **{
        name: FuzzTarget("log.txt", partial(_encode_log_messages, topics), _read_log_messages)
        for name, topics in {
            "log_events": ("/events", "/odometry", "/health", "/timings"),
            "log_steps": ("/run", "/decision"),
        }.items()
    },
    **{
        f"photo{suffix}": FuzzTarget(f"photo{suffix}", partial(_encode_image, suffix), _read_photo)
        for suffix in (".jpg", ".heic")
    },
    **{
        f"reduced{suffix}": FuzzTarget("photo", partial(_encode_image, suffix), _read_reduced_photo)
        for suffix in (".png", ".heic")
    },
    "video_container": _from_file(
        GOLDEN_DIRECTORY / "throws/face.mp4",
        lambda path: (is_truncated(path), find_codec_name(path)),
    ),
    "sound": FuzzTarget("a.wav", _encode_sound, lambda path: list(read_audio_file(path)[1])),
    "mjpeg": FuzzTarget(
        "stream",
        lambda: b"--a\r\nContent-Length: 4\r\nX-Timestamp: 1.5\r\n\r\n\xff\xd8\xff\xd9\r\n" * 3,
        lambda path: list(split_parts([path.read_bytes()], b"a")),
    ),
    "stream_url": FuzzTarget(
        "url",
        lambda: b"rtsp://user:password@192.0.2.1:554/stream?key=1",
        lambda path: redact_url(path.read_text("latin-1")),
    ),
    "ros2_odometry": FuzzTarget("stream", _encode_odometry, _decode_odometry),
    "client_event": FuzzTarget(
        "event",
        lambda: json.dumps(ARRIVED_EVENT).encode(),
        lambda path: decode_event(path.read_bytes()),
        (ValueError,),
    ),
}
