"""Writes matplotlib figures to files, with no display and no global pyplot state."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 100


@contextlib.contextmanager
def write_figure(path: Path, *, width_px: int, height_px: int) -> Iterator["Figure"]:
    """Yield an empty figure, and save it to `path` if the block ends without an exception.

    Text that is added inside the block is drawn literally. Labels come from users' files, and
    matplotlib would otherwise parse anything between two dollar signs as mathtext.

    Args:
        path: The output file. Its suffix selects the format; its directory is created.
        width_px: Width of the image.
        height_px: Height of the image.

    Raises:
        InputError: The suffix of `path` is not that of a raster image format.
    """
    # Imported here because they take longer to load than most commands take to run.
    import cv2
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from edge.common.images import write_photo

    with matplotlib.rc_context({"text.parse_math": False}):
        size_inches = (width_px / DOTS_PER_INCH, height_px / DOTS_PER_INCH)
        figure = Figure(figsize=size_inches, dpi=DOTS_PER_INCH, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        yield figure
        canvas.draw()  # type: ignore[no-untyped-call]
    rgba = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    # Unlike savefig, this supports the same file types as the other commands that save images.
    write_photo(path, cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGR))
