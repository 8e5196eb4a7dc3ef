"""Throws through the command line and the service, with a rendered video as the camera."""

import math
import time

import pytest
from click.testing import CliRunner

from edge.cli.main import main
from edge.commands import Command, CommandRequest, CommandSource
from edge.common.images import write_photo
from edge.config import CameraConfig, Config, VoiceConfig
from edge.service.builder import open_service
from edge.throwing.config import ThrowConfig
from edge.throwing.grid import OFF_GRID, ZONE_NAMES
from edge.throwing.records import read_records
from edge.training.demo_assets import draw_demo_room
from firmware_bridge.simulated.pty import run_simulated_base
from tests.support import throw_data
from tests.support.throw_rendering import FRAME_RATE_HZ, create_demo_room_video

MAX_FRAME_ERROR = 3

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def video():
    return create_demo_room_video(view_deg=0)


@pytest.fixture(scope="module")
def video_path(video, tmp_path_factory):
    return video.write_video(tmp_path_factory.mktemp("videos") / "a throw.avi")


def test_throw_read_prints_the_throw_and_saves_a_drawing(yonder, video, video_path, tmp_path):
    options = ("--view", 0, "--draw", "drawings", "--json")
    (result,) = yonder("throw", "read", video_path, *options).records

    assert abs(result["throw_frame"] - video.release_time_s * FRAME_RATE_HZ) <= MAX_FRAME_ERROR
    frame_offsets = {frame_index - result["throw_frame"] for frame_index, _, _ in result["ball"]}
    assert frame_offsets >= set(range(-5, 11))
    assert result.keys() >= {"outcome", "mistake_probability", "intent", "release_speed_mps"}
    assert max(result["intent_probabilities"]) < 0.6, "the camera was only assumed"
    assert (tmp_path / "drawings/a throw.jpg").exists()


def test_throw_read_reports_an_empty_room(yonder, tmp_path):
    write_photo(tmp_path / "room.jpg", draw_demo_room())
    process = yonder("throw", "read", "room.jpg", "--view", 0, "--draw", "drawings")
    assert "nobody is in view" in process.stderr
    assert process.returncode != 0
    assert (tmp_path / "drawings/room.jpg").exists()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (("--ball-at", "0,900,1"), "no pixel"),
        (("--ball-at", "999,1,1"), "no frame 999"),
        (("--ball-at", "1,1"), "give FRAME,X,Y"),
    ],
)
def test_throw_read_explains_an_invalid_ball_pixel(options, expected_message, yonder, video_path):
    assert expected_message in yonder("throw", "read", video_path, "--view", 0, *options).stderr


@pytest.mark.real_data
def test_throw_read_finds_the_release_of_a_real_free_throw(yonder):
    video_path = throw_data.FREE_THROW_VIDEO_DIRECTORY / "winnie_shooting.mp4"
    if not video_path.exists():
        pytest.skip(f"{video_path} does not exist; set YONDER_FETCHED")
    options = ("--view", 90, "--json")
    (result,) = yonder("throw", "read", video_path, *options).records
    assert abs(result["throw_frame"] - 4) <= MAX_FRAME_ERROR


@pytest.mark.real_data
@pytest.mark.parametrize("ball_pixel", ["0,20,20", "43,326,118"], ids=["sky", "ball"])
def test_throw_read_finds_a_real_outdoor_throw_after_a_dribble(ball_pixel, yonder):
    video_path = throw_data.OUTDOOR_VIDEO_PATH
    if not video_path.exists():
        pytest.skip(f"{video_path} does not exist; set YONDER_FETCHED")
    options = ("--view", 90, "--ball-at", ball_pixel, "--json")
    (result,) = yonder("throw", "read", video_path, *options).records
    assert abs(result["throw_frame"] - 34) <= MAX_FRAME_ERROR
    assert max(result["intent_probabilities"]) < 0.35


@pytest.mark.realtime
def test_throw_record_stores_features_without_faces_and_forget_deletes_them(
    yonder, video, video_path, tmp_path
):
    config_path = tmp_path / "robot.toml"
    config_path.write_text(
        f"[camera]\nsource = '{video_path}'\n[throw]\nball_colour = '{video.ball_color}'"
    )
    records_directory = tmp_path / "throws"
    options = ["--person", "Thrower A", "--config", str(config_path)]
    # Enter starts each throw, and the next line is its outcome. The input ends after two throws.
    result = CliRunner().invoke(
        main, ["throw", "record", str(records_directory), *options], input="\n5\n\nOFF\n"
    )

    records = read_records(records_directory)
    assert sorted(record.outcome_index for record in records) == [4, OFF_GRID], result.output
    assert records[0].intent_index != records[1].intent_index
    assert {path.suffix for path in records_directory.rglob("*.*")} == {".json"}
    assert "Deleted 2" in yonder("throw", "forget", "throws", "thrower a").stdout
    assert list(records_directory.iterdir()) == []


@pytest.mark.realtime
def test_watch_command_drives_to_the_destination_of_the_intended_zone(video, video_path):
    destinations = {name: (0.3, int(name) / 20) for name in ZONE_NAMES}
    camera_config = CameraConfig(
        source=str(video_path),
        hfov_deg=video.camera.hfov_deg,
        height_m=video.camera.height_m,
        pitch_down_deg=video.camera.pitch_down_deg,
    )
    events = []

    def handle_event(event):
        events.append(event)
        if event.event in ("arrived", "refused", "stopped"):
            service.request_shutdown()

    with run_simulated_base("create2") as base:
        config = Config(
            camera=camera_config,
            voice=VoiceConfig(enabled=False),
            throw=ThrowConfig(ball_colour=str(video.ball_color), places=destinations, wait_s=6),
            base=base.config,
        )
        with open_service(config, event_handler=handle_event) as service:
            service.submit(
                CommandRequest(
                    command=Command.WATCH, time_s=time.monotonic(), source=CommandSource.CONSOLE
                )
            )
            service.run()
        assert events[-1].event == "arrived", events
        (throw_event,) = (event for event in events if event.event == "throw")
        expected_position = destinations[str(throw_event.intent)]
        assert math.dist(base.board.chassis.pose.point, expected_position) < 0.05
