"""The frames around a stroke, prepared for the search for the ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.view import apply_homography
from edge.throwing.blobs import Blob, estimate_background
from edge.throwing.filters import resample_linear
from edge.throwing.frame_buffer import BufferedFrame
from edge.throwing.stabilization import align_image, estimate_alignments
from edge.throwing.thrower_track import ThrowerTrack

MAX_DUPLICATE_DIFFERENCE = 20  # intensity levels, which video compression can add
# The background is the median of the first frame, the last, and the one at this fraction of the
# clip. The ball has left the hand by then, so it is in a different position in each of the three.
BACKGROUND_FRAME_FRACTION = 0.7
# The region of the thrower, as (left, top) and (right, bottom) from the neck.
THROWER_BOX_STATURES = np.array([(-0.5, -0.5), (0.5, 1.0)])


@dataclass(frozen=True, kw_only=True)
class StrokeClip:
    """The frames around a stroke. Pixels are (x, y) in `images`.

    Attributes:
        frames: The source of each image.
        images: Of one size, and aligned so that the background is still.
        alignments: For each frame, the 3x3 transform from its own pixels to aligned pixels.
        background: The scene without the objects that move.
        wrists_px: Of shape (frame, Side, 2).
    """

    frames: Sequence[BufferedFrame]
    times_s: Array
    images: Sequence[Array]
    alignments: Sequence[Array]
    background: Array
    wrists_px: Array
    neck_px: Array
    stature_px: float

    @property
    def downscale_factor(self) -> int:
        """Camera pixels per pixel of `images`."""
        return self.frames[-1].downscale_factor

    @property
    def intrinsic_matrix(self) -> Array:
        image = self.frames[-1].image
        return image.camera.get_intrinsic_matrix(image.width, image.height)

    def convert_to_directions(self, points_px: Array) -> Array:
        """Return the robot-frame (left, up) of each pixel's ray, per meter ahead."""
        ahead_row, left_row, up_row = np.linalg.inv(self.frames[-1].image.projection_matrix)
        return apply_homography(np.array([left_row, up_row, ahead_row]), points_px)

    def convert_to_camera_px(self, frame_index: int, point_px: Sequence[float] | Array) -> Array:
        """Return the position of an aligned pixel in its own frame, at the camera's resolution."""
        frame_px = np.linalg.solve(self.alignments[frame_index], (*point_px, 1))[:2]
        # Integer coordinates are pixel centers, so scaling is about the point (-0.5, -0.5).
        return np.asarray((frame_px + 0.5) * self.downscale_factor - 0.5)

    def contains_blob(self, blob: Blob) -> bool:
        """Return whether all of `blob` is inside the images."""
        height_px, width_px = self.background.shape[:2]
        margin_px = min(blob.x_px, blob.y_px, width_px - blob.x_px, height_px - blob.y_px)
        return margin_px >= blob.radius_px

    def measure_wrist_distance(self, frame_index: int, blob: Blob) -> float:
        """Return the distance from the nearer wrist to the ball's surface, in statures."""
        distance_px = min(math.dist(blob.center_px, wrist) for wrist in self.wrists_px[frame_index])
        return (distance_px - blob.radius_px) / self.stature_px

    def measure_neck_distance(self, frame_index: int, blob: Blob) -> float:
        """Return the distance from the neck to the ball's center, in statures."""
        return math.dist(blob.center_px, self.neck_px[frame_index]) / self.stature_px

    def with_joints(self, thrower: ThrowerTrack) -> Self:
        """Return the clip with the joints of the poses that `thrower` has now."""
        history = thrower.build_history()

        def resample_joints_px(joints_px: Array) -> Array:
            scaled_px = resample_linear(history.times_s, joints_px, self.times_s)
            scaled_px /= self.downscale_factor
            return np.array(list(map(apply_homography, self.alignments, scaled_px)))

        return replace(
            self,
            wrists_px=resample_joints_px(history.wrists_px),
            neck_px=resample_joints_px(history.neck_px[:, None])[:, 0],
            stature_px=float(np.median(history.statures_px)) / self.downscale_factor,
        )


def remove_duplicate_frames(frames: Sequence[BufferedFrame]) -> list[BufferedFrame]:
    """Drop repeated frames, in which the ball would appear to stand still in the air."""
    later_frames = [
        frame for previous, frame in pairwise(frames) if not _is_duplicate(frame, previous)
    ]
    return [*frames[:1], *later_frames]


def build_clip(frames: Sequence[BufferedFrame], thrower: ThrowerTrack) -> StrokeClip:
    """Align at least two frames, and add the background and the thrower's joints."""
    images = _resize_to_last_frame(frames)
    pose = thrower.find_nearest_pose(frames[len(frames) // 2].time_s)
    pose = pose.scale_pixels(1 / frames[-1].downscale_factor)
    alignments = estimate_alignments(images, pose.neck_px + THROWER_BOX_STATURES * pose.stature_px)
    if alignments is not None:
        images = list(map(align_image, images, alignments))
    middle_image = images[round(BACKGROUND_FRAME_FRACTION * len(images))]
    return StrokeClip(
        frames=frames,
        times_s=np.array([frame.time_s for frame in frames]),
        images=images,
        alignments=alignments or [np.eye(3)] * len(frames),
        background=estimate_background(images[0], middle_image, images[-1]),
        wrists_px=np.empty(0),
        neck_px=np.empty(0),
        stature_px=pose.stature_px,
    ).with_joints(thrower)


def _is_duplicate(frame: BufferedFrame, previous: BufferedFrame) -> bool:
    if frame.downscale_factor != previous.downscale_factor:
        return False
    max_difference = cv2.norm(
        frame.image.pyramid.get_level(1), previous.image.pyramid.get_level(1), cv2.NORM_INF
    )
    return max_difference < MAX_DUPLICATE_DIFFERENCE


def _resize_to_last_frame(frames: Sequence[BufferedFrame]) -> list[Array]:
    """Return images of one size. The buffer's downscale factor follows the thrower's size."""
    last_image = frames[-1].image
    return [
        frame.image.bgr
        if frame.image.bgr.shape == last_image.bgr.shape
        else cv2.resize(frame.image.bgr, (last_image.width, last_image.height))
        for frame in frames
    ]
