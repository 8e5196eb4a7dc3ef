"""The gestures that the camera benchmarks render."""

import numpy as np

from edge.training.render.gestures import PointingGesture, PointingStyle


def sample_gesture(rng: np.random.Generator) -> PointingGesture:
    """Return a careful gesture to either side, at a spot 1 to 2.5 m from the feet."""
    return PointingGesture(
        radius_m=rng.uniform(1, 2.5),
        angle_deg=rng.choice([-1, 1]) * rng.uniform(25, 110),
        ray_origin=rng.uniform(0.3, 1),
        style=PointingStyle.CAREFUL,
    )
