"""What is known about the user's height and aiming style."""

from dataclasses import dataclass

from edge.errors import InputError

MIN_USER_HEIGHT_M = 0.9
MAX_USER_HEIGHT_M = 2.25
MIN_AIM_ORIGIN = -0.5
MAX_AIM_ORIGIN = 1.5
MIN_AIM_REACH = 0.5
MAX_AIM_REACH = 2
MAX_AIM_TURN_DEG = 30


@dataclass(frozen=True, kw_only=True)
class UserProfile:
    """The user parameters of `PointingEstimator.estimate`, which documents them.

    Raises:
        InputError: If a value is out of range.
    """

    height_m: float | None = None
    aim_origin: float | None = None
    aim_reach: float = 1.0
    aim_turn_deg: float = 0.0

    def __post_init__(self) -> None:
        if self.height_m is not None and not (
            MIN_USER_HEIGHT_M <= self.height_m <= MAX_USER_HEIGHT_M
        ):
            raise InputError(
                f"user_height_m is {self.height_m}; give meters, from {MIN_USER_HEIGHT_M} to "
                f"{MAX_USER_HEIGHT_M}"
            )
        if self.aim_origin is not None and not MIN_AIM_ORIGIN <= self.aim_origin <= MAX_AIM_ORIGIN:
            raise InputError(
                f"aim_origin is {self.aim_origin}; give a value from {MIN_AIM_ORIGIN} to "
                f"{MAX_AIM_ORIGIN}, where 0 is the shoulder and 1 is the eyes"
            )
        if not MIN_AIM_REACH <= self.aim_reach <= MAX_AIM_REACH:
            raise InputError(
                f"aim_reach is {self.aim_reach}; give a value from {MIN_AIM_REACH} to "
                f"{MAX_AIM_REACH}, or run `yonder calibrate aim`"
            )
        if not abs(self.aim_turn_deg) <= MAX_AIM_TURN_DEG:
            raise InputError(
                f"aim_turn_deg is {self.aim_turn_deg}; give a value from -{MAX_AIM_TURN_DEG} to "
                f"{MAX_AIM_TURN_DEG}, or run `yonder calibrate aim`"
            )
