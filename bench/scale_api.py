"""Times each call of the Python and HTTP APIs, as `bench.scale` times the commands.

Usage: python -m bench.scale_api
"""

import itertools
import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
from msgspec.structs import replace

from bench import scale_inputs
from bench.scale import LARGE_SCALE, SLOW_SPEED, enter_scratch_directory, measure_process
from bench.tables import print_table
from edge import CameraModel, PointingEstimator, RobotClient
from edge.config import ConsoleConfig, LogConfig
from edge.console.server import serve_console
from edge.fieldlog.paths import find_log_files
from edge.fieldlog.reader import read_log
from edge.strategy.recogniser import StrategyModel
from edge.teleop.model import ModeModel
from edge.throwing.watcher import ThrowReader
from tests.support.console_client import ConsoleClient
from tests.support.fake_robot import FakeRobot

CAMERA = CameraModel(hfov_deg=62.2, height_m=0.25, pitch_down_deg=-10)
FRAME_INTERVAL_S = 1 / 30
RESULT_PATH = Path("result.json")

# The call's name, the number of calls to average, and a function of the call's index.
type TimedCall = tuple[str, int, Callable[[int], object]]


def iter_recognizer_calls(scale: int) -> Iterator[TimedCall]:
    """At a larger scale, frames have more pixels and sequences have more rows."""
    bgr = scale_inputs.resize_scene(scale)
    estimator = PointingEstimator()
    stream = estimator.stream(CAMERA)
    watcher = ThrowReader().watch(CAMERA)
    yield "`PointingEstimator()`", 1, lambda _: PointingEstimator()
    yield "`estimate`, 640x480", 10, lambda _: estimator.estimate(bgr, CAMERA)
    yield "`stream.update`", 30, lambda index: stream.update(bgr, index * FRAME_INTERVAL_S)
    yield "`ThrowWatcher.update`", 30, lambda index: watcher.update(bgr, index * FRAME_INTERVAL_S)

    strategy_model = StrategyModel(scale_inputs.GOLDEN_DIRECTORY / "strategy_model/from_tables")
    episode = strategy_model.episode()
    row = [1 / len(strategy_model.sub_tasks)] * len(strategy_model.sub_tasks)
    yield "`episode.update`, 300 rows", 300 * scale, lambda _: episode.update(row)

    mode_model = ModeModel.load(scale_inputs.GOLDEN_DIRECTORY / "mode_model/default.model")
    recognizer = mode_model.recogniser()
    values = mode_model.encoder.scaling.default_values
    yield "`recognizer.update`, 300 rows", 300 * scale, lambda _: recognizer.update(values)


def iter_service_calls() -> Iterator[TimedCall]:
    """The times include the server's, which runs in this process and in its children."""
    files = find_log_files([Path("logs")])
    robot = FakeRobot()
    robot.config = replace(robot.config, log=LogConfig(directory="logs"))
    with serve_console(robot, ConsoleConfig(port=0)) as console:
        client = RobotClient(console.url, console.token)
        http_client = ConsoleClient(console.url, console.token, timeout_s=None)

        def read_changed_log(route: str) -> None:
            files[-1].touch()  # otherwise the answer comes from the cache
            response = http_client.send_request(route)
            assert response.status == 200, response.read()
            response.read()

        yield "`RobotClient.get_status`", 20, lambda _: client.get_status()
        yield "`RobotClient.send_command`", 20, lambda _: client.send_command("go")
        yield "`RobotClient.stop`", 20, lambda _: client.stop()
        drives = f"{scale_inputs.DRIVES_PER_FILE} drives"
        yield f"`GET /api/history`, {drives}", 1, lambda _: read_changed_log("/api/history")
        yield f"`GET /api/report`, {drives}", 1, lambda _: read_changed_log("/api/report")
    yield f"`read_log`, {drives}", 1, lambda _: list(read_log(files, ["/events"]))


def get_cpu_time_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def run_worker(scale: int) -> None:
    """Write the CPU time and the elapsed time of each call, in milliseconds, to RESULT_PATH."""
    cv2.setNumThreads(1)
    results = {}
    calls = itertools.chain(iter_recognizer_calls(scale), iter_service_calls())
    for name, call_count, make_call in calls:
        if call_count > 1:
            make_call(0)  # one-time initialization
        start_times_s = (get_cpu_time_s(), time.monotonic())
        for index in range(call_count):
            make_call(index + 1)
        end_times_s = (get_cpu_time_s(), time.monotonic())
        results[name] = [
            1000 * (end_s - start_s) / call_count
            for start_s, end_s in zip(start_times_s, end_times_s, strict=True)
        ]
    RESULT_PATH.write_text(json.dumps(results))


def measure_calls(*, scale: int, speed: float = 1) -> dict[str, list[float]]:
    with enter_scratch_directory():
        scale_inputs.write_log_inputs(scale)
        measure_process(["bench.scale_api", scale], speed=speed)
        return json.loads(RESULT_PATH.read_text())


def main() -> None:
    usual = measure_calls(scale=1)
    large = measure_calls(scale=LARGE_SCALE)
    slow = measure_calls(scale=1, speed=SLOW_SPEED)
    rows = [
        {
            "Call": name,
            "CPU time": f"{usual[name][0]:.2f} ms",
            "Ten times the input": f"{large[name][0]:.2f} ms",
            "Elapsed, at a tenth of the speed": f"{slow[name][1]:.1f} ms",
        }
        for name in usual
    ]
    print_table(rows)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run_worker(int(sys.argv[1]))
    else:
        main()
