"""The routes that read the field log: the history and the report."""

import asyncio
import contextlib
import os
import subprocess
from pathlib import Path

from aiohttp import web

from edge.fieldlog.paths import list_mcap_files
from firmware_bridge.processes import spawn_module

HISTORY_COMMAND_COUNT = 50
LOWEST_PRIORITY = 19

type _FileVersions = list[tuple[Path, int]]


class LogApi:
    """The request handlers. They run on the web server's event loop.

    `yonder log` reads the files in a process of the lowest priority. A thread of the service would
    take the interpreter's lock from the main loop and from perception while the robot drives.

    Args:
        log_directory: None if the service keeps no log.
    """

    def __init__(self, log_directory: Path | None) -> None:
        self._log_directory = log_directory
        self._process_lock = asyncio.Lock()
        self._outputs: dict[str, tuple[_FileVersions, bytes]] = {}

    async def get_history(self, request: web.Request) -> web.Response:
        """Return the newest commands as a JSON array, oldest first."""
        lines = (await self._run_log_command("history", "--json")).splitlines()
        return web.Response(body=b"[%s]" % b",".join(lines), content_type="application/json")

    async def get_report(self, request: web.Request) -> web.Response:
        """Return the HTML report of the files that hold the history."""
        page = await self._run_log_command("report", "--out=-")
        if not page:
            raise web.HTTPNotFound(text="nothing has been logged yet; give a command first")
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def _run_log_command(self, name: str, option: str) -> bytes:
        """Return the output of `yonder log NAME`, or b"" if there is no log file yet."""
        if self._log_directory is None:
            raise web.HTTPNotFound(text="the field log is off; set [log] quota_mb above 0")
        async with self._process_lock:
            versions = await asyncio.to_thread(_read_file_versions, self._log_directory)
            if not versions:
                self._outputs.clear()
                return b""
            cached_versions, output = self._outputs.get(name, ([], b""))
            if versions != cached_versions:
                last_option = f"--last={HISTORY_COMMAND_COUNT}"
                output = await _run_yonder("log", name, option, last_option, self._log_directory)
                self._outputs[name] = versions, output
            return output


def _read_file_versions(directory: Path) -> _FileVersions:
    versions = []
    for path in list_mcap_files(directory):
        with contextlib.suppress(FileNotFoundError):  # just deleted, to stay within the quota
            versions.append((path, path.stat().st_mtime_ns))
    return versions


async def _run_yonder(*arguments: str | Path) -> bytes:
    process = spawn_module(
        "edge", *map(str, arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        os.setpriority(os.PRIO_PROCESS, process.pid, LOWEST_PRIORITY)
        output, errors = await asyncio.to_thread(process.communicate)
    finally:
        process.kill()  # if the client has disconnected
    if process.returncode:
        raise web.HTTPInternalServerError(text=errors.decode(errors="replace"))
    return output
