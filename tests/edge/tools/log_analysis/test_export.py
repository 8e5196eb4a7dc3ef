"""`write_csv` and `write_pictures`."""

import csv
import io
import math
import subprocess
import sys

import cv2
import pytest

from edge.errors import InputError
from edge.fieldlog.entries import Topic
from edge.tools.log_analysis.export import MAX_COLUMN_COUNT, write_csv, write_pictures
from tests.support.data import REPOSITORY_ROOT
from tests.support.field_logs import write_messages

RELEASED_LOG_DIRECTORY = REPOSITORY_ROOT / "tests/golden/0.1.0/field_log"


def export_rows(directory, topic, *messages):
    path = write_messages(directory, [(topic, message) for message in messages])
    output = io.StringIO()
    write_csv([path], topic, output)
    return list(csv.DictReader(io.StringIO(output.getvalue())))


def test_text_that_looks_like_a_formula_is_quoted_and_numbers_are_not(tmp_path):
    (row,) = export_rows(tmp_path, Topic.STEERING, {"mode": "=1+1", "turn": -1})
    assert (row["mode"], row["turn"]) == ("'=1+1", "-1")


def test_columns_are_the_flattened_keys_of_all_messages(tmp_path):
    rows = export_rows(tmp_path, Topic.EVENTS, {"goal": [1, 2]}, {"probabilities": {"dock": 0.5}})
    utc_time = "2023-11-14T22:13:20.000+00:00"
    assert rows == [
        {"utc": utc_time, "goal_x_m": "1", "goal_y_m": "2", "probabilities.dock": ""},
        {"utc": utc_time, "goal_x_m": "", "goal_y_m": "", "probabilities.dock": "0.5"},
    ]


def test_column_name_that_looks_like_a_formula_is_quoted(tmp_path):
    (row,) = export_rows(tmp_path, Topic.EVENTS, {"=1+1": ["@a"]})
    assert row["'=1+1_1"] == "'@a"


def test_positions_poses_and_lists_get_one_column_for_each_value(tmp_path):
    message = {"people": [[3, 4]], "target": [1, -2], "user": None, "pose": [5, 6, 1.5 * math.pi]}
    (row,) = export_rows(tmp_path, Topic.EVENTS, message | {"throttling": ["a", "b"]})
    assert list(row.items())[1:] == [
        ("person_count", "1"),
        ("target_x_m", "1"),
        ("target_y_m", "-2"),
        ("user_x_m", ""),
        ("user_y_m", ""),
        ("x_m", "5"),
        ("y_m", "6"),
        ("heading_deg", "-90.0"),
        ("throttling", "a b"),
        ("person_1_x_m", "3"),
        ("person_1_y_m", "4"),
    ]


def test_odometry_has_a_heading_in_degrees(tmp_path):
    pose = {"position": {"x": 1, "y": 2}, "orientation": {"z": 0.5, "w": math.sqrt(0.75)}}
    (row,) = export_rows(tmp_path, Topic.ODOMETRY, {"pose": pose})
    assert list(row) == ["utc", "x_m", "y_m", "heading_deg"]
    assert float(row["heading_deg"]) == pytest.approx(60)


@pytest.mark.parametrize(
    ("topic", "message"),
    [(Topic.ODOMETRY, {"pose": 1}), (Topic.EVENTS, {"values": [0] * MAX_COLUMN_COUNT})],
)
def test_malformed_or_oversized_entry_is_refused(topic, message, tmp_path):
    with pytest.raises(InputError, match=topic):
        export_rows(tmp_path, topic, message)


@pytest.mark.parametrize("topic", [Topic.EVENTS, Topic.ESTIMATES, Topic.HEALTH])
def test_released_log_has_no_list_in_any_cell(topic):
    output = io.StringIO()
    write_csv(sorted(RELEASED_LOG_DIRECTORY.glob("*.mcap")), topic, output)
    rows = list(csv.reader(io.StringIO(output.getvalue())))
    assert len(rows) > 1
    assert not [cell for row in rows for cell in row if cell.startswith(("[", "{"))]


def test_pictures_are_written_privately_and_named_in_their_rows(yonder, tmp_path):
    arguments = ["--topic", "estimates", "--pictures", "pictures"]
    output = yonder("log", "export", RELEASED_LOG_DIRECTORY, *arguments).stdout

    paths = [tmp_path / "pictures" / row["picture"] for row in csv.DictReader(io.StringIO(output))]
    assert len(paths) == 3
    assert all(cv2.imread(str(path)) is not None for path in paths)
    assert not paths[0].stat().st_mode & 0o007


def test_log_without_pictures_names_the_setting(tmp_path):
    with pytest.raises(InputError, match="pictures = true"):
        write_pictures([write_messages(tmp_path, [])], tmp_path / "pictures")


def test_export_does_not_load_the_mode_code_or_jinja():
    code = "import sys, edge.tools.log_analysis.export; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"edge.teleop", "edge.common.tables", "jinja2"}.isdisjoint(modules)
