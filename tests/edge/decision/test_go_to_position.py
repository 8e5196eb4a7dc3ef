"""A command that carries its own target."""

from edge.commands import Command, CommandRequest, CommandSource
from tests.support.decision_world import DecisionWorld


def submit_target(world, target):
    world.submit(
        CommandRequest(
            command=Command.GO,
            time_s=world.robot.now_s,
            source=CommandSource.CONSOLE,
            target=target,
        )
    )


def test_target_is_relative_to_the_pose_at_the_command_and_needs_no_user():
    world = DecisionWorld(user_position=None)
    submit_target(world, (0.0, 1.0))
    assert world.run_until_idle() == "arrived"
    expected = world.pose.to_world((0.5, 0.0))

    submit_target(world, (0.5, 0.0))

    assert world.run_until_idle() == "arrived"
    assert world.measure_distance_to(expected) < 0.1


def test_drive_ignores_the_gesture_and_keeps_clear_of_people():
    world = DecisionWorld(user_position=(1.5, 0), pointed_spot=(1, 1))
    submit_target(world, (3.0, 0.0))

    assert world.run_until_idle() == "arrived"
    assert world.measure_distance_to((3, 0)) < 0.15
    assert world.measure_closest_approach_to((1.5, 0)) > 0.6
