"""The files in a strategy model's directory. Their names and the manifest's keys are released."""

from typing import Annotated

from msgspec import Meta, Struct, field

from edge.common.stored_format import StoredFormat
from edge.strategy.familiarity import FamiliarityLimits

STRATEGY_MODEL_FORMAT = StoredFormat("yonder-strategy-model", 1)
STRATEGY_CLASSIFIER_FILE_NAME = "strategy.tflite"
# Present only in a model that was trained on video.
FRAME_CLASSIFIER_FILE_NAME = "frames.tflite"


class StrategyManifest(Struct, frozen=True, kw_only=True):
    """The keys of `manifest.json` that recognition reads.

    Attributes:
        sub_tasks: The name of each column of the history matrix.
        strategies: The name of each output of the strategy classifier.
        sub_task_gain: The Kalman gain that smooths the sub-task probabilities.
        strategy_gain: The Kalman gain that smooths the strategy probabilities.
        familiarity: None in a model of release 0.1.0, which finds no episode unfamiliar.
    """

    sub_tasks: list[str] = field(name="sub_tasks")
    strategies: list[str] = field(name="strategies")
    sub_task_gain: Annotated[float, Meta(gt=0, le=1)] = field(name="sub_task_gain")
    strategy_gain: Annotated[float, Meta(gt=0, le=1)] = field(name="strategy_gain")
    familiarity: FamiliarityLimits | None = field(name="familiarity", default=None)
