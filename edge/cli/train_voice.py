"""`yonder train voice`."""

from pathlib import Path

import click

from edge.cli.common import PATH, require_training_extra, seed_option
from edge.training.options import MAX_EFFORT, MIN_EFFORT


@click.command("voice")
@click.argument("speech_directory", metavar="SPEECH", type=PATH)
@click.option(
    "--out",
    "output_directory",
    type=PATH,
    required=True,
    help="A directory for the models; an interrupted run resumes in it.",
)
@click.option(
    "--negatives",
    "negatives_directory",
    type=PATH,
    help='WAV files of other speech, without "stop".',
)
@click.option(
    "--learners",
    "learner_directory",
    type=PATH,
    help='A clone of the speechocean762 corpus, as more speech without "stop".',
)
@seed_option
@click.option(
    "--effort",
    type=click.FloatRange(MIN_EFFORT, MAX_EFFORT),
    default=1.0,
    show_default=True,
    help="A factor on the number of clips and training steps.",
)
def train_voice(
    *,
    speech_directory: Path,
    output_directory: Path,
    negatives_directory: Path | None,
    learner_directory: Path | None,
    seed: int,
    effort: float,
) -> None:
    """Rebuild the stop detector and the speaker separation. Needs espeak-ng and flite.

    SPEECH holds speech-commands/WORD/*.flac and librispeech/SUBSET/*.flac.

    \b
    Example:
      yonder train voice datasets/speech --negatives Precise-Community-Data --out voice-model
    """
    with require_training_extra():
        from edge.training.voice.clip_bank import SpeechSources
        from edge.training.voice.pipeline import train_voice_models

    model_paths = train_voice_models(
        SpeechSources(speech_directory, negatives_directory, learner_directory),
        output_directory=output_directory,
        effort=effort,
        seed=seed,
    )
    for path in model_paths:
        click.echo(path)
