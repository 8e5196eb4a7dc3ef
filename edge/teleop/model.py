"""A trained operator-mode model."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from edge.common.arguments import check_path
from edge.common.atomic_write import write_file_atomically
from edge.errors import InputError
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.maps import ModeMaps
from edge.teleop.model_file import parse_model, serialize_model
from edge.teleop.particle_filter import ModeRecognizer

logger = logging.getLogger(__name__)

# Bounds the memory that is used if the path names some other, large file.
MAX_FILE_SIZE_BYTES = 100_000_000


@dataclass(frozen=True)
class ModeModel:
    """The result of `yonder mode train`. It is immutable, so several recognizers can share it."""

    encoder: FeatureEncoder
    maps: ModeMaps

    @property
    def columns(self) -> list[str]:
        """The names of the log columns that the model reads, in order."""
        return self.encoder.columns

    @property
    def modes(self) -> list[str]:
        """The names of the modes that the model distinguishes."""
        return self.maps.modes

    def recogniser(self, seed: int = 0) -> ModeRecognizer:
        """Create a particle filter for one stream of rows. `seed` makes its output repeatable."""
        return ModeRecognizer(self.encoder, self.maps, seed)

    def save(self, path: Path) -> None:
        """Write the model to `path`, replacing any existing file atomically."""
        write_file_atomically(path, serialize_model(self.encoder, self.maps))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file that `yonder mode train` or `save` wrote.

        Raises:
            InputError: The file is unreadable, damaged, or of another format or a later version.
        """
        model_path = check_path("path", path)
        try:
            with model_path.open("rb") as file:
                model = cls(*parse_model(file.read(MAX_FILE_SIZE_BYTES)))
            # One trial step detects arrays whose shapes do not agree with each other.
            model.recogniser().update(model.encoder.scaling.default_values)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"cannot load the model {path} ({error}); name one from `yonder mode train`"
            ) from error
        logger.info("loaded the mode model %s: modes=%s", path, model.modes)
        return model
