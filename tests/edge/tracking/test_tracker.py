"""The person tracker, with a noisy camera and lidar in simulated time."""

import dataclasses
import math

import numpy as np
import pytest
from msgspec.structs import replace

from edge.messages.people import PersonAppearance
from edge.tracking.tracker import AMBIGUITY_TIMEOUT_S, MAX_TRACK_COUNT, PersonTracker
from firmware_bridge.geometry import Pose
from tests.support.tracking_scenes import (
    BLUE,
    HFOV_DEG,
    RED,
    list_legs,
    observe_people,
    scan_legs,
)

STEP_S = 0.1
DARK_RED = (15, 15, 95)
# It is not recognized as RED, and not different enough to show another person.
CRIMSON = (74, 40, 180)
# A frame's result arrives this many steps after its capture, and so after later scans.
FRAME_DELAY_STEP_COUNT = 2


class Scene:
    """People who walk at constant velocities. Tests change the attributes between runs."""

    def __init__(self, has_lidar=False, seed=0):
        self.tracker = PersonTracker(hfov_deg=HFOV_DEG)
        self.has_lidar = has_lidar
        self.has_camera = True
        self.pose = Pose()
        self.robot_speed_mps = 0.0
        self.people = []
        self.furniture_legs = []
        self.camera_options = {}
        self.time_s = 0.0
        self._rng = np.random.default_rng(seed)
        self._frame = None

    def add_person(self, position, velocity_mps=(0, 0), color=RED):
        person = {"position": position, "velocity_mps": velocity_mps, "color": color}
        self.people.append(person)
        return person

    def run_for(self, duration_s):
        """Return the tracker's last report, by person ID."""
        for _ in range(round(duration_s / STEP_S)):
            self._step()
        report = self.tracker.report_people(self.time_s)
        return {person.person_id: person for person in report.people}

    def _step(self):
        self.time_s += STEP_S
        self.pose = self.pose.advance(self.robot_speed_mps * STEP_S, 0)
        legs = list(self.furniture_legs)
        for person in self.people:
            velocity_mps = person["velocity_mps"]
            person["position"] = tuple(np.multiply(velocity_mps, STEP_S) + person["position"])
            legs += list_legs(person["position"], velocity_mps, self.time_s)
        if self.has_lidar:
            points = scan_legs(legs, self.pose.point, self._rng)
            self.tracker.add_scan(points, self.pose.point, self.time_s)
        if self.has_camera and round(self.time_s / STEP_S) % FRAME_DELAY_STEP_COUNT == 0:
            if self._frame:
                self.tracker.add_frame(*self._frame)
            people = [(person["position"], person["color"]) for person in self.people]
            self._frame = (
                observe_people(people, self.pose, self.time_s, self._rng, **self.camera_options),
                self.pose,
            )


@pytest.mark.parametrize("has_lidar", [False, True])
def test_walking_person_keeps_one_id_and_gets_a_velocity(has_lidar):
    scene = Scene(has_lidar)
    scene.add_person((3, -1.4), velocity_mps=(0, 0.8))
    (person_id,) = scene.run_for(1)
    people = scene.run_for(2)
    assert list(people) == [person_id]
    assert people[person_id].velocity_mps == pytest.approx((0, 0.8), abs=0.25)


def test_lidar_gives_the_true_range_and_height_of_a_child_who_stood_still_before():
    scene = Scene(has_lidar=True)
    scene.add_person((2.4, 0))
    scene.camera_options = {"range_factor": 1.3}
    scene.has_camera = False
    assert scene.run_for(2) == {}
    scene.has_camera = True
    (person,) = scene.run_for(2).values()
    assert person.position == pytest.approx((2.4, 0), abs=0.08)
    assert person.height_m == pytest.approx(1.7 / 1.3, abs=0.08)
    assert person.keep_clear_positions == ()


def test_parallax_corrects_the_range_of_a_pointing_person():
    scene = Scene()
    scene.add_person((3.2, 0.8))
    scene.camera_options = {"range_factor": 1.2, "is_pointing": True}
    (before,) = scene.run_for(1).values()
    scene.robot_speed_mps = 0.3
    (after,) = scene.run_for(5.5).values()
    assert before.height_m is None
    assert math.dist(before.position, (3.2, 0.8)) > 0.5
    assert math.dist(after.position, (3.2, 0.8)) < 0.2


