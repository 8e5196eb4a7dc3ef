"""The checks of `yonder doctor` that open a device. `doctor.py` describes what a check is."""

import contextlib
import grp
import os
import time
from pathlib import Path

import numpy as np

from edge.config import Config
from edge.devices.camera_factory import open_camera
from edge.devices.camera_model import build_camera_model
from edge.devices.microphone import BLOCK_DURATION_S
from edge.devices.microphone_factory import open_microphone
from edge.devices.speaker import play_cue
from edge.errors import DeviceError
from edge.geometry.camera_image import check_image_shape
from edge.tools.calibration.mount_advice import describe_usable_distance
from edge.voice.audio import INT16_FULL_SCALE, measure_level_db
from edge.voice.cues import Cue
from firmware_bridge.client import BridgeClient
from firmware_bridge.drivers import is_open_loop_base

RECORDING_DURATION_S = 1.5
# Levels are root mean square, in decibels relative to full scale.
MIN_LEVEL_DB = -85
MAX_LEVEL_DB = -25
CLIPPING_AMPLITUDE = 0.99  # of full scale
MAX_CLIPPED_FRACTION = 0.01

EXPOSURE_SETTLING_TIME_S = 0.7
# In 8-bit levels.
MIN_MEAN_BRIGHTNESS = 25
MAX_MEAN_BRIGHTNESS = 235
MIN_BRIGHTNESS_DEVIATION = 6
DEFAULT_USER_HEIGHT_M = 1.75


def check_permissions(config: Config) -> str:
    """Raise DeviceError if a device file cannot be read and written, or return a summary."""
    capture_device_paths = Path("/dev/snd").glob("pcm*c")
    for name in (config.base.port, config.lidar.port, config.camera.source, *capture_device_paths):
        if name and Path(name).is_char_device() and not os.access(name, os.R_OK | os.W_OK):
            group_name = grp.getgrgid(Path(name).stat().st_gid).gr_name
            raise DeviceError(
                f"you have no permission to open {name}; run: sudo adduser $USER {group_name}, and "
                "log in again"
            )
    return "you have permission to open every attached device"


def check_microphone(config: Config) -> str:
    """Raise DeviceError if a short recording is silent or too loud, or return a summary."""
    if not config.voice.enabled:
        return "turned off"
    with contextlib.closing(open_microphone(config.voice)) as microphone:
        # Block by block, because a live microphone queues less than the whole recording.
        block_count = round(RECORDING_DURATION_S / BLOCK_DURATION_S)
        blocks = [microphone.read_blocks().samples for _ in range(block_count)]
    samples = np.concatenate(blocks)
    level_db = measure_level_db(samples)
    if level_db < MIN_LEVEL_DB:
        raise DeviceError("it delivers silence; unmute it and raise its capture level in alsamixer")
    clipped_fraction = np.mean(np.abs(samples / INT16_FULL_SCALE) > CLIPPING_AMPLITUDE)
    if level_db > MAX_LEVEL_DB or clipped_fraction > MAX_CLIPPED_FRACTION:
        raise DeviceError(
            f"at {level_db:.0f} dB it is too loud; lower its level in alsamixer, or move it away "
            "from the noise"
        )
    return f"{level_db:.0f} dB at {microphone.sample_rate_hz} Hz"


def check_speaker(config: Config) -> str:
    """A speaker is optional, so its absence fails the check only if the config names one."""
    if not config.voice.sounds:
        return "turned off"
    try:
        play_cue(Cue.ARRIVED, config.voice.speaker)
    except DeviceError as error:
        if config.voice.speaker:
            raise DeviceError(f"{error}; plug it in, or correct [voice] speaker") from error
        return "there is no default output, so the robot is silent; [voice] speaker names another"
    if config.voice.speaker:
        return f"a tune was played on {config.voice.speaker}"
    return "a tune was played on the default output; if you heard none, set [voice] speaker"


def check_camera(config: Config) -> str:
    """Raise DeviceError if a frame is badly exposed or blank, or return a summary."""
    with contextlib.closing(open_camera(config.camera)) as camera:
        camera_model = build_camera_model(config, camera.lens)
        bgr = camera.read_frame(time.monotonic() + EXPOSURE_SETTLING_TIME_S).bgr
    is_well_exposed = MIN_MEAN_BRIGHTNESS < bgr.mean() < MAX_MEAN_BRIGHTNESS
    has_contrast = bgr.std(axis=(0, 1)).max() >= MIN_BRIGHTNESS_DEVIATION
    if not (is_well_exposed and has_contrast):
        raise DeviceError(
            "its picture is dark, overexposed or blank; uncover the lens, and light the room from "
            "the robot's side"
        )
    height_px, width_px = bgr.shape[:2]
    user_height_m = config.pointing.user_height_m or DEFAULT_USER_HEIGHT_M
    check_image_shape(camera_model, width_px, height_px)
    advice = describe_usable_distance(camera_model, height_px / width_px, user_height_m)
    return f"{width_px}x{height_px}. {advice}"


def check_base(config: Config) -> str:
    """Start a bridge, wait until the base is ready, and return a summary."""
    with contextlib.closing(BridgeClient(config.base, config.limits, config.lidar)) as bridge:
        bridge.wait_until_ready(needs_lidar=False)
    if config.base.is_simulated:
        return "the base is simulated, so no robot moves; `yonder calibrate` sets up a real one"
    if config.base.is_targets_only:
        return "there is no base, so the robot gives targets and never drives"
    summary = f"the {config.base.driver} base answers"
    if config.base.driver == "gpio":
        summary = "the motor pins are free; only a test drive shows whether they are wired"
    if is_open_loop_base(config.base) and config.base.motor_balance is None:
        summary += ". Without encoders it drives off course until `yonder calibrate wheels` has run"
    return summary
