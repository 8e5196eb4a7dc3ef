"""The wrapper around LiteRT's interpreter that all of Yonder's models run through."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from edge.common.arrays import Array
from edge.errors import SetupError
from edge.inference.mapped_file import release_mapped_pages
from edge.inference.startup_message import suppress_startup_message

logger = logging.getLogger(__name__)

INT8_MIN = -128
INT8_MAX = 127
UINT8_MAX = 255
SIGN_BIT = 0x80
# For a smaller model, releasing its file's pages is not worth the time.
MIN_RELEASED_FILE_BYTES = 400_000


class _OutputTensor(NamedTuple):
    """An output's index and quantization. Real value = (stored value - zero_point) * scale."""

    tensor_index: int
    scale: np.float32  # 0 if the tensor is not quantized
    zero_point: np.float32


class TFLiteModel:
    """A float or int8 model with one input, run on one thread. An instance is not thread-safe.

    Args:
        path: The .tflite file.

    Attributes:
        input_shape: The shape of the input, without the batch axis.

    Raises:
        SetupError: The file is missing or is not a valid model.
    """

    def __init__(self, path: Path) -> None:
        try:
            self._interpreter = Interpreter(model_path=str(path), num_threads=1)
            with suppress_startup_message():
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise SetupError(f"cannot load {path} ({error}); reinstall or retrain it") from error
        if path.stat().st_size > MIN_RELEASED_FILE_BYTES:
            release_mapped_pages(path)
        (input_details,) = self._interpreter.get_input_details()
        self.input_shape: tuple[int, ...] = tuple(input_details["shape"][1:].tolist())
        self._input_index = input_details["index"]
        self._input_dtype = input_details["dtype"]
        self._input_scale, self._input_zero_point = input_details["quantization"]
        self._outputs = [
            _OutputTensor(details["index"], *np.array(details["quantization"], np.float32))
            for details in self._interpreter.get_output_details()
        ]
        logger.debug("Loaded %s with input shape %s", path, self.input_shape)

    def run_inference(self, values: Array) -> list[Array]:
        """Run the model on one example.

        Args:
            values: As many elements as `input_shape` holds: either floats, or a uint8 image for
                a model whose input range is 0 to 1.

        Returns:
            The outputs in the model file's order, as floats and without the batch axis.
        """
        batch = self._convert_input(values).reshape(1, *self.input_shape)
        self._interpreter.set_tensor(self._input_index, batch)
        self._interpreter.invoke()
        return [self._read_output(output) for output in self._outputs]

    def run_each(self, examples: Array) -> list[Array]:
        """Like `run_inference` for each of a batch of examples; each output has the batch axis.

        Converting all inputs and outputs at once saves most of the time of a small model.
        """
        interpreter = self._interpreter
        stored_outputs: list[list[Array]] = [[] for _ in self._outputs]
        for batch in self._convert_input(examples).reshape(-1, 1, *self.input_shape):
            interpreter.set_tensor(self._input_index, batch)
            interpreter.invoke()
            for output, values in zip(self._outputs, stored_outputs, strict=True):
                values.append(interpreter.get_tensor(output.tensor_index))
        return list(map(_dequantize, map(np.concatenate, stored_outputs), self._outputs))

    def _convert_input(self, values: Array) -> Array:
        is_quantized = self._input_dtype == np.int8
        if values.dtype == np.uint8:
            if is_quantized:
                # The exporter gives image models an input scale of 1/255 and a zero point of
                # -128, so quantization is the subtraction of 128: a flip of the sign bit.
                return (values ^ SIGN_BIT).view(np.int8)
            values = values * np.float32(1 / UINT8_MAX)
        elif is_quantized:
            values = np.rint(values / self._input_scale + self._input_zero_point)
            values = values.clip(INT8_MIN, INT8_MAX)
        return values.astype(self._input_dtype, copy=False)

    def _read_output(self, output: _OutputTensor) -> Array:
        return _dequantize(self._interpreter.get_tensor(output.tensor_index)[0], output)


def _dequantize(values: Array, output: _OutputTensor) -> Array:
    return (values - output.zero_point) * output.scale if output.scale != 0 else values


def create_reference_interpreter(model_content: bytes) -> Any:
    """Return a slow LiteRT interpreter in which every intermediate tensor can be read.

    The default XNNPACK delegate is disabled, because it does not write intermediate tensors.
    """
    interpreter = Interpreter(
        model_content=model_content,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    return interpreter
