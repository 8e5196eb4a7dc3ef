"""Builds TFLite convolutions from NumPy weights, so that it needs no PyTorch."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge.common.arrays import Array
from edge.inference import graph as tflite


def create_convolution(
    source: tflite.Tensor,
    output: tflite.Tensor,
    *,
    weights: Array,
    bias: Array,
    has_relu: bool,
    stride: int = 1,
    is_depthwise: bool = False,
) -> tflite.Operator:
    """Return a convolution without padding.

    Args:
        weights: Shape (outputs, inputs, height, width), as in PyTorch; or (outputs, inputs) for a
            dense layer. As a 1x1 convolution, that gets a weight scale per output in every TFLite
            runtime.
    """
    if weights.ndim == 2:
        weights = weights[..., None, None]
    activations = schema.ActivationFunctionType
    common_options = {
        "padding": schema.Padding.VALID,
        "strideW": stride,
        "strideH": stride,
        "fusedActivationFunction": activations.RELU if has_relu else activations.NONE,
    }
    if is_depthwise:
        opcode = schema.BuiltinOperator.DEPTHWISE_CONV_2D
        options = schema.DepthwiseConv2DOptionsT(**common_options, depthMultiplier=1)
        kernel = weights.transpose(1, 2, 3, 0)
    else:
        opcode = schema.BuiltinOperator.CONV_2D
        options = schema.Conv2DOptionsT(**common_options)
        kernel = weights.transpose(0, 2, 3, 1)
    constants = [tflite.create_constant(values) for values in (np.ascontiguousarray(kernel), bias)]
    return tflite.Operator(
        opcode=opcode, inputs=[source, *constants], output=output, options=options
    )
