"""`yonder ros2`, without ROS 2."""

import ast
import sys
import zipfile

from edge.console.access import load_or_create_token


def test_exported_node_needs_only_python_3_10_and_ros_and_holds_no_token(yonder, tmp_path):
    process = yonder("ros2", "--export", "node.pyz")

    assert "YONDER_ROS2_SOCKET=" in process.stdout
    assert load_or_create_token() not in process.stdout
    imported = set()
    with zipfile.ZipFile(tmp_path / "node.pyz") as archive:
        for name in archive.namelist():
            for node in ast.walk(ast.parse(archive.read(name), feature_version=(3, 10))):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    others = {name for name in imported - sys.stdlib_module_names if not name.endswith("_msgs")}
    assert others == {"rclpy", "yonder_node"}


def test_python_without_ros_gets_the_remedy(yonder):
    process = yonder("ros2", "--python", sys.executable)
    assert process.returncode == 1
    assert "setup.bash" in process.stderr


def test_node_gets_the_ros_arguments_and_the_token_only_in_its_environment(yonder, tmp_path):
    interpreter = tmp_path / "python"
    interpreter.write_text('#!/bin/sh\necho "$@"\necho "$YONDER_LINK"\n')
    interpreter.chmod(0o700)

    process = yonder("ros2", "--python", interpreter, "--ros-args", "-r", "odom:=/a")

    arguments, link = process.stdout.splitlines()
    assert arguments.endswith(" --ros-args -r odom:=/a")
    assert link == f"http://127.0.0.1:8765/#{load_or_create_token()}"
