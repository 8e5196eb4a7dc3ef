"""Builds the episode of a seed, plays its scenario, and scores it."""

import contextlib
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge.config import Config, LogConfig, PointingConfig, VoiceConfig
from edge.service.perception import PerceptionModels
from edge.sim.demo import DEMO_LIMITS
from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.episodes.bystanders import SteppingBystander
from edge.sim.episodes.following import FOLLOWED, FollowingScenario
from edge.sim.episodes.results import CommandResult, EpisodeResult
from edge.sim.episodes.simulation import Simulation, get_board_name
from edge.sim.episodes.user import User
from edge.sim.world.layouts import Layout, LayoutSampler
from edge.sim.world_camera import NOMINAL_CAMERA_CONFIG
from firmware_bridge.simulated.catalogue import BOARDS

CHAIN_COMMAND_COUNT = 3
# The camera's buffer fills before the first command.
LEAD_IN_S = 0.6

LAYOUT_SAMPLERS: dict[Scenario, Callable[[LayoutSampler], Layout]] = {
    Scenario.GO: LayoutSampler.sample_clear_path,
    Scenario.CORRECTION: LayoutSampler.sample_clear_path,
    Scenario.FURNITURE: LayoutSampler.sample_furniture_in_path,
    Scenario.STANDING: LayoutSampler.sample_standing_bystander,
    Scenario.STEPPING: LayoutSampler.sample_stepping_bystander,
    Scenario.CHAIN: partial(LayoutSampler.sample_small_room, target_count=CHAIN_COMMAND_COUNT),
    Scenario.FOLLOW: LayoutSampler.sample_hall,
}

# It is entered before the episode starts, and left when that has ended.
type Observer = Callable[[Simulation, Layout], contextlib.AbstractContextManager[object]]


def build_simulation_config(sensors: SensorSet, pointing: PointingConfig) -> Config:
    """Return the config of the simulated robot. It writes no log."""
    return Config(
        camera=NOMINAL_CAMERA_CONFIG,
        voice=VoiceConfig(enabled=False, sounds=False),
        pointing=pointing,
        log=LogConfig(quota_mb=0),
        base=BOARDS[get_board_name(sensors)](random.Random(0)).config,
        limits=DEMO_LIMITS,
    )


class EpisodeRunner:
    """Holds the models, which all episodes share. An episode depends on nothing but its seed.

    Args:
        models: Replaces the models that `config` names.
    """

    def __init__(
        self, config: Config, sensors: SensorSet, models: PerceptionModels | None = None
    ) -> None:
        self._config = config
        self._sensors = sensors
        self._models = models or PerceptionModels(config)

    def run_episode(
        self,
        scenario: Scenario,
        seed: int,
        *,
        log_directory: Path | None = None,
        observers: tuple[Observer, ...] = (),
    ) -> EpisodeResult:
        """Play one episode. A seed gives the same world for every sensor set and config."""
        *_, result = self.iter_results(
            scenario, seed, log_directory=log_directory, observers=observers
        )
        return result

    def iter_results(
        self,
        scenario: Scenario,
        seed: int,
        *,
        log_directory: Path | None = None,
        observers: tuple[Observer, ...] = (),
    ) -> Iterator[EpisodeResult]:
        """Like `run_episode`. A `correction` starts as `go`, and yields that result first."""
        layout_rng, behavior_rng = np.random.default_rng(seed).spawn(2)
        layout = LAYOUT_SAMPLERS[scenario](LayoutSampler(layout_rng))
        config = self._config
        if log_directory:
            # The pictures show nobody real, so the log may keep them.
            config = replace(config, log=LogConfig(directory=str(log_directory), pictures=True))
        simulation = Simulation(
            layout.world, config=config, sensors=self._sensors, models=self._models, seed=seed
        )
        user = User(simulation, layout.style, behavior_rng)
        score = partial(_score_episode, seed=seed, sensors=self._sensors, layout=layout)
        with contextlib.closing(simulation), contextlib.ExitStack() as stack:
            for observer in observers:
                stack.enter_context(observer(simulation, layout))
            simulation.run_for(LEAD_IN_S)
            match scenario:
                case Scenario.FOLLOW:
                    following = FollowingScenario(simulation, behavior_rng)
                    commands = [following.run(user, layout.route)]
                    is_wrong = following.has_followed_wrong_person
                    yield score(scenario, commands, has_followed_wrong_person=is_wrong)
                case Scenario.STEPPING:
                    stepper = SteppingBystander(simulation, layout.world.people[1], behavior_rng)
                    simulation.tick_handlers.append(stepper.update)
                    commands = _send_robot_to_targets(user, layout)
                    yield score(scenario, commands, has_bystander_stepped_in=stepper.has_stepped_in)
                case Scenario.CORRECTION:
                    commands = _send_robot_to_targets(user, layout)
                    yield score(Scenario.GO, commands)
                    correction = user.correct_robot(layout.targets[0], commands[0])
                    yield score(scenario, [*commands, correction] if correction else commands)
                case _:
                    yield score(scenario, _send_robot_to_targets(user, layout))


def _send_robot_to_targets(user: User, layout: Layout) -> list[CommandResult]:
    commands: list[CommandResult] = []
    for target in layout.targets:
        if commands:
            user.pause()
        commands.append(user.send_robot_to(target))
    return commands


def _score_episode(
    scenario: Scenario,
    commands: list[CommandResult],
    *,
    seed: int,
    sensors: SensorSet,
    layout: Layout,
    has_followed_wrong_person: bool = False,
    has_bystander_stepped_in: bool = False,
) -> EpisodeResult:
    world = layout.world
    deciding = _select_deciding_command(commands, scenario)
    return EpisodeResult(
        seed=seed,
        scenario=scenario,
        sensors=sensors,
        is_success=deciding.is_success
        or (deciding.outcome == FOLLOWED and not has_followed_wrong_person),
        outcome=deciding.outcome,
        error_m=deciding.error_m,
        commands=tuple(commands),
        contacts=tuple(world.contacts),
        min_person_gap_m=world.min_person_gap_m,
        has_followed_wrong_person=has_followed_wrong_person,
        has_bystander_stepped_in=has_bystander_stepped_in,
        is_user_casual=layout.style.is_casual,
        user_height_m=world.user.stature_m,
        duration_s=world.time_s,
    )


def _select_deciding_command(commands: list[CommandResult], scenario: Scenario) -> CommandResult:
    """Return the worst command of a chain, and otherwise the last one."""
    if scenario is not Scenario.CHAIN:
        return commands[-1]
    return max(commands, key=lambda command: (command.error_m is None, command.error_m or 0))
