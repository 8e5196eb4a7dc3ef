"""The rules that turn recognized words into requests, without audio."""

import math

import pytest

from edge.voice.addressing import TimedWord
from edge.voice.languages import DEFAULT_LANGUAGE, LANGUAGES
from edge.voice.phrases import Phrases, build_default_phrases
from edge.voice.utterance import UtteranceTracker

WORD_DURATION_S = 0.3
BACKGROUND_LEVEL_DB = -12
# In these tests, uppercase words are those of a quieter talker, and "." is a pause of one word.
TALKER = "AND THEN THEY WENT INTO THE"


class FakeHistory:
    """Audio that is loud until `speech_end_time_s`, and has a constant stop detector score."""

    speech_end_time_s = 1.0
    stop_logit = 0.0
    context_db = (-20, -20)
    has_near_miss = False

    def measure_level_db(self, start_time_s, end_time_s):
        return 0 if start_time_s < self.speech_end_time_s else -40

    def get_stop_logit(self, start_time_s, end_time_s):
        return self.stop_logit

    def measure_context_db(self, words):
        self.context_text = " ".join(word.text for word in words)
        return self.context_db

    def is_near_miss(self, words):
        return self.has_near_miss


@pytest.fixture
def history():
    return FakeHistory()


@pytest.fixture
def tracker(history):
    return UtteranceTracker(Phrases(), DEFAULT_LANGUAGE, history, history)


def summarize_requests(requests):
    return [(request.command, request.stage) for request in requests]


def process_partial(tracker, text, now_s):
    return summarize_requests(tracker.process_partial_result(text.split(), now_s))


def process_final(tracker, text, start_time_s=0):
    words = [
        TimedWord(
            word.lower(),
            start_time_s + index * WORD_DURATION_S,
            start_time_s + (index + 1) * WORD_DURATION_S,
            BACKGROUND_LEVEL_DB if word.isupper() else 0,
        )
        for index, word in enumerate(text.split())
        if word != "."
    ]
    return summarize_requests(tracker.process_final_result(words, words[-1].end_time_s))


@pytest.mark.parametrize(
    ("text", "expected_requests"),
    [
        ("well robot go there please", [("go", "final")]),
        ("hey robot please go there", [("go", "final")]),
        ("good morning . . robot go there . . good dog", [("go", "final")]),
        (f"{TALKER} robot go there NO OTHER", [("go", "final")]),
        (f"{TALKER} robot a big left", [("left", "final")]),
        ("robot follow me", [("follow", "final")]),
        ("the robot stop", [("stop", "final")]),
        ("robot go there stop", [("stop", "bare")]),
        ("robot come here robot go back", [("come", "final"), ("back", "final")]),
        ("on top", [("stop", "alike")]),
    ],
)
def test_final_result_gives_the_commands_addressed_to_the_robot(text, expected_requests, tracker):
    assert process_final(tracker, text) == expected_requests


@pytest.mark.parametrize(
    ("text", "expected_rejection"),
    [
        ("the robot go there", "words_before"),
        ("never let A robot come here", "words_before"),
        ("say . robot come here", "words_before"),
        ("she said okay robot come here", "words_before"),
        (f"{TALKER} never say robot come here", "words_before"),
        ("robot go back TO SLEEP", "words_after"),
        (f"{TALKER} robot go back to sleep", "words_after"),
        ("robot come here . . . never mind", "canceled"),
        ("robot a big left", "no_phrase"),
        ("robot do not follow me", "no_phrase"),
        ("YOU NEVER ASKED . robot come here", "words_before"),
        (f"{TALKER} robot not bit closer", "no_phrase"),
        (f"{TALKER} robot a bit later", "no_phrase"),
    ],
)
def test_phrase_inside_other_speech_is_rejected_with_a_reason(text, expected_rejection, history):
    history.stop_logit = -10
    transcripts = []
    tracker = UtteranceTracker(Phrases(), DEFAULT_LANGUAGE, history, history, transcripts.append)
    assert process_final(tracker, text) == []
    assert [transcript.rejection for transcript in transcripts] == [expected_rejection]


