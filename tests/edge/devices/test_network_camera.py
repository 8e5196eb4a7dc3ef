"""RTSP and MJPEG cameras: capture times, faults and the secrecy of URLs."""

import contextlib
import itertools
import logging
import threading
import time
import traceback

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.common.stream_url import redact_url
from edge.config import CameraConfig, parse_config
from edge.devices.camera_factory import open_camera
from edge.devices.capture_clock import CaptureClock
from edge.devices.mjpeg_stream import MAX_PART_BYTES, split_parts
from edge.errors import DeviceError, InputError
from edge.fieldlog.run_header import build_run_record
from tests.support import stream_servers
from tests.support.stream_servers import MjpegHandler, RtspHandler, run_stream_server

SECRETS = ("s3cr", "t0ken", "admin")
INTERVAL_S = 0.04


def assert_has_no_secret(text):
    assert [secret for secret in SECRETS if secret in text] == []


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("handler_class", "has_timestamps"),
    [(MjpegHandler, True), (MjpegHandler, False), (RtspHandler, True)],
    ids=["mjpeg", "mjpeg_without_timestamps", "rtsp"],
)
def test_buffered_frames_never_pass_as_fresh(handler_class, has_timestamps):
    with (
        run_stream_server(handler_class, has_timestamps=has_timestamps) as server,
        contextlib.closing(open_camera(CameraConfig(source=server.url, latency_s=0))) as camera,
    ):
        frames = [camera.read_frame(0)]
        server.is_stalled = True
        threading.Timer(0.6, setattr, (server, "is_stalled", False)).start()
        while frames[-1].time_s < frames[0].time_s + 0.7:
            frames.append(camera.read_frame(frames[-1].time_s + 0.01))
        server.is_dropped = True
        with pytest.raises(DeviceError, match=r"127\.0\.0\.1") as error:
            camera.read_frame(time.monotonic() + 0.2)

    assert_has_no_secret(str(error.value))
    for frame in frames:
        index = stream_servers.decode_frame_index(frame.bgr)
        true_time_s = server.start_time_s + index * stream_servers.FRAME_INTERVAL_S
        assert frame.time_s == pytest.approx(true_time_s, abs=0.2)


@pytest.mark.realtime
def test_silent_stream_is_a_fault():
    with (
        run_stream_server(MjpegHandler) as server,
        contextlib.closing(open_camera(CameraConfig(source=server.url))) as camera,
    ):
        server.is_stalled = True
        with pytest.raises(DeviceError, match="sends no frames"):
            camera.read_frame(time.monotonic())


@pytest.mark.parametrize("handler_class", [MjpegHandler, RtspHandler])
def test_wrong_password_is_reported_without_any_secret(handler_class, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    with run_stream_server(handler_class) as server:
        config = CameraConfig(source=server.url.replace("word", ""))
        with pytest.raises(DeviceError, match="password") as error:
            open_camera(config)
    traceback_text = "".join(traceback.format_exception(error.value))
    assert_has_no_secret(traceback_text + caplog.text + "".join(capfd.readouterr()))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("rtsp://admin:s3cr@t@camera.invalid:554/a", "rtsp://camera.invalid:554"),
        ("http://[::1]:80/video.cgi?usr=admin&pwd=s3cr", "http://[::1]:80"),
        ("RTSP://camera.invalid/user=admin_password=s3cr", "RTSP://camera.invalid"),
        ("rtsp://admin:12/s3cr@camera.invalid/a", "rtsp://"),
        ("rtsp:/admin:s3cr@camera.invalid", "rtsp://"),
        ("realsense:/recordings/a.bag", "realsense:/recordings/a.bag"),
    ],
)
def test_redact_url_keeps_only_the_scheme_and_the_host(source, expected):
    assert redact_url(source) == expected


@pytest.mark.parametrize("source", ["rtsp://admin:12/s3cr@127.0.0.1/a", "ftp://admin@127.0.0.1/"])
def test_invalid_url_is_refused_before_any_connection(source):
    with pytest.raises(InputError, match="source") as error:
        open_camera(CameraConfig(source=source))
    assert_has_no_secret(str(error.value))


def test_log_header_holds_no_secret(tmp_path):
    url = "rtsp://admin:s3cr@127.0.0.1/t0ken"
    content = f'[camera]\nsource = "{url}"\n[throw]\nface_source = "{url}"\n[voice]\nmodel = "none"'
    config = parse_config(content.encode(), tmp_path / "robot.toml")
    assert config.camera.source == url
    record = build_run_record(config, hfov_deg=60, is_camera_live=True)
    assert_has_no_secret(msgspec.json.encode(record).decode())


def estimate_errors_s(delays_s, *, has_timestamps):
    """Return each estimate less the true capture time, for frames that arrive in order."""
    clock = CaptureClock()
    capture_times_s = np.arange(len(delays_s)) * INTERVAL_S
    arrival_times_s = np.maximum.accumulate(capture_times_s + delays_s)
    estimates_s = [
        clock.estimate_capture_time_s(arrival_s, 500 + capture_s if has_timestamps else 0)
        for arrival_s, capture_s in zip(arrival_times_s, capture_times_s, strict=True)
    ]
    return np.array(estimates_s, float) - capture_times_s


@given(st.lists(st.floats(0, 5), min_size=50, max_size=200))
def test_no_delay_makes_a_timestamped_frame_seem_newer(delays_s):
    errors_s = estimate_errors_s([0] * 30 + delays_s, has_timestamps=True)
    assert np.nanmax(errors_s) < 0.01


def test_no_frame_is_dated_while_a_backlog_drains():
    errors_s = estimate_errors_s(np.maximum(3 - np.arange(300) * 0.02, 0), has_timestamps=True)
    assert np.nanmax(np.abs(errors_s)) < 0.1


def test_jitter_without_timestamps_does_not_accumulate():
    delays_s = np.random.default_rng(0).exponential(0.02, 3000)
    assert np.nanmax(np.abs(estimate_errors_s(delays_s, has_timestamps=False))) < 0.15


@given(
    st.sampled_from([b"frame", b"--frame"]),
    st.booleans(),
    st.integers(1, 300),
)
def test_split_parts_is_independent_of_chunks_and_dialect(boundary, has_length, chunk_size):
    jpegs = [b"\xff\xd8thumbnail\xff\xd8\xff\xd9" + bytes([n]) * 40 + b"\xff\xd9" for n in range(3)]
    stream = b""
    for index, jpeg in enumerate(jpegs):
        length_header = b"Content-length: %d\r\n" % len(jpeg) if has_length else b""
        stream += b"--frame\r\n%sX-Timestamp: %d.5\r\n\r\n%s\r\n" % (length_header, index, jpeg)
    chunks = map(bytes, itertools.batched(stream, chunk_size, strict=False))
    parts = [(time_s, jpeg.rstrip(b"\r\n")) for time_s, jpeg in split_parts(chunks, boundary)]
    assert parts == list(zip((0.5, 1.5, 2.5), jpegs, strict=True))


def test_split_parts_refuses_an_endless_part():
    with pytest.raises(DeviceError, match="MB"):
        list(split_parts(itertools.repeat(bytes(MAX_PART_BYTES // 4)), b"frame"))
