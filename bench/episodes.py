"""Runs the closed-loop episodes of docs/measurements-episodes.md, and prints its tables.

Each result is appended to a file in DIRECTORY, so an interrupted run resumes where it stopped. The
experiments advance together, and the tables state how many episodes each has. Use a new directory
after any change to the code or the models.

Usage: python -m bench.episodes [DIRECTORY] [--minutes M] [--pattern REGEX]
                                [--worker INDEX COUNT] [--report]
"""

import argparse
import contextlib
import math
import re
import time
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec

from bench.episode_tables import print_episode_tables
from bench.ray_estimator import RayEstimator
from edge.commands import Command, CommandRequest
from edge.config import PointingConfig
from edge.messages.state import Phase
from edge.service.perception import PerceptionModels
from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.episodes.results import EpisodeResult
from edge.sim.episodes.runner import EpisodeRunner, Observer, build_simulation_config
from edge.sim.episodes.simulation import Simulation
from edge.sim.world.layouts import Layout
from firmware_bridge.control.navigator import ARRIVAL_DISTANCE_M
from firmware_bridge.simulated.chassis import MAX_STATIONARY_SPEED_MPS

EPISODE_COUNT = 300
# For a depth camera and a sonar, which have no targets of their own.
OTHER_SENSOR_EPISODE_COUNT = 40
# Nothing was tuned on these seeds. Tuning has used lower ones.
FIRST_FINAL_SEED = 600_000
DEFAULT_DIRECTORY = Path(".cache/episodes")


class Variant(StrEnum):
    """The values are the names in the tables."""

    DEFAULT = "default"
    NO_REFINEMENT = "refinement off"
    MEDIAPIPE = "MediaPipe ray"


class Experiment(NamedTuple):
    """One row of the tables."""

    scenario: Scenario
    sensors: SensorSet
    variant: Variant
    episode_count: int

    @property
    def file_name(self) -> str:
        return f"{self.scenario}-{self.sensors}-{self.variant.name.lower()}.jsonl"


