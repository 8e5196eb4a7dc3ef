"""The options of `yonder train pointing`. Imports no NumPy, so that `--help` stays fast."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from edge.errors import InputError

MIN_EFFORT = 0.001
MAX_EFFORT = 10


class Topology(StrEnum):
    """The inputs and layer sizes of the Gabor cascade's MLPs.

    GUIDED adds the body net's outputs to the Gabor features. PAPER has the layer sizes of
    Richarz et al. (2007), on the Gabor features alone.
    """

    GUIDED = "guided"
    PAPER = "paper"


class Optimizer(StrEnum):
    """The optimizer of the Gabor cascade's MLPs. Richarz et al. (2007) use RPROP."""

    ADAM = "adam"
    RPROP = "rprop"


@dataclass(frozen=True, kw_only=True)
class PointingTrainingOptions:
    """What to train, and on which data.

    Attributes:
        seed: Seeds the rendering and the training.
        rooms_directory: Photos without people, for backgrounds.
        excluded_rooms_path: A text file of names in `rooms_directory` to skip, one per line.
        photo_directory: Photos of real pointing with a `labels.csv`, for the Gabor cascade.
        datasets_directory: Clones of the public data sets, for the stages that learn from real
            people. Without it, the shipped person detector and arm state nets are copied.
        base_models_directory: Models that are trained on renders alone. They are copied instead
            of trained, so that only the stages of `datasets_directory` run.
        is_cascade_only: Train only the Gabor cascade, and copy the other shipped models.
        topology: See `Topology`.
        optimizer: See `Optimizer`.
        effort: A factor on every number of examples and steps.
    """

    seed: int = 0
    rooms_directory: Path | None = None
    excluded_rooms_path: Path | None = None
    photo_directory: Path | None = None
    datasets_directory: Path | None = None
    base_models_directory: Path | None = None
    is_cascade_only: bool = False
    topology: Topology = Topology.GUIDED
    optimizer: Optimizer = Optimizer.ADAM
    effort: float = 1.0

    def __post_init__(self) -> None:
        if not MIN_EFFORT <= self.effort <= MAX_EFFORT:
            raise InputError(
                f"effort={self.effort} is outside [{MIN_EFFORT}, {MAX_EFFORT}]; the default is 1"
            )
        if self.is_cascade_only and self.datasets_directory:
            raise InputError(
                f"datasets_directory={self.datasets_directory} trains the person detector, which "
                "--cascade-only copies; omit one of the two options"
            )
        if self.base_models_directory and (self.photo_directory or not self.datasets_directory):
            raise InputError(
                f"base_models_directory={self.base_models_directory} replaces every stage but "
                "those of --datasets; give --datasets, and omit --photos"
            )

    @property
    def manifest_fields(self) -> dict[str, object]:
        """The options that the models' manifest records, under their stored names."""
        return {
            "seed": self.seed,
            "cascade_only": self.is_cascade_only,
            "topology": self.topology.value,
            "optimiser": self.optimizer.value,
            "effort": self.effort,
        }

    def scale_count(self, count: int, minimum: int = 2) -> int:
        """Return `count` multiplied by `effort`, and at least `minimum`."""
        return max(round(count * self.effort), minimum)
