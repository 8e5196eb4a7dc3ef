"""The `--plot` images of `yonder mode` and `yonder strategy`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge.common.arrays import Array
from edge.teleop.maps import ModeMaps, split_measurement_nodes, split_transition_nodes
from edge.tools.evaluation.figures import write_figure
from edge.tools.evaluation.labelled_predictions import LabelledPredictions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_WIDTH_PX = 1000
MAX_TIMELINE_POINT_COUNT = 2 * FIGURE_WIDTH_PX
MAP_PANEL_HEIGHT_PX = 300
# A panel with one band for each class has this much space for its title and x axis.
PANEL_MARGIN_PX = 90
TIMELINE_BAND_HEIGHT_PX = 36
HISTORY_BAND_HEIGHT_PX = 22
# The fraction of its band that a probability of 1 fills.
TIMELINE_FILL_FRACTION = 0.85
# Where the line for the true label is drawn, from the top of its band.
LABEL_LINE_OFFSET = 0.1
MAX_LABEL_LENGTH = 30
QUALITATIVE_COLOR_COUNT = 10


class TimelineRow(NamedTuple):
    row_index: int
    time_s: float
    label: str
    probabilities: list[float]


class ProbabilityTimeline:
    """Keeps evenly spaced rows of a stream of predictions, so that memory use is bounded.

    Attributes:
        rows: Every `stride`-th row, starting with the first.
        stride: Doubles whenever `rows` exceeds MAX_TIMELINE_POINT_COUNT.
    """

    def __init__(self, class_names: Sequence[str]) -> None:
        self.class_names = class_names
        self.rows: list[TimelineRow] = []
        self.stride = 1

    @property
    def height_px(self) -> int:
        return PANEL_MARGIN_PX + TIMELINE_BAND_HEIGHT_PX * len(self.class_names)

    def add_rows(self, result: LabelledPredictions) -> None:
        """Sample the next rows of the stream."""
        predictions = result.predictions
        while (index := len(self.rows) * self.stride - result.first_row_index) < len(result.labels):
            self.rows.append(
                TimelineRow(
                    row_index=result.first_row_index + index,
                    time_s=predictions.times_s[index],
                    label=result.labels[index],
                    probabilities=predictions.probabilities[index].tolist(),
                )
            )
            if len(self.rows) > MAX_TIMELINE_POINT_COUNT:
                self.rows = self.rows[::2]
                self.stride *= 2


def write_timeline_plot(path: Path, timeline: ProbabilityTimeline) -> None:
    """Save the probabilities over time, with the true labels."""
    with write_figure(path, width_px=FIGURE_WIDTH_PX, height_px=timeline.height_px) as figure:
        _draw_timeline(figure.subplots(), timeline, "Class")


def write_mode_plot(path: Path, maps: ModeMaps, timeline: ProbabilityTimeline) -> None:
    """Save both maps, colored by each node's dominant mode, above the probabilities over time."""
    mode_count = len(maps.modes)
    colors = _create_class_colors(mode_count)
    heights_px = [MAP_PANEL_HEIGHT_PX, timeline.height_px]
    with write_figure(path, width_px=FIGURE_WIDTH_PX, height_px=sum(heights_px)) as figure:
        axes = figure.subplot_mosaic(
            [["transition", "measurement"], ["timeline", "timeline"]], height_ratios=heights_px
        )
        transition_modes = split_transition_nodes(maps.transition_map, mode_count).mode
        measurement_modes = split_measurement_nodes(maps.measurement_map, mode_count).mode
        _draw_map(axes["transition"], transition_modes, colors, "Transition map")
        _draw_map(axes["measurement"], measurement_modes, colors, "Measurement map")
        _draw_timeline(axes["timeline"], timeline, "Mode")


