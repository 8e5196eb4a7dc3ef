"""The training loop, with a learning-rate schedule and checkpoints."""

import logging
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from edge.common.atomic_write import replace_file_atomically

logger = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_STEPS = 500
# The learning rate rises linearly over the first fraction of the steps, and falls linearly to
# zero over the last.
WARMUP_FRACTION = 0.02
DECAY_FRACTION = 0.6
MAX_GRADIENT_NORM = 5.0
RPROP_INITIAL_STEP_SIZE = 1e-3
RPROP_STEP_SIZE_RANGE = (1e-6, 0.01)
# A shorter run shows its progress only on a terminal.
MIN_LONG_RUN_STEPS = 2000
MIN_LOSS_SMOOTHING_WEIGHT = 0.01


def fit_model(
    model: nn.Module,
    compute_loss: Callable[[int], Tensor],
    step_count: int,
    *,
    description: str,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.02,
    use_rprop: bool = False,
    checkpoint_path: Path | None = None,
) -> None:
    """Train `model` in place, and leave it in evaluation mode.

    Args:
        model: The model to train.
        compute_loss: Given the step index, runs the model on one batch and returns a scalar loss.
        step_count: Total number of optimizer steps, those before a checkpoint included.
        description: The label of the progress bar.
        learning_rate: AdamW's peak learning rate.
        weight_decay: AdamW's weight decay.
        use_rprop: Use RPROP instead of AdamW, and ignore the two parameters above.
            `compute_loss` must then use the same batch in every step.
        checkpoint_path: A file for periodic checkpoints. If it exists, training resumes from it.
            Random state is not saved, so seed each batch from its step index.
    """
    optimizer: torch.optim.Optimizer
    if use_rprop:
        optimizer = torch.optim.Rprop(
            model.parameters(), RPROP_INITIAL_STEP_SIZE, step_sizes=RPROP_STEP_SIZE_RANGE
        )
    else:
        optimizer = torch.optim.AdamW(
            model.parameters(), learning_rate, weight_decay=weight_decay, fused=True
        )
    first_step = 0
    if checkpoint_path and checkpoint_path.exists():
        first_step = _load_checkpoint(checkpoint_path, model, optimizer)

    # Dead channels produce subnormal numbers, on which a CPU is several times slower.
    torch.set_flush_denormal(True)
    model.train()
    progress = tqdm(
        range(first_step, step_count),
        desc=description,
        total=step_count,
        initial=first_step,
        mininterval=1,
        disable=None if step_count < MIN_LONG_RUN_STEPS else False,
    )
    smoothed_loss = 0.0
    for step in progress:
        if not use_rprop:
            optimizer.param_groups[0]["lr"] = learning_rate * _get_schedule_factor(step, step_count)
        loss = compute_loss(step)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()

        completed_steps = step + 1
        smoothing_weight = max(MIN_LOSS_SMOOTHING_WEIGHT, 1 / (completed_steps - first_step))
        smoothed_loss += (loss.item() - smoothed_loss) * smoothing_weight
        progress.set_postfix(loss=f"{smoothed_loss:.3f}", refresh=False)
        is_last_step = completed_steps == step_count
        if checkpoint_path and (completed_steps % CHECKPOINT_INTERVAL_STEPS == 0 or is_last_step):
            _save_checkpoint(checkpoint_path, model, optimizer, completed_steps)
    torch.set_flush_denormal(False)
    model.eval()


def create_autocast_context() -> torch.autocast:
    """Return a context that computes in bfloat16 if the CPU supports it; emulation is slower."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def _get_schedule_factor(step: int, step_count: int) -> float:
    warmup_factor = (step + 1) / (WARMUP_FRACTION * step_count)
    decay_factor = (step_count - step) / (DECAY_FRACTION * step_count)
    return min(warmup_factor, 1, decay_factor)


def _save_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, completed_steps: int
) -> None:
    checkpoint = {
        "net": model.state_dict(),
        "optimiser": optimizer.state_dict(),
        "step": completed_steps,
    }
    with replace_file_atomically(path) as temporary_path:
        torch.save(checkpoint, temporary_path)


def _load_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Restore `model` and `optimizer`, and return the number of completed steps."""
    checkpoint = torch.load(path, weights_only=True)
    model.load_state_dict(checkpoint["net"])
    optimizer.load_state_dict(checkpoint["optimiser"])
    logger.info("resuming from %s at step %d", path, checkpoint["step"])
    return int(checkpoint["step"])
