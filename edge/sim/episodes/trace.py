"""A text trace of an episode, which sets the robot's beliefs beside the truth."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from edge.sim.episodes.simulation import Simulation
from edge.sim.world.layouts import Layout
from firmware_bridge.geometry import Point

OMITTED_EVENT_KEYS = ("time_s", "event", "message", "path")


@contextlib.contextmanager
def trace_episode(
    write_line: Callable[[str], None], simulation: Simulation, layout: Layout
) -> Iterator[None]:
    """Write a line for each event and each analyzed frame. Frames are given in the world frame."""
    world = simulation.world
    event_count = 0
    traced_observation = None

    def write_changes() -> None:
        nonlocal event_count, traced_observation
        prefix = f"{world.time_s:6.2f}"
        for event in simulation.events[event_count:]:
            fields = {k: v for k, v in event.to_dict().items() if k not in OMITTED_EVENT_KEYS}
            write_line(f"{prefix} EVENT {event.event} {round_numbers(fields)}")
        event_count = len(simulation.events)
        observation = simulation.perception.latest_observation
        snapshot = simulation.perception.latest_snapshot
        if observation is None or snapshot is None or observation is traced_observation:
            return
        traced_observation = observation
        result = observation.result
        pose = snapshot.robot_pose
        status = simulation.core.status
        tracks = {
            person.person_id: round_numbers(simulation.convert_to_world(person.position))
            for person in status.people
        }
        goal = status.target
        write_line(
            f"{prefix} {status.phase} robot={round_numbers(tuple(world.robot_pose))}"
            f" true={_format_points(person.pose.point for person in world.people)}"
            f" seen={_format_points(map(pose.to_world, result.people))} tracks={tracks}"
            f" {result.reason or round_numbers(pose.to_world(result.target or (0, 0)))}"
            f" goal={goal and round_numbers(simulation.convert_to_world(goal))}"
        )

    write_line(f"targets={_format_points(layout.targets)} {layout.style}")
    simulation.tick_handlers.append(write_changes)
    yield
    write_changes()


def round_numbers(value: object) -> object:
    """Round the floats in nested tuples, lists and dictionaries to centimeters."""
    if isinstance(value, dict):
        return {key: round_numbers(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [round_numbers(item) for item in value]
    return round(float(value), 2) if isinstance(value, float) else value


def _format_points(points: Iterable[Point]) -> str:
    return str(round_numbers(list(points)))
