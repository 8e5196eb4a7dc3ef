"""Converts a trained PyTorch model to an int8 TFLite file.

Every TFLite tensor has the shape (1, height, width, channels); a vector has height and width 1.
"""

import operator
from pathlib import Path
from typing import Any, override

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, fx, nn
from torch.fx.passes.shape_prop import ShapeProp
from torch.nn.utils.fusion import fuse_conv_bn_eval

from edge.common.arrays import Array
from edge.common.atomic_write import write_file_atomically
from edge.inference import graph as tflite
from edge.training.convolution import create_convolution
from edge.training.layers import Conv, Dense, GlobalAveragePool, to_input_tensor
from edge.training.quantization import ValueRange, measure_activation_ranges, quantize_graph

FUNCTION_OPCODES = {
    operator.add: schema.BuiltinOperator.ADD,
    operator.mul: schema.BuiltinOperator.MUL,
    torch.sigmoid: schema.BuiltinOperator.LOGISTIC,
    torch.relu: schema.BuiltinOperator.RELU,
    torch.tanh: schema.BuiltinOperator.TANH,
    nn.functional.hardswish: schema.BuiltinOperator.HARD_SWISH,
}
SUPPORTED_LAYERS = (Conv, Dense, GlobalAveragePool, nn.Upsample, nn.MaxPool2d, nn.Dropout)


def export_model(
    model: nn.Module,
    calibration_inputs: Array,
    output_path: Path,
    float_directory: Path | None = None,
) -> None:
    """Quantize `model` to int8 and write it as a TFLite file.

    Args:
        model: A model made of `SUPPORTED_LAYERS`, the functions in `FUNCTION_OPCODES`, and slices
            `x[:, start:stop]` of channels. It returns a tensor, or a tuple or NamedTuple of them.
        calibration_inputs: A batch of typical inputs, which sets the int8 range of each
            activation: uint8 images, float images (both NHWC) or float vectors.
        output_path: The file to write. Missing parent directories are created.
        float_directory: If given, the unquantized model is written there under the same name.

    Raises:
        TypeError: `model` uses an operation that cannot be converted.
    """
    float_graph = _convert_model(model, calibration_inputs[0])
    is_image_model = calibration_inputs.dtype == np.uint8
    float_inputs = calibration_inputs / 255 if is_image_model else calibration_inputs
    float_inputs = float_inputs.reshape(-1, *float_graph.input.shape[1:])
    activation_ranges = measure_activation_ranges(float_graph, float_inputs)
    if is_image_model:
        # The runtime quantizes uint8 pixels by subtracting 128, which needs exactly this range.
        activation_ranges[0] = ValueRange(0, 1)
    int8_graph = quantize_graph(float_graph, activation_ranges)
    write_file_atomically(output_path, tflite.serialize_graph(int8_graph))
    if float_directory:
        float_path = float_directory / output_path.name
        write_file_atomically(float_path, tflite.serialize_graph(float_graph))


class _LayerTracer(fx.Tracer):
    """Records each supported layer as one node, and a NamedTuple of outputs as a plain tuple."""

    @override
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, SUPPORTED_LAYERS)

    @override
    def create_arg(self, a: Any) -> Any:
        return super().create_arg(tuple(a) if isinstance(a, tuple) else a)


def _convert_model(model: nn.Module, example_input: Array) -> tflite.Graph:
    """Return the float graph of `model`. `example_input` has no batch axis."""
    traced_model = fx.GraphModule(model.eval(), _LayerTracer().trace(model))
    with torch.no_grad():
        ShapeProp(traced_model).propagate(to_input_tensor(example_input[None]))
    input_node, *operation_nodes, output_node = traced_model.graph.nodes
    tensors = {input_node: _create_node_tensor(input_node)}
    operators: list[tflite.Operator] = []
    for node in operation_nodes:
        inputs = [tensors[argument] for argument in node.all_input_nodes]
        layer = traced_model.get_submodule(node.target) if node.op == "call_module" else None
        if isinstance(layer, nn.Dropout):
            tensors[node] = inputs[0]
            continue
        output = _create_node_tensor(node)
        tensors[node] = output
        if layer is None:
            operators.append(_convert_function(node, inputs, output))
        elif isinstance(layer, Conv | Dense):
            operators += _convert_convolution(layer, inputs[0], output)
        elif isinstance(layer, nn.Upsample):
            operators.append(_convert_upsampling(inputs[0], output))
        else:
            operators.append(_convert_pooling(layer, inputs[0], output))
    outputs = [tensors[node] for node in output_node.all_input_nodes]
    return tflite.Graph(input=tensors[input_node], operators=operators, outputs=outputs)


