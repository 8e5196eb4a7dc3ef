"""`yonder calibrate --voice` and `yonder doctor --voice`: measure speech and motor noise."""

import contextlib
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from edge.config import Config
from edge.devices.microphone import BLOCK_DURATION_S, Microphone
from edge.devices.microphone_factory import open_microphone
from edge.errors import InputError
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.wheel_trips import run_test_trip
from edge.voice.audio import measure_level_db

SPEECH_DURATION_S = 5.0
ROOM_PERCENTILE = 10  # of the blocks' levels
SPEECH_PERCENTILE = 90
MOTOR_PERCENTILE = 75  # the recording also covers the start of the bridge

# Levels are root mean square, in decibels relative to full scale.
MIN_SPEECH_LEVEL_DB = -50
MAX_SPEECH_LEVEL_DB = -9
MIN_ROOM_MARGIN_DB = 15
MIN_MOTOR_MARGIN_DB = 10


def calibrate_voice(environment: CalibrationEnvironment, config: Config) -> ConfigChanges:
    """Show the levels, and what to change. The remedies are physical, so no key changes."""
    if not config.voice.enabled or not (config.voice.file or environment.find_microphones()):
        environment.show_message("Skipped: voice is turned off, or there is no microphone.")
    else:
        environment.show_message(f"The levels are good: {check_voice_levels(environment, config)}.")
    return {}


def check_voice_levels(environment: CalibrationEnvironment, config: Config) -> str:
    """Record the user and then, with their consent, the motors. Return the levels as text.

    Raises:
        InputError: A level is too low or too high. The message gives the remedy.
    """
    environment.wait_for_enter(
        "speak",
        f'Stand where you will give commands. Press Enter, then say "{config.voice.phrases.stop[0]}'
        f'" three times within {SPEECH_DURATION_S:g} seconds',
    )
    with contextlib.closing(open_microphone(config.voice)) as microphone:
        block_count = round(SPEECH_DURATION_S / BLOCK_DURATION_S)
        levels_db = [_measure_block_level_db(microphone) for _ in range(block_count)]
    room_db, speech_db = np.percentile(levels_db, (ROOM_PERCENTILE, SPEECH_PERCENTILE))

    motor_db = None
    has_motors = config.base.driver is not None and not config.base.is_simulated
    if has_motors and environment.ask_yes_or_no(
        "turn", "May the robot turn once on the spot, to measure its noise? Stay silent meanwhile"
    ):
        motor_db = float(np.percentile(_record_motor_levels_db(config), MOTOR_PERCENTILE))
    return assess_levels(room_db=room_db, speech_db=speech_db, motor_db=motor_db)


def assess_levels(*, room_db: float, speech_db: float, motor_db: float | None) -> str:
    """Return the levels as text, or raise InputError with a remedy for each that is bad."""
    remedies = []
    if speech_db < MIN_SPEECH_LEVEL_DB:
        remedies.append("speech is too quiet, so raise the capture level in alsamixer")
    if speech_db > MAX_SPEECH_LEVEL_DB:
        remedies.append("speech clips, so lower the capture level in alsamixer")
    if speech_db - room_db < MIN_ROOM_MARGIN_DB:
        remedies.append(
            f"speech is less than {MIN_ROOM_MARGIN_DB} dB above the room's noise, so stand closer, "
            "turn off the noise, or set another [voice] channel"
        )
    if motor_db is not None and speech_db - motor_db < MIN_MOTOR_MARGIN_DB:
        remedies.append(
            f"speech is less than {MIN_MOTOR_MARGIN_DB} dB above the motors, which can hide a "
            "stop, so mount the microphone on foam and further from them, or lower [limits] "
            "speed_mps"
        )
    motor_text = "not measured" if motor_db is None else f"{motor_db:.0f} dB"
    summary = f"speech {speech_db:.0f} dB, room {room_db:.0f} dB, motors {motor_text}"
    if remedies:
        raise InputError(f"{summary}: {'; '.join(remedies)}")
    return summary


def _record_motor_levels_db(config: Config) -> list[float]:
    has_trip_ended = threading.Event()

    def record_levels_db(microphone: Microphone) -> list[float]:
        levels_db = [_measure_block_level_db(microphone)]
        while not has_trip_ended.is_set():
            levels_db.append(_measure_block_level_db(microphone))
        return levels_db

    # The trip runs in this thread, so that Ctrl-C stops it.
    with contextlib.closing(open_microphone(config.voice)) as device, ThreadPoolExecutor(1) as pool:
        recording = pool.submit(record_levels_db, device)
        try:
            run_test_trip(config, turn_rad=math.tau)
        finally:
            has_trip_ended.set()
        return recording.result()


def _measure_block_level_db(microphone: Microphone) -> float:
    return measure_level_db(microphone.read_blocks().samples)
