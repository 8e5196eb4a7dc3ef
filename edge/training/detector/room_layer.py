"""The background of each training frame: a random crop of a room."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from edge.people.frame_outputs import INPUT_HEIGHT_PX, INPUT_WIDTH_PX, FrameOutputs
from edge.training.detector.archives import ImageArchive
from edge.training.detector.sampling import (
    create_pixel_grid,
    expand_to_grid,
    sample_flags,
    sample_log_uniform,
    sample_signs,
)

UNZOOMED_PROBABILITY = 0.35
MAX_ZOOM = 3.0
STRETCH_RANGE = (0.85, 1.18)
ROLL_STD_RAD = 0.04
# This fraction of the rooms, in which a net is nearest to finding a person, gets this weight.
HARD_ROOM_FRACTION = 0.2
HARD_ROOM_WEIGHT = 5.0
MINING_BATCH_SIZE = 32


class RoomSampler:
    """Crops the `rooms` of an archive."""

    def __init__(self, rooms: ImageArchive) -> None:
        self._images = torch.as_tensor(rooms.images)
        self._aspect_ratios = torch.as_tensor(rooms.labels)
        self._weights = torch.ones(len(self._images))

    @torch.no_grad()
    def mine_hard_rooms(self, net: Callable[[Tensor], FrameOutputs[Tensor]]) -> None:
        """From now on, favor the rooms that give `net`, in evaluation mode, its highest logits."""
        size_px = (INPUT_HEIGHT_PX, INPUT_WIDTH_PX)
        logits = []
        for images in torch.split(self._images, MINING_BATCH_SIZE):
            frames = functional.interpolate(images.permute(0, 3, 1, 2) / 255, size_px, mode="area")
            logits.append(net(frames).person_logit.amax((1, 2, 3)))
        room_logits = torch.cat(logits)
        is_hard = room_logits > room_logits.quantile(1 - HARD_ROOM_FRACTION)
        self._weights = torch.where(is_hard, HARD_ROOM_WEIGHT, 1.0)

    def sample_images(self, half_sizes_px: Tensor) -> Tensor:
        """Return (batch, 3, height, width) from 0 to 1, given half of each frame's size."""
        count = len(half_sizes_px)
        indexes = self._weights.multinomial(count, replacement=True)
        aspect_ratios = self._aspect_ratios[indexes] * sample_log_uniform(count, *STRETCH_RANGE)
        zooms = sample_log_uniform(count, 1, MAX_ZOOM)
        zooms = torch.where(sample_flags(count, UNZOOMED_PROBABILITY), 1, zooms)
        # A room's coordinates run from -1 to 1.
        extents = half_sizes_px / torch.stack([aspect_ratios, torch.ones(count)], 1)
        extents = extents / extents.amax(1, keepdim=True) / zooms[:, None]
        centers = (2 * torch.rand(count, 2) - 1) * (1 - extents)
        steps = extents / half_sizes_px
        steps[:, 0] *= sample_signs(count)

        x, y = create_pixel_grid()
        roll_rad = expand_to_grid(torch.randn(count) * ROLL_STD_RAD)
        center_x, center_y = expand_to_grid(centers).unbind(1)
        step_x, step_y = expand_to_grid(steps).unbind(1)
        columns = (center_x + step_x * x) - step_x * roll_rad * y
        rows = (center_y + step_y * y) + step_y * roll_rad * x
        return functional.grid_sample(
            self._images[indexes].permute(0, 3, 1, 2) / 255,
            torch.stack([columns, rows], 3),
            padding_mode="border",
            align_corners=False,
        )
