"""`yonder calibrate`."""

from pathlib import Path

import click

from edge.cli.common import config_option
from edge.common import paths
from edge.tools.calibration.step_name import DEFAULT_STEPS, StepName

DEFAULT_CONFIG_PATH = Path("robot.toml")
SIMULATED_CONFIG_PATH = Path("simulated.toml")
POSITIONAL_STEPS = [step.value for step in StepName if step.argument == step.value]


@click.command("calibrate")
@click.argument("steps", nargs=-1, type=click.Choice(POSITIONAL_STEPS))
@click.option(
    StepName.LENS.argument,
    "measure_lens",
    is_flag=True,
    help="The step that measures a wide lens with a checkerboard.",
)
@click.option(
    StepName.VOICE.argument,
    "measure_voice",
    is_flag=True,
    help="The step that measures your speech and the motors' noise.",
)
@click.option(
    StepName.LIDAR.argument,
    "measure_lidar",
    is_flag=True,
    help="The step that finds the lidar and measures how it is mounted.",
)
@click.option(
    "--simulate",
    is_flag=True,
    help=f"Watch a simulated user calibrate a simulated robot; writes {SIMULATED_CONFIG_PATH}.",
)
@config_option
def calibrate_robot(
    steps: tuple[str, ...],
    measure_lens: bool,
    measure_voice: bool,
    measure_lidar: bool,
    simulate: bool,
    config_path: Path | None,
) -> None:
    """Select the devices; measure the lidar, wheels, camera, aim and voice; write the config.

    With no arguments it runs all six steps. It updates the installed service's config if there is
    one, and otherwise robot.toml.

    \b
    Example:
      yonder calibrate
      yonder calibrate wheels camera --config robot.toml
    """
    from edge.tools.calibration.config_file import ConfigFile
    from edge.tools.calibration.environment import CalibrationEnvironment
    from edge.tools.calibration.guide import run_calibration

    if simulate:
        _run_simulated_calibration()
        return
    if config_path is None:
        config_path = paths.SERVICE_CONFIG if paths.SERVICE_CONFIG.exists() else DEFAULT_CONFIG_PATH
    step_names = [StepName(step) for step in steps]
    if measure_lens:
        step_names.insert(int(StepName.DEVICES in step_names[:1]), StepName.LENS)
    if measure_lidar:
        step_names.append(StepName.LIDAR)
    if measure_voice:
        step_names.append(StepName.VOICE)
    run_calibration(CalibrationEnvironment(), ConfigFile(config_path), step_names)
    if config_path == paths.SERVICE_CONFIG:
        start_command = "sudo systemctl restart yonder"
    else:
        start_command = f"yonder run --config {config_path}"
    click.echo(f"\nDone. Start the robot with: {start_command}", err=True)


def _run_simulated_calibration() -> None:
    from edge.sim.calibration_environment import SimulatedEnvironment
    from edge.tools.calibration.config_file import ConfigFile
    from edge.tools.calibration.guide import run_calibration
    from firmware_bridge.config import SIMULATED_DRIVER
    from firmware_bridge.simulated.pty import run_simulated_base

    config_file = ConfigFile(SIMULATED_CONFIG_PATH)
    with run_simulated_base("ros_arduino") as base:
        run_calibration(SimulatedEnvironment(base), config_file, DEFAULT_STEPS)
    # The pseudo-terminal has closed, so the config can no longer name it.
    config_file.apply_changes({"base": {"driver": SIMULATED_DRIVER, "port": None}})
    click.echo(
        f"\nDone. Try it, and press Enter to go: yonder run --config {config_file.path}", err=True
    )


command = calibrate_robot
