"""Recognizes commands in a stream of audio, in the caller's thread."""

import math
from collections.abc import Callable, Iterable, Iterator

from edge.commands import Command, CommandRequest, RecognitionStage
from edge.common.arguments import check_type
from edge.common.arrays import Array
from edge.voice.addressing import CANCELLATION_WINDOW_S
from edge.voice.arguments import check_sample_rate, check_samples, check_speech_model
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.languages.language import Language
from edge.voice.phrases import Phrases
from edge.voice.recognizer import PhraseRecognizer
from edge.voice.segmenter import AudioSegmenter
from edge.voice.speech_model import SpeechModel
from edge.voice.stop_detector import StopDetector
from edge.voice.utterance import Transcript

SAME_STOP_TOLERANCE_S = 0.8  # the detector and Vosk can time one word this far apart


class CommandSpotter:
    """Runs an `AudioSegmenter` and a `PhraseRecognizer`, which the service runs in two threads.

    The `time_s` of each request is in seconds since the first sample of the stream.

    Args:
        model: From `load_speech_model`. Several spotters may share one.
        phrases: The phrases to recognize.
        sample_rate_hz: The sample rate of the stream.
        transcript_handler: Receives every utterance, whether or not it is a command.

    Raises:
        InputError: An argument is invalid, or a phrase has a word that the model does not know.
    """

    def __init__(
        self,
        model: SpeechModel,
        phrases: Phrases,
        sample_rate_hz: int,
        *,
        language: Language = DEFAULT_LANGUAGE,
        transcript_handler: Callable[[Transcript], None] | None = None,
    ) -> None:
        check_speech_model(model)
        check_type("phrases", phrases, Phrases)
        check_type("language", language, Language)
        check_sample_rate(sample_rate_hz)
        self._recognizer = PhraseRecognizer(model, phrases, language, transcript_handler)
        stop_detector = StopDetector() if language.has_stop_detector else None
        self._segmenter = AudioSegmenter(sample_rate_hz, stop_detector)

    def process_audio(self, samples: Array, *, is_moving: bool = False) -> list[CommandRequest]:
        """Take the next block of mono int16 samples, and return the requests that it completes."""
        check_samples(samples)
        segment, requests = self._segmenter.process_audio(samples, is_moving=is_moving)
        return requests + self._recognizer.process_segment(segment) if segment else requests

    def iter_requests(
        self, blocks: Iterable[Array], *, is_moving: bool = False
    ) -> Iterator[CommandRequest]:
        """Process a whole stream, whose end also ends the last utterance."""
        for block in blocks:
            yield from self.process_audio(block, is_moving=is_moving)
        yield from self._recognizer.finish_utterance()


def iter_obeyed_requests(
    requests: Iterable[CommandRequest], *, is_moving: bool
) -> Iterator[CommandRequest]:
    """Yield each confirmed command, and each stop once.

    A stop word alone counts only if `is_moving`, or if it withdraws the previous command.
    """
    stop_time_s = -math.inf
    command_time_s = -math.inf
    for request in requests:
        time_s = request.time_s
        if request.command is not Command.STOP:
            if request.stage is RecognitionStage.FINAL and time_s > stop_time_s:
                command_time_s = time_s
                yield request
            continue
        follows_command = stop_time_s < command_time_s <= time_s
        is_withdrawal = follows_command and time_s - command_time_s <= CANCELLATION_WINDOW_S
        is_obeyed = is_moving or is_withdrawal or request.stage is RecognitionStage.FINAL
        if is_obeyed and request.stage is not RecognitionStage.RETRACTED:
            if follows_command or time_s > stop_time_s + SAME_STOP_TOLERANCE_S:
                yield request
            stop_time_s = max(stop_time_s, time_s)
