"""Packs the ROS 2 node into one file, which any Python from 3.10 on can run."""

import io
import zipfile
from pathlib import Path

from firmware_bridge import ros2_node

PACKAGE_NAME = "yonder_node"
ENTRY_POINT_SOURCE = f"""\
import sys

try:
    from {PACKAGE_NAME}.main import main
except ImportError as error:
    sys.exit(
        f"{{sys.executable}} cannot load ROS 2 ({{str(error).splitlines()[0]}}); run "
        "`source /opt/ros/DISTRO/setup.bash` first, or name ROS's Python with --python"
    )
main()
"""


def build_node_archive() -> bytes:
    """Return the node as a zip application."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("__main__.py", ENTRY_POINT_SOURCE)
        for source_path in sorted(Path(ros2_node.__file__).parent.glob("*.py")):
            archive.writestr(f"{PACKAGE_NAME}/{source_path.name}", source_path.read_bytes())
    return buffer.getvalue()
