from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.common.tables import build_series, read_series, read_table, unify_label_spelling
from edge.common.tables.header import Header, find_series_header
from edge.errors import InputError
from edge.tools.evaluation.labelled_photos import read_labelled_photos


def write_csv(directory, text):
    path = directory / "table.csv"
    # As bytes, so that line endings are not translated.
    path.write_bytes(text.encode())
    return path


def read_radii(path):
    rows = read_table(path, ["file", "radius_m"])
    return [(row.get_text("file"), row.get_number("radius_m", 0, 6)) for row in rows]


def format_number(value, delimiter):
    """Use a decimal comma with semicolons, as European spreadsheets do."""
    if value is None:
        return ""
    return repr(value).replace(".", ",") if delimiter == ";" else repr(value)


@given(
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    preamble=st.sampled_from(["", "\ufeff", "Pointing, day 2\n\n"]),
    header=st.sampled_from([("file", "radius_m"), ("File", "Radius (m)"), (" FILE ", "radius m")]),
    radii=st.lists(st.floats(0, 6), min_size=1, max_size=5),
)
def test_read_table_accepts_spreadsheet_dialects(
    delimiter, newline, preamble, header, radii, tmp_path_factory
):
    rows = [header, ("", ""), *(("a b.jpg", format_number(radius, delimiter)) for radius in radii)]
    text = preamble + "\n".join(delimiter.join(row) for row in rows)
    path = write_csv(tmp_path_factory.mktemp("table"), text.replace("\n", newline))
    assert read_radii(path) == [("a b.jpg", radius) for radius in radii]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("file,radius_m\na.jpg,far", "line 2, column radius_m: 'far'"),
        ("file,radius_m\na.jpg,1,5", "more cells"),
        ("file,radius\na.jpg,1", "columns file, radius_m"),
        ("file,radius_m,Radius_M\na.jpg,1,2", "two columns"),
        ("file,radius_m\n", "no rows"),
    ],
)
def test_read_table_error_names_the_cause(text, expected_message, tmp_path):
    with pytest.raises(InputError, match=expected_message):
        read_radii(write_csv(tmp_path, text))


def test_read_labelled_photos_rejects_a_directory_with_its_line_number(tmp_path):
    (tmp_path / "day2").mkdir()
    (tmp_path / "labels.csv").write_text(
        "file,distance_m,radius_m,angle_deg,hfov_deg,camera_height_m,camera_pitch_deg\n"
        "day2,2,1,30,62,0.25,-10\n"
    )
    with pytest.raises(InputError, match=r"line 2, column file: .*day2 is not a file"):
        read_labelled_photos(tmp_path)


@given(
    delimiter=st.sampled_from(",;\t"),
    preamble=st.sampled_from(["", "\ufeff", "Day 2, hall\n\n", "# speeds\n"]),
    rows=st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.none() | st.floats(-1, 1)), min_size=1, max_size=5
    ),
)
def test_read_series_accepts_spreadsheet_dialects(delimiter, preamble, rows, tmp_path_factory):
    data_rows = [[*(format_number(value, delimiter) for value in row), "dock"] for row in rows]
    lines = [delimiter.join(row) for row in [["Speed", "TURN ", "Mode"], *data_rows]]
    path = write_csv(tmp_path_factory.mktemp("log"), preamble + "\r\n".join(lines))

    series = read_series(path, label_column="mode")

    assert series.columns == ["speed", "turn"]
    assert series.labels == ["dock"] * len(rows)
    np.testing.assert_array_equal(series.values, np.array(rows, float))


@pytest.mark.parametrize("header", ["", "0,1,2\n"])
def test_read_series_numbers_unnamed_columns(header, tmp_path):
    series = read_series(write_csv(tmp_path, header + "0.2,0.8,0\n1,0,0\n"))
    assert series.columns == ["0", "1", "2"]
    assert len(series.values) == 2


