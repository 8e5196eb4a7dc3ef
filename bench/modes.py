"""Measures operator-mode recognition against `--plain`, k-nearest neighbors and MiniSom."""

import time
from functools import partial
from typing import Any

import numpy as np
from minisom import MiniSom
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.tables import format_percent, print_table
from edge.common.tables import Series
from edge.teleop.driving_log import predict_modes
from edge.teleop.som import compute_quantization_error, train_map
from edge.teleop.training import TRANSITION_NODE_COUNT, train_mode_model
from edge.tools.evaluation.modes import ModeMetrics, compute_mode_metrics, evaluate_mode_model
from tests.support import mode_data
from tests.support.mode_data import Fold

TRAINING_OPERATOR_SEEDS = range(6)
TEST_OPERATOR_SEEDS = range(100, 104)
TEST_JOB_COUNT = 200
# One second at ten rows a second.
SMOOTHING_ROW_COUNT = 10
MAX_SONAR_RANGE_M = 5
MINISOM_STEP_COUNTS = (20_000, 60_000, 180_000)


def evaluate_yonder(fold: Fold, **training_options: Any) -> ModeMetrics:
    """Train a mode model on the fold's training logs, and evaluate it on its test logs."""
    model = train_mode_model(fold.training_logs, **training_options)
    return evaluate_mode_model(model, fold.test_logs)


def evaluate_nearest_neighbors(fold: Fold) -> ModeMetrics:
    """Use five neighbors on standardized columns, with a moving average over their votes."""
    inputs = np.concatenate([get_input_values(log) for log in fold.training_logs])
    labels = np.concatenate([log.labels for log in fold.training_logs])
    is_labelled = labels != ""
    classifier = make_pipeline(SimpleImputer(), StandardScaler(), KNeighborsClassifier())
    classifier.fit(inputs[is_labelled], labels[is_labelled])
    kernel = np.ones(SMOOTHING_ROW_COUNT) / SMOOTHING_ROW_COUNT
    probabilities = []
    for log in fold.test_logs:
        votes = classifier.predict_proba(get_input_values(log))
        smoothed_columns = [np.convolve(column, kernel)[: len(votes)] for column in votes.T]
        probabilities.append(np.column_stack(smoothed_columns))
    test_labels = [label for log in fold.test_logs for label in log.labels]
    return compute_mode_metrics(
        np.concatenate(probabilities), list(classifier.classes_), test_labels
    )


def get_input_values(log: Series) -> np.ndarray:
    """Return every column of `log` except the time."""
    return log.select_columns([name for name in log.columns if name != "time"])


def measure_simulated_operators() -> None:
    """Print each method's metrics on simulated operators that training did not see."""
    fold = Fold(
        [mode_data.simulate_operator(seed) for seed in TRAINING_OPERATOR_SEEDS],
        [mode_data.simulate_operator(seed, TEST_JOB_COUNT) for seed in TEST_OPERATOR_SEEDS],
    )
    evaluate_with_commands = partial(
        evaluate_yonder, fold, command_columns=mode_data.COMMAND_COLUMNS
    )
    metrics_by_method = {
        "Yonder": evaluate_yonder(fold),
        "Yonder, scalar command": evaluate_with_commands(use_scalar_command=True),
        "Plain, vector command": evaluate_with_commands(use_baseline=True),
        "Plain, scalar command": evaluate_with_commands(use_baseline=True, use_scalar_command=True),
        "Nearest neighbors": evaluate_nearest_neighbors(fold),
    }
    table_rows = []
    for method_name, metrics in metrics_by_method.items():
        rare_mode_accuracies = [metrics["modes"][mode]["top_1"] for mode in mode_data.RARE_MODES]
        table_rows.append(
            {
                "Method": method_name,
                "Top-1": format_percent(metrics["top_1"]),
                "Top-2": format_percent(metrics["top_2"]),
                "Time concordance": format_percent(metrics["time_concordance"]),
                "Strength concordance": format_percent(metrics["strength_concordance"]),
                "Top-1 of rare modes": format_percent(np.mean(rare_mode_accuracies)),
            }
        )
    mode_count = len(metrics_by_method["Yonder"]["modes"])
    print_table(
        table_rows, f"Simulated: {mode_count} modes, {len(fold.test_logs)} held-out operators"
    )


