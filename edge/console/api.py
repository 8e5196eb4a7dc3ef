"""The handlers of the HTTP API. web_server.py maps routes to them."""

import asyncio
import contextlib
import logging
import time
from collections import deque

import cv2
import msgspec
from aiohttp import web

from edge.commands import Command
from edge.console.bodies import (
    CommandBody,
    JoystickBody,
    SceneBody,
    StateMessage,
    TargetBody,
    TrackSummary,
)
from edge.console.console import Console
from edge.messages.control import Preview
from edge.messages.inputs import JoystickInput
from edge.messages.remedies import explain_reason
from edge.pointing.drawing import draw_overlay
from edge.service.health import read_board_health
from firmware_bridge.events import Event
from firmware_bridge.runtime_files import read_last_stop_time_s

logger = logging.getLogger(__name__)

MAX_EVENT_STREAMS = 4
MAX_MOTION_REQUESTS_PER_S = 50
# A request that was delayed in the network for longer must not move the robot.
MAX_JOYSTICK_AGE_S = 0.35
MAX_COMMAND_AGE_S = 2.0
STATE_INTERVAL_S = 0.1
STREAM_WRITE_TIMEOUT_S = 5.0
JPEG_QUALITY = 75
# A server-sent comment, by which a client without states knows that the service is alive.
KEEPALIVE_COMMENT = b":\n\n"
QUERY_FLAG_VALUES = {"0": False, "false": False, "1": True, "true": True}


