"""Reduces Google's BlazePose models to the parts that Yonder uses. No weight changes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge.inference.graph import Operator, Tensor, create_constant, parse_graph, serialize_graph
from edge.people.blazepose import LANDMARK_WINDOW, LandmarkOutputs

# Tensor indices in the pinned pose_landmark_full.tflite. The segmentation mask is not used.
LANDMARK_OUTPUT_INDICES = LandmarkOutputs(
    image_points=336, world_points=338, presence_logit=340, heatmap=298
)
# The same in the pinned pose_landmark_heavy.tflite, which labels photos for training.
TEACHER_OUTPUT_INDICES = LandmarkOutputs(
    image_points=695, world_points=697, presence_logit=699, heatmap=641
)
# Tensor indices in the pinned pose_detection.tflite: scores and boxes for each of three grids.
DETECTOR_OUTPUT_INDICES = (379, 391, 404, 415, 427, 439)
# The regression head's input is this many cells square: the original 256 px at a stride of 32.
HEAD_GRID_SIZE = 8
UPSAMPLING_FACTOR = 2


def trim_detector(model_content: bytes) -> bytes:
    """Store the detector's sparse weights dense, so that the robot holds only one copy of them."""
    return serialize_graph(parse_graph(model_content, DETECTOR_OUTPUT_INDICES))


def trim_landmarks(
    model_content: bytes, output_indices: LandmarkOutputs[int] = LANDMARK_OUTPUT_INDICES
) -> bytes:
    """Give the landmark model a narrower input, since people are taller than they are wide.

    The backbone and the heatmap are convolutional and accept any size. The regression head needs
    its original grid, so the backbone's smaller output is padded with zeros to that size.
    """
    graph = parse_graph(model_content, output_indices)
    # Only the head reduces the grid further.
    is_head_operator = [operator.output.shape[1] < HEAD_GRID_SIZE for operator in graph.operators]
    head_start_index = is_head_operator.index(True)
    backbone_output = graph.operators[head_start_index].inputs[0]
    head_input = Tensor(shape=backbone_output.shape)

    graph.input.shape = (1, LANDMARK_WINDOW.height, LANDMARK_WINDOW.width, 3)
    for operator, is_in_head in zip(graph.operators, is_head_operator, strict=True):
        if is_in_head:
            operator.inputs = [
                head_input if tensor is backbone_output else tensor for tensor in operator.inputs
            ]
        else:
            _update_output_shape(operator)

    _, row_count, column_count, _ = backbone_output.shape
    bottom_padding = HEAD_GRID_SIZE - row_count
    side_padding = (HEAD_GRID_SIZE - column_count) // 2
    padding = np.array([[0, 0], [0, bottom_padding], [side_padding] * 2, [0, 0]], np.int32)
    pad_operator = Operator(
        opcode=schema.BuiltinOperator.PAD,
        inputs=[backbone_output, create_constant(padding)],
        output=head_input,
    )
    graph.operators.insert(head_start_index, pad_operator)
    return serialize_graph(graph)


def _update_output_shape(operator: Operator) -> None:
    """Compute the height and width of the operator's output from those of its input."""
    size = np.array(operator.inputs[0].shape[1:3], np.int32)
    match operator.opcode:
        case schema.BuiltinOperator.ADD:
            pass
        case schema.BuiltinOperator.PAD:
            padding = np.asarray(operator.inputs[1].data)
            size += padding[1:3].sum(axis=1)
        case schema.BuiltinOperator.RESIZE_BILINEAR:
            size *= UPSAMPLING_FACTOR
            operator.inputs[1] = create_constant(size)
        case schema.BuiltinOperator.MAX_POOL_2D:
            size //= operator.options.strideW
        case _:  # a convolution, with a square kernel and equal strides
            has_same_padding = operator.options.padding == schema.Padding.SAME
            effective_kernel_size = 1 if has_same_padding else operator.inputs[1].shape[1]
            size = (size - effective_kernel_size) // operator.options.strideW + 1
    channel_count = operator.output.shape[3]
    operator.output.shape = (1, *size.tolist(), channel_count)
