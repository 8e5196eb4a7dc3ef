"""Trains both voice nets from one clip bank."""

from pathlib import Path

import numpy as np

from edge.common.atomic_write import replace_file_atomically
from edge.training.voice.clip_bank import ClipBank, SpeechSources, build_clip_bank
from edge.training.voice.separation_net import train_separation_net
from edge.training.voice.stop_net import train_stop_net


def train_voice_models(
    sources: SpeechSources, *, output_directory: Path, effort: float, seed: int
) -> list[Path]:
    """Return the paths of the stop detector and the separation net. An interrupted run resumes.

    Args:
        effort: A factor on the number of clips and of training steps.
    """
    work_directory = output_directory / "work"
    work_directory.mkdir(parents=True, exist_ok=True)
    bank_path = work_directory / "clips.npz"
    if not bank_path.exists():
        bank = build_clip_bank(sources, effort, seed)
        with replace_file_atomically(bank_path) as path, path.open("wb") as file:
            np.savez(file, **bank._asdict())
    with np.load(bank_path) as arrays:
        bank = ClipBank(**arrays)
    return [
        train_net(
            bank,
            output_directory=output_directory,
            work_directory=work_directory,
            effort=effort,
            seed=seed,
        )
        for train_net in (train_stop_net, train_separation_net)
    ]
