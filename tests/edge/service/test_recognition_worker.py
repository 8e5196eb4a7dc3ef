"""The speech threads when Vosk is slow. A fake clock and a scripted recognizer stand in for it."""

import threading
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from msgspec.structs import replace

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.config import VoiceConfig
from edge.devices.microphone import BLOCK_DURATION_S, AudioChunk
from edge.messages.inputs import AudioHeartbeat
from edge.service.workers import recognition
from edge.service.workers.recognition import CapturedSegment, RecognitionWorker
from edge.service.workers.speech import SpeechWorker
from edge.voice.languages import LanguageCode
from edge.voice.segmenter import AudioSegment
from tests.support import speech
from tests.support.waiting import wait_until

SEGMENT_DURATION_S = 0.1
SEGMENT_LENGTH = round(SEGMENT_DURATION_S * speech.SAMPLE_RATE_HZ)


class ScriptedRecognizer:
    """Returns each request once the stream has passed its time."""

    def __init__(self, requests):
        self._requests = list(requests)
        self.has_skipped = False
        self.advance_clock = lambda: None

    def process_segment(self, segment):
        self.advance_clock()
        due = [request for request in self._requests if request.time_s <= segment.end_time_s]
        del self._requests[: len(due)]
        return due

    def skip_audio(self, end_time_s):
        self.has_skipped = True
        return []

    def get_recent_samples(self):
        return np.zeros(1)


@pytest.fixture
def run_backlog(monkeypatch):
    """Return a function that processes `duration_s` of audio, all of which is already queued."""
    monkeypatch.setattr(recognition, "load_speech_model", mock.Mock())
    monkeypatch.setattr(recognition, "validate_phrase_words", mock.Mock())
    workers = []

    def run(duration_s, requests, batch_time_s=0, language=LanguageCode.ENGLISH):
        result = SimpleNamespace(
            submitted=[], events=[], recognizer=ScriptedRecognizer(requests), now_s=duration_s
        )
        result.recognizer.advance_clock = lambda: setattr(
            result, "now_s", result.now_s + batch_time_s
        )
        monkeypatch.setattr(recognition, "PhraseRecognizer", lambda *_: result.recognizer)
        monkeypatch.setattr(recognition, "time", SimpleNamespace(monotonic=lambda: result.now_s))
        worker = RecognitionWorker(
            VoiceConfig(language=language),
            submit=result.submitted.append,
            publish_event=result.events.append,
            recorder=mock.Mock(),
        )
        workers.append(worker)
        worker.start_stream()
        for time_s in np.arange(0, duration_s, SEGMENT_DURATION_S):
            segment = AudioSegment(np.zeros(SEGMENT_LENGTH), time_s, np.zeros((1, 1)), 0)
            worker.queue_segment(CapturedSegment(segment, time_s))
        worker.start()
        assert wait_until(lambda: worker.is_idle, 10)
        return result

    yield run
    for worker in workers:
        worker.close()


def test_late_command_is_submitted_after_a_cancellation_in_the_backlog(run_backlog):
    come = CommandRequest(command=Command.COME, time_s=0.25)
    stop = CommandRequest(command=Command.STOP, time_s=1.0, stage=RecognitionStage.CANCELLATION)
    result = run_backlog(1.5, [come, stop])
    assert [request.command for request in result.submitted] == ["stop", "come"]
    assert [request.time_s for request in result.submitted] == pytest.approx([1.0, 0.25])
    assert result.events == []


def test_late_early_request_is_discarded(run_backlog):
    go = CommandRequest(command=Command.GO, time_s=0.25)
    result = run_backlog(1.5, [replace(go, stage=RecognitionStage.EARLY), go])
    assert [request.stage for request in result.submitted] == ["final"]


def test_overload_is_reported_once_with_a_remedy_and_loses_no_command(run_backlog):
    result = run_backlog(3, [CommandRequest(command=Command.COME, time_s=0.25)])
    assert [request.command for request in result.submitted] == ["come"]
    assert "faster board" in result.events[0].message
    result.now_s += recognition.RECOVERY_TIME_S + 1
    assert wait_until(lambda: len(result.events) == 2, 10)
    names = [event.to_dict()["event"] for event in result.events]
    assert names == ["voice_overloaded", "voice_ready"]


def test_backlog_beyond_the_maximum_lag_is_dropped(run_backlog):
    result = run_backlog(5, [CommandRequest(command=Command.COME, time_s=0.25)])
    assert result.recognizer.has_skipped
    assert result.submitted == []


@pytest.mark.parametrize(("batch_time_s", "is_verifying"), [(0.02, True), (0.3, False)])
def test_phrases_are_verified_unless_the_board_is_slow(batch_time_s, is_verifying, run_backlog):
    assert run_backlog(1.8, [], batch_time_s).recognizer.is_verifying == is_verifying


def test_phrases_are_not_verified_if_only_vosk_can_hear_a_stop(run_backlog):
    assert not run_backlog(0.2, [], language=LanguageCode.GERMAN).recognizer.is_verifying


class InstantMicrophone:
    """Delivers `samples` without waiting, timed from zero, and then blocks until it is released."""

    sample_rate_hz = speech.SAMPLE_RATE_HZ
    mute_timeout_s = 1.0

    def __init__(self, samples):
        self._blocks = speech.split_into_blocks(samples)
        self._block_count = 0
        self.has_ended = False
        self.released = threading.Event()

    def read_blocks(self, block_count=1):
        if self._block_count == len(self._blocks):
            self.has_ended = True
            self.released.wait()
            return AudioChunk(self._blocks[0], 0)
        self._block_count += 1
        return AudioChunk(self._blocks[self._block_count - 1], self._block_count * BLOCK_DURATION_S)

    def close(self):
        pass


@pytest.mark.parametrize(
    ("code", "has_detector"), [(LanguageCode.ENGLISH, True), (LanguageCode.SPANISH, False)]
)
def test_only_the_stop_detector_keeps_heartbeats_fresh_while_vosk_hangs(
    code, has_detector, real_data
):
    word = speech.load_word(speech.list_word_clips("stop")[0])
    noise = speech.generate_room_noise(1)
    microphone = InstantMicrophone(np.concatenate([noise, word, noise]))
    submitted = []
    worker = SpeechWorker(
        VoiceConfig(language=code), lambda: microphone, submitted.append, mock.Mock(lag_s=2.0)
    )
    worker.start()
    assert wait_until(lambda: microphone.has_ended, 10)
    messages = list(submitted)
    microphone.released.set()
    worker.close()
    heartbeats = [message for message in messages if isinstance(message, AudioHeartbeat)]
    assert (heartbeats[-1].time_s > 2) == has_detector
    assert any(isinstance(message, CommandRequest) for message in messages) == has_detector
