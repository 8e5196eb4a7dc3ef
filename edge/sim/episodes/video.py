"""Saves an episode as an MP4 video or as a GIF animation."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.errors import InputError, SetupError
from edge.sim.episodes.overview import SIZE_PX, OverviewPainter
from edge.sim.episodes.simulation import Simulation
from edge.sim.world.layouts import Layout
from firmware_bridge.control.motion_controller import CONTROL_INTERVAL_S

MP4_TICKS_PER_FRAME = 2
GIF_TICKS_PER_FRAME = 5
GIF_SPEED_FACTOR = 2
GIF_SIZE_PX = (640, 400)
GIF_LAST_FRAME_DURATION_MS = 2000
# The palette comes from about this many frames.
GIF_PALETTE_FRAME_COUNT = 6
GIF_COLOR_COUNT = 128

type FrameWriter = Callable[[Array], object]


@contextlib.contextmanager
def record_video(path: Path, simulation: Simulation, layout: Layout) -> Iterator[None]:
    """Record while the block runs. `path` ends with .mp4 or .gif."""
    painter = OverviewPainter(simulation, layout)
    is_gif = path.suffix == ".gif"
    ticks_per_frame = GIF_TICKS_PER_FRAME if is_gif else MP4_TICKS_PER_FRAME
    open_writer = _open_gif_writer if is_gif else _open_mp4_writer
    with open_writer(path, ticks_per_frame * CONTROL_INTERVAL_S) as write_frame:

        def write_frame_if_due() -> None:
            if simulation.tick_count % ticks_per_frame == 0:
                write_frame(painter.draw_picture())

        simulation.tick_handlers.append(write_frame_if_due)
        yield
        write_frame(painter.draw_picture())


@contextlib.contextmanager
def _open_mp4_writer(path: Path, frame_interval_s: float) -> Iterator[FrameWriter]:
    fourcc = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(path.absolute()), fourcc, 1 / frame_interval_s, SIZE_PX)
    if not writer.isOpened():
        raise InputError(f"cannot write the video {path}; give --video a writable directory")
    try:
        yield writer.write
    finally:
        writer.release()


@contextlib.contextmanager
def _open_gif_writer(path: Path, frame_interval_s: float) -> Iterator[FrameWriter]:
    try:
        from PIL import Image
    except ModuleNotFoundError as error:
        raise SetupError("a GIF needs Pillow; in a checkout, run: pip install '.[sim]'") from error

    frames: list[Array] = []
    yield lambda bgr: frames.append(
        cv2.resize(bgr[..., ::-1], GIF_SIZE_PX, interpolation=cv2.INTER_AREA)
    )
    # With one palette and no dithering, only the pixels that change are stored.
    samples = np.vstack(frames[:: max(len(frames) // GIF_PALETTE_FRAME_COUNT, 1)])
    palette = Image.fromarray(samples).quantize(GIF_COLOR_COUNT, Image.Quantize.FASTOCTREE)
    first, *others = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    duration_ms = round(frame_interval_s / GIF_SPEED_FACTOR * 1000)
    durations_ms = [duration_ms] * len(others) + [GIF_LAST_FRAME_DURATION_MS]
    first.save(path, save_all=True, append_images=others, duration=durations_ms, loop=0)
