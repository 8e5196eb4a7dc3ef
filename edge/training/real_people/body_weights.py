"""Restores a trainable body net from its int8 TFLite file."""

from pathlib import Path

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from torch import Tensor

from edge.common.arrays import Array
from edge.training.body_net import BodyNet
from edge.training.layers import Conv, to_input_tensor

# Batch normalization cancels the scale of a filter, so that scale only sets its effective learning
# rate. This value is typical after training from scratch.
FILTER_RMS = 0.15


def restore_body_net(model_path: Path, calibration_images: Array) -> BodyNet:
    """Return a net, in evaluation mode, that computes the same function as the file.

    The export folds batch normalization into the convolutions. It is separated again, with the
    statistics of `calibration_images`, a uint8 batch like those that training will use.
    """
    convolutions = iter(_read_convolutions(model_path))

    # The file has the convolutions in the order of execution, which is also that of this hook.
    def restore_layer(layer: Conv, inputs: tuple[Tensor]) -> None:
        convolution = next(convolutions, None)
        if convolution is None:
            return  # a file from release 0.1.0 lacks the last output, which keeps random weights
        weights, bias = convolution
        if layer.norm is None:
            layer.conv.load_state_dict({"weight": weights, "bias": bias})
            return
        scales = weights.square().mean((1, 2, 3)).sqrt().clamp(min=1e-8) / FILTER_RMS
        layer.conv.weight.copy_(weights / scales[:, None, None, None])
        variances, means = torch.var_mean(layer.conv(*inputs), (0, 2, 3))
        layer.norm.load_state_dict(
            {
                "running_mean": means,
                "running_var": variances,
                "weight": scales * (variances + layer.norm.eps).sqrt(),
                "bias": bias + scales * means,
            }
        )

    model = BodyNet().eval()
    hooks = [
        layer.register_forward_pre_hook(restore_layer)
        for layer in model.modules()
        if isinstance(layer, Conv)
    ]
    with torch.no_grad():
        model(to_input_tensor(calibration_images))
    for hook in hooks:
        hook.remove()
    model.to(memory_format=torch.channels_last)
    return model


def _read_convolutions(model_path: Path) -> list[tuple[Tensor, Tensor]]:
    """Return the dequantized weights, in PyTorch's layout, and the bias of each convolution."""
    model = flatbuffer_utils.convert_bytearray_to_object(model_path.read_bytes())
    (subgraph,) = model.subgraphs

    def dequantize_tensor(index: int, dtype: type) -> Tensor:
        tensor = subgraph.tensors[index]
        values = model.buffers[tensor.buffer].data.view(dtype).reshape(tensor.shape)
        return torch.tensor((values.T * tensor.quantization.scale).T, dtype=torch.float32)

    convolutions = []
    for operator in subgraph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D:
            _, weights_index, bias_index = operator.inputs
            weights = dequantize_tensor(weights_index, np.int8).permute(0, 3, 1, 2)
            convolutions.append((weights, dequantize_tensor(bias_index, np.int32)))
    return convolutions
