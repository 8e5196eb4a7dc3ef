"""Evaluates the detection of real reactions to errors, by nested cross-validation over people.

The outer folds only test. Cross-validation over each outer fold's other people chooses each
method's settings, the threshold for sliding windows, and the best method. That would take hours
for the CNN, so a fifth of those people validate it, and it is no candidate for the best method.
Usage: python -m bench.throw_congruence [regression] [cnn]
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from bench.reaction_windows import Windows, load_windows
from bench.tables import print_table
from edge.common.arrays import Array
from edge.throwing.reaction_regression import summarize_reactions
from edge.training.throwing.nets import CongruenceNet, fit_classifier, predict_logits
from edge.training.throwing.regression import fit_regression, select_penalty

FOLD_COUNT = 5
NOISE_LEVELS = (0.0, 0.3)
TREE_COUNT = 100
MIN_LEAF_SIZE = 10
# Training takes every n-th sliding window, since neighbors overlap.
SLIDING_TRAINING_STRIDE = 3
THRESHOLD_QUANTILES = np.linspace(0.5, 0.98, 25)
BOOTSTRAP_COUNT = 200
FULL_INPUT_NAME = "baseline and motion"
BEST_METHOD_TITLE = "Best of these in the inner cross-validation"

type WindowsByKind = dict[str, Windows]
# Maps inputs to log odds of a reaction.
type Scorer = Callable[[Array], Array]


class Scores(NamedTuple):
    """One method's log odds for all windows of one kind.

    Attributes:
        validation: From models that did not see the window's person. NaN unless they validate.
        final: From the model that is tested.
    """

    validation: Array
    final: Array


type ScoresByKind = dict[str, Scores]
# Yields (method, scores) for each setting, given each person's inner fold. Test people have none.
type Evaluator = Callable[[WindowsByKind, dict[str, int]], Iterator[tuple[str, ScoresByKind]]]


def get_fold_indices(windows: Windows, fold_by_person: dict[str, int]) -> Array:
    """Return each window's inner fold, or -1 for a test person."""
    return np.array([fold_by_person.get(person, -1) for person in windows.people])


def compute_moments(series: Array) -> Array:
    return np.hstack([series.mean(1), series.std(1)])


def create_regression_fitter(inputs: Array, labels: Array, fold_indices: Array) -> Callable:
    """Choose the penalty as `yonder throw train` does."""
    penalty = select_penalty(inputs, labels, fold_indices)
    return lambda *examples: fit_regression(*examples, penalty).compute_log_odds


def fit_trees(inputs: Array, labels: Array) -> Scorer:
    trees = ExtraTreesClassifier(
        TREE_COUNT, min_samples_leaf=MIN_LEAF_SIZE, class_weight="balanced", random_state=0
    ).fit(inputs, labels)
    return lambda other: trees.predict_log_proba(other) @ (-1, 1)


def cross_validate_summary(
    windows_by_kind: WindowsByKind,
    fold_by_person: dict[str, int],
    *,
    input_name: str,
    summarize: Callable[[Array], Array] = compute_moments,
    create_fitter: Callable = create_regression_fitter,
    training_kind: str = "aligned",
) -> ScoresByKind:
    """Cross-validate a classifier of each window's summary, then fit it to all inner folds."""
    inputs = {
        kind: summarize(windows.inputs_by_name[input_name])
        for kind, windows in windows_by_kind.items()
    }
    folds = {kind: get_fold_indices(one, fold_by_person) for kind, one in windows_by_kind.items()}
    stride = SLIDING_TRAINING_STRIDE if training_kind == "sliding" else 1
    indices = np.flatnonzero(folds[training_kind] >= 0)[::stride]
    examples = inputs[training_kind][indices]
    labels = windows_by_kind[training_kind].has_reaction[indices]
    example_folds = folds[training_kind][indices]
    fit_model = create_fitter(examples, labels, example_folds)
    scorer = fit_model(examples, labels)
    scores = {kind: Scores(np.full(len(one), np.nan), scorer(one)) for kind, one in inputs.items()}
    for fold_index in range(FOLD_COUNT):
        is_training = example_folds != fold_index
        scorer = fit_model(examples[is_training], labels[is_training])
        for kind, (validation_scores, _) in scores.items():
            is_validation = folds[kind] == fold_index
            validation_scores[is_validation] = scorer(inputs[kind][is_validation])
    return scores


def evaluate_summary_methods(
    windows_by_kind: WindowsByKind, fold_by_person: dict[str, int]
) -> Iterator[tuple[str, ScoresByKind]]:
    evaluate = partial(cross_validate_summary, windows_by_kind, fold_by_person)
    results = {
        f"Logistic regression, {name}": evaluate(input_name=name)
        for name in windows_by_kind["aligned"].inputs_by_name
    }
    results["The same, trained on sliding windows"] = evaluate(
        input_name=FULL_INPUT_NAME, training_kind="sliding"
    )
    results["Yonder's regression"] = evaluate(input_name="raw", summarize=summarize_reactions)
    results["The same, baseline and motion"] = evaluate(
        input_name=FULL_INPUT_NAME, summarize=summarize_reactions
    )
    results[f"Extra trees, {FULL_INPUT_NAME}"] = evaluate(
        input_name=FULL_INPUT_NAME, create_fitter=lambda *_: fit_trees
    )
    results["Mean log odds of all of those"] = {
        kind: Scores(*np.mean([scores[kind] for scores in results.values()], 0))
        for kind in windows_by_kind
    }
    yield from results.items()
    yield from ((BEST_METHOD_TITLE, scores) for scores in results.values())