class ConsoleApi:
    """The request handlers. They all run on the web server's event loop."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._robot = console.robot
        self._rate_window_start_s = 0
        self._rate_window_request_count = 0
        self._cached_frame_time_s: float | None = None
        self._cached_jpeg = b""

    async def get_status(self, request: web.Request) -> web.Response:
        """Return the state, the computer's health and the names of the demo's scenes."""
        if _parse_query_flag(request, "people", default=False):
            self._robot.get_preview()  # keeps the perception of an idle robot running
        status = {
            **msgspec.to_builtins(self._build_state_message()),
            **msgspec.to_builtins(read_board_health()),
            "scenes": list(self._console.scenes),
            "commands": self._console.available_commands,
            "camera_ahead_m": self._robot.config.base.camera_ahead_m,
        }
        return web.Response(body=msgspec.json.encode(status), content_type="application/json")

    async def get_picture(self, request: web.Request) -> web.Response:
        """Return the latest camera frame with the pointing overlay, as a JPEG."""
        preview = self._robot.get_preview()
        if preview is None:
            raise web.HTTPServiceUnavailable(text="the camera gives no frames")
        if preview.frame.time_s != self._cached_frame_time_s:
            self._cached_jpeg = await asyncio.to_thread(_encode_preview, preview)
            self._cached_frame_time_s = preview.frame.time_s
        return web.Response(body=self._cached_jpeg, content_type="image/jpeg")

    async def stream_events(self, request: web.Request) -> web.StreamResponse:
        """Send recent and new events, and the state, as server-sent events."""
        if self._console.listener_count >= MAX_EVENT_STREAMS:
            raise web.HTTPTooManyRequests(text=f"{MAX_EVENT_STREAMS} streams are open; close one")
        include_history = _parse_query_flag(request, "history", default=True)
        include_state = _parse_query_flag(request, "state", default=True)
        event_loop = asyncio.get_running_loop()
        pending_events: deque[Event] = deque()
        event_arrived = asyncio.Event()

        def queue_event(event: Event) -> None:
            pending_events.append(event)
            event_loop.call_soon_threadsafe(event_arrived.set)

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            with self._console.listen_for_events(queue_event, include_history=include_history):
                await response.prepare(request)
                while True:
                    event_arrived.clear()
                    events = [pending_events.popleft() for _ in range(len(pending_events))]
                    data = b"".join(map(_encode_event, events))
                    if include_state:
                        data += _encode_server_sent_event(self._build_state_message())
                    data = data or KEEPALIVE_COMMENT
                    await asyncio.wait_for(response.write(data), STREAM_WRITE_TIMEOUT_S)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(event_arrived.wait(), STATE_INTERVAL_S)
        except (ConnectionError, TimeoutError) as error:
            logger.debug("The event stream to %s ended: %r", request.remote, error)
        return response

    async def request_stop(self, request: web.Request) -> web.Response:
        """Stop the robot. No body is read and no limit applies."""
        self._console.request_stop()
        return web.Response(status=web.HTTPAccepted.status_code)

    async def submit_command(self, request: web.Request) -> web.Response:
        """Submit a CommandBody. Its outcome follows as events."""
        body = await _decode_body(request, CommandBody)
        if body.command is Command.STOP:
            return await self.request_stop(request)
        self._admit_motion_request(body.state_time_s, MAX_COMMAND_AGE_S)
        self._console.submit_command(body.command)
        return web.Response(status=web.HTTPAccepted.status_code)

    async def submit_target(self, request: web.Request) -> web.Response:
        """Submit a TargetBody. Its outcome follows as events."""
        body = await _decode_body(request, TargetBody)
        self._admit_motion_request(body.state_time_s, MAX_COMMAND_AGE_S)
        self._console.submit_command(Command.GO, body.target)
        return web.Response(status=web.HTTPAccepted.status_code)

    async def submit_joystick_input(self, request: web.Request) -> web.Response:
        """Submit a JoystickBody. A rejected request ends its joystick session."""
        body = await _decode_body(request, JoystickBody)
        try:
            self._admit_motion_request(body.state_time_s, MAX_JOYSTICK_AGE_S)
        except web.HTTPError:
            self._robot.submit(_build_joystick_input(body, is_released=True))
            raise
        self._robot.submit(_build_joystick_input(body, is_released=body.is_released))
        return web.Response(status=web.HTTPAccepted.status_code)

    async def select_scene(self, request: web.Request) -> web.Response:
        """Show one of the demo's scenes to the simulated camera."""
        body = await _decode_body(request, SceneBody)
        show_scene = self._console.scenes.get(body.name)
        if show_scene is None:
            raise web.HTTPNotFound(text=f"there is no scene with name={body.name!r}")
        show_scene()
        return web.Response(status=web.HTTPAccepted.status_code)

    def _build_state_message(self) -> StateMessage:
        status = self._robot.get_status()
        return StateMessage(
            time_s=time.monotonic(),
            pose=status.pose,
            person_positions=status.person_positions,
            phase=status.phase,
            faults=dict(status.faults),
            is_simulated=status.is_simulated,
            is_base_moving=status.is_base_moving,
            tracks=[
                TrackSummary(
                    person_id=person.person_id,
                    position=person.position,
                    velocity_mps=person.velocity_mps,
                    is_visible=person.is_visible,
                )
                for person in status.people
            ],
            target=status.target,
            obstacle_points=status.obstacle_points,
            planned_path=status.path,
        )

    def _admit_motion_request(self, state_time_s: float | None, max_age_s: float) -> None:
        """Raise an HTTP error if the request exceeds the rate limit, is stale, or predates a stop.

        Args:
            state_time_s: The time of the last state that the client had received. The client
                sent the request after that, so it bounds the request's age without a shared
                clock. None skips the age and stop checks.
            max_age_s: How old that state may be.
        """
        now_s = time.monotonic()
        self._enforce_rate_limit(now_s)
        if state_time_s is not None:
            earliest_time_s = max(
                now_s - max_age_s,
                self._console.last_stop_time_s,
                self._robot.get_status().last_stop_time_s,
                read_last_stop_time_s(),  # written by `yonder stop`
            )
            if not earliest_time_s < state_time_s <= now_s:
                raise web.HTTPConflict(
                    text=f"seen_s={state_time_s:.2f} is not within the last {max_age_s} s, or a "
                    "stop came after it"
                )
        self._console.last_motion_request_time_s = now_s

    def _enforce_rate_limit(self, now_s: float) -> None:
        window_start_s = int(now_s)
        if window_start_s != self._rate_window_start_s:
            self._rate_window_start_s = window_start_s
            self._rate_window_request_count = 0
        self._rate_window_request_count += 1
        if self._rate_window_request_count > MAX_MOTION_REQUESTS_PER_S:
            raise web.HTTPTooManyRequests(
                text=f"send at most {MAX_MOTION_REQUESTS_PER_S} requests a second"
            )


async def _decode_body[Body](request: web.Request, body_type: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=body_type)
    except (ValueError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"{error}; see docs/console.md") from error


def _parse_query_flag(request: web.Request, name: str, *, default: bool) -> bool:
    value = request.query.get(name)
    if value is None:
        return default
    if value not in QUERY_FLAG_VALUES:
        raise web.HTTPBadRequest(text=f"{name}={value!r} must be 0 or 1")
    return QUERY_FLAG_VALUES[value]


def _build_joystick_input(body: JoystickBody, *, is_released: bool) -> JoystickInput:
    return JoystickInput(
        session_id=body.session_id,
        speed=body.speed,
        turn=body.turn,
        is_released=is_released,
        mode_label=body.mode_label,
    )


def _encode_preview(preview: Preview) -> bytes:
    image = draw_overlay(preview.frame.bgr, preview.camera, preview.result)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return jpeg.tobytes()


def _encode_event(event: Event) -> bytes:
    """Encode `event`. A refusal or a stop also gets `explanation`, which says what to do next."""
    record = event.to_dict()
    if record.get("reason") and record.get("message"):
        record["explanation"] = explain_reason(record["reason"], record["message"])
    return _encode_server_sent_event(record)


def _encode_server_sent_event(message: object) -> bytes:
    return b"data: %s\n\n" % msgspec.json.encode(message)
