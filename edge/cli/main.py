"""The entry point of the `yonder` command."""

import os
from importlib import import_module
from typing import Any, override

import click

from edge.errors import YonderError
from firmware_bridge.verbosity import VERBOSE_VARIABLE, configure_logging

# A module is imported only when its command runs, or when `yonder --help` lists it.
COMMAND_MODULES = {
    "bench": "edge.cli.bench",
    "calibrate": "edge.cli.calibrate",
    "console": "edge.cli.console",
    "demo": "edge.cli.demo",
    "doctor": "edge.cli.doctor",
    "evaluate": "edge.cli.evaluate",
    "goto": "edge.cli.goto",
    "install-service": "edge.cli.install_service",
    "listen": "edge.cli.listen",
    "log": "edge.cli.log",
    "mode": "edge.cli.mode",
    "point": "edge.cli.point",
    "ros2": "edge.cli.ros2",
    "run": "edge.cli.run",
    "setup": "edge.cli.setup",
    "simulate": "edge.cli.simulate",
    "stop": "edge.cli.stop",
    "strategy": "edge.cli.strategy",
    "teach": "edge.cli.teach",
    "throw": "edge.cli.throw",
    "train": "edge.cli.train",
}

# Libraries read these when they are imported. On small images, their threads only burn CPU time.
LIBRARY_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_IO_MAX_IMAGE_PIXELS": "120000000",
    "OPENCV_LOG_LEVEL": "SILENT",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}


class RootGroup(click.Group):
    """Loads subcommands on demand, and prints expected errors without a traceback."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMAND_MODULES)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, load them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMAND_MODULES else COMMAND_MODULES:
            self.add_command(import_module(COMMAND_MODULES[name]).command, name)
        return self.commands.get(cmd_name)

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except YonderError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(
                f"cannot use {error.filename}: {error.strerror}; give another path"
            ) from error


@click.group("yonder", cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-v", "--verbose", "is_verbose", is_flag=True, help="Print debug messages to stderr.")
@click.version_option(package_name="yonder-robot")
def main(is_verbose: bool) -> None:
    """Say "robot, go there", point at the floor, and the robot drives to that spot.

    \b
    Example:
      yonder demo
      yonder --verbose run --config robot.toml
    """
    for name, value in LIBRARY_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if is_verbose:
        os.environ[VERBOSE_VARIABLE] = "1"
    configure_logging()