MAIN_SENSOR_SETS = (SensorSet.CAMERA, SensorSet.LIDAR)
EXPERIMENTS = (
    *(
        Experiment(scenario, sensors, variant, episode_count)
        for scenario, variant, episode_count in (
            (Scenario.GO, Variant.DEFAULT, EPISODE_COUNT),
            (Scenario.CORRECTION, Variant.DEFAULT, EPISODE_COUNT),
            (Scenario.GO, Variant.NO_REFINEMENT, EPISODE_COUNT),
            (Scenario.GO, Variant.MEDIAPIPE, EPISODE_COUNT),
            # These two make up the episodes with a bystander.
            (Scenario.STANDING, Variant.DEFAULT, EPISODE_COUNT // 2),
            (Scenario.STEPPING, Variant.DEFAULT, EPISODE_COUNT // 2),
            (Scenario.CHAIN, Variant.DEFAULT, EPISODE_COUNT),
            (Scenario.FOLLOW, Variant.DEFAULT, EPISODE_COUNT),
        )
        for sensors in MAIN_SENSOR_SETS
    ),
    Experiment(Scenario.FURNITURE, SensorSet.LIDAR, Variant.DEFAULT, EPISODE_COUNT),
    Experiment(Scenario.GO, SensorSet.DEPTH, Variant.DEFAULT, OTHER_SENSOR_EPISODE_COUNT),
    Experiment(Scenario.FURNITURE, SensorSet.DEPTH, Variant.DEFAULT, OTHER_SENSOR_EPISODE_COUNT),
    Experiment(Scenario.FURNITURE, SensorSet.SONAR, Variant.DEFAULT, OTHER_SENSOR_EPISODE_COUNT),
)


def load_results(directory: Path, experiment: Experiment) -> list[EpisodeResult]:
    """Return the stored results in the order of their seeds."""
    path = directory / experiment.file_name
    content = path.read_bytes() if path.exists() else b""
    results = msgspec.json.Decoder(EpisodeResult).decode_lines(content)
    return sorted({result.seed: result for result in results}.values(), key=lambda r: r.seed)


def iter_pending_episodes(
    directory: Path, first_seed: int, selected: list[Experiment]
) -> Iterator[tuple[Experiment, int]]:
    """Yield the experiment and the seed of each episode that has no result, in schedule order."""
    schedule = sorted(
        ((index + 0.5) / experiment.episode_count, experiment, first_seed + index)
        for experiment in selected
        # Each `correction` episode also gives the result of `go`.
        if experiment.scenario is not Scenario.GO
        or experiment._replace(scenario=Scenario.CORRECTION) not in selected
        for index in range(experiment.episode_count)
    )
    finished = {
        (experiment, result.seed)
        for experiment in EXPERIMENTS
        for result in load_results(directory, experiment)
    }
    for _, experiment, seed in schedule:
        if (experiment, seed) not in finished:
            yield experiment, seed


@contextlib.contextmanager
def skip_final_turn(simulation: Simulation, layout: Layout) -> Iterator[None]:
    """Stop the robot at its goal. Without refinement, its turn to the user cannot move it."""

    def stop_at_goal() -> None:
        path = simulation.core.status.path
        is_at_goal = (
            path and math.dist(path[-1], simulation.robot.state.pose.point) < ARRIVAL_DISTANCE_M
        )
        is_driving = simulation.core.status.phase is Phase.DRIVING
        if is_at_goal and is_driving and abs(simulation.speed_mps) < MAX_STATIONARY_SPEED_MPS:
            now_s = simulation.robot.now_s
            simulation.core.step(CommandRequest(command=Command.STOP, time_s=now_s), now_s)

    simulation.tick_handlers.append(stop_at_goal)
    yield


def run_episodes(arguments: argparse.Namespace, ray_estimator: RayEstimator) -> None:
    @cache
    def get_runner(sensors: SensorSet, variant: Variant) -> EpisodeRunner:
        pointing = PointingConfig(refine_target=variant is Variant.DEFAULT)
        config = build_simulation_config(sensors, pointing)
        estimator = ray_estimator if variant is Variant.MEDIAPIPE else None
        return EpisodeRunner(config, sensors, PerceptionModels(config, estimator))

    worker_index, worker_count = arguments.worker
    deadline_s = time.monotonic() + 60 * arguments.minutes
    selected = [
        experiment
        for experiment in EXPERIMENTS
        if re.search(arguments.pattern, experiment.file_name)
    ]
    for experiment, seed in iter_pending_episodes(
        arguments.directory, arguments.first_seed, selected
    ):
        if time.monotonic() > deadline_s:
            return
        if seed % worker_count != worker_index:
            continue
        observers: tuple[Observer, ...] = (ray_estimator.observe_episode,)
        if experiment.variant is not Variant.DEFAULT:
            observers += (skip_final_turn,)
        runner = get_runner(experiment.sensors, experiment.variant)
        for result in runner.iter_results(experiment.scenario, seed, observers=observers):
            file_name = experiment._replace(scenario=result.scenario).file_name
            with (arguments.directory / file_name).open("ab") as file:
                file.write(msgspec.json.encode(result) + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, nargs="?", default=DEFAULT_DIRECTORY)
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this time")
    parser.add_argument("--first-seed", type=int, default=FIRST_FINAL_SEED)
    parser.add_argument(
        "--worker",
        type=int,
        nargs=2,
        default=(0, 1),
        metavar=("INDEX", "COUNT"),
        help="run only this share, as one of several processes",
    )
    parser.add_argument("--pattern", default="", help="run only the result files that match it")
    parser.add_argument("--report", action="store_true", help="only print the tables")
    arguments = parser.parse_args()
    if not arguments.report:
        cv2.setNumThreads(1)
        arguments.directory.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(RayEstimator()) as ray_estimator:
            run_episodes(arguments, ray_estimator)
    print_episode_tables(
        {
            experiment[:3]: results
            for experiment in EXPERIMENTS
            if (results := load_results(arguments.directory, experiment))
        }
    )


if __name__ == "__main__":
    main()
