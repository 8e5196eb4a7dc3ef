"""`summarize_log` and `render_report`."""

from edge.fieldlog.entries import Topic
from edge.tools.log_analysis.report import render_report
from edge.tools.log_analysis.summary import read_history, summarize_log
from tests.support.field_logs import write_messages


def summarize_events(directory, *events):
    """Summarize a log of `events`, which are one second apart."""
    messages = [(Topic.EVENTS, {**event, "time_s": index}) for index, event in enumerate(events)]
    return summarize_log([write_messages(directory, messages)])


def test_summary_gives_each_command_its_own_outcome(tmp_path):
    summary = summarize_events(
        tmp_path,
        {"event": "heard", "command": "go"},
        {"event": "heard", "command": "come"},
        {"event": "stopped", "reason": "new_command", "message": "another command came"},
        {"event": "driving"},
        {"event": "arrived"},
        {"event": "heard", "command": "back"},
        {"event": "heard", "command": "stop"},
        {"event": "stopped", "reason": "stop_requested", "message": "told to stop"},
        {"event": "heard", "command": "go"},
        {"event": "ready"},
        {"event": "arrived"},
    )
    assert [
        (command.command, command.outcome, command.drive_latency_s, command.duration_s)
        for command in summary.commands
    ] == [
        ("go", "new_command", None, None),
        ("come", "arrived", 2, 3),
        ("back", "stop_requested", None, 2),
        ("go", "unfinished", None, None),
    ]
    assert "1 of 4 commands arrived (25%)" in render_report(summary)


def test_summary_counts_faults_with_their_repeats(tmp_path):
    summary = summarize_events(
        tmp_path,
        {"event": "device_lost", "message": "unplugged"},
        {"event": "device_lost", "message": "unplugged", "repeats": 7},
        {"event": "voice_off", "message": "no model"},
        {"event": "log_ready", "message": "the log is being written again"},
    )
    assert summary.fault_counts == {"unplugged": 8, "no model": 1}


def test_report_escapes_text_from_the_log(tmp_path):
    markup = "<script>alert(1)</script>"
    summary = summarize_events(
        tmp_path,
        {"event": "device_lost", "message": markup},
        {"event": "heard", "command": markup},
        {"event": "refused", "reason": markup, "message": markup},
    )
    page = render_report(summary)
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 6


def test_report_says_simulated_if_the_ready_event_does(tmp_path):
    summary = summarize_events(tmp_path, {"event": "ready", "simulated": True})
    assert "The base was simulated" in render_report(summary)


def test_report_shows_latencies_and_the_hottest_temperature(tmp_path):
    messages = [(Topic.TIMINGS, {"stage": "pointing", "ms": value}) for value in (10, 10, 20, 90)]
    messages += [
        (Topic.HEALTH, {"cpu_c": cpu_c, "throttling_since_boot": flags})
        for cpu_c, flags in ((71.2, ["throttled"]), (None, None), (50.0, []))
    ]
    page = render_report(summarize_log([write_messages(tmp_path, messages)]))
    assert "<td>one frame, pointing</td><td>4</td><td>15.0</td>" in page
    assert "Hottest CPU: 71 °C" in page
    assert "Throttling: throttled." in page
    assert "No commands." in page


def test_history_reads_only_the_newest_files_and_joins_a_command_across_them(tmp_path):
    heard = {"event": "heard", "time_s": 0}
    events_by_file = [
        [heard | {"command": "go"}, heard | {"command": "come"}],
        [{"event": "arrived", "time_s": 1}, heard | {"command": "back"}],
    ]
    files = [tmp_path / "absent.mcap"]
    for index, events in enumerate(events_by_file):
        path = write_messages(tmp_path, [(Topic.EVENTS, event) for event in events])
        files.append(path.rename(tmp_path / f"{index}.mcap"))
    assert [(command.command, command.outcome) for command in read_history(files, 2)] == [
        ("come", "arrived"),
        ("back", "unfinished"),
    ]