@pytest.mark.parametrize(
    ("text", "context_db", "expected_rejection"),
    [
        (f"{TALKER} robot come here", (-10, -25), "words_before"),
        (f"{TALKER} robot come here AND", (-25, -8), "words_after"),
        (f"{TALKER} robot come here", (-25, -8), None),
        (f"{TALKER} robot come here AND", (-25, -25), None),
        ("A robot come here", (-40, -40), "words_before"),
        ("robot come here AND THEN", (-40, -40), None),
    ],
)
def test_separated_level_tells_the_speakers_quiet_words_from_a_talkers(
    text, context_db, expected_rejection, history
):
    history.context_db = context_db
    transcripts = []
    tracker = UtteranceTracker(Phrases(), DEFAULT_LANGUAGE, history, history, transcripts.append)
    process_final(tracker, text)
    assert transcripts[0].rejection == expected_rejection


def test_separated_level_is_measured_outside_the_polite_words(tracker, history):
    process_final(tracker, f"{TALKER} hey robot come here please AND")
    assert history.context_text == "hey robot come here please"


def test_near_miss_voids_a_motion_phrase_but_not_a_stop(tracker, history):
    history.has_near_miss = True
    assert process_final(tracker, "robot assist me") == []
    assert process_final(tracker, "robot stop", 5) == [("stop", "final")]


def test_determiner_voids_a_phrase_however_quiet_it_is(tracker):
    words = [
        TimedWord(text, index, index + 1, -40 if text == "the" else 0)
        for index, text in enumerate(["the", "robot", "go", "there"])
    ]
    assert tracker.process_final_result(words, 4) == []


def test_words_of_the_previous_utterance_also_void_a_phrase(tracker):
    process_final(tracker, "never say")
    assert process_final(tracker, "robot come here", start_time_s=0.9) == []


@pytest.mark.parametrize(
    ("text", "start_time_s", "expected_requests"),
    [("no wait", 2, [("stop", "cancellation")]), ("good dog", 2, []), ("no wait", 6, [])],
)
def test_cancel_phrase_soon_after_a_command_stops(text, start_time_s, expected_requests, tracker):
    process_final(tracker, "robot come here")
    assert process_final(tracker, text, start_time_s) == expected_requests


def test_cancellation_is_reported_once_from_a_partial_result(tracker, history):
    history.speech_end_time_s = 2
    process_final(tracker, "robot come here")
    assert process_partial(tracker, "no", 2.0) == []
    assert process_partial(tracker, "no", 2.2) == [("stop", "cancellation")]
    assert process_final(tracker, "no", 1.7) == []


def test_another_talker_cannot_cancel_a_command(tracker):
    process_final(tracker, f"{TALKER} robot come here")
    assert process_partial(tracker, "no", 4.0) + process_partial(tracker, "no", 4.2) == []
    assert process_final(tracker, "NO", 3.7) == []


def test_dropped_audio_cancels_a_recent_command_and_voids_the_next_phrase(tracker):
    process_final(tracker, "robot come here")
    assert summarize_requests(tracker.process_gap(2, 6)) == [("stop", "cancellation")]
    assert process_final(tracker, "robot come here", start_time_s=6.1) == []
    assert process_final(tracker, "robot come here", start_time_s=9) == [("come", "final")]


def test_motion_phrase_is_reported_early_once_after_a_delay(tracker):
    assert process_partial(tracker, "robot go there", 1.0) == []
    assert process_partial(tracker, "robot go there", 1.2) == [("go", "early")]
    assert process_partial(tracker, "robot go there", 1.4) == []
    assert process_final(tracker, "robot go there") == [("go", "final")]


