"""`yonder calibrate devices`: select the camera, microphone, speaker and base."""

from typing import Any

import click

from edge.config import Config
from edge.tools.calibration.config_file import ConfigChanges
from edge.tools.calibration.environment import CalibrationEnvironment
from firmware_bridge.config import SIMULATED_DRIVER, BaseConfig
from firmware_bridge.driver_settings import DRIVER_SPECIFIC_KEYS, DriverSetting
from firmware_bridge.drivers import get_driver_class, iter_required_settings, list_driver_names

# These describe one particular camera, so they are removed when another is selected.
CAMERA_SPECIFIC_KEYS = (
    "hfov_deg",
    "distortion",
    "calibration_file",
    "mirrored",
    "height_m",
    "pitch_down_deg",
)
SYSTEM_DEFAULT_SPEAKER = "default"
OMITTED_ANSWER = "none"


def select_devices(environment: CalibrationEnvironment, config: Config) -> ConfigChanges:
    """List the devices that are attached, and ask which to use."""
    return {
        "camera": _select_camera(environment, config),
        "voice": _select_audio_devices(environment, config),
        "base": _select_base(environment, config),
    }


def _select_camera(environment: CalibrationEnvironment, config: Config) -> dict[str, object]:
    source = _ask_device_name(environment, "camera", environment.find_cameras())
    is_upside_down = environment.ask_yes_or_no("upside_down", "Is the camera mounted upside down?")
    changes: dict[str, object] = {"source": source, "upside_down": is_upside_down or None}
    if source != config.camera.source:
        changes |= dict.fromkeys(CAMERA_SPECIFIC_KEYS)
    return changes


def _select_audio_devices(environment: CalibrationEnvironment, config: Config) -> dict[str, object]:
    microphone = _ask_device_name(
        environment, "microphone", environment.find_microphones(), is_optional=True
    )
    changes: dict[str, object] = {"device": microphone or None}
    # A Pi's default output is its jack or HDMI, so a USB speaker is silent unless it is named.
    speakers = environment.find_speakers() if config.voice.sounds else []
    if speakers:
        speaker = _ask_device_name(environment, "speaker", [*speakers, SYSTEM_DEFAULT_SPEAKER])
        changes["speaker"] = None if speaker == SYSTEM_DEFAULT_SPEAKER else speaker
    return changes


def _select_base(environment: CalibrationEnvironment, config: Config) -> dict[str, object]:
    driver_name = environment.ask_value(
        "driver", "Which base", click.Choice([*list_driver_names(), SIMULATED_DRIVER])
    )
    is_same_driver = driver_name == config.base.driver
    answers: dict[str, Any] = {"driver": driver_name, "port": None}
    if driver_name != SIMULATED_DRIVER:
        if get_driver_class(driver_name).default_port is None:
            answers["port"] = _ask_device_name(environment, "port", environment.find_serial_ports())
        elif is_same_driver:
            answers["port"] = config.base.port
        # Which settings a driver requires can depend on the earlier answers.
        for setting in iter_required_settings(lambda: BaseConfig(**answers)):
            value = _ask_setting(environment, setting, setting.get_value(config.base))
            if not setting.option_type:
                answers[setting.key] = value
            elif value is not None:
                kept_options = config.base.options if is_same_driver else None
                options = answers.get("options") or kept_options or {}
                answers["options"] = {**options, setting.key: value}
    if is_same_driver and answers.get("model", config.base.model) == config.base.model:
        return answers
    # The previous base's dimensions would override those that the new driver knows.
    removed_keys = {key: None for key in DRIVER_SPECIFIC_KEYS if key not in answers}
    return answers | removed_keys


def _ask_setting(environment: CalibrationEnvironment, setting: DriverSetting, default: Any) -> Any:
    """Return the user's value, or None if an optional setting is left out."""
    is_integers = setting.value_type in (int, tuple)
    if not (is_integers or setting.is_optional):
        return environment.ask_value(setting.key, setting.prompt, _get_click_type(setting), default)

    def parse_answer(text: str) -> object:
        if setting.is_optional and text.strip() == OMITTED_ANSWER:
            return None
        if is_integers:
            return setting.parse_integers(text)
        return click.types.convert_type(_get_click_type(setting))(text)

    if isinstance(default, tuple):
        default = " ".join(map(str, default)) or None
    question = setting.prompt
    if setting.is_optional:
        question += f" (or {OMITTED_ANSWER})"
        default = OMITTED_ANSWER if default is None else default
    # Click asks again after a ValueError.
    return environment.ask_value(
        setting.key, question, parse_answer, None if default is None else str(default)
    )


def _get_click_type(setting: DriverSetting) -> Any:
    if setting.choices:
        return click.Choice(setting.choices)
    if setting.value_type is float:
        return click.FloatRange(setting.minimum, setting.maximum)
    return setting.value_type


def _ask_device_name(
    environment: CalibrationEnvironment,
    device_kind: str,
    found_names: list[str],
    *,
    is_optional: bool = False,
) -> str:
    """Show a numbered list, and accept a number from it or any other name.

    Returns:
        The name. It is empty if nothing was found, `is_optional` is set, and the user gave none.
    """
    names_by_number = {str(number): name for number, name in enumerate(found_names, start=1)}
    for number, name in names_by_number.items():
        environment.show_message(f"  {number}. {name}")
    default: str | None
    if found_names:
        question = f"Which {device_kind}? Give its number or name"
        default = "1"
    else:
        question = f"No {device_kind} was found. Plug it in and start again, or give its name"
        default = "" if is_optional else None
    answer: str = environment.ask_value(device_kind, question, str, default).strip()
    return names_by_number.get(answer, answer)
