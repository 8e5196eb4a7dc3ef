"""The log of a real run of the demo: its schemas, and the commands that read it."""

from pathlib import Path
from typing import NamedTuple

import pytest

from edge.config import Config, PointingConfig
from edge.fieldlog.entries import Topic
from edge.fieldlog.log_file import open_log_file
from edge.fieldlog.reader import read_log
from edge.sim.demo import run_demo
from edge.tools.log_analysis.replay import LogReplayer
from firmware_bridge.config import BaseConfig
from tests.support.field_logs import CHUNK_CRC_OFFSET, flip_bit
from tests.support.log_schemas import validate_log_file

pytestmark = pytest.mark.realtime


class DemoLog(NamedTuple):
    path: Path
    emitted_events: list


@pytest.fixture(scope="module")
def demo_log(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    events = []
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("YONDER_RUNTIME", str(directory / "run"))
        assert run_demo(directory / "demo.jpg", events.append, directory / "logs")
    (path,) = (directory / "logs").iterdir()
    return DemoLog(path, events)


def test_every_message_is_valid_against_a_schema_that_foxglove_can_parse(demo_log):
    absent_topics = {"/depth", "/sound", "/steering", "/scan"}
    assert validate_log_file(demo_log.path) == set(Topic) - absent_topics


def test_header_names_the_models_and_the_libraries(demo_log):
    (header,) = read_log([demo_log.path], [Topic.RUN])
    assert len(header.value["model_sha256"]["pointing"]) == 64
    assert {"numpy", "opencv-contrib-python-headless"} <= set(header.value["versions"])


def test_show_prints_the_emitted_events(demo_log, yonder):
    shown_events = yonder("log", "show", demo_log.path.parent, "--json").records
    expected_names = [event.event for event in demo_log.emitted_events if event.event != "picture"]
    assert [event["event"] for event in shown_events] == expected_names


def test_replay_finds_no_difference(demo_log, yonder):
    process = yonder("log", "replay", demo_log.path.parent)
    assert (process.returncode, process.stdout) == (0, "")
    assert " 0 steps" not in process.stderr
    assert " 0 pictures" not in process.stderr


def test_replay_with_another_config_finds_differences_in_both_stages(demo_log):
    config = Config(pointing=PointingConfig(aim_reach=1.3), base=BaseConfig(camera_ahead_m=0.2))
    differences = LogReplayer(config).find_differences([demo_log.path])
    assert {difference.stage for difference in differences} == {"decision", "estimates"}


def test_replay_finds_no_false_difference_after_a_damaged_chunk(demo_log, tmp_path):
    with open_log_file(demo_log.path) as reader:
        blocks = list(reader.scan())
    for block in blocks[:7]:  # these hold the header, the command and the pictures
        damaged_path = tmp_path / "damaged.mcap"
        damaged_path.write_bytes(
            flip_bit(demo_log.path.read_bytes(), block.offset + CHUNK_CRC_OFFSET)
        )
        assert list(LogReplayer().find_differences([damaged_path])) == []


def test_report_shows_the_arrival_and_loads_nothing(demo_log, yonder, tmp_path):
    yonder("log", "report", demo_log.path.parent)
    page = (tmp_path / "yonder-report.html").read_text()
    assert "1 of 1 commands arrived" in page
    assert '<polyline class="arrived"' in page
    assert "http" not in page


def test_export_prints_a_row_for_each_pose(demo_log, yonder):
    process = yonder("log", "export", demo_log.path.parent, "--topic", "odometry")
    pose_count = len(list(read_log([demo_log.path], [Topic.ODOMETRY])))
    assert process.stdout.count("\n") == 1 + pose_count > 100
