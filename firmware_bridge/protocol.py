"""The messages on the bridge's socket: one JSON object in each packet.

Positions are in the odometry frame. Times are `time.monotonic()`, which all processes share.
Field logs store these messages, so their tags and encoded field names are released.
"""

from typing import Annotated

from msgspec import Meta, Struct, field, json

from firmware_bridge.events import BridgeEvent
from firmware_bridge.geometry import Point, Pose
from firmware_bridge.reasons import StopReason

MAX_PACKET_BYTES = 16384
MAX_PERSON_COUNT = 16
MAX_SCAN_POINT_COUNT = 1000
MAX_DEPTH_RAY_COUNT = 128
MAX_REPORTED_OBSTACLE_COUNT = 300
DEFAULT_TARGET_UNCERTAINTY_M = 0.3
# How long the wheels may turn after the latest LeaseRenewal was sent.
LEASE_DURATION_S = 0.25

PersonPositions = Annotated[tuple[Point, ...], Meta(max_length=MAX_PERSON_COUNT)]
_Distance = Annotated[float, Meta(ge=0, le=100)]


class TrackedPerson(Struct, frozen=True, kw_only=True):
    """A person to keep clear of, at the time when the message was sent.

    Attributes:
        uncertainty_m: The standard deviation of `position`.
    """

    position: Point
    velocity_mps: Point = (0.0, 0.0)
    uncertainty_m: _Distance = 0.0


TrackedPeople = Annotated[tuple[TrackedPerson, ...], Meta(max_length=MAX_PERSON_COUNT)]


