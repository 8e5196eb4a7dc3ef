"""The file format of a mode model: one MessagePack map. Its key names are released."""

from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from edge.common.arrays import Array
from edge.common.stored_format import StoredFormat
from edge.teleop.encoder import FeatureEncoder
from edge.teleop.features import ColumnScaling
from edge.teleop.maps import ModeMaps

MODE_MODEL_FORMAT = StoredFormat("yonder-mode-model", 1)
STORED_DTYPE = "<f8"
# Above any value that a table may hold, and within the range of float32.
MAX_STORED_VALUE = 1e30


class StoredArray(Struct, frozen=True, kw_only=True):
    """An array as little-endian float64 values in row-major order."""

    shape: tuple[int, ...] = field(name="shape")
    data: bytes = field(name="float64")

    @classmethod
    def from_array(cls, array: Array) -> Self:
        return cls(shape=array.shape, data=array.astype(STORED_DTYPE).tobytes())

    def to_array(self) -> Array:
        """Return a NumPy view of `data`, without copying it. Raise ValueError if it is damaged."""
        array = np.frombuffer(self.data, STORED_DTYPE).reshape(self.shape)
        if not (np.abs(array) <= MAX_STORED_VALUE).all():
            raise ValueError(f"an array has NaN, or a value beyond {MAX_STORED_VALUE:g}")
        return array


class StoredModeModel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The content of the file. FeatureEncoder, ColumnScaling and ModeMaps describe the fields."""

    format_name: str = field(name="format", default=MODE_MODEL_FORMAT.name)
    format_version: int = field(name="version", default=MODE_MODEL_FORMAT.version)
    columns: list[str] = field(name="columns")
    modes: Annotated[list[str], Meta(min_length=1)] = field(name="modes")
    use_scalar_command: bool = field(name="scalar")
    use_baseline: bool = field(name="plain")
    row_interval_s: Annotated[float, Meta(gt=0)] = field(name="row_s")
    minimum: StoredArray = field(name="low")
    value_range: StoredArray = field(name="span")
    default_values: StoredArray = field(name="usual")
    feature_weights: StoredArray = field(name="weights")
    is_command_column: StoredArray = field(name="commands")
    input_noise: StoredArray = field(name="jitter")
    match_distance: Annotated[float, Meta(ge=1e-6, le=1e6)] = field(name="match")
    transition_map: StoredArray = field(name="transitions")
    measurement_map: StoredArray = field(name="measurements")


def serialize_model(encoder: FeatureEncoder, maps: ModeMaps) -> bytes:
    """Return the content of a mode model file."""
    stored = StoredModeModel(
        columns=encoder.columns,
        modes=maps.modes,
        use_scalar_command=encoder.use_scalar_command,
        use_baseline=maps.use_baseline,
        row_interval_s=encoder.row_interval_s,
        minimum=StoredArray.from_array(encoder.scaling.minimum),
        value_range=StoredArray.from_array(encoder.scaling.value_range),
        default_values=StoredArray.from_array(encoder.scaling.default_values),
        feature_weights=StoredArray.from_array(encoder.feature_weights),
        is_command_column=StoredArray.from_array(encoder.is_command_column),
        input_noise=StoredArray.from_array(maps.input_noise),
        match_distance=maps.match_distance,
        transition_map=StoredArray.from_array(maps.transition_map),
        measurement_map=StoredArray.from_array(maps.measurement_map),
    )
    return msgspec.msgpack.encode(stored)


def parse_model(content: bytes) -> tuple[FeatureEncoder, ModeMaps]:
    """Invert `serialize_model`. Raise ValueError if `content` is not a supported mode model."""
    document = msgspec.msgpack.decode(content)
    # Checked first, so that a later version is reported as such and not as a schema error.
    MODE_MODEL_FORMAT.check_header(document)
    stored = msgspec.convert(document, StoredModeModel)
    encoder = FeatureEncoder(
        columns=stored.columns,
        row_interval_s=stored.row_interval_s,
        scaling=ColumnScaling(
            minimum=stored.minimum.to_array(),
            value_range=stored.value_range.to_array(),
            default_values=stored.default_values.to_array(),
        ),
        feature_weights=stored.feature_weights.to_array(),
        is_command_column=stored.is_command_column.to_array() > 0,
        use_scalar_command=stored.use_scalar_command,
    )
    maps = ModeMaps(
        modes=stored.modes,
        transition_map=stored.transition_map.to_array(),
        measurement_map=stored.measurement_map.to_array(),
        input_noise=stored.input_noise.to_array(),
        match_distance=stored.match_distance,
        use_baseline=stored.use_baseline,
    )
    return encoder, maps
