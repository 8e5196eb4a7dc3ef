"""`yonder simulate`, and how episodes are scored."""

import json
import math

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from edge.cli.simulate import command
from edge.config import PointingConfig
from edge.sim.episode_options import Scenario, SensorSet
from edge.sim.episodes.results import compute_median_error_m, summarize_episodes
from edge.sim.episodes.runner import EpisodeRunner, build_simulation_config
from edge.sim.episodes.simulation import Simulation
from edge.sim.episodes.video import record_video
from edge.sim.world.layouts import LayoutSampler
from edge.tools.log_analysis.replay import LogReplayer

# The user of this seed aims with care at a spot near the robot.
SHORT_EPISODE_SEED = 1


@pytest.fixture(scope="module")
def runner():
    config = build_simulation_config(SensorSet.LIDAR, PointingConfig())
    return EpisodeRunner(config, SensorSet.LIDAR)


@pytest.fixture(scope="module")
def result(runner):
    return runner.run_episode(Scenario.GO, SHORT_EPISODE_SEED)


def test_robot_ends_at_the_intended_spot_without_contact(result):
    assert (result.outcome, result.is_success, result.contacts) == ("arrived", True, ())


def test_episode_repeats_exactly_and_its_log_replays(runner, result, tmp_path):
    assert runner.run_episode(Scenario.GO, SHORT_EPISODE_SEED, log_directory=tmp_path) == result
    replayer = LogReplayer()
    assert not list(replayer.find_differences(list(tmp_path.glob("*.mcap"))))
    assert replayer.step_count > 100
    assert replayer.frame_count > 0


def test_refusal_counts_as_a_miss(result):
    refusal = replace(result, is_success=False, outcome="arms_idle", error_m=None)
    summary = summarize_episodes([result, refusal, refusal])
    assert summary["success_rate"] == pytest.approx(1 / 3)
    assert summary["median_error_m"] == math.inf
    assert compute_median_error_m([0.1, 0.3, None]) == 0.3


def test_last_line_is_the_summary():
    arguments = ["--episodes", "1", "--seed", str(SHORT_EPISODE_SEED), "--json"]
    output = CliRunner().invoke(command, arguments, catch_exceptions=False)
    episode, summary = map(json.loads, output.stdout.splitlines())
    assert (summary["success_rate"], summary["contact_count"]) == (1, 0)
    assert summary["median_error_m"] == episode["error_m"]


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_video_plays(suffix, tmp_path):
    layout = LayoutSampler(np.random.default_rng(0)).sample_clear_path()
    config = build_simulation_config(SensorSet.CAMERA, PointingConfig())
    simulation = Simulation(
        layout.world, config=config, sensors=SensorSet.CAMERA, models=None, seed=0
    )
    path = tmp_path / f"episode{suffix}"
    with record_video(path, simulation, layout):
        simulation.run_for(0.2)
    has_frame, bgr = cv2.VideoCapture(str(path)).read()
    assert has_frame
    assert bgr.std() > 20


@pytest.mark.parametrize("arguments", [["--episodes", "0"], ["--seed", "-1"], ["--sensors", "x"]])
def test_bad_option_is_a_usage_error(arguments):
    output = CliRunner().invoke(command, arguments)
    assert output.exit_code == 2
    assert arguments[0] in output.stderr
