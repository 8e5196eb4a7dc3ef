"""`yonder simulate`."""

import math
from functools import partial
from pathlib import Path

import click

from edge.cli.common import (
    PATH,
    find_unused_path,
    json_option,
    method_option,
    models_option,
    print_record,
)
from edge.sim.episode_options import Scenario, SensorSet

MAX_EPISODE_COUNT = 100_000
MAX_SEED = 2**32


@click.command("simulate")
@click.option(
    "--episodes",
    "episode_count",
    type=click.IntRange(1, MAX_EPISODE_COUNT),
    default=10,
    show_default=True,
    help="How many episodes to run.",
)
@click.option(
    "--seed",
    "first_seed",
    type=click.IntRange(0, MAX_SEED),
    default=0,
    show_default=True,
    help="The seed of the first episode. Each further episode has the next seed.",
)
@click.option(
    "--scenario",
    "scenario_name",
    type=click.Choice([scenario.value for scenario in Scenario]),
    default=Scenario.GO.value,
    show_default=True,
    help="What happens in an episode.",
)
@click.option(
    "--sensors",
    "sensors_name",
    type=click.Choice([sensors.value for sensors in SensorSet]),
    default=SensorSet.CAMERA.value,
    show_default=True,
    help="The camera alone, or the camera and this sensor.",
)
@click.option(
    "--refinement/--no-refinement",
    "refine_target",
    default=True,
    show_default=True,
    help="Refine the target while the robot drives.",
)
@method_option
@models_option
@click.option("--video", "video_directory", type=PATH, help="Save videos in this directory.")
@click.option(
    "--video-format",
    type=click.Choice(["mp4", "gif"]),
    default="mp4",
    show_default=True,
    help="A GIF has fewer pixels and plays at twice the speed. It needs the extra `sim`.",
)
@click.option("--log", "log_directory", type=PATH, help="Write field logs under this directory.")
@click.option(
    "--trace", "is_traced", is_flag=True, help="Print each event and each frame's result to stderr."
)
@json_option
def simulate_episodes(
    episode_count: int,
    first_seed: int,
    scenario_name: str,
    sensors_name: str,
    refine_target: bool,
    method: str | None,
    models: Path | None,
    video_directory: Path | None,
    video_format: str,
    log_directory: Path | None,
    is_traced: bool,
    as_json: bool,
) -> None:
    """Run the robot in simulated rooms, faster than real time, and score where it ends.

    \b
    Example:
      yonder simulate --episodes 20 --seed 1 --json
      yonder simulate --episodes 1 --scenario follow --sensors lidar --video videos
    """
    import msgspec

    from edge.config import PointingConfig
    from edge.pointing.method import PointingMethod, select_available_method
    from edge.sim.episodes.results import summarize_episodes
    from edge.sim.episodes.runner import EpisodeRunner, Observer, build_simulation_config
    from edge.sim.episodes.trace import trace_episode
    from edge.sim.episodes.video import record_video

    scenario = Scenario(scenario_name)
    sensors = SensorSet(sensors_name)
    pointing = PointingConfig(
        method=PointingMethod(method) if method else select_available_method(),
        models=str(models) if models else None,
        refine_target=refine_target,
    )
    runner = EpisodeRunner(build_simulation_config(sensors, pointing), sensors)
    results = []
    for seed in range(first_seed, first_seed + episode_count):
        name = f"{scenario}-{sensors}-{seed}"
        observers: list[Observer] = []
        if is_traced:
            observers.append(partial(trace_episode, partial(click.echo, err=True)))
        if video_directory:
            video_directory.mkdir(parents=True, exist_ok=True)
            video_path = find_unused_path(video_directory, name, f".{video_format}")
            observers.append(partial(record_video, video_path))
        result = runner.run_episode(
            scenario,
            seed,
            log_directory=find_unused_path(log_directory, name, "") if log_directory else None,
            observers=tuple(observers),
        )
        results.append(result)
        template = "seed {seed}: {outcome}"
        template += "" if result.error_m is None else ", {error_m} m from the spot"
        template += "".join(f", {contact.kind} contact" for contact in result.contacts)
        print_record(msgspec.to_builtins(result), template, as_json)
    summary = summarize_episodes(results)
    summary["method"] = pointing.method.value
    template = "{episode_count} episodes: success rate {success_rate}, {contact_count} contacts"
    if math.isfinite(summary["median_error_m"]):
        template += ", median error {median_error_m} m"
    print_record(summary, template, as_json)


command = simulate_episodes
