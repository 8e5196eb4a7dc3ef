"""Watching a throw with live cameras, in the service or for `yonder throw record`."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from typing import override

from msgspec.structs import replace

from edge.config import Config
from edge.devices.camera import Camera
from edge.devices.camera_factory import open_camera
from edge.devices.camera_model import build_camera_model
from edge.geometry.camera import CameraModel
from edge.messages.inputs import Device
from edge.messages.outputs import PerceptionMode
from edge.service.frame_selection import MIN_FRAME_INTERVALS_S
from edge.service.worker import DeviceWorker
from edge.throwing.ball_color import BallColor
from edge.throwing.watcher import ThrowReader, ThrowReading, ThrowWatcher

logger = logging.getLogger(__name__)

MIN_FACE_FRAME_INTERVAL_S = 0.02


class FaceCameraWorker(DeviceWorker[Camera]):
    """Feeds a watcher from `[throw] face_source`. If that fails, the reaction is `unknown`."""

    def __init__(self, config: Config, source: str, watcher: ThrowWatcher) -> None:
        self._watcher = watcher
        camera_config = replace(config.camera, source=source, upside_down=False)
        super().__init__(
            Device.FACE_CAMERA,
            lambda: open_camera(camera_config),
            lambda status: logger.info("%s", status),
            retry_on_failure=True,
        )

    @override
    def _use_device(self, device: Camera) -> None:
        last_frame_time_s = -math.inf
        while self.is_running:
            frame = device.read_frame(
                last_frame_time_s + MIN_FACE_FRAME_INTERVAL_S, full_resolution=True
            )
            last_frame_time_s = frame.time_s
            self._watcher.add_face_frame(frame.bgr, frame.time_s)


@contextlib.contextmanager
def open_live_throw_watch(
    config: Config, reader: ThrowReader, camera: CameraModel, ball_color: BallColor | None
) -> Iterator[ThrowWatcher]:
    """Yield a watcher for one throw, which the face camera feeds if the config has one."""
    watcher = reader.watch(camera, ball_color)
    with contextlib.ExitStack() as stack:
        if config.throw.face_source:
            worker = FaceCameraWorker(config, config.throw.face_source, watcher)
            stack.callback(worker.close)
            worker.start()
        yield watcher


def watch_throw(
    config: Config, reader: ThrowReader, ball_color: BallColor | None
) -> ThrowReading | str:
    """Open the camera, and return one reading; or after `[throw] wait_s`, why there is none."""
    frame_interval_s = MIN_FRAME_INTERVALS_S[PerceptionMode.THROW]
    with contextlib.closing(open_camera(config.camera)) as device:
        camera = build_camera_model(config, device.lens)
        with open_live_throw_watch(config, reader, camera, ball_color) as watcher:
            deadline_s = time.monotonic() + config.throw.wait_s
            last_frame_time_s = -math.inf
            while last_frame_time_s < deadline_s or watcher.has_detected_throw:
                frame = device.read_frame(
                    last_frame_time_s + frame_interval_s, full_resolution=True
                )
                last_frame_time_s = frame.time_s
                if reading := watcher.update(frame.bgr, frame.time_s, frame.depth_m):
                    return reading
    return watcher.reason.message
