"""The result of pointing estimation.

Results are part of the decision messages in the field log. This module therefore must not load
NumPy, msgspec must be able to decode its types, and field names and messages must not change.
A new field needs a default with which the decisions in older logs stay the same.
"""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, Self

from firmware_bridge.geometry import Point

if TYPE_CHECKING:
    from edge.people.pose_estimate import PoseEstimate
else:
    # msgspec resolves annotations at run time. The logged `figures` is always empty.
    PoseEstimate = Any

type SideName = Literal["left", "right"]


class PointingStatus(StrEnum):
    """The overall outcome. Only POINTING has a target. Members equal their string values."""

    POINTING = "pointing"
    NOT_POINTING = "not_pointing"
    OFF_FLOOR = "off_floor"
    UNSURE = "unsure"
    NO_PERSON = "no_person"

    def __repr__(self) -> str:
        """Show the value alone, so that a printed result contains the documented strings."""
        return repr(self.value)


class PointingReason(StrEnum):
    """Why a result has no target. Members equal their string values."""

    NO_PERSON = "no_person"
    ARMS_IDLE = "arms_idle"
    BACK_TURNED = "back_turned"
    ARM_TOO_HIGH = "arm_too_high"
    UNCLEAR_ARM = "unclear_arm"
    ARM_END_ON = "arm_end_on"
    BOTH_ARMS = "both_arms"
    TWO_PEOPLE = "two_people"
    TOO_CLOSE = "too_close"
    CUT_OFF = "cut_off"
    TOO_VAGUE = "too_vague"
    ARM_MOVING = "arm_moving"
    NOT_ON_FLOOR = "not_on_floor"
    CAMERA_MISMATCH = "camera_mismatch"

    @property
    def status(self) -> PointingStatus:
        """The status of a result with this reason."""
        return _STATUS_BY_REASON.get(self, PointingStatus.UNSURE)

    @property
    def message(self) -> str:
        """The explanation for the user."""
        return _MESSAGE_BY_REASON[self]

    def __repr__(self) -> str:
        """Show the value alone, so that a printed result contains the documented strings."""
        return repr(self.value)


_STATUS_BY_REASON = {
    PointingReason.NO_PERSON: PointingStatus.NO_PERSON,
    PointingReason.NOT_ON_FLOOR: PointingStatus.NO_PERSON,
    PointingReason.ARMS_IDLE: PointingStatus.NOT_POINTING,
    PointingReason.BACK_TURNED: PointingStatus.NOT_POINTING,
    PointingReason.ARM_TOO_HIGH: PointingStatus.OFF_FLOOR,
}
_MESSAGE_BY_REASON = {
    PointingReason.NO_PERSON: "nobody is in view; if you are near, step back",
    PointingReason.ARMS_IDLE: "no arm points at the floor",
    PointingReason.BACK_TURNED: "the person faces away",
    PointingReason.ARM_TOO_HIGH: "the arm is level or raised; point lower",
    PointingReason.UNCLEAR_ARM: "cannot tell whether the arm points; stretch it out",
    PointingReason.ARM_END_ON: "the arm points straight at the camera; point to one side, or lower",
    PointingReason.BOTH_ARMS: "both arms are out; point with one",
    PointingReason.TWO_PEOPLE: "two people are pointing",
    PointingReason.TOO_CLOSE: "you do not fit in the picture; step back",
    PointingReason.CUT_OFF: "you are cut off at the side of the picture",
    PointingReason.TOO_VAGUE: "the spot is too uncertain; point nearer to yourself",
    PointingReason.ARM_MOVING: "the arm is moving; hold it still",
    PointingReason.CAMERA_MISMATCH: (
        "the picture contradicts the camera's hfov_deg, height_m or pitch_down_deg; check them"
    ),
    PointingReason.NOT_ON_FLOOR: (
        "the figure in view is above the floor, like a picture; if it is you, calibrate the camera"
    ),
}


@dataclass(frozen=True)
class PointingResult:
    """The target that a user points at, or the reason why there is none.

    Positions are (x, y) in meters in the robot frame: x ahead and y left, from the floor under the
    camera. `target`, `radius_m`, `angle_deg` and `uncertainty_m` are None unless `status` is
    "pointing".

    Attributes:
        status: The overall outcome.
        target: The position on the floor that the user points at.
        user: The position of the person whom the result describes.
        side: The side of the user's body toward which an outstretched arm points.
        radius_m: Distance from the user's feet to the target.
        angle_deg: Direction from the user to the target: 0 is toward the robot, and negative is on
            the user's own left.
        uncertainty_m: The true target is within this distance of `target` with 90% probability.
        reason: Why there is no target.
        arm: Which arm is outstretched. It differs from `side` if the arm crosses the body.
        people: The position of every detected person, starting with the user. It includes those
            of whom only the legs show.
        figures: The pose of each person whose pose is known, in the order of `people`.
        nearest_positions: For each of `people`, the near end of their range uncertainty.
        picture_count: How many of `people`, at its end, float above the floor and cannot command.
        is_user_confirmed: False if the evidence for the user suffices to avoid them, but not to
            approach them.
    """

    status: PointingStatus
    target: Point | None = None
    user: Point | None = None
    side: SideName | None = None
    radius_m: float | None = None
    angle_deg: float | None = None
    uncertainty_m: float | None = None
    reason: PointingReason | None = None
    arm: SideName | None = None
    people: tuple[Point, ...] = ()
    figures: tuple[PoseEstimate, ...] = field(default=(), repr=False, compare=False)
    nearest_positions: tuple[Point, ...] = field(default=(), repr=False)
    picture_count: int = field(default=0, repr=False)
    is_user_confirmed: bool = field(default=True, repr=False)

    @property
    def message(self) -> str | None:
        """The explanation of `reason` for the user."""
        return _MESSAGE_BY_REASON[self.reason] if self.reason else None

    @property
    def standing_person_count(self) -> int:
        """The number of `people` who are not pictures."""
        return len(self.people) - self.picture_count

    def with_rejection(self, reason: PointingReason) -> Self:
        """Return a copy that has `reason` and no target, and still describes the people."""
        return replace(
            self,
            status=reason.status,
            reason=reason,
            target=None,
            radius_m=None,
            angle_deg=None,
            uncertainty_m=None,
        )

    def without_figures(self) -> Self:
        """Return a copy that holds no arrays, and can therefore be serialized."""
        return replace(self, figures=())

    def as_dict(self) -> dict[str, Any]:
        """Return the keys that `--json` prints: `message` and the fields up to `people`."""
        names = [entry.name for entry in fields(self) if entry.repr]
        return {name: getattr(self, name) for name in (*names, "message")}


NO_PERSON_RESULT = PointingResult(status=PointingStatus.NO_PERSON, reason=PointingReason.NO_PERSON)


def get_side_of_angle(angle_deg: float) -> SideName:
    """Return the side of the user on which a user-frame angle lies."""
    return "right" if angle_deg > 0 else "left"
