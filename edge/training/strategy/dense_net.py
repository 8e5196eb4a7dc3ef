"""The strategy classifier's network, in NumPy, so that training on tables needs no PyTorch.

The logits are the sum of a linear model of the summary rows, which a few episodes suffice to
train, and an MLP with one hidden layer over the whole input.
"""

from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge.common.arrays import Array
from edge.inference import graph as tflite
from edge.inference.activations import apply_softmax
from edge.training.convolution import create_convolution

HIDDEN_WIDTH = 96
INPUT_DROPOUT = 0.15
HIDDEN_DROPOUT = 0.3
LABEL_SMOOTHING = 0.02

BATCH_SIZE = 128
STEP_COUNT = 900
# The learning rate rises linearly to its peak over the first steps, and falls to zero at the end.
PEAK_LEARNING_RATE = 5e-3
WARMUP_STEP_COUNT = 18
DECAY_STEP_COUNT = 540
WEIGHT_DECAY = 0.5
GRADIENT_MEAN_DECAY = 0.9
GRADIENT_SQUARE_DECAY = 0.999
ADAM_EPSILON = 1e-8


class DenseLayers(NamedTuple):
    """Each layer's weights, of shape (inputs + 1, outputs). The last row is the bias."""

    summary: Array
    hidden: Array
    output: Array


def fit_layers(
    inputs: Array, labels: Array, *, summary_size: int, rng: np.random.Generator
) -> DenseLayers:
    """Minimize the cross-entropy with AdamW.

    Args:
        inputs: Float32 of shape (samples, features). The summary rows are the first features.
        labels: The class index of each sample. Every class occurs.
    """
    class_count = labels.max() + 1
    layers = DenseLayers(
        summary=_create_layer(summary_size, class_count, rng),
        hidden=_create_layer(inputs.shape[1], HIDDEN_WIDTH, rng),
        output=_create_layer(HIDDEN_WIDTH, class_count, rng),
    )
    targets = (1 - LABEL_SMOOTHING) * np.eye(class_count, dtype=np.float32)
    targets += LABEL_SMOOTHING / class_count
    gradient_means = [np.zeros_like(weights) for weights in layers]
    gradient_squares = [np.zeros_like(weights) for weights in layers]
    for step in range(1, STEP_COUNT + 1):
        indices = rng.integers(len(labels), size=BATCH_SIZE)
        gradients = compute_gradients(layers, inputs[indices], targets[labels[indices]], rng)
        learning_rate = PEAK_LEARNING_RATE * min(
            step / WARMUP_STEP_COUNT, 1, (STEP_COUNT + 1 - step) / DECAY_STEP_COUNT
        )
        for weights, gradient, mean, square in zip(
            layers, gradients, gradient_means, gradient_squares, strict=True
        ):
            mean += (1 - GRADIENT_MEAN_DECAY) * (gradient - mean)
            square += (1 - GRADIENT_SQUARE_DECAY) * (gradient**2 - square)
            scale = np.sqrt(square / (1 - GRADIENT_SQUARE_DECAY**step)) + ADAM_EPSILON
            weights *= 1 - learning_rate * WEIGHT_DECAY
            weights -= learning_rate / (1 - GRADIENT_MEAN_DECAY**step) * mean / scale
    return layers


def compute_gradients(
    layers: DenseLayers, inputs: Array, targets: Array, rng: np.random.Generator
) -> DenseLayers:
    """Return the gradient of the mean cross-entropy with `targets`, under random dropout."""
    summary_inputs = inputs[:, : len(layers.summary) - 1]
    hidden_inputs = inputs * _draw_dropout_factors(inputs.shape, INPUT_DROPOUT, rng)
    hidden_sums = _apply_layer(layers.hidden, hidden_inputs)
    hidden_factors = _draw_dropout_factors(hidden_sums.shape, HIDDEN_DROPOUT, rng)
    hidden_factors *= hidden_sums > 0  # ReLU
    hidden_outputs = hidden_sums * hidden_factors
    logits = _apply_layer(layers.summary, summary_inputs)
    logits += _apply_layer(layers.output, hidden_outputs)

    logit_gradients = (apply_softmax(logits) - targets) / len(inputs)
    hidden_gradients = logit_gradients @ layers.output[:-1].T * hidden_factors
    return DenseLayers(
        summary=_compute_layer_gradient(summary_inputs, logit_gradients),
        hidden=_compute_layer_gradient(hidden_inputs, hidden_gradients),
        output=_compute_layer_gradient(hidden_outputs, logit_gradients),
    )


def build_graph(layers: DenseLayers) -> tflite.Graph:
    """Return the network as a float TFLite graph."""
    inputs = _create_vector(len(layers.hidden) - 1)
    summary_inputs = _create_vector(len(layers.summary) - 1)
    slice_bounds = np.array([(0, 0, 0, 0), summary_inputs.shape], np.int32)
    summary_slice = tflite.Operator(
        opcode=schema.BuiltinOperator.SLICE,
        inputs=[inputs, *map(tflite.create_constant, slice_bounds)],
        output=summary_inputs,
    )
    summary = _create_dense_operator(layers.summary, summary_inputs, has_relu=False)
    hidden = _create_dense_operator(layers.hidden, inputs, has_relu=True)
    output = _create_dense_operator(layers.output, hidden.output, has_relu=False)
    addition = tflite.Operator(
        opcode=schema.BuiltinOperator.ADD,
        inputs=[summary.output, output.output],
        output=_create_vector(layers.output.shape[1]),
    )
    operators = [summary_slice, summary, hidden, output, addition]
    return tflite.Graph(input=inputs, operators=operators, outputs=[addition.output])


def _create_layer(input_count: int, output_count: int, rng: np.random.Generator) -> Array:
    bound = input_count**-0.5
    return rng.uniform(-bound, bound, (input_count + 1, output_count)).astype(np.float32)


def _apply_layer(weights: Array, inputs: Array) -> Array:
    return np.asarray(inputs @ weights[:-1] + weights[-1])


def _compute_layer_gradient(inputs: Array, output_gradients: Array) -> Array:
    return np.vstack([inputs.T @ output_gradients, output_gradients.sum(0)])


def _draw_dropout_factors(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> Array:
    return np.asarray((rng.random(shape, np.float32) >= rate) * np.float32(1 / (1 - rate)))


def _create_vector(size: int) -> tflite.Tensor:
    return tflite.Tensor(shape=(1, 1, 1, size))


def _create_dense_operator(
    weights: Array, source: tflite.Tensor, *, has_relu: bool
) -> tflite.Operator:
    output = _create_vector(weights.shape[1])
    return create_convolution(
        source, output, weights=weights[:-1].T, bias=weights[-1], has_relu=has_relu
    )
