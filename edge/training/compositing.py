"""Composites sprites into training images, with the errors of a cheap camera and of a detector.

A detector never locates a person exactly. Each sample is therefore cropped in a "crop view",
which differs from the person's exact body view by a random shift, scale, roll and aspect ratio.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.common.arrays import Array
from edge.geometry.camera_image import CameraImage
from edge.geometry.pyramid import ImagePyramid
from edge.geometry.view import BodyView, CropWindow, apply_homography
from edge.training.backgrounds import BACKGROUND_SIZE_PX
from edge.training.sprites import SpriteDataset, mirror_label

MIRROR_PROBABILITY = 0.5
BYSTANDER_PROBABILITY = 0.12
OCCLUDED_LEGS_PROBABILITY = 0.12
FRAME_BORDER_PROBABILITY = 0.75
CROPPED_HEAD_PROBABILITY = 0.05
COLOR_IMAGE_PROBABILITY = 0.92
# An incorrect camera pitch or uncorrected lens distortion causes both of these in the body view.
ROLL_STD_RAD = 0.022
ASPECT_RATIO_STD = 0.02
MIN_BLUR_SIGMA_PX = 0.35
NOISE_TEXTURE_SIZE_PX = 512
MAX_NOISE_STRENGTH = 0.35
FRAME_MASK_SIZE_PX = 256

_FRAME_MASK = np.full((FRAME_MASK_SIZE_PX, FRAME_MASK_SIZE_PX), 255, np.uint8)
_INTENSITY_LEVELS = np.arange(256) / 255


@dataclass(frozen=True, kw_only=True)
class TrainingSample:
    """An image of a person in a crop view.

    Attributes:
        image: The uint8 BGR crop.
        label: The sprite's `LABEL_DTYPE` record, mirrored if the image is.
        view_to_crop_view: The 3x3 matrix from (u, v, 1) in the exact view to the crop view.
        log_scale: The logarithm of the person's stature in the units of the crop view.
    """

    image: Array
    label: Array
    view_to_crop_view: Array
    log_scale: float

    @property
    def view(self) -> BodyView:
        """The person's exact body view, at a bearing of zero."""
        return BodyView(
            bearing_rad=0,
            elevation_tangent=float(self.label["elevation_tangent"]),
            apparent_height=float(self.label["apparent_height"]),
        )

    @property
    def neck_offset(self) -> Array:
        """The neck's (u, v) in the crop view."""
        return self.view_to_crop_view[:2, 2]

    @property
    def floor_v(self) -> float:
        """The v, in the crop view, of the floor under the neck."""
        floor_point = np.array([0, self.label["floor_v"]])
        return float(apply_homography(self.view_to_crop_view, floor_point)[1])

    def project_body_points(self, points: Array) -> Array:
        """Project body-frame points (u, v, w) to (u, v) in the crop view."""
        return apply_homography(self.view_to_crop_view, self.view.project_body_points(points))


class SampleImage(CameraImage):
    """Adapts a sample that was generated with `window`, so that runtime models can crop it.

    Only `extract_crop` and `project_view_points` are usable, since a sample has no camera.
    """

    def __init__(self, sample: TrainingSample, window: CropWindow) -> None:
        self.pyramid = ImagePyramid(sample.image)
        pixel_to_direction = sample.view.view_to_direction_matrix @ window.pixel_to_view_matrix
        self.projection_matrix = np.linalg.inv(pixel_to_direction)


