"""Installs the systemd service. Repeating it changes no config, calibration or log."""

import grp
import logging
import os
import pwd
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge.common import paths
from edge.common.atomic_write import write_file_atomically
from edge.config import load_config
from edge.errors import InputError, SetupError
from edge.tools.install.downloads import install_pose_models, install_speech_model
from edge.voice.languages import DEFAULT_LANGUAGE
from edge.voice.languages.language import Language
from edge.voice.speech_model import get_speech_model_directory

logger = logging.getLogger(__name__)

SERVICE_USER = "yonder"  # also the name of its group
UNIT_PATH = Path("/etc/systemd/system/yonder.service")
UDEV_RULES_PATH = Path("/etc/udev/rules.d/70-yonder.rules")
DEVICE_GROUPS = ("audio", "video", "dialout", "gpio", "i2c", "render")
# The udev rules name these. Raspberry Pi OS has both, and plain Debian neither.
BUS_GROUPS = ("gpio", "i2c")
UDEV_SUBSYSTEMS = ("tty", "usb", "gpio", "i2c-dev")
# The unit's ProtectHome and PrivateTmp settings hide these from the service.
INACCESSIBLE_DIRECTORIES = ("/home", "/root", "/tmp")
# Group-writable, so that members can calibrate; setgid, so that new files get the group.
CONFIG_DIRECTORY_MODE = 0o2775

type MessagePrinter = Callable[[str], None]


def render_unit(python_path: str) -> str:
    """Return the unit file for the given interpreter and this system's device groups."""
    # systemd refuses to start a unit that names a group that does not exist.
    groups = [group.gr_name for group in grp.getgrall() if group.gr_name in DEVICE_GROUPS]
    escaped_path = python_path.replace("%", "%%")
    template = _read_template(UNIT_PATH.name).decode()
    return template.replace("@PYTHON@", f'"{escaped_path}"').replace("@GROUPS@", " ".join(groups))


def install_service(print_message: MessagePrinter) -> None:
    """Create the user, default config, models, udev rules and unit, and restart the service.

    A model that cannot be downloaded is reported, and the installation continues.

    Args:
        print_message: Receives each line of progress for the user.

    Raises:
        SetupError: The caller is not root, systemd is missing, the service could not read this
            installation, or a system command failed.
    """
    _check_preconditions()
    os.umask(0o022)
    _create_service_user(print_message)
    _create_default_config()
    _install_models(print_message)
    _install_udev_rules()
    write_file_atomically(UNIT_PATH, render_unit(sys.executable).encode())
    _run_command("systemctl", "daemon-reload")
    _run_command("systemctl", "enable", UNIT_PATH.name)
    _run_command("systemctl", "restart", UNIT_PATH.name)
    print_message(
        "The service is running. To set up a new robot: "
        "sudo systemctl stop yonder && yonder calibrate"
    )


def _check_preconditions() -> None:
    if os.geteuid() != 0 or not shutil.which("systemctl"):
        raise SetupError("installing the service needs root and systemd; run: sudo ./install.sh")
    for path in (Path(sys.prefix), Path(__file__)):
        if any(path.is_relative_to(directory) for directory in INACCESSIBLE_DIRECTORIES):
            raise SetupError(
                f"the service cannot read {path}, because its sandbox hides "
                f"{', '.join(INACCESSIBLE_DIRECTORIES)}; run: sudo ./install.sh"
            )


def _create_service_user(print_message: MessagePrinter) -> None:
    """Create the service's user and groups, and add whoever ran sudo to those groups."""
    for group_name in BUS_GROUPS:
        _run_command("groupadd", "--system", "--force", group_name)
    if SERVICE_USER not in (entry.pw_name for entry in pwd.getpwall()):
        _run_command(
            "useradd",
            "--system",
            "--user-group",
            f"--home-dir={paths.SERVICE_STATE}",
            "--shell=/usr/sbin/nologin",
            SERVICE_USER,
        )
    sudo_user = os.environ.get("SUDO_USER", "root")
    if sudo_user != "root":
        group_names = ",".join((SERVICE_USER, *BUS_GROUPS))
        _run_command("usermod", "--append", "--groups", group_names, sudo_user)
        print_message(f"{sudo_user} can use the robot and read its logs after logging in again.")


def _create_default_config() -> None:
    config_path = paths.SERVICE_CONFIG
    config_path.parent.mkdir(exist_ok=True)
    shutil.chown(config_path.parent, "root", SERVICE_USER)
    config_path.parent.chmod(CONFIG_DIRECTORY_MODE)
    if not config_path.exists():
        write_file_atomically(config_path, _read_template(config_path.name))


def _read_configured_language() -> Language:
    try:
        return load_config(paths.SERVICE_CONFIG).voice.spoken_language
    except InputError:  # the service reports an invalid config when it starts
        return DEFAULT_LANGUAGE


def _install_models(print_message: MessagePrinter) -> None:
    os.environ["YONDER_CACHE"] = str(paths.SERVICE_CACHE)
    language = _read_configured_language()
    # The service does not inherit this variable, so the model is copied to the default location.
    speech_model_directory = os.environ.pop("YONDER_SPEECH_MODEL", None)
    if speech_model_directory:
        shutil.copytree(
            speech_model_directory, get_speech_model_directory(language), dirs_exist_ok=True
        )
    for install_model in (install_pose_models, partial(install_speech_model, language)):
        try:
            print_message(f"model: {install_model()}")
        except SetupError as error:
            print_message(f"{error}; then install again")
    if paths.SERVICE_CACHE.exists():
        _run_command("chmod", "-R", "a+rX", str(paths.SERVICE_CACHE))


def _install_udev_rules() -> None:
    write_file_atomically(UDEV_RULES_PATH, _read_template(UDEV_RULES_PATH.name))
    is_udev_running = Path("/run/udev/control").exists()
    if is_udev_running:
        _run_command("udevadm", "control", "--reload")
        matches = (f"--subsystem-match={subsystem}" for subsystem in UDEV_SUBSYSTEMS)
        _run_command("udevadm", "trigger", *matches)


def _read_template(file_name: str) -> bytes:
    return (paths.get_package_data_directory("systemd") / file_name).read_bytes()


def _run_command(*command: str) -> None:
    logger.info("Running %s", shlex.join(command))
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SetupError(f"`{shlex.join(command)}` failed: {result.stderr.strip()}")