@pytest.mark.parametrize(
    ("text", "speech_end_time_s"),
    [("let robot go there", 1), ("robot go there when", 1), ("robot go there", math.inf)],
)
def test_phrase_inside_a_sentence_is_not_reported_early(text, speech_end_time_s, tracker, history):
    history.speech_end_time_s = speech_end_time_s
    assert process_partial(tracker, text, 1.0) + process_partial(tracker, text, 1.2) == []


@pytest.mark.parametrize(("text", "stage"), [("robot stop", "early"), ("stop", "bare")])
def test_stop_is_reported_with_no_delay(text, stage, tracker):
    assert process_partial(tracker, text, 1.0) == [("stop", stage)]


@pytest.mark.parametrize(("text", "stage"), [("stop", "bare"), ("talk shop", "alike")])
def test_single_word_is_reported_once_the_detector_confirms_it(text, stage, tracker, history):
    history.stop_logit = -10
    assert process_partial(tracker, text, 1.0) == []
    history.stop_logit = 0
    assert process_partial(tracker, text, 1.1) == [("stop", stage)]
    assert process_partial(tracker, text, 1.2) == []


def test_detector_cannot_veto_the_stop_phrase(tracker, history):
    history.stop_logit = -10
    assert process_final(tracker, "robot stop") == [("stop", "final")]


def test_detector_completes_a_misheard_stop_phrase(tracker, history):
    history.stop_logit = -1
    assert process_final(tracker, "robot saw") == [("stop", "final")]


@pytest.mark.parametrize("final_text", ["rabbit go there", "robot go there when i tell you"])
def test_early_command_that_the_final_result_rejects_is_retracted(final_text, tracker):
    for now_s in (1.0, 1.2):
        process_partial(tracker, "robot go there", now_s)
    assert process_final(tracker, final_text) == [("go", "retracted")]


def test_final_result_is_due_a_second_after_a_phrase_unless_another_has_begun(tracker):
    process_partial(tracker, "robot go there", 1.0)
    assert not tracker.is_final_result_due(["there", "and"], 1.9)
    assert tracker.is_final_result_due(["there", "and"], 2.0)
    assert not tracker.is_final_result_due(["there", "robot"], 2.0)
    assert tracker.is_final_result_due(["there", "robot"], 3.5)


def test_final_result_is_due_without_a_pause_if_speech_follows_an_early_go(tracker, history):
    for now_s in (1.0, 1.2):
        process_partial(tracker, "robot go there", now_s)
    history.speech_end_time_s = math.inf
    assert not tracker.is_final_result_due("robot go there hold".split(), 2.0)
    assert tracker.is_final_result_due("robot go there when you".split(), 2.0)


def test_final_result_is_due_after_the_name_alone(tracker):
    process_partial(tracker, "and then robot", 1.0)
    assert not tracker.is_final_result_due(["robot", "so", "where"], 2.5)
    assert tracker.is_final_result_due(["robot", "so", "where"], 2.7)


@pytest.mark.parametrize(("rise_db", "is_due"), [(0, False), (10, True), (40, False)])
def test_final_result_is_due_after_a_voice_louder_than_the_talk(rise_db, is_due, tracker, history):
    history.measure_level_db = lambda start_time_s, end_time_s: rise_db * (end_time_s == 3)
    process_partial(tracker, "and then", 3)
    assert tracker.is_final_result_due(["and", "then"], 7) == is_due


@pytest.mark.parametrize("code", LANGUAGES)
def test_rules_use_the_words_of_each_language(code, history):
    language = LANGUAGES[code]
    phrases = Phrases(**build_default_phrases(language, None))
    tracker = UtteranceTracker(phrases, language, history, history)
    come_phrase = phrases.come[0]
    assert process_final(tracker, f"{language.determiners[0]} {come_phrase}") == []
    polite_text = f"{language.opening_words[0]} {come_phrase} {language.closing_phrases[0]}"
    assert process_final(tracker, polite_text, 10) == [("come", "final")]
    assert process_final(tracker, language.cancel_phrases[0], 13) == [("stop", "cancellation")]
    assert process_final(tracker, language.stop_words[-1], 20) == [("stop", "bare")]