class SampleGenerator:
    """Generates randomly augmented images from sprites and the output of `generate_backgrounds`."""

    def __init__(self, sprites: SpriteDataset, backgrounds: Array) -> None:
        self.sprites = sprites
        self._backgrounds = [ImagePyramid(image) for image in backgrounds]
        # Cropping one stored texture is faster than generating noise for every image.
        noise_shape = (NOISE_TEXTURE_SIZE_PX, NOISE_TEXTURE_SIZE_PX, 4)
        noise = np.random.default_rng(0).normal(0, 1, noise_shape).astype(np.float32)
        color_noise = 12 * noise[..., :3]
        luminance_noise = 20 * noise[..., 3:]
        self._noise_texture = np.clip(128 + color_noise + luminance_noise, 0, 255).astype(np.uint8)

    def generate_sample(
        self,
        sprite_index: int,
        window: CropWindow,
        rng: np.random.Generator,
        *,
        shift_std: float,
        log_scale_std: float,
        roll_std_rad: float = ROLL_STD_RAD,
        is_clean: bool = False,
    ) -> TrainingSample:
        """Composite one sprite on a random background.

        Args:
            sprite_index: Index into `sprites`.
            window: The region of the crop view to output, and its size in pixels.
            rng: The source of every random choice.
            shift_std: Standard deviation of the crop view's offset on each axis, in statures.
            log_scale_std: Standard deviation of the logarithm of the crop view's scale error.
            roll_std_rad: Standard deviation of the crop view's rotation.
            is_clean: Omit bystanders and every camera effect except its limited resolution.
        """
        label = self.sprites.labels[sprite_index]
        is_mirrored = rng.random() < MIRROR_PROBABILITY
        error_stds = (shift_std, shift_std, log_scale_std, roll_std_rad, ASPECT_RATIO_STD)
        shift_u, shift_v, log_scale, roll_rad, aspect_error = rng.normal(0, error_stds).tolist()
        scale = math.exp(log_scale)
        view_to_crop_view = np.array(
            [
                [scale * (1 + aspect_error), -scale * roll_rad, shift_u],
                [scale * roll_rad, scale, shift_v],
                [0, 0, 1],
            ]
        )
        mirror_matrix = np.diag([-1 if is_mirrored else 1, 1, 1])
        pixel_to_view = (
            mirror_matrix @ np.linalg.inv(view_to_crop_view) @ window.pixel_to_view_matrix
        )

        image = self._sample_background(window, rng)
        if not is_clean and rng.random() < BYSTANDER_PROBABILITY:
            image = self._add_bystander(image, pixel_to_view, rng)
        image = self._composite_sprite(image, sprite_index, pixel_to_view)
        if rng.random() < OCCLUDED_LEGS_PROBABILITY:
            self._occlude_legs(image, window, rng)
        resolution_ratio = float(label["pixels_per_stature"]) / window.pixels_per_stature
        if is_clean:
            image = cv2.GaussianBlur(image, (0, 0), 0.5 / resolution_ratio)
        else:
            image = self._apply_camera_effects(image, resolution_ratio, rng)
        return TrainingSample(
            image=_mask_outside_frame(image, label, pixel_to_view, rng),
            label=mirror_label(label) if is_mirrored else label,
            view_to_crop_view=view_to_crop_view,
            log_scale=log_scale,
        )

    def generate_random_samples(
        self,
        sample_count: int,
        window: CropWindow,
        rng: np.random.Generator,
        *,
        shift_std: float,
        log_scale_std: float,
        roll_std_rad: float = ROLL_STD_RAD,
    ) -> list[TrainingSample]:
        """Call `generate_sample` for sprites that are drawn with replacement."""
        return [
            self.generate_sample(
                sprite_index,
                window,
                rng,
                shift_std=shift_std,
                log_scale_std=log_scale_std,
                roll_std_rad=roll_std_rad,
            )
            for sprite_index in rng.integers(len(self.sprites), size=sample_count).tolist()
        ]

    def generate_empty_image(self, window: CropWindow, rng: np.random.Generator) -> Array:
        """Return a BGR background with camera effects and no person."""
        background = self._sample_background(window, rng)
        return self._apply_camera_effects(background, rng.uniform(0.7, 3), rng)

    def add_frame_border(self, image: Array, window: CropWindow, rng: np.random.Generator) -> Array:
        """Give an image without a person the black border of a random sprite.

        Otherwise a model would learn that a black border means a person.
        """
        label = self.sprites.labels[rng.integers(len(self.sprites))]
        return _mask_outside_frame(image, label, window.pixel_to_view_matrix, rng)

    def _sample_background(self, window: CropWindow, rng: np.random.Generator) -> Array:
        longer_side_px = max(window.width, window.height)
        background_pixels_per_stature = math.exp(rng.uniform(math.log(60), math.log(300)))
        step_px = background_pixels_per_stature / window.pixels_per_stature
        step_px = min(step_px, 1.4 * BACKGROUND_SIZE_PX / longer_side_px)
        left, top = rng.random(2) * max(BACKGROUND_SIZE_PX - step_px * longer_side_px, 0)
        rotation_term = rng.normal(0, 0.05) * step_px
        output_to_background = np.array(
            [[step_px, rotation_term, left], [-rotation_term, step_px, top], [0, 0, 1]]
        )
        background = self._backgrounds[rng.integers(len(self._backgrounds))]
        crop = background.warp_perspective(
            output_to_background, window.width, window.height, cv2.BORDER_REFLECT
        )
        return cv2.convertScaleAbs(crop, alpha=rng.uniform(0.6, 1.2), beta=rng.uniform(0, 25))

    def _composite_sprite(self, image: Array, sprite_index: int, pixel_to_view: Array) -> Array:
        sprite, view_to_sprite = self.sprites.get_image(sprite_index)
        height, width = image.shape[:2]
        layer = ImagePyramid(sprite).warp_perspective(view_to_sprite @ pixel_to_view, width, height)
        transparency = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
        visible_background = cv2.multiply(image, transparency, scale=1 / 255)
        return cv2.add(visible_background, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))

    def _add_bystander(self, image: Array, pixel_to_view: Array, rng: np.random.Generator) -> Array:
        """Draw a second person to one side, usually farther from the camera."""
        distance_ratio = rng.uniform(0.9, 1.7)
        shift_u = rng.choice([-1, 1]) * rng.uniform(0.25, 0.8)
        shift_v = rng.normal(0, 0.1)
        view_to_bystander_view = np.array(
            [[distance_ratio, 0, shift_u * distance_ratio], [0, distance_ratio, shift_v], [0, 0, 1]]
        )
        sprite_index = int(rng.integers(len(self.sprites)))
        return self._composite_sprite(image, sprite_index, view_to_bystander_view @ pixel_to_view)

    def _occlude_legs(self, image: Array, window: CropWindow, rng: np.random.Generator) -> None:
        """Cover part of the lower image with another background, as furniture would."""
        top = int((window.top + rng.uniform(0.42, 0.8)) * window.pixels_per_stature)
        left, right = np.sort(rng.integers(0, window.width, 2) * (0.6, 1.5)).astype(int)
        image[top:, left:right] = self._sample_background(window, rng)[top:, left:right]

    def _apply_camera_effects(
        self, image: Array, resolution_ratio: float, rng: np.random.Generator
    ) -> Array:
        """Add blur, color errors and noise. `resolution_ratio` is camera over output pixels."""
        blur_sigma_px = math.hypot(0.5, rng.exponential(0.5)) / resolution_ratio
        if blur_sigma_px > MIN_BLUR_SIGMA_PX:
            horizontal_sigma_px = blur_sigma_px * rng.uniform(0.8, 1.5)
            image = cv2.GaussianBlur(image, (0, 0), horizontal_sigma_px, sigmaY=blur_sigma_px)

        is_color = rng.random() < COLOR_IMAGE_PROBABILITY
        saturation = rng.uniform(0.45, 1.3) if is_color else 0.0
        saturation_matrix = saturation * np.eye(3) + (1 - saturation) / 3
        log_white_balance = rng.normal(0, 0.07 if is_color else 0, (3, 1))
        log_exposure = rng.normal(0.1, 0.2)
        image = cv2.transform(image, np.exp(log_white_balance + log_exposure) * saturation_matrix)

        black_level = rng.exponential(8)
        gamma = math.exp(rng.normal(0, 0.22))
        tone_curve = black_level + (255 - black_level) * _INTENSITY_LEVELS**gamma
        image = cv2.LUT(image, tone_curve.astype(np.uint8))

        height, width = image.shape[:2]
        top = rng.integers(NOISE_TEXTURE_SIZE_PX - height)
        left = rng.integers(NOISE_TEXTURE_SIZE_PX - width)
        noise = self._noise_texture[top : top + height, left : left + width]
        noise_strength = min(rng.exponential(0.08), MAX_NOISE_STRENGTH)
        return cv2.addWeighted(image, 1, noise, noise_strength, -128 * noise_strength)


def _mask_outside_frame(
    image: Array, label: Array, pixel_to_view: Array, rng: np.random.Generator
) -> Array:
    """In most samples, set the pixels outside the camera's frame to black, as a real crop has."""
    if rng.random() > FRAME_BORDER_PROBABILITY:
        return image
    view_to_frame = label["view_to_frame"].copy()
    if rng.random() < CROPPED_HEAD_PROBABILITY:
        # Shift the frame until its top edge passes through the head.
        head_point = np.array([0, rng.uniform(0.06, 0.19)])
        view_to_frame[1] -= apply_homography(view_to_frame, head_point)[1] * view_to_frame[2]
    frame_to_mask = np.diag([FRAME_MASK_SIZE_PX, FRAME_MASK_SIZE_PX, 1])
    mask = cv2.warpPerspective(
        _FRAME_MASK,
        frame_to_mask @ view_to_frame @ pixel_to_view,
        (image.shape[1], image.shape[0]),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
    return cv2.copyTo(image, mask)
