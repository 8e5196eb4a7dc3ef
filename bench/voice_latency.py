"""Measures the time from the end of a phrase or of "stop" to the base, also on a slow board."""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import soundfile

from bench import voices
from bench.tables import print_table
from edge.common.arrays import Array
from edge.config import VoiceConfig
from edge.devices.file_microphone import FileMicrophone
from edge.service.perception import PerceptionModels
from edge.training.voice.recordings import Split
from edge.voice.recognizer import PhraseRecognizer
from edge.voice.segmenter import AudioSegmenter
from edge.voice.stop_detector import StopDetector
from firmware_bridge.reasons import StopReason
from tests.support import speech
from tests.support.live import run_live_robot
from tests.support.waiting import wait_until

TRIAL_COUNT = 15
SLOWDOWN_FACTORS = (1, 25)
# The robot must be driving when "stop" is said, and a slow board starts later.
PAUSE_DURATIONS_S = {1: 2, 25: 8}
REACTION_TIMEOUT_S = 12
DETECTION_LEAD_S = 1.5
# Commands of the ros_arduino protocol.
MOTOR_COMMAND = b"m "
MOTOR_STOP_COMMAND = b"m 0 0"


@contextlib.contextmanager
def slow_down_board(factor: float) -> Iterator[None]:
    """Make speech and vision take `factor` times their CPU time, as if each had a slow core."""

    def wrap_method(method: Callable[..., Any]) -> Callable[..., Any]:
        def run_slowly(*arguments: Any, **options: Any) -> Any:
            start_time_s = time.thread_time()
            result = method(*arguments, **options)
            time.sleep((factor - 1) * (time.thread_time() - start_time_s))
            return result

        return run_slowly

    open_processor = PerceptionModels.open_processor

    @contextlib.contextmanager
    def open_slow_processor(*arguments: Any) -> Iterator[Callable[..., Any]]:
        with open_processor(*arguments) as process_frame:
            yield wrap_method(process_frame)

    with contextlib.ExitStack() as stack:
        stack.enter_context(
            mock.patch.object(PerceptionModels, "open_processor", open_slow_processor)
        )
        for owner, name in (
            (AudioSegmenter, "process_audio"),
            (PhraseRecognizer, "process_segment"),
        ):
            stack.enter_context(mock.patch.object(owner, name, wrap_method(getattr(owner, name))))
        yield


def run_latency_trial(
    go_phrase: Array, stop_word: Array, pause_s: float, directory: Path
) -> tuple[float, float]:
    """Play both through the whole service, in real time.

    Returns:
        For each, the seconds from the end of the speech to the motor command on the serial port,
        or NaN if the command did not come. A stop for any other reason counts as none.
    """
    segments = [
        speech.generate_room_noise(1),
        go_phrase,
        speech.generate_room_noise(pause_s),
        stop_word,
        speech.generate_room_noise(1),
    ]
    segment_ends_s = np.cumsum([len(segment) for segment in segments]) / speech.SAMPLE_RATE_HZ
    _, go_end_s, _, stop_end_s, _ = segment_ends_s - speech.TRIM_MARGIN_S
    path = directory / "phrase.wav"
    soundfile.write(path, np.concatenate(segments), speech.SAMPLE_RATE_HZ)
    voice_config = VoiceConfig(
        file=str(path), model=speech.MODEL_DIRECTORY, phrases=speech.PHRASES, sounds=False
    )
    microphone = FileMicrophone(path)

    with run_live_robot(
        microphone_factory=lambda: microphone, voice=voice_config, base_name="ros_arduino"
    ) as robot:

        def count_received(command: bytes) -> int:
            return robot.base.board.received_bytes.count(command)

        def measure_latency_s(speech_end_s: float) -> float:
            return time.monotonic() - microphone.start_time_s - speech_end_s

        if not wait_until(
            lambda: count_received(MOTOR_COMMAND) > count_received(MOTOR_STOP_COMMAND),
            REACTION_TIMEOUT_S,
        ):
            return math.nan, math.nan
        go_latency_s = measure_latency_s(go_end_s)
        wait_until(lambda: robot.chassis.is_moving, 2)
        earlier_stop_count = count_received(MOTOR_STOP_COMMAND)
        if not wait_until(
            lambda: count_received(MOTOR_STOP_COMMAND) > earlier_stop_count, REACTION_TIMEOUT_S
        ):
            return go_latency_s, math.nan
        stop_latency_s = measure_latency_s(stop_end_s)
        wait_until(lambda: robot.get_events("stopped"), 1)
        reasons = [event.reason for event in robot.get_events("stopped")]
        is_obeyed = reasons == [StopReason.STOP_REQUESTED]
        return go_latency_s, stop_latency_s if is_obeyed else math.nan


def measure_detection_delay_s(stop_word: Array) -> float:
    """Return the stream time from the end of the word to the detector's request, or NaN."""
    lead = speech.generate_room_noise(DETECTION_LEAD_S)
    end_time_s = (len(lead) + len(stop_word)) / speech.SAMPLE_RATE_HZ - speech.TRIM_MARGIN_S
    segmenter = AudioSegmenter(speech.SAMPLE_RATE_HZ, StopDetector())
    for block in speech.split_into_blocks(np.concatenate([lead, stop_word, lead])):
        if requests := segmenter.process_audio(block, is_moving=True)[1]:
            return requests[0].time_s - end_time_s
    return math.nan


def format_latencies(latencies_s: Array) -> str:
    finite_latencies_s = latencies_s[np.isfinite(latencies_s)]
    return (
        f"{len(finite_latencies_s)} of {len(latencies_s)}; "
        f"median {np.median(finite_latencies_s):.2f} s, worst {finite_latencies_s.max():.2f} s"
    )


def measure_latencies(slowdown_factor: int, directory: Path) -> dict[str, object]:
    stop_words = voices.load_stop_words(Split.TEST)
    stop_words = stop_words[:: len(stop_words) // TRIAL_COUNT][:TRIAL_COUNT]
    pause_s = PAUSE_DURATIONS_S[slowdown_factor]
    with slow_down_board(slowdown_factor):
        trials = [
            run_latency_trial(speech.splice_phrase("go", index), stop_word, pause_s, directory)
            for index, stop_word in enumerate(stop_words)
        ]
    go_latencies_s, stop_latencies_s = np.array(trials).T
    return {
        "Times slower": slowdown_factor,
        "End of phrase to the wheels, arm steady": format_latencies(go_latencies_s),
        'End of "stop" to the wheels': format_latencies(
            stop_latencies_s[np.isfinite(go_latencies_s)]
        ),
    }


def main() -> None:
    delays_s = [measure_detection_delay_s(word) for word in voices.load_stop_words(Split.TEST)]
    print(f'End of "stop" to the detector\'s request: {format_latencies(np.array(delays_s))}')
    with tempfile.TemporaryDirectory() as directory:
        os.environ["YONDER_RUNTIME"] = directory
        os.environ["YONDER_STATE"] = directory
        print_table([measure_latencies(factor, Path(directory)) for factor in SLOWDOWN_FACTORS])


if __name__ == "__main__":
    main()
