"""The console's aiohttp server: the route table, access control and the event loop."""

import asyncio
import socket
from collections.abc import Collection
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from edge.console import access
from edge.console.api import ConsoleApi
from edge.console.console import Console
from edge.console.log_api import LogApi

PAGE_DIRECTORY = Path(__file__).parent / "page"
# URL path -> file in PAGE_DIRECTORY.
PAGE_FILES = {
    "/": "index.html",
    "/report": "report.html",
    **{f"/{path.name}": path.name for path in PAGE_DIRECTORY.iterdir() if path.suffix != ".html"},
}
# Anyone must be able to stop the robot, so that needs no token either.
PUBLIC_PATHS = frozenset({*PAGE_FILES, "/api/stop"})
CONTENT_SECURITY_POLICY = "default-src 'self'; img-src blob: data:; frame-ancestors 'none'"
# The report is one file, so its styles are inline.
REPORT_SECURITY_POLICY = f"{CONTENT_SECURITY_POLICY}; style-src 'unsafe-inline'"
RESPONSE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_BODY_BYTES = 2000
SHUTDOWN_TIMEOUT_S = 0.2


def create_application(console: Console, extra_host_names: Collection[str]) -> web.Application:
    """Build the application.

    Args:
        console: The state that the handlers use.
        extra_host_names: Names to accept in the Host header besides this machine's own.
    """
    api = ConsoleApi(console)
    log_api = LogApi(console.log_directory)
    application = web.Application(
        middlewares=[_create_access_middleware(console.accepted_tokens, extra_host_names)],
        client_max_size=MAX_BODY_BYTES,
    )
    application.on_response_prepare.append(_add_response_headers)
    application.add_routes(web.get(path, _get_page_file) for path in PAGE_FILES)
    application.add_routes(
        [
            web.get("/api/status", api.get_status),
            web.get("/api/events", api.stream_events),
            web.get("/api/picture", api.get_picture),
            web.get("/api/history", log_api.get_history),
            web.get("/api/report", log_api.get_report),
            web.post("/api/stop", api.request_stop),
            web.post("/api/command", api.submit_command),
            web.post("/api/goto", api.submit_target),
            web.post("/api/steer", api.submit_joystick_input),
            web.post("/api/scene", api.select_scene),
        ]
    )
    return application


async def serve_application(
    application: web.Application,
    *,
    listening_socket: socket.socket,
    first_connection: socket.socket,
    shutdown_descriptor: int,
) -> None:
    """Serve requests until `shutdown_descriptor` becomes readable.

    Args:
        application: From `create_application`.
        listening_socket: The bound socket on which to accept further connections.
        first_connection: A connection that has been accepted but not yet read.
        shutdown_descriptor: A file descriptor to which another thread writes.
    """
    event_loop = asyncio.get_running_loop()
    shutdown_requested = asyncio.Event()
    event_loop.add_reader(shutdown_descriptor, shutdown_requested.set)
    runner = web.AppRunner(
        application, access_log=None, shutdown_timeout=SHUTDOWN_TIMEOUT_S, handler_cancellation=True
    )
    await runner.setup()
    await web.SockSite(runner, listening_socket).start()
    assert runner.server is not None
    await event_loop.connect_accepted_socket(runner.server, first_connection)
    await shutdown_requested.wait()
    event_loop.remove_reader(shutdown_descriptor)
    await runner.cleanup()


def _create_access_middleware(
    tokens: Collection[str], extra_host_names: Collection[str]
) -> Middleware:
    @web.middleware
    async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
        host_header = request.headers.get("Host", "")
        if not access.is_allowed_host(host_header, extra_host_names):
            raise web.HTTPForbidden(
                text=f"Host={host_header!r} is not a name of this robot; add it to [console] names"
            )
        origin_header = request.headers.get("Origin")
        if not access.is_allowed_origin(origin_header, host_header):
            raise web.HTTPForbidden(
                text=f"Origin={origin_header!r} is another site, whose pages may not use the robot"
            )
        authorization_header = request.headers.get("Authorization", "")
        if request.path in PUBLIC_PATHS or access.has_valid_token(authorization_header, tokens):
            return await handler(request)
        raise web.HTTPUnauthorized(text="the token is missing or wrong; `yonder console` prints it")

    return check_access


async def _get_page_file(request: web.Request) -> web.StreamResponse:
    return web.FileResponse(PAGE_DIRECTORY / PAGE_FILES[request.path])


async def _add_response_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(RESPONSE_HEADERS)
    is_report = request.path == "/report"
    policy = REPORT_SECURITY_POLICY if is_report else CONTENT_SECURITY_POLICY
    response.headers["Content-Security-Policy"] = policy