def measure_real_logs() -> None:
    """Print the cross-validated metrics of Yonder and of nearest neighbors on real logs."""
    folds_by_dataset = {
        "Wall following": mode_data.load_wall_following_folds(),
        "Car maneuvers": mode_data.load_car_maneuver_folds(),
    }
    methods = {"Yonder": evaluate_yonder, "Nearest neighbors": evaluate_nearest_neighbors}
    table_rows = []
    for dataset_name, folds in folds_by_dataset.items():
        table_row = {"Log": dataset_name}
        for method_name, evaluate_fold in methods.items():
            fold_metrics = [evaluate_fold(fold) for fold in folds]
            accuracy = np.average(
                [metrics["top_1"] for metrics in fold_metrics],
                weights=[metrics["rows"] for metrics in fold_metrics],
            )
            table_row[method_name] = format_percent(accuracy)
        table_rows.append(table_row)
    print_table(table_rows, "Real, top-1")


def measure_filter_speed(fold: Fold) -> None:
    """Print the CPU time that prediction takes per row."""
    model = train_mode_model(fold.training_logs)
    start_time_s = time.process_time()
    row_count = sum(len(batch.times_s) for batch in predict_modes(model, fold.test_logs[0]))
    print(f"\nCPU per row: {1000 * (time.process_time() - start_time_s) / row_count:.3f} ms")


def train_minisom(samples: np.ndarray, grid_shape: tuple[int, ...], step_count: int) -> np.ndarray:
    """Train a self-organizing map with the MiniSom library, as a baseline."""
    som = MiniSom(
        *grid_shape,
        sigma=3,
        learning_rate=0.5,
        neighborhood_function="bubble",
        sigma_decay_function="linear_decay_to_one",
        random_seed=0,
    )
    som.random_weights_init(samples)
    som.train(samples, step_count // 2, random_order=True)
    # MiniSom's radius never shrinks to the winning node alone, so a second phase does that.
    som._sigma = 1
    som._learning_rate = 0.3
    som.train(samples, step_count // 2, random_order=True)
    return som.get_weights()


def compare_map_trainers(fold: Fold) -> None:
    """Print the CPU time and the quantization error of each self-organizing map trainer."""
    ranges_m = np.concatenate([get_input_values(log) for log in fold.training_logs])
    samples = ranges_m.astype(np.float32) / MAX_SONAR_RANGE_M
    table_rows = []

    def record_result(trainer_name: str, grid: np.ndarray, start_time_s: float) -> None:
        table_rows.append(
            {
                "Trainer": trainer_name,
                "CPU time (s)": round(time.process_time() - start_time_s, 1),
                "Quantization error": round(compute_quantization_error(grid, samples), 3),
            }
        )

    start_time_s = time.process_time()
    grid = train_map(samples, TRANSITION_NODE_COUNT, np.random.default_rng(0))
    record_result("Yonder", grid, start_time_s)
    for step_count in MINISOM_STEP_COUNTS:
        start_time_s = time.process_time()
        minisom_grid = train_minisom(samples, grid.shape, step_count)
        record_result(f"MiniSom, {step_count} steps", minisom_grid, start_time_s)
    print_table(table_rows, f"A map of {TRANSITION_NODE_COUNT} nodes")


if __name__ == "__main__":
    measure_simulated_operators()
    measure_real_logs()
    wall_following_fold = mode_data.load_wall_following_folds()[0]
    measure_filter_speed(wall_following_fold)
    compare_map_trainers(wall_following_fold)
