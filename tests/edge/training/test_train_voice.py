import shutil

import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.runtime import TFLiteModel
from edge.training.voice.clip_bank import SpeechSources
from edge.training.voice.pipeline import train_voice_models
from edge.training.voice.recordings import Split, list_learner_recordings, list_recordings
from edge.voice.stop_features import BAND_COUNT, WINDOW_FRAME_COUNT


def train_briefly(speech_directory, output_directory):
    return train_voice_models(
        SpeechSources(speech_directory),
        output_directory=output_directory,
        effort=0.001,
        seed=0,
    )


def test_no_speaker_is_in_two_splits(real_data):
    speakers_by_split = [
        {
            path.stem.removeprefix("v1_")[:8]
            for path in list_recordings(real_data / "speech", "speech-commands/*/*.flac", split)
        }
        for split in Split
    ]
    assert sum(map(len, speakers_by_split)) == len(set.union(*speakers_by_split))


def test_learner_sentences_with_the_stop_word_are_no_negatives(tmp_path):
    with pytest.raises(InputError, match="speechocean762"):
        list_learner_recordings(tmp_path, Split.TRAINING)
    (tmp_path / "train").mkdir()
    (tmp_path / "train/text").write_text("01\tGOOD MORNING\n02\tTHE BUS STOP\n")
    (tmp_path / "WAVE/SPEAKER1").mkdir(parents=True)
    for name in ("01", "02"):
        (tmp_path / f"WAVE/SPEAKER1/{name}.WAV").touch()
    paths = [path for split in Split for path in list_learner_recordings(tmp_path, split)]
    assert [path.stem for path in paths] == ["01"]


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("flite") and shutil.which("espeak-ng")), reason="no voices")
def test_training_writes_int8_models_that_run_on_a_window(real_data, tmp_path):
    model, separation_model = map(TFLiteModel, train_briefly(real_data / "speech", tmp_path))
    (gains,) = separation_model.run_inference(np.zeros(separation_model.input_shape, np.float32))
    assert gains.shape == (*separation_model.input_shape[:2], 1)
    (logit,) = model.run_inference(np.zeros((WINDOW_FRAME_COUNT, BAND_COUNT, 2), np.float32))
    assert np.isfinite(logit.item())


def test_directory_without_recordings_raises_input_error_that_names_the_layout(tmp_path):
    with pytest.raises(InputError, match="speech-commands/WORD"):
        train_briefly(tmp_path, tmp_path / "out")