class BridgeMessage(Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """The base class of requests and replies. Subclasses set `tag`."""


class MotionGoal(BridgeMessage, frozen=True, kw_only=True, tag="Go"):
    """Starts a trip: a drive to `target`, a rotation, a reverse move or a manual drive.

    Attributes:
        trip_id: Chosen by the sender, and repeated in the trip's events.
        odometry_epoch: The epoch in which the positions were measured.
        request_time_s: When the user gave the command. A later stop cancels the goal.
        target: Where to drive.
        face_point: Where to face after arriving.
        turn_rad: The angle to rotate by, positive to the left.
        person_positions: The people to keep clear of.
        is_manual: Follow the `manual_velocity` of each LeaseRenewal instead of a path.
        tracked_people: Further people to keep clear of, with their velocities.
        target_uncertainty_m: How far the target may be moved out of an obstacle.
        standoff_m: Follow a moving `target` at this distance, until the trip is stopped.
        reverse_m: Drive straight back by this distance, or by as much as a lidar shows free.
    """

    trip_id: int = field(name="trip")
    odometry_epoch: int = field(name="epoch")
    request_time_s: float = field(name="asked_s")
    target: Point | None = None
    face_point: Point | None = field(default=None, name="face")
    turn_rad: Annotated[float, Meta(ge=-6.3, le=6.3)] = field(default=0.0, name="turn")
    person_positions: PersonPositions = field(default=(), name="people")
    is_manual: bool = field(default=False, name="manual")
    tracked_people: TrackedPeople = ()
    target_uncertainty_m: _Distance = DEFAULT_TARGET_UNCERTAINTY_M
    standoff_m: Annotated[float, Meta(ge=0.3, le=5)] | None = None
    reverse_m: Annotated[float, Meta(ge=0, le=1)] = 0.0


class LeaseRenewal(BridgeMessage, frozen=True, kw_only=True, tag="Renew"):
    """Lets the sender's trip continue until LEASE_DURATION_S after `send_time_s`.

    Attributes:
        person_positions: Replaces the people to keep clear of. None keeps the previous ones.
        free_distance_m: The free floor ahead of the robot's edge, by a depth camera.
        manual_velocity: For a manual drive: meters per second and radians per second.
        tracked_people, target, target_uncertainty_m, face_point: Replace those of the trip's
            MotionGoal. None keeps the previous value.
    """

    send_time_s: float = field(name="sent_s")
    person_positions: PersonPositions | None = field(default=None, name="people")
    free_distance_m: float | None = field(default=None, name="clear_m")
    manual_velocity: tuple[float, float] = field(default=(0, 0), name="stick")
    tracked_people: TrackedPeople | None = None
    target: Point | None = None
    target_uncertainty_m: _Distance | None = None
    face_point: Point | None = None


class DepthRay(Struct, frozen=True, array_like=True):
    """What a depth image shows in one direction. Distances are horizontal, from the camera.

    Attributes:
        bearing_rad: Positive to the left.
        near_m: The distance below which the obstacle would leave the view.
        far_m: Where the free floor ends.
        is_hit: Whether it ends at an obstacle, rather than at the limit of the measurement.
    """

    bearing_rad: Annotated[float, Meta(ge=-3.2, le=3.2)]
    near_m: _Distance
    far_m: _Distance
    is_hit: bool


class DepthScan(BridgeMessage, frozen=True, kw_only=True, tag="Depth"):
    """The obstacles and the free floor in a depth image that was captured at `time_s`.

    Attributes:
        camera_ahead_m: The camera's position ahead of the middle of the axle.
        rays: In order of increasing bearing.
    """

    time_s: float
    camera_ahead_m: Annotated[float, Meta(ge=-0.6, le=0.6)]
    rays: Annotated[tuple[DepthRay, ...], Meta(max_length=MAX_DEPTH_RAY_COUNT)]


class ReportSubscription(BridgeMessage, frozen=True, kw_only=True, tag="Subscribe"):
    """Asks the bridge to send this client every SensorReport."""


class StopRequest(BridgeMessage, frozen=True, kw_only=True, tag="Stop"):
    """Ends the current trip, whichever client started it."""

    reason: StopReason = StopReason.STOP_REQUESTED
    message: Annotated[str, Meta(max_length=256)] = StopReason.STOP_REQUESTED.message


class BaseState(BridgeMessage, frozen=True, kw_only=True, tag="State"):
    """The state of the base, which the bridge sends to every client periodically.

    Attributes:
        odometry_epoch: Incremented whenever odometry is lost. Positions from an earlier epoch
            are invalid.
        fault: Why the base is not ready, once that is known.
        config_fingerprint: The result of `compute_fingerprint` for the bridge's settings.
        max_speed_mps: The speed limit that the safety gate applies.
        is_lidar_pending: A lidar is configured, and has not delivered its first scan.
        lidar_fault: Why the lidar is unusable, once that is known.
    """

    time_s: float
    pose: Pose
    odometry_epoch: int = field(name="epoch")
    is_ready: bool = field(name="ready")
    fault: str | None = None
    config_fingerprint: int = field(default=0, name="settings")
    max_speed_mps: float = field(default=0.0, name="speed_mps")
    is_lidar_pending: bool = False
    lidar_fault: str | None = None


class EventMessage(BridgeMessage, frozen=True, kw_only=True, tag="Report"):
    """Carries an event from the bridge to a client."""

    event: BridgeEvent


class CameraTurn(BridgeMessage, frozen=True, kw_only=True, tag="Turn"):
    """The robot's counterclockwise turn between two frames. It steers an open-loop base."""

    start_time_s: float
    end_time_s: float
    turn_rad: float


class RangeScan(BridgeMessage, frozen=True, kw_only=True, tag="Scan"):
    """One revolution of a lidar, without the chassis and corrected for the robot's motion.

    Attributes:
        pose: The robot's pose at `time_s`.
        sensor_position: In the robot's frame.
        encoded_points: The returns in counterclockwise order, as little-endian 16-bit pairs of
            millimeters in the robot's frame. `firmware_bridge.lidar.scans` decodes them.
    """

    time_s: float
    odometry_epoch: int
    pose: Pose
    sensor_position: Point
    encoded_points: bytes


class PlanReport(BridgeMessage, frozen=True, kw_only=True, tag="Plan"):
    """The planner's view of a trip in progress, for display.

    Attributes:
        goal: The target, moved clear of people and obstacles.
        path: The remaining waypoints.
        obstacles: The occupied cells nearby, thinned out to MAX_REPORTED_OBSTACLE_COUNT.
    """

    time_s: float
    odometry_epoch: int
    goal: Point
    path: tuple[Point, ...]
    obstacles: tuple[Point, ...]


# The requests that the decision state machine makes, and all that a client may send.
Request = MotionGoal | LeaseRenewal | StopRequest
ClientMessage = Request | DepthScan | CameraTurn | ReportSubscription
Reply = BaseState | EventMessage
SensorReport = RangeScan | PlanReport

decode_reply = json.Decoder(Reply | SensorReport).decode
