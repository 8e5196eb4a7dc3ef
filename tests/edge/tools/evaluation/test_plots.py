from pathlib import Path

import cv2
import numpy as np

from edge.common.predictions import Predictions
from edge.tools.evaluation.labelled_predictions import LabelledPredictions
from edge.tools.evaluation.plots import (
    FIGURE_WIDTH_PX,
    MAX_TIMELINE_POINT_COUNT,
    ProbabilityTimeline,
    write_strategy_plot,
)


def create_result(class_names, row_indices):
    predictions = Predictions(
        class_names=class_names,
        probabilities=np.full((len(row_indices), len(class_names)), 0.5),
        times_s=row_indices / 10,
    )
    labels = class_names[:1] * len(row_indices)
    return LabelledPredictions(Path("log.csv"), predictions, labels, row_indices[0])


def test_probability_timeline_keeps_a_bounded_evenly_spaced_sample():
    row_indices = np.arange(5 * MAX_TIMELINE_POINT_COUNT)
    timeline = ProbabilityTimeline(["a", "b"])

    for batch_indices in np.array_split(row_indices, 37):
        timeline.add_rows(create_result(["a", "b"], batch_indices))

    assert len(timeline.rows) <= MAX_TIMELINE_POINT_COUNT
    assert [row.time_s for row in timeline.rows] == list(row_indices[:: timeline.stride] / 10)


def test_write_strategy_plot_accepts_one_row_and_arbitrary_labels(tmp_path):
    strategies = [r"$\frac$", "a very long name " * 20]
    timeline = ProbabilityTimeline(strategies)
    timeline.add_rows(create_result(strategies, np.arange(1)))

    write_strategy_plot(
        tmp_path / "plot.png",
        history_matrix=np.full((8, 2), 0.5),
        sub_tasks=["pay $5 or ^$", "_stir"],
        timeline=timeline,
    )

    assert cv2.imread(str(tmp_path / "plot.png")).shape[1] == FIGURE_WIDTH_PX
