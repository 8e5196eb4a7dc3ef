"""The wheel's contents and metadata, and the shell scripts that install the project."""

import configparser
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
# Source directory -> directory in the wheel.
PACKAGED_DIRECTORIES = {
    "edge": "edge",
    "firmware_bridge": "firmware_bridge",
    "models": "edge/models",
    "systemd": "edge/systemd",
}
RUNNING_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def get_requirement(name):
    setup_config = configparser.ConfigParser()
    setup_config.read(ROOT / "setup.cfg")
    lines = setup_config["options"]["install_requires"].strip().splitlines()
    return next(requirement for requirement in map(Requirement, lines) if requirement.name == name)


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def run_script(*command, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON"}
    environment.update(variables)
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_wheel_contains_every_source_and_data_file(tmp_path):
    source_directory = tmp_path / "source"
    expected_names = set()
    for name, wheel_directory in PACKAGED_DIRECTORIES.items():
        copy = source_directory / name
        shutil.copytree(ROOT / name, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected_names |= {
            f"{wheel_directory}/{path.relative_to(copy)}"
            for path in copy.rglob("*")
            if path.is_file()
        }
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source_directory)

    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*command, source_directory], capture_output=True, check=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected_names


def test_flatbuffers_requirement_excludes_the_misnumbered_2018_release():
    assert "20181003210633" not in get_requirement("flatbuffers").specifier


def test_numpy_requirement_accepts_the_trixie_package():
    assert "2.2.4" in get_requirement("numpy").specifier


@pytest.mark.parametrize(
    ("architecture", "python_version", "expected_message"),
    [
        ("arm64", "3.11.2-1+b1", "Python is 3.11.2, and Yonder needs 3.13 or 3.14. Nothing was"),
        ("armhf", "3.13.5-1", "architecture is armhf, and Yonder needs arm64 or amd64. Nothing"),
        ("arm64", "", "sudo apt install python3"),
        ("arm64", "3.13.5-1", "Run this with sudo."),
    ],
)
def test_installer_refuses_an_unsuitable_system_with_a_remedy(
    architecture, python_version, expected_message, tmp_path
):
    # Nothing else is on PATH, so the installer fails differently if it attempts any change.
    write_script(tmp_path / "dpkg", f"echo {architecture}")
    write_script(tmp_path / "dpkg-query", f"echo {python_version}")
    write_script(tmp_path / "id", "echo 1000")
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))

    result = run_script(ROOT / "install.sh", PATH=str(tmp_path))

    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert expected_message in result.stderr


def test_find_python_skips_an_interpreter_that_fails(tmp_path):
    write_script(tmp_path / f"python{RUNNING_VERSION}", "exit 127")
    write_script(tmp_path / "python3", f'exec "{sys.executable}" "$@"')

    result = run_script(ROOT / ".ci/find-python", RUNNING_VERSION, PATH=f"{tmp_path}:/usr/bin:/bin")

    assert result.stdout == f"{sys.executable}\n"


def test_find_python_gives_a_remedy_when_the_download_fails(tmp_path):
    write_script(tmp_path / "uv", f'echo "$@" > "{tmp_path}/uv-arguments"; exit 2')

    result = run_script(ROOT / ".ci/find-python", "3.99", PATH=f"{tmp_path}:/usr/bin:/bin")

    assert (tmp_path / "uv-arguments").read_text() == "python install --no-bin 3.99\n"
    assert (result.returncode, result.stdout) == (1, "")
    assert "Cannot find or download Python 3.99" in result.stderr


@pytest.fixture
def checkout(tmp_path):
    """A project with the real scripts. Its pip module only records each installation."""
    directory = tmp_path / "checkout"
    shutil.copytree(ROOT / ".ci", directory / ".ci")
    shutil.copy(ROOT / ".python-version", directory)
    (directory / "setup.cfg").write_text("[metadata]\n")
    (directory / "pip.py").write_text(
        "import sys\nwith open('installations', 'a') as file: print(sys.argv[-1], file=file)\n"
    )
    return directory


def prepare_venv(checkout, *extras):
    """Run the script, and return the targets that it passed to pip."""
    installations_path = checkout / "installations"
    installations_path.write_text("")
    result = run_script(checkout / ".ci/prepare-venv", *extras, PYTHON=sys.executable)
    assert result.returncode == 0, result.stderr
    return installations_path.read_text().split()


@pytest.mark.slow
def test_prepare_venv_replaces_a_stale_environment_and_tracks_setup_cfg(checkout):
    stale_package = checkout / ".venv/lib/cv2"
    stale_package.mkdir(parents=True)
    write_script(checkout / ".venv/bin/python", f'exec "{sys.executable}" "$@"')

    assert prepare_venv(checkout, "dev") == ["uv", ".[dev]"]
    assert not stale_package.exists()
    assert prepare_venv(checkout, "dev") == []
    assert prepare_venv(checkout) == []
    (checkout / "setup.cfg").write_text("[metadata]\nversion = 2\n")
    assert prepare_venv(checkout) == ["."]
    assert prepare_venv(checkout, "dev") == ["uv", ".[dev]"]


def test_prepare_venv_refuses_an_unsupported_interpreter(checkout):
    write_script(checkout / "python", "echo 3.15")

    result = run_script(checkout / ".ci/prepare-venv", PYTHON=str(checkout / "python"))

    assert result.returncode == 1
    assert "3.14 3.13" in result.stderr
    assert not (checkout / ".venv").exists()
