import subprocess
import sys
from types import SimpleNamespace

import pytest

from edge.errors import SetupError
from edge.voice.speech_model import load_speech_model


def test_missing_shared_library_raises_setup_error_with_the_package_name(tmp_path, monkeypatch):
    def find_spec(name, path, target=None):
        if name == "vosk":
            raise OSError("cannot load library 'libvosk.so': libatomic.so.1: No such file")

    monkeypatch.delitem(sys.modules, "vosk", raising=False)
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    with pytest.raises(SetupError, match="apt install libatomic1"):
        load_speech_model(str(tmp_path))


def test_missing_model_raises_setup_error_that_names_the_setup_command(tmp_path):
    with pytest.raises(SetupError, match="yonder setup"):
        load_speech_model(str(tmp_path / "missing"))


def test_directory_that_is_no_model_raises_setup_error(tmp_path):
    with pytest.raises(SetupError, match="not a Vosk model"):
        load_speech_model(str(tmp_path))


def test_requests_is_imported_only_once_vosk_uses_it():
    program = (
        "import sys; from edge.voice.speech_model import _import_vosk; vosk = _import_vosk();"
        "print('requests' in sys.modules, vosk.requests.get.__module__)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "requests.api"]
