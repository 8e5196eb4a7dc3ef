"""`yonder ros2`."""

import os
import tempfile
from pathlib import Path

import click

from edge.cli.common import PATH, config_option

ARCHIVE_SUFFIX = ".pyz"


@click.command(
    "ros2", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.option(
    "--python",
    "interpreter",
    default="/usr/bin/python3",
    show_default=True,
    help="The Python that has rclpy.",
)
@click.option(
    "--export",
    "export_path",
    type=PATH,
    help="Only write the node to this .pyz file, for a container.",
)
@config_option
@click.argument("ros_arguments", nargs=-1, type=click.UNPROCESSED)
def run_ros2_node(
    interpreter: str,
    export_path: Path | None,
    config_path: Path | None,
    ros_arguments: tuple[str, ...],
) -> None:
    """Run the node that connects Yonder to ROS 2. Source the ROS 2 setup first.

    \b
    Example:
      yonder ros2 --config robot.toml --ros-args -r odom:=/odometry/filtered
    """
    from edge.client.local_service import build_local_link
    from edge.common.atomic_write import write_file_atomically
    from edge.config import load_config
    from edge.tools.install.ros2_node import build_node_archive
    from firmware_bridge.ros2_link import get_node_socket_path
    from firmware_bridge.ros2_node.wire import LINK_VARIABLE, SOCKET_VARIABLE

    if ros_arguments and ros_arguments[0] != "--ros-args":
        raise click.UsageError(f"{ros_arguments[0]!r} is not an option; put ROS's after --ros-args")
    config = load_config(config_path)
    socket_path = get_node_socket_path()
    if export_path:
        if export_path.suffix != ARCHIVE_SUFFIX:
            raise click.BadParameter(f"{export_path} must end in .pyz", param_hint="--export")
        write_file_atomically(export_path, build_node_archive())
        click.echo(
            f'{SOCKET_VARIABLE}={socket_path} {LINK_VARIABLE}="$(yonder console)" '
            f"python3 {export_path}"
        )
        return
    # The token is passed in the environment, because other users can read a process's arguments.
    environment = os.environ | {SOCKET_VARIABLE: socket_path}
    if config.console.enabled:
        environment[LINK_VARIABLE] = build_local_link(config.console)
    # The file has no name, so no other user can replace it, and it ends with the node.
    with tempfile.TemporaryFile() as archive:
        archive.write(build_node_archive())
        descriptor = os.dup(archive.fileno())
    os.set_inheritable(descriptor, True)
    archive_path = f"/proc/{os.getpid()}/fd/{descriptor}"
    try:
        os.execvpe(interpreter, [interpreter, archive_path, *ros_arguments], environment)
    except OSError as error:
        raise click.BadParameter(
            f"cannot run {interpreter}: {error.strerror}", param_hint="--python"
        ) from error


command = run_ros2_node
