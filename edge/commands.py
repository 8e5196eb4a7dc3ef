"""The commands that a user can give. The values appear in configs, the HTTP API and field logs."""

from enum import StrEnum

from msgspec import Struct


class Command(StrEnum):
    """Each command has a default phrase, and all but STOP have a task class."""

    STOP = "stop"
    GO = "go"
    COME = "come"
    FOLLOW = "follow"
    BACK = "back"
    WATCH = "watch"
    ASSIST = "assist"
    LEFT = "left"
    RIGHT = "right"
    CLOSER = "closer"
    FURTHER = "further"


class CommandSource(StrEnum):
    """The input through which a command was given."""

    VOICE = "voice"
    KEYBOARD = "key"
    BUTTON = "button"
    SIGNAL = "signal"
    CONSOLE = "console"
    DEMO_SCENE = "scene"
    DEMO_KEY = "demo key"


class RecognitionStage(StrEnum):
    """How far speech recognition has got with a command. Other sources are always FINAL."""

    EARLY = "early"  # in a partial result; FINAL or RETRACTED follows
    FINAL = "final"
    RETRACTED = "retracted"  # the final result does not contain the EARLY command
    BARE_STOP = "bare"  # the word "stop" without the rest of its phrase
    SIMILAR_TO_STOP = "alike"  # a word that sounds like "stop"
    CANCELLATION = "cancellation"  # a stop, from words such as "no, wait" just after a command


class CommandRequest(Struct, frozen=True, kw_only=True, tag="Heard"):
    """A command as the decision state machine receives it.

    Attributes:
        time_s: When the phrase ended or the key was pressed, by `time.monotonic()`. The speech
            recognizer counts from its first sample instead, and the service converts that.
        target: Only for GO from a program: where to drive instead of a pointed spot, in meters
            ahead of the middle of the axle and to its left.
    """

    command: Command
    time_s: float
    stage: RecognitionStage = RecognitionStage.FINAL
    source: CommandSource = CommandSource.VOICE
    target: tuple[float, float] | None = None
