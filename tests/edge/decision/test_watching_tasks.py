"""The tasks for "watch my throw" and "assist me"."""

import pytest

from edge.config import Config, StrategyConfig
from edge.messages.inputs import (
    ClassificationResult,
    ClassifierKind,
    PerceptionFailure,
    ThrowObservation,
    ThrowProgress,
)
from edge.throwing.config import ThrowConfig
from edge.throwing.summary import Reaction, ThrowSummary
from tests.support.decision_world import DecisionWorld

CONFIG = Config(
    throw=ThrowConfig(wait_s=2, places={"5": (1, 1)}),
    strategy=StrategyConfig(wait_s=10, places={"a": (1, -1)}),
)


def create_throw(zone, probability):
    probabilities = [(1 - probability) / 8] * 9
    probabilities[zone - 1] = probability
    summary = ThrowSummary(
        throw_frame=30,
        throw_time_s=1.0,
        arm="right",
        ball=[(30, 410.0, 220.0)],
        ball_radius_px=6.0,
        ball_colour="#e8a020",
        thrower=(3, 0),
        message=f"meant for zone {zone}",
        outcome=zone,
        outcome_probabilities=probabilities,
        off_grid_probability=0.0,
        reaction=Reaction.UNKNOWN,
        mistake_probability=0.1,
        intent=zone,
        intent_probabilities=probabilities,
        intent_by_paper_rule=zone,
    )
    return ThrowObservation(
        intended_zone=zone, probability=probability, thrower_position=(3, 0), summary=summary
    )


def report_strategy(world, probability, duration_s):
    """Report strategy "a" with `probability`, five times a second."""
    probabilities = {"a": probability, "b": 1 - probability}
    for _ in range(round(duration_s / 0.2)):
        world.submit(
            ClassificationResult(kind=ClassifierKind.STRATEGY, probabilities=probabilities)
        )
        world.run_for(0.2)


@pytest.mark.parametrize(
    ("message", "expected_ending", "expected_position"),
    [
        (create_throw(5, 0.8), "arrived", (1, 1)),
        (create_throw(4, 0.8), "no_place", (0, 0)),
        (create_throw(5, 0.2), "unsure_intent", (0, 0)),
        (ThrowProgress(message="no arm swung"), "no_throw", (0, 0)),
    ],
)
def test_throw_task_drives_only_for_a_probable_zone_with_a_position(
    message, expected_ending, expected_position
):
    world = DecisionWorld(config=CONFIG)
    world.say_command("watch")
    world.submit(message)
    assert world.run_until_idle() == expected_ending
    assert world.measure_distance_to(expected_position) < 0.08


def test_throw_task_keeps_clear_of_a_thrower_who_is_not_detected_again():
    config = Config(throw=ThrowConfig(places={"5": (2.8, 0)}))
    world = DecisionWorld(user_position=None, config=config)
    world.say_command("watch")
    world.submit(create_throw(5, 0.8))
    world.run_for(0.2)
    assert world.events[-1].goal_offset_m > 0.4


def test_assist_task_drives_only_after_the_command_and_sustained_confidence():
    world = DecisionWorld(config=CONFIG)
    report_strategy(world, 1, duration_s=2)
    world.say_command("assist")
    for probability, duration_s in ((0.8, 3), (0.95, 0.6), (0.8, 1)):
        report_strategy(world, probability, duration_s)
    assert world.pose.point == pytest.approx((0, 0), abs=0.001)
    report_strategy(world, 0.95, duration_s=1.4)
    assert world.run_until_idle() == "arrived"
    assert world.measure_distance_to((1, -1)) < 0.08


def test_assist_task_keeps_watching_while_the_strategy_is_unknown():
    world = DecisionWorld(config=CONFIG)
    world.say_command("assist")
    probabilities = {"a": 0.0, "unknown": 1.0}
    for _ in range(15):
        world.submit(
            ClassificationResult(kind=ClassifierKind.STRATEGY, probabilities=probabilities)
        )
        world.run_for(0.2)
    assert not world.decision.is_idle
    report_strategy(world, 0.95, duration_s=1.4)
    assert world.run_until_idle() == "arrived"


def test_assist_task_is_refused_after_wait_s_without_confidence():
    world = DecisionWorld(config=CONFIG)
    world.say_command("assist")
    report_strategy(world, 0.6, duration_s=10.4)
    assert world.run_until_idle() == "unsure_strategy"


@pytest.mark.parametrize("command", ["watch", "assist"])
def test_perception_failure_refuses_the_command_with_its_message(command):
    world = DecisionWorld(config=CONFIG)
    world.say_command(command)
    world.submit(PerceptionFailure(message="no model"))
    assert world.run_until_idle() == "unable"
    assert world.events[-1].message == "no model"


def test_assist_task_ignores_a_late_result_of_the_throw_task_before_it():
    world = DecisionWorld(config=CONFIG)
    world.say_command("watch")
    world.say_command("assist")
    world.submit(create_throw(5, 0.8))
    world.run_for(1)
    assert world.pose == (0, 0, 0)
