"""The console's access token, its URL, and the checks on a request's headers."""

import contextlib
import hmac
import ipaddress
import secrets
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from edge.common import paths
from edge.common.atomic_write import write_file_atomically

TOKEN_FILE_NAME = "console-token"
TOKEN_ENTROPY_BYTES = 24
MIN_TOKEN_LENGTH = 16
WILDCARD_ADDRESSES = ("0.0.0.0", "::")


def load_or_create_token() -> str:
    """Return the stored token. A missing, undecodable or too short one is replaced."""
    token_path = paths.get_state_directory() / TOKEN_FILE_NAME
    with contextlib.suppress(FileNotFoundError, UnicodeDecodeError):
        token = token_path.read_text().strip()
        if len(token) >= MIN_TOKEN_LENGTH:
            return token
    token = secrets.token_urlsafe(TOKEN_ENTROPY_BYTES)
    token_path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
    write_file_atomically(token_path, token.encode(), mode=0o640)
    return token


def format_console_url(address: str, port: int) -> str:
    """Return the URL, without the token, of a console that listens on `address` and `port`."""
    if address in WILDCARD_ADDRESSES:
        host = f"{socket.gethostname()}.local"
    elif ":" in address:
        host = f"[{address}]"
    else:
        host = address
    return f"http://{host}:{port}/"


def is_allowed_host(host_header: str, extra_names: Collection[str]) -> bool:
    """Return whether the Host header is an IP address or one of this machine's names.

    Any other name may belong to a site that resolves it to this machine (DNS rebinding), in
    order to bypass the browser's same-origin policy.
    """
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
    except ValueError:
        return False
    machine_name = socket.gethostname().lower()
    allowed_names = {"localhost", machine_name, f"{machine_name}.local"}
    allowed_names.update(extra_name.lower() for extra_name in extra_names)
    return name in allowed_names or _is_ip_address(name)


def is_allowed_origin(origin_header: str | None, host_header: str) -> bool:
    """Return whether a request is from the console's own page, or from no web page at all."""
    if origin_header is None:
        return True
    host = host_header.lower()
    return origin_header.lower() in (f"http://{host}", f"https://{host}")


def has_valid_token(authorization_header: str, tokens: Collection[str]) -> bool:
    """Compare in constant time, so that the response time reveals nothing about the token."""
    header = authorization_header.encode(errors="replace")
    return any(hmac.compare_digest(header, f"Bearer {token}".encode()) for token in tokens)


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