def evaluate_nets(
    windows_by_kind: WindowsByKind, fold_by_person: dict[str, int]
) -> Iterator[tuple[str, ScoresByKind]]:
    """The first inner fold validates."""
    folds = {kind: get_fold_indices(one, fold_by_person) for kind, one in windows_by_kind.items()}

    def evaluate_net(input_name: str, noise_level: float, kinds: tuple[str, ...]) -> ScoresByKind:
        inputs = {
            kind: windows.inputs_by_name[input_name][:, :, None]
            for kind, windows in windows_by_kind.items()
        }
        net = CongruenceNet(*inputs["aligned"].shape[1::2])
        net.input_noise.p = noise_level
        for kind in kinds:
            stride = SLIDING_TRAINING_STRIDE if kind == "sliding" else 1
            indices = np.flatnonzero(folds[kind] >= 0)[::stride]
            labels = windows_by_kind[kind].has_reaction[indices].astype(int)
            is_validation = folds[kind][indices] == 0
            fit_classifier(net, inputs[kind][indices], labels, is_validation=is_validation, seed=0)
        log_odds = {kind: predict_logits(net, one) @ (-1, 1) for kind, one in inputs.items()}
        return {
            kind: Scores(np.where(folds[kind] == 0, values, np.nan), values)
            for kind, values in log_odds.items()
        }

    for input_name in ("raw", FULL_INPUT_NAME):
        for noise_level in NOISE_LEVELS:
            yield f"CNN, {input_name}", evaluate_net(input_name, noise_level, ("aligned",))
    scores = evaluate_net(FULL_INPUT_NAME, max(NOISE_LEVELS), ("sliding", "aligned"))
    yield f"CNN, {FULL_INPUT_NAME}, pretrained", scores


def predict_with_best_setting(kind: str, labels: Array, candidates: list[Scores]) -> Array:
    """Return the predictions of the candidate with the largest validated area under the ROC."""
    is_validation = np.isfinite(candidates[0].validation)
    labels = labels[is_validation]
    best = max(candidates, key=lambda one: roc_auc_score(labels, one.validation[is_validation]))
    threshold = 0
    if kind == "sliding":  # reactions are rare there, whereas training weights both classes equally
        scores = best.validation[is_validation]
        threshold = max(
            np.quantile(scores, THRESHOLD_QUANTILES),
            key=lambda value: compute_mcc(labels, scores > value),
        )
    return best.final > threshold


def predict_outer_folds(
    windows_by_kind: WindowsByKind, evaluate: Evaluator, seed: int
) -> dict[tuple[str, str], Array]:
    """Return the test prediction for each window, by (method, kind of window)."""
    torch.manual_seed(seed)
    people = np.random.default_rng(seed).permutation(np.unique(windows_by_kind["sliding"].people))
    pooled = {}
    for fold_index in range(FOLD_COUNT):
        test_people = people[fold_index::FOLD_COUNT]
        other_people = people[~np.isin(people, test_people)]
        fold_by_person = {person: index % FOLD_COUNT for index, person in enumerate(other_people)}
        candidates_by_key = defaultdict(list)
        for method, scores_by_kind in evaluate(windows_by_kind, fold_by_person):
            for kind, scores in scores_by_kind.items():
                candidates_by_key[method, kind].append(scores)
        for (method, kind), candidates in candidates_by_key.items():
            windows = windows_by_kind[kind]
            predictions = predict_with_best_setting(kind, windows.has_reaction, candidates)
            is_tested = np.isin(windows.people, test_people)
            pooled.setdefault((method, kind), predictions)[is_tested] = predictions[is_tested]
    return pooled


def compute_mcc(labels: Array, predictions: Array) -> float:
    """Return the Matthews correlation coefficient, which is Pearson's for binary values."""
    return float(np.corrcoef(labels, predictions)[0, 1]) if predictions.std() else 0.0


def format_mcc(windows: Windows, predictions_by_seed: list[Array]) -> str:
    """Return the mean MCC on the test windows, with its standard error from resampling people."""

    def compute_mean_mcc(rows: Array) -> float:
        labels = windows.has_reaction[rows]
        return np.mean([compute_mcc(labels, one[rows]) for one in predictions_by_seed])

    rng = np.random.default_rng(0)
    groups = [
        np.flatnonzero(windows.is_test & (windows.people == person))
        for person in np.unique(windows.people)
    ]
    samples = [
        np.concatenate([groups[index] for index in rng.integers(len(groups), size=len(groups))])
        for _ in range(BOOTSTRAP_COUNT)
    ]
    error = np.std(list(map(compute_mean_mcc, samples)))
    return f"{compute_mean_mcc(windows.is_test):.2f} ± {error:.2f}"


def run_benchmark(evaluate: Evaluator, seed_count: int) -> None:
    windows_by_kind = load_windows()
    results = [predict_outer_folds(windows_by_kind, evaluate, seed) for seed in range(seed_count)]
    rows = {method: {"Method": method} for method, _ in results[0]}
    for method, kind in results[0]:
        rows[method][kind] = format_mcc(
            windows_by_kind[kind], [predictions[method, kind] for predictions in results]
        )
    counts = [
        f"{windows.is_test.sum()} {kind} windows of {len(set(windows.people))} people, "
        f"{windows.has_reaction[windows.is_test].mean():.0%} with a reaction"
        for kind, windows in windows_by_kind.items()
    ]
    print_table(list(rows.values()), f"MCC, mean of {seed_count} splits: {'; '.join(counts)}")


BENCHMARKS = {"regression": (evaluate_summary_methods, 3), "cnn": (evaluate_nets, 1)}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        run_benchmark(*BENCHMARKS[name])
