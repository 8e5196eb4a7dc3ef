"""The input of the ballistic fit: the measured ball, and how well the geometry is known."""

from dataclasses import dataclass

from edge.common.arguments import check_number
from edge.common.arrays import Array
from edge.geometry.camera import CameraModel

MAX_HEIGHT_ERROR_M = 4


@dataclass(frozen=True, kw_only=True)
class CameraErrors:
    """Standard deviations of a camera's values. That of the pitch is in `CameraModel`.

    The defaults are those of a camera that was measured with a tape.
    """

    height_m: float = 0.015
    relative_focal_length: float = 0.01

    def __post_init__(self) -> None:
        check_number("camera_errors height_m", self.height_m, 0, MAX_HEIGHT_ERROR_M)
        check_number("camera_errors relative_focal_length", self.relative_focal_length, 0, 1)


@dataclass(frozen=True, kw_only=True)
class FlightObservations:
    """Measurements of the ball, with one row per frame.

    Attributes:
        times_s: Time since the throw frame. Up to 0, the ball may still be in the hand.
        circles_px: The ball's offset (right, down) from the principal point, and its radius.
        circle_errors_px: The standard error of each of those.
        depths_m: The depth of the ball's surface by a depth camera, or NaN.
        focal_length_px: Of the image in which the circles were measured.
        camera: Gives the height and the pitch.
        camera_errors: The uncertainty of `camera`.
        thrower_position_m: (x, y) in the robot frame.
        thrower_error_m: The standard deviation of the thrower's distance.
        floor_row_px: How far below the principal point the floor under the thrower appears, or
            would appear. It determines the camera's height, given its pitch.
        stature_px: The thrower's apparent height.
    """

    times_s: Array
    circles_px: Array
    circle_errors_px: Array
    depths_m: Array
    focal_length_px: float
    camera: CameraModel
    camera_errors: CameraErrors
    thrower_position_m: Array
    thrower_error_m: float
    floor_row_px: float
    stature_px: float

    @property
    def is_ball_moving_left(self) -> bool:
        return bool(self.circles_px[-1, 0] < self.circles_px[0, 0])