def test_near_end_of_the_range_is_kept_clear_with_a_camera_alone():
    scene = Scene()
    scene.add_person((2, 0))
    (person,) = scene.run_for(1).values()
    assert person.keep_clear_positions[0] == pytest.approx((1.6, 0), abs=0.1)


def test_person_out_of_view_is_remembered_and_recognized_elsewhere():
    scene = Scene()
    walker = scene.add_person((2, 0.5))
    (person_id,) = scene.run_for(1)
    scene.pose = Pose(0, 0, -2)
    remembered = scene.run_for(30)[person_id]
    assert not remembered.is_visible
    assert remembered.position == pytest.approx((2, 0.5), abs=0.15)
    walker["position"] = scene.pose.to_world((2, 0))
    assert list(scene.run_for(1)) == [person_id]


def test_stranger_at_a_remembered_position_gets_a_new_id():
    scene = Scene()
    person = scene.add_person((2, 0))
    (person_id,) = scene.run_for(1)
    scene.has_camera = False
    scene.run_for(5)
    person["color"] = BLUE
    scene.has_camera = True
    assert person_id not in scene.run_for(4)


@pytest.mark.parametrize(("distance_m", "is_kept"), [(0.8, True), (3, False)])
def test_undetected_person_in_view_is_forgotten_unless_very_near(distance_m, is_kept):
    scene = Scene()
    scene.add_person((distance_m, 0))
    scene.run_for(1)
    scene.people.clear()
    assert bool(scene.run_for(6)) == is_kept


