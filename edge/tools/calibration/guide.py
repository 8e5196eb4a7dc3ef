"""Runs the calibration steps in order, and saves the result of each."""

from collections.abc import Callable, Sequence

from edge.config import Config
from edge.errors import InputError
from edge.tools.calibration.aim_step import calibrate_aim
from edge.tools.calibration.camera_step import calibrate_camera
from edge.tools.calibration.config_file import ConfigChanges, ConfigFile
from edge.tools.calibration.devices_step import select_devices
from edge.tools.calibration.environment import CalibrationEnvironment
from edge.tools.calibration.lens_step import calibrate_lens
from edge.tools.calibration.lidar_step import calibrate_lidar
from edge.tools.calibration.step_name import DEFAULT_STEPS, StepName
from edge.tools.calibration.voice_step import calibrate_voice
from edge.tools.calibration.wheels_step import calibrate_wheels
from firmware_bridge.drivers import get_driver_class, list_driver_names

STEP_FUNCTIONS: dict[StepName, Callable[[CalibrationEnvironment, Config], ConfigChanges]] = {
    StepName.DEVICES: select_devices,
    StepName.LIDAR: calibrate_lidar,
    StepName.WHEELS: calibrate_wheels,
    StepName.CAMERA: calibrate_camera,
    StepName.AIM: calibrate_aim,
    StepName.VOICE: calibrate_voice,
}


def run_calibration(
    environment: CalibrationEnvironment, config_file: ConfigFile, step_names: Sequence[StepName]
) -> None:
    """Run steps, and save after each one, so that a later failure loses nothing.

    Args:
        environment: The user and the devices.
        config_file: The config to update. It need not exist yet.
        step_names: The steps to run. If empty, DEFAULT_STEPS, but the devices step only if the
            config does not yet name a base's driver and port.

    Raises:
        InputError: A step rejected its measurements.
    """
    for step_name in step_names or DEFAULT_STEPS:
        config = config_file.load_config()
        if step_name is StepName.DEVICES and not step_names and _has_base(config):
            continue
        environment.show_message(f"\n== {step_name}")
        try:
            if step_name is StepName.LENS:
                directory = config_file.path.parent
                changes = calibrate_lens(environment, config, output_directory=directory)
            else:
                changes = STEP_FUNCTIONS[step_name](environment, config)
            if changes:
                config_file.apply_changes(changes)
                environment.show_message(_describe_saved_file(config_file))
        except InputError as error:
            raise InputError(
                f"{error}. This step changed nothing; repeat it with "
                f"`yonder calibrate {step_name.argument}`"
            ) from error


def _has_base(config: Config) -> bool:
    """Return whether the config names a real driver, and a port if that driver needs one."""
    base = config.base
    if base.driver not in list_driver_names():
        return bool(base.driver and base.port)
    return bool(base.port or get_driver_class(base.driver).default_port)


def _describe_saved_file(config_file: ConfigFile) -> str:
    if config_file.backup_path:
        return f"Saved in {config_file.path}; the previous version is {config_file.backup_path}."
    return f"Saved in {config_file.path}."