def write_strategy_plot(
    path: Path,
    *,
    history_matrix: Array,
    sub_tasks: Sequence[str],
    timeline: ProbabilityTimeline,
) -> None:
    """Save an episode's history matrix above the strategy probabilities over time.

    Args:
        path: The image file to write.
        history_matrix: Shape (intervals, sub-tasks).
        sub_tasks: The name of each column of `history_matrix`.
        timeline: The predictions for the episode.
    """
    heights_px = [
        PANEL_MARGIN_PX + HISTORY_BAND_HEIGHT_PX * len(sub_tasks),
        timeline.height_px,
    ]
    with write_figure(path, width_px=FIGURE_WIDTH_PX, height_px=sum(heights_px)) as figure:
        history_axes, timeline_axes = figure.subplots(2, height_ratios=heights_px)
        image = history_axes.imshow(
            history_matrix.T,
            vmin=0,
            vmax=1,
            aspect="auto",
            interpolation="nearest",
            extent=(0, 100, len(sub_tasks), 0),
        )
        figure.colorbar(image, ax=history_axes, label="Probability")
        history_axes.set(title="History matrix", xlabel="Time (% of episode)", ylabel="Sub-task")
        _label_bands(history_axes, sub_tasks)
        _draw_timeline(timeline_axes, timeline, "Strategy")


def _draw_map(axes: "Axes", mode_vectors: Array, colors: Array, title: str) -> None:
    axes.imshow(colors[mode_vectors.argmax(-1)], interpolation="nearest")
    axes.set(title=title, xlabel="Node column", ylabel="Node row")


def _draw_timeline(axes: "Axes", timeline: ProbabilityTimeline, y_label: str) -> None:
    """Draw one band for each class, from top to bottom. The bands are also the color legend."""
    row_indices, times_s, labels, probabilities = map(np.array, zip(*timeline.rows, strict=True))
    has_times = len(times_s) > 1 and (np.diff(times_s) >= 0).all() and times_s[-1] > times_s[0]
    positions = times_s - times_s[0] if has_times else row_indices
    last_width = np.median(np.diff(positions)) if len(positions) > 1 else 1
    edges = np.append(positions, positions[-1] + last_width)
    class_names = timeline.class_names
    for class_index, color in enumerate(_create_class_colors(len(class_names))):
        # The y axis points down, so a band's baseline is at its larger coordinate.
        baseline = class_index + 1
        tops = baseline - TIMELINE_FILL_FRACTION * probabilities[:, class_index]
        axes.stairs(tops, edges, baseline=baseline, fill=True, color=color)
        axes.axhline(baseline, color=color, linewidth=2)
        is_true_class = labels == class_names[class_index]
        label_heights = np.where(is_true_class, class_index + LABEL_LINE_OFFSET, np.nan)
        axes.stairs(label_heights, edges, baseline=None, color="black", linewidth=2)
    label_legend = "; a black line marks the true label" if any(labels) else ""
    axes.set(
        title=f"Probability (0 to 1 within each band){label_legend}",
        xlabel="Time since the first row (s)" if has_times else "Row",
        ylabel=y_label,
        xlim=(0, edges[-1]),
        ylim=(len(class_names), 0),
    )
    _label_bands(axes, class_names)


def _label_bands(axes: "Axes", names: Sequence[str]) -> None:
    """Label the unit intervals of the y axis. Long names are cut, to leave room for the data."""
    labels = [
        name if len(name) <= MAX_LABEL_LENGTH else f"{name[:MAX_LABEL_LENGTH]}..." for name in names
    ]
    axes.set_yticks(np.arange(len(names)) + 0.5, labels)


def _create_class_colors(class_count: int) -> Array:
    """Return distinct RGBA colors, with shape (class_count, 4)."""
    from matplotlib import colormaps

    if class_count <= QUALITATIVE_COLOR_COUNT:
        return np.asarray(colormaps["tab10"](np.arange(class_count)))
    return np.asarray(colormaps["turbo"](np.linspace(0, 1, class_count)))