@given(
    tokens=st.lists(
        st.sampled_from([*',;\t"\n\r\0# ', "1", "0.5", "1e999", "nan", "a", "mode"]), max_size=30
    )
)
def test_read_series_parses_any_text_or_raises_input_error(tokens, tmp_path_factory):
    path = write_csv(tmp_path_factory.mktemp("log"), "".join(tokens))
    try:
        series = read_series(path, label_column="mode")
    except InputError as error:
        assert path.name in str(error)
    else:
        assert series.values.shape == (len(series.line_numbers), len(series.columns))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("Run,3\ntime,speed,mode\n0,1,a\n1,0,b", id="note_above_header"),
        pytest.param("time,speed,mode\n[s],[m/s],\n0,1,a\n1,0,b", id="units_row"),
        pytest.param("# time,speed,mode\n0,True,a\n1,false,b", id="comment_header_and_booleans"),
        pytest.param("time,speed,mode\n0,1,a\nTime,Speed,Mode\n1,0,b", id="concatenated_files"),
        pytest.param(
            "Unnamed: 0,time,speed,mode\n0,1970-01-01 00:00:00,1,a\n1,1970-01-01T00:00:01Z,0,b",
            id="pandas_index_and_dates",
        ),
    ],
)
def test_read_series_accepts_exports_of_other_programs(text, tmp_path):
    series = read_series(write_csv(tmp_path, text), label_column="mode")
    assert series.columns == ["time", "speed"]
    assert series.values.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('a,b,mode\n1,2,"x\n3,4,y\n', "quote that is not closed"),
        ('a,b\n0.5,900\n0.6,"1,050"', "line 3, column b: '1,050' may mean thousands"),
        ("a;b\n0,5;900\n0,6;1.050", "line 3, column b: '1.050' may mean thousands"),
        ('a,b\n0.5,far\n0.6,"1,050"', "line 2, column b: 'far' is not a number"),
    ],
)
def test_read_series_rejects_ambiguous_input(text, expected_message, tmp_path):
    with pytest.raises(InputError, match=expected_message):
        read_series(write_csv(tmp_path, text), label_column="mode")


@pytest.mark.parametrize(
    ("lines", "expected_header"),
    [
        pytest.param(["Day 2,,", "a,b,c", "1,2,3"], Header(["a", "b", "c"], 2), id="padded_title"),
        pytest.param(["time,0,1", "0,0.4,0.6"], Header(["time", "0", "1"], 1), id="numeric_names"),
        pytest.param(["0,1", "0.4,0.6"], Header(["0", "1"], 1), id="numbering_above_fractions"),
        pytest.param(["0,1", "1,0"], Header(["0", "1"], 0), id="one_hot_data"),
        pytest.param(["1,2", "a,b", "3,4"], Header(["0", "1"], 0), id="text_below_data"),
        pytest.param(["a,b", "c,d"], None, id="no_numbers"),
        pytest.param(["1", "2"], None, id="one_column"),
    ],
)
def test_find_series_header_locates_the_names_and_the_data(lines, expected_header):
    assert find_series_header([line.split(",") for line in lines]) == expected_header


def test_build_series_equals_read_series_of_the_same_rows(tmp_path):
    records = [
        {"time": 0.0, "speed": None, "note": "start", "mode": "dock"},
        {"time": 0.1, "speed": 0.5, "mode": None},
    ]
    path = write_csv(tmp_path, "time,speed,note,mode\n0.0,,start,dock\n0.1,0.5,,\n")
    options = {"label_column": "mode", "include_column": lambda name: name != "note"}

    series = build_series(Path("log.mcap"), records, **options)

    expected = read_series(path, **options)
    assert series.columns == expected.columns == ["time", "speed"]
    assert series.labels == expected.labels == ["dock", ""]
    np.testing.assert_array_equal(series.values, expected.values)


def test_unify_label_spelling_uses_the_first_spelling():
    labels = ["Dock", " dock", "1", "1.0", "NA"]
    assert unify_label_spelling(labels) == ["Dock", "Dock", "1", "1", ""]


def test_unify_label_spelling_prefers_the_given_spellings():
    assert unify_label_spelling(["DOCK", "Wait"], preferred_spellings=["dock"]) == ["dock", "Wait"]


def test_decomposed_accents_name_the_same_column_and_label(tmp_path):
    text = "dure\u0301e,x,mode\n1,2,arr\u00eat\n3,4,arre\u0302t\n"
    series = read_series(write_csv(tmp_path, text), label_column="mode")
    assert series.columns == ["dur\u00e9e", "x"]
    assert unify_label_spelling(series.labels) == ["arr\u00eat"] * 2
