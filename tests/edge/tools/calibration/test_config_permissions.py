import stat

import pytest

from edge.tools.calibration.config_file import ConfigFile


@pytest.mark.parametrize(
    ("source", "old_mode"), [("/dev/video0", 0o600), ("rtsp://user:secret@camera/", 0o644)]
)
def test_rewritten_config_and_its_backup_stay_private(tmp_path, source, old_mode):
    path = tmp_path / "robot.toml"
    path.write_text(f'[camera]\nsource = "{source}"\n')
    path.chmod(old_mode)
    config_file = ConfigFile(path)

    config_file.apply_changes({"camera": {"height_m": 0.2}})

    for written_path in (path, config_file.backup_path):
        assert stat.S_IMODE(written_path.stat().st_mode) & ~(old_mode & 0o770) == 0
