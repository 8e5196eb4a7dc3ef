"""Checks a simulated drive's log with Lichtblick's JSON Schema parser and with Rerun's viewer.

Usage: python -m bench.viewers LICHTBLICK_CHECKOUT RERUN_PYTHON [SCREENSHOT_PNG]

It needs root, Node.js and npm, a Vulkan driver (Debian's mesa-vulkan-drivers will do), and a
Python that has rerun-sdk. It exits with 1 if a topic is rejected or not drawn.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from mcap.reader import make_reader

from bench.ros2_environment import ISOLATION_PREFIX
from bench.tables import print_table
from edge.fieldlog.entries import NANOSECONDS_PER_SECOND, Topic
from edge.fieldlog.reader import read_log
from edge.fieldlog.schemas import build_schema
from edge.tools.log_analysis.markers import MARKER_COLORS_RGB
from edge.tools.log_analysis.protobuf_log import write_protobuf_log

PARSER_PATH = "packages/mcap-support/src/parseJsonSchema.ts"
PARSER_SCRIPT = """
import { readFileSync } from "node:fs";
import { parseJsonSchema } from "./parser.mts";
for (const { schema, messages } of JSON.parse(readFileSync(0))) {
  const { postprocessValue } = parseJsonSchema(schema, schema.title);
  messages.forEach(postprocessValue);
}
"""
SCREENSHOT_DELAY_S = 3  # after the first target
MAX_COLOR_DIFFERENCE = 40
MIN_MARKER_PIXEL_COUNT = 10


def check_parser(checkout: Path, log_path: Path, directory: Path) -> None:
    """Parse every topic's schema, and pass each logged message through the parser's decoder."""
    source = (checkout / PARSER_PATH).read_text()
    source = source.replace("import * as base64", "import base64")  # a CommonJS module
    # Node.js removes types, but cannot tell that these imports are types.
    (directory / "parser.mts").write_text(
        re.sub(r"^import \{", "import type {", source, flags=re.M)
    )
    (directory / "check.mjs").write_text(PARSER_SCRIPT)
    subprocess.run(
        ["npm", "install", "--silent", "--prefix", ".", "@protobufjs/base64"],
        cwd=directory,
        check=True,
    )
    topics = {
        topic: {"schema": json.loads(build_schema(topic).data), "messages": []} for topic in Topic
    }
    with log_path.open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages():
            topics[channel.topic]["messages"].append(json.loads(message.data))
    text = json.dumps(list(topics.values()))
    subprocess.run(["node", "check.mjs"], cwd=directory, input=text, text=True, check=True)
    message_count = sum(len(topic["messages"]) for topic in topics.values())
    print(f"The parser accepts {len(topics)} schemas and {message_count} messages.")


def check_rerun(python: str, log_path: Path, screenshot_path: Path, directory: Path) -> bool:
    """Return whether no view reports a problem, and each marker's color is on the screen."""
    scene_path = directory / "scene.mcap"
    with scene_path.open("wb") as output:
        write_protobuf_log([log_path], output)
    target_time_s = next(read_log([log_path], [Topic.TARGET])).time_ns / NANOSECONDS_PER_SECOND
    worker = [python, Path(__file__).with_name("rerun_worker.py"), scene_path]
    reports = subprocess.check_output(
        [*ISOLATION_PREFIX, *worker, str(target_time_s + SCREENSHOT_DELAY_S), screenshot_path],
        text=True,
    )
    rgb = cv2.imread(str(screenshot_path), cv2.IMREAD_COLOR_RGB).astype(int)
    pixel_counts = {
        topic: np.count_nonzero(np.abs(rgb - color).max(axis=2) < MAX_COLOR_DIFFERENCE)
        for topic, color in MARKER_COLORS_RGB.items()
    }
    print_table([{"Topic": topic, "Pixels": count} for topic, count in pixel_counts.items()])
    print(reports or "No view reports a problem.")
    return not reports and min(pixel_counts.values()) >= MIN_MARKER_PIXEL_COUNT


def main(checkout: str, rerun_python: str, screenshot: str = "rerun.png") -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        arguments = ["--episodes", "1", "--seed", "3", "--sensors", "lidar", "--log", directory]
        subprocess.run([sys.executable, "-m", "edge", "simulate", *arguments], check=True)
        (log_path,) = directory.glob("*/*.mcap")
        check_parser(Path(checkout), log_path, directory)
        is_drawn = check_rerun(rerun_python, log_path, Path(screenshot).absolute(), directory)
    sys.exit(0 if is_drawn else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