@pytest.mark.parametrize("has_lidar", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_identities_survive_a_crossing(has_lidar, seed):
    scene = Scene(has_lidar, seed)
    scene.add_person((2.2, 0))
    (person_id,) = scene.run_for(1)
    scene.add_person((1.75, -1.6), velocity_mps=(0, 0.6 + 0.15 * seed), color=BLUE)
    person = scene.run_for(4.5)[person_id]
    assert person.position == pytest.approx((2.2, 0), abs=0.15)
    assert person.ambiguous_since_s is None


@pytest.mark.parametrize("has_lidar", [False, True])
def test_people_who_look_alike_and_meet_become_ambiguous(has_lidar):
    scene = Scene(has_lidar)
    first = scene.add_person((2.5, 0.8), velocity_mps=(0, -0.4))
    second = scene.add_person((2.6, -0.8), velocity_mps=(0, 0.4))
    person_ids = list(scene.run_for(1))
    scene.run_for(1)
    first["velocity_mps"] = second["velocity_mps"] = (0, 0)
    scene.run_for(1)
    first["velocity_mps"] = (0, 0.4)
    second["velocity_mps"] = (0, -0.4)
    people = scene.run_for(1.5)
    assert all(people[index].ambiguous_since_s for index in person_ids if index in people)


def test_track_stays_ambiguous_when_its_rival_gets_a_new_id():
    scene = Scene()
    scene.add_person((2.5, 0.8))
    scene.add_person((2.5, -0.8))
    scene.run_for(1)
    track, rival = scene.tracker._tracks
    rival.mark_ambiguous(track, scene.time_s - AMBIGUITY_TIMEOUT_S)
    track.mark_ambiguous(rival, scene.time_s)
    assert scene.run_for(1)[track.person_id].ambiguous_since_s is not None


def test_lidar_alone_reports_a_walker_behind_the_robot_and_no_furniture():
    scene = Scene(has_lidar=True)
    scene.furniture_legs = [complex(x, y) for x in (1, 1.4, 2.5) for y in (-1, -0.6, 1.2)]
    scene.robot_speed_mps = 0.3
    assert scene.run_for(3) == {}
    walker = scene.add_person((-0.5, -1.5), velocity_mps=(0, 1))
    (person,) = scene.run_for(2).values()
    assert person.position == pytest.approx(walker["position"], abs=0.2)
    assert not person.is_confirmed


def test_track_does_not_stay_on_furniture_that_the_person_passes():
    scene = Scene(has_lidar=True)
    scene.furniture_legs = [complex(2.3, 1.8), complex(2.3, 2.2)]
    walker = scene.add_person((2, 0))
    (person_id,) = scene.run_for(2)
    walker["velocity_mps"] = (0, 0.7)
    assert scene.run_for(5)[person_id].position == pytest.approx(walker["position"], abs=0.25)


def test_random_input_gives_a_bounded_number_of_finite_tracks():
    rng = np.random.default_rng(1)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for step in range(60):
        time_s = step * STEP_S
        people = [(tuple(rng.uniform(-0.1, 5, 2)), RED) for _ in range(rng.integers(8))]
        people.append(((0.0, 0.0), None))
        tracker.add_frame(observe_people(people, Pose(), time_s - rng.uniform(0, 1), rng), Pose())
        tracker.add_scan(rng.uniform(-1, 1, (rng.integers(40), 2)).round(1), (0, 0), time_s)
        reported = tracker.report_people(time_s).people
        assert len(reported) <= 2 * MAX_TRACK_COUNT
        assert np.isfinite([(*person.position, person.uncertainty_m) for person in reported]).all()


def test_track_does_not_jump_to_a_similar_person_who_steps_in_front():
    scene = Scene()
    scene.add_person((2.5, 0))
    (person_id,) = scene.run_for(2)
    stranger = scene.add_person((1.6, 0), color=DARK_RED)
    assert scene.run_for(0.6)[person_id].position == pytest.approx((2.5, 0), abs=0.2)
    stranger["velocity_mps"] = (0, 0.7)
    person = scene.run_for(1)[person_id]
    assert person.position == pytest.approx((2.5, 0), abs=0.15)
    assert person.ambiguous_since_s is None


def test_picture_does_not_take_the_track_of_a_person_who_is_out_of_view():
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for time_s in (0, 0.2):
        person_ids = tracker.add_frame(observe_people([((2, 0), RED)], Pose(), time_s, rng), Pose())
    pose = Pose(heading=1)
    observation = observe_people([(pose.to_world((2, 0)), RED)], pose, 8, rng)
    observation = replace(
        observation, result=dataclasses.replace(observation.result, picture_count=1)
    )
    assert tracker.add_frame(observation, pose) != person_ids


@pytest.mark.parametrize("range_m", [1.1, 2.0])
def test_legs_that_cross_in_front_do_not_carry_the_track_away(range_m):
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for step in range(18):
        legs = [((range_m, 0.14 * (step - 11)), RED)] if 10 <= step < 16 else []
        observation = observe_people([((2.5, 0), RED), *legs], Pose(), 0.2 * step, rng)
        if legs:
            *others, last = observation.appearances
            observation = replace(observation, appearances=(*others, replace(last, height_m=None)))
        person_ids = tracker.add_frame(observation, Pose())
    assert person_ids == (1,)


def list_avoided_positions(people):
    return [
        position
        for person in people.values()
        for position in (person.position, *person.keep_clear_positions)
    ]


@pytest.mark.parametrize("stop_y_m", [1.4, 2.0, 2.6])
def test_person_who_stops_just_out_of_view_is_kept_clear_of_until_seen_to_be_gone(stop_y_m):
    scene = Scene()
    walker = scene.add_person((2, -0.6), velocity_mps=(0, 1))
    scene.run_for(stop_y_m + 0.6)
    walker["velocity_mps"] = (0, 0)
    positions = list_avoided_positions(scene.run_for(30))
    assert min(math.dist(position, walker["position"]) for position in positions) < 0.45
    scene.people.clear()
    scene.pose = Pose(heading=0.7)
    assert scene.run_for(1.5) == {}


@pytest.mark.parametrize("is_dark", [False, True])
def test_lidar_refutes_a_camera_detection_unless_dark_legs_could_be_there(is_dark):
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    tracker.add_frame(observe_people([((2, 0), RED)], Pose(), 0, rng), Pose())
    for time_s in np.arange(0.1, 4, STEP_S).tolist():
        points = scan_legs(list_legs((2, 0)) if is_dark else [], (0, 0), rng)
        tracker.add_scan(points[np.hypot(*points.T) > 3], (0, 0), time_s)
    assert bool(tracker.report_people(4).people) == is_dark


def test_person_at_the_side_of_the_image_keeps_their_id_despite_other_colors():
    scene = Scene()
    person = scene.add_person((2, 0))
    person_ids = list(scene.run_for(1))
    scene.pose = Pose(heading=0.48)
    person["color"] = BLUE
    assert list(scene.run_for(1)) == person_ids
    scene.pose = Pose()
    assert list(scene.run_for(1))[:1] != person_ids  # those colors were not learned


def test_colors_are_not_learned_while_another_person_is_predicted_in_front():
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for step in range(10):
        people = [((3, 0), RED), ((2, 0.33), BLUE)] if step < 4 else [((3, 0), CRIMSON)]
        tracker.add_frame(observe_people(people, Pose(), STEP_S * step, rng), Pose())
    appearance = tracker._tracks[0].appearance
    assert appearance.compute_cost(PersonAppearance(lower_color=CRIMSON)) > 2


@pytest.mark.parametrize(("first_frame_count", "expected_count"), [(2, 1), (8, 2)])
def test_new_track_replaces_a_brief_one_but_not_a_person_who_may_be_hidden(
    first_frame_count, expected_count
):
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    people = [((2.0, 0), RED)] * first_frame_count + [((1.45, 0), BLUE)] * 3
    for step, person in enumerate(people):
        tracker.add_frame(observe_people([person], Pose(), STEP_S * step, rng), Pose())
    assert len(tracker.report_people(STEP_S * step).people) == expected_count


def test_remembered_track_does_not_contest_a_steady_one_whose_colors_change():
    scene = Scene()
    person = scene.add_person((2.5, -0.3))
    scene.add_person((2.5, 0.6), color=CRIMSON)
    scene.run_for(2.5)
    scene.pose = Pose(heading=-0.35)
    scene.run_for(2.4)
    person["color"] = CRIMSON
    people = scene.run_for(1)
    assert people[1].is_visible
    assert people[1].ambiguous_since_s is None


def test_last_position_of_a_near_walker_is_kept_clear_of():
    scene = Scene()
    scene.add_person((0.8, -0.4), velocity_mps=(0, 0.8))
    scene.run_for(1.2)
    last_position = scene.tracker._tracks[0].last_position
    positions = list_avoided_positions(scene.run_for(10))
    assert min(math.dist(position, last_position) for position in positions) < 0.05


def track_frames(frames):
    """Return a tracker that has seen each list of (position, color), and the last frame's IDs."""
    rng = np.random.default_rng(0)
    tracker = PersonTracker(hfov_deg=HFOV_DEG)
    for step, people in enumerate(frames):
        person_ids = tracker.add_frame(observe_people(people, Pose(), 0.2 * step, rng), Pose())
    return tracker, person_ids


def test_track_does_not_jump_to_a_look_alike_who_appears_in_front():
    _, person_ids = track_frames([[((2.5, 0), RED)]] * 10 + [[((1.4, 0), RED)]])
    assert person_ids == (2,)


def test_ambiguous_track_does_not_move_to_a_person_who_may_be_its_rival():
    tracker, _ = track_frames([[((2.5, -0.5), RED), ((4, 1.5), RED)]] * 10)
    track, rival = tracker._tracks
    track.mark_ambiguous(rival, 1.8)
    observation = observe_people([((2.5, 0.1), RED)], Pose(), 2.0, np.random.default_rng(0))
    assert track.person_id not in tracker.add_frame(observation, Pose())


def test_frame_that_merges_two_look_alikes_does_not_pass_the_track_to_the_nearer_one():
    tracker, _ = track_frames([[((2.1, 0), RED)]] * 10 + [[((1.62, 0), RED)]])
    observation = observe_people([((1.2, 0.2), RED)], Pose(), 2.2, np.random.default_rng(0))
    legs_only = (replace(observation.appearances[0], height_m=None),)
    assert tracker.add_frame(replace(observation, appearances=legs_only), Pose()) == (2,)


@pytest.mark.parametrize(("color", "keeps_id"), [(RED, False), (BLUE, True)])
def test_track_loses_its_id_if_a_look_alike_is_seen_where_it_jumped_from(color, keeps_id):
    jump = [[((2.2, 0.45), RED)], [((2.2, 0.7), RED)]]
    separation = [[((2.2, 0.95), RED), ((2.4, -0.1), color)]]
    _, person_ids = track_frames([[((2.4, 0), RED)]] * 10 + jump + separation)
    assert (1 in person_ids) == keeps_id
