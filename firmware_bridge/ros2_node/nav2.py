"""Hands goals to Nav2's `NavigateToPose` action."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import SpeedLimit
from rclpy.action import ActionClient

from .base_control import Goal
from .geometry import build_pose
from .stopping import GoalCanceller, build_goal_uuid, resolve_action_name

SPEED_LIMIT_TOPIC = "speed_limit"
NO_SPEED_LIMIT = 0.0


class Nav2Client:
    """Sends, follows and cancels goals. It never touches another program's goal.

    Args:
        notify_watchdog: Called when `goal_ids` has a new ID, before Nav2 gets that goal.

    Attributes:
        goal_status: Of the latest goal: "active", "succeeded" or "failed".
    """

    def __init__(self, node: Any, notify_watchdog: Callable[[], None]) -> None:
        self.goal_status = "active"
        self._notify_watchdog = notify_watchdog
        self._action_name = resolve_action_name(node)
        self._action_client = ActionClient(node, NavigateToPose, self._action_name)
        self._canceller = GoalCanceller(node, self._action_name)
        self._speed_limit_publisher = node.create_publisher(SpeedLimit, SPEED_LIMIT_TOPIC, 1)
        self._active_goal_ids: list[str] = []
        self._latest_goal_id = ""

    @property
    def goal_ids(self) -> list[str]:
        """The goals that Nav2 may be driving to."""
        return [*self._active_goal_ids, *self._canceller.pending_goal_ids]

    def find_fault(self) -> str | None:
        """Return why a goal cannot be sent, canceled or limited in speed, or None."""
        if not self._action_client.server_is_ready() or not self._canceller.is_ready:
            return f"nothing serves the action {self._action_name}; start Nav2"
        if not self._speed_limit_publisher.get_subscription_count():
            return (
                f"Nav2 does not subscribe to {self._speed_limit_publisher.topic_name}, so it would "
                "ignore [limits]; remap speed_limit to the controller's speed_limit_topic"
            )
        return None

    def send_goal(self, goal: Goal, odometry_frame: str) -> None:
        """Send a goal, which replaces the previous one."""
        goal_id = uuid.uuid4().hex
        self.goal_status = "active"
        self._latest_goal_id = goal_id
        self._active_goal_ids.append(goal_id)
        self._notify_watchdog()
        self._speed_limit_publisher.publish(SpeedLimit(speed_limit=goal.max_speed))
        request = NavigateToPose.Goal()
        request.pose.header.frame_id = odometry_frame  # a zero stamp selects the latest transform
        request.pose.pose = build_pose(goal.x, goal.y, goal.heading)
        future = self._action_client.send_goal_async(request, goal_uuid=build_goal_uuid(goal_id))
        future.add_done_callback(partial(self._handle_goal_response, goal_id))

    def cancel_goals(self) -> None:
        """Cancel every goal that has not ended."""
        self._canceller.cancel_goals(self._active_goal_ids)
        self._active_goal_ids = []

    def update(self) -> None:
        """Repeat the cancel requests that Nav2 has not confirmed."""
        self._canceller.repeat_requests()

    def _handle_goal_response(self, goal_id: str, future: Any) -> None:
        goal_handle = future.result()
        if not goal_handle.accepted:
            self._finish_goal(goal_id, has_succeeded=False)
            return
        if goal_id not in self._active_goal_ids:  # its trip ended while the goal was on its way
            self._canceller.cancel_goals([goal_id])
        goal_handle.get_result_async().add_done_callback(partial(self._handle_result, goal_id))

    def _handle_result(self, goal_id: str, future: Any) -> None:
        has_succeeded = future.result().status == GoalStatus.STATUS_SUCCEEDED
        self._finish_goal(goal_id, has_succeeded=has_succeeded)

    def _finish_goal(self, goal_id: str, *, has_succeeded: bool) -> None:
        self._canceller.discard_goal(goal_id)
        if goal_id in self._active_goal_ids:
            self._active_goal_ids.remove(goal_id)
        if goal_id == self._latest_goal_id:
            self.goal_status = "succeeded" if has_succeeded else "failed"
            self._speed_limit_publisher.publish(SpeedLimit(speed_limit=NO_SPEED_LIMIT))