def _create_node_tensor(node: fx.Node) -> tflite.Tensor:
    _, channel_count, *height_and_width = node.meta["tensor_meta"].shape
    return tflite.Tensor(shape=(1, *(height_and_width or (1, 1)), channel_count), name=node.name)


def _convert_function(
    node: fx.Node, inputs: list[tflite.Tensor], output: tflite.Tensor
) -> tflite.Operator:
    if node.target in FUNCTION_OPCODES:
        return tflite.Operator(opcode=FUNCTION_OPCODES[node.target], inputs=inputs, output=output)
    match node.args:
        case (_, (slice(), slice(start=first_channel))) if node.target is operator.getitem:
            begin = tflite.create_constant(np.array((0, 0, 0, first_channel or 0), np.int32))
            size = tflite.create_constant(np.array(output.shape, np.int32))
            return tflite.Operator(
                opcode=schema.BuiltinOperator.SLICE, inputs=[*inputs, begin, size], output=output
            )
    raise TypeError(
        f"cannot export the operation {node.name!r}; use only SUPPORTED_LAYERS, the functions in "
        "FUNCTION_OPCODES and slices of channels"
    )


def _convert_upsampling(source: tflite.Tensor, output: tflite.Tensor) -> tflite.Operator:
    output_size = tflite.create_constant(np.array(output.shape[1:3], np.int32))
    return tflite.Operator(
        opcode=schema.BuiltinOperator.RESIZE_BILINEAR,
        inputs=[source, output_size],
        output=output,
        options=schema.ResizeBilinearOptionsT(halfPixelCenters=True),
    )


def _convert_pooling(
    layer: nn.Module, source: tflite.Tensor, output: tflite.Tensor
) -> tflite.Operator:
    """Convert a pooling layer whose windows do not overlap, so that the shapes give their size."""
    window_height = source.shape[1] // output.shape[1]
    window_width = source.shape[2] // output.shape[2]
    options = schema.Pool2DOptionsT(
        padding=schema.Padding.VALID,
        strideW=window_width,
        strideH=window_height,
        filterWidth=window_width,
        filterHeight=window_height,
    )
    opcodes = schema.BuiltinOperator
    opcode = opcodes.MAX_POOL_2D if isinstance(layer, nn.MaxPool2d) else opcodes.AVERAGE_POOL_2D
    return tflite.Operator(opcode=opcode, inputs=[source], output=output, options=options)


def _convert_convolution(
    layer: Conv | Dense, source: tflite.Tensor, output: tflite.Tensor
) -> list[tflite.Operator]:
    operators = []
    weights: Tensor
    bias: Tensor
    if isinstance(layer, Dense):
        weights = layer.linear.weight
        bias = layer.linear.bias
        stride = 1
        is_depthwise = False
    else:
        conv = layer.conv if layer.norm is None else fuse_conv_bn_eval(layer.conv, layer.norm)
        assert conv.bias is not None
        weights = conv.weight
        bias = conv.bias
        stride = conv.stride[0]
        is_depthwise = conv.groups > 1
        if layer.padding > 0:
            operators.append(_create_padding(source, layer.padding))
            source = operators[0].output

    convolution = create_convolution(
        source,
        output,
        weights=weights.detach().numpy(),
        bias=bias.detach().numpy(),
        has_relu=layer.has_relu,
        stride=stride,
        is_depthwise=is_depthwise,
    )
    return [*operators, convolution]


def _create_padding(source: tflite.Tensor, padding: int) -> tflite.Operator:
    """Return an operator that pads the height and width symmetrically, as PyTorch does.

    TFLite's SAME padding is asymmetric at stride 2. XNNPACK fuses this operator into the
    convolution that follows, so it costs no time.
    """
    paddings = np.array([[0, 0], [padding, padding], [padding, padding], [0, 0]], np.int32)
    return tflite.Operator(
        opcode=schema.BuiltinOperator.PAD,
        inputs=[source, tflite.create_constant(paddings)],
        output=tflite.Tensor(shape=tuple((source.shape + paddings.sum(1)).tolist())),
    )
