"""The two means of stopping the robot, which the node and its watchdog each have."""

import math
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from action_msgs.srv import CancelGoal
from geometry_msgs.msg import Twist, TwistStamped
from unique_identifier_msgs.msg import UUID

VELOCITY_TOPIC = "cmd_vel"
VELOCITY_TYPES = {"Twist": Twist, "TwistStamped": TwistStamped}
NAVIGATION_ACTION = "navigate_to_pose"
CANCEL_INTERVAL_S = 0.05
# A cancel request can overtake its goal, or find Nav2 frozen, so it is repeated for this long.
CANCEL_TIMEOUT_S = 30.0


class VelocityPublisher:
    """Publishes on `cmd_vel`. `type_name` is a key of VELOCITY_TYPES."""

    def __init__(self, node: Any, type_name: str, base_frame: str) -> None:
        self.type_name = type_name
        self._clock = node.get_clock()
        self._base_frame = base_frame
        self._publisher = node.create_publisher(VELOCITY_TYPES[type_name], VELOCITY_TOPIC, 1)

    @property
    def has_subscriber(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish_velocity(self, speed_mps: float, turn_rate_rad_per_s: float) -> None:
        message = TwistStamped()
        message.header.stamp = self._clock.now().to_msg()
        message.header.frame_id = self._base_frame
        message.twist.linear.x = speed_mps
        message.twist.angular.z = turn_rate_rad_per_s
        self._publisher.publish(message if self.type_name == "TwistStamped" else message.twist)


class GoalCanceller:
    """Cancels Nav2 goals by their hexadecimal IDs, until Nav2 confirms it."""

    def __init__(self, node: Any, action_name: str) -> None:
        self._client = node.create_client(CancelGoal, f"{action_name}/_action/cancel_goal")
        self._deadlines_s: dict[str, float] = {}
        self._futures: list[Any] = []
        self._last_request_time_s = -math.inf

    @property
    def is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    @property
    def pending_goal_ids(self) -> list[str]:
        return list(self._deadlines_s)

    def cancel_goals(self, goal_ids: Iterable[str]) -> None:
        """Send the first requests now. `repeat_requests` sends the later ones."""
        self._deadlines_s |= dict.fromkeys(goal_ids, time.monotonic() + CANCEL_TIMEOUT_S)
        self._last_request_time_s = -math.inf
        self.repeat_requests()

    def discard_goal(self, goal_id: str) -> None:
        """Send no further request for a goal that has ended."""
        self._deadlines_s.pop(goal_id, None)

    def repeat_requests(self) -> None:
        """Call it at least every CANCEL_INTERVAL_S."""
        now_s = time.monotonic()
        if now_s - self._last_request_time_s < CANCEL_INTERVAL_S:
            return
        self._last_request_time_s = now_s
        for goal_id, deadline_s in list(self._deadlines_s.items()):
            if now_s > deadline_s:
                self.discard_goal(goal_id)
                continue
            request = CancelGoal.Request()
            request.goal_info.goal_id = build_goal_uuid(goal_id)
            future = self._client.call_async(request)
            future.add_done_callback(partial(self._handle_response, goal_id))
            self._futures.append(future)
        while self._futures and not self._deadlines_s:
            self._client.remove_pending_request(self._futures.pop())

    def _handle_response(self, goal_id: str, future: Any) -> None:
        response = future.result()
        has_ended = response.return_code == CancelGoal.Response.ERROR_GOAL_TERMINATED
        if has_ended or response.goals_canceling:
            self.discard_goal(goal_id)


def build_goal_uuid(goal_id: str) -> Any:
    """Return the `unique_identifier_msgs/UUID` of a hexadecimal goal ID."""
    return UUID(uuid=list(bytes.fromhex(goal_id)))


def resolve_action_name(node: Any) -> str:
    """Return the name of Nav2's action, to which a `navigate_to_pose:=NAME` remapping applies."""
    return str(node.resolve_topic_name(NAVIGATION_ACTION))
