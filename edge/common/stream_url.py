"""Recognizes the URL of a network camera, and removes its secrets for display."""

import re

URL_PATTERN = re.compile(r"\s*([a-z][a-z\d+]+):/", re.IGNORECASE)
# A password may contain any character, so the host is known only if no @ follows it.
HOST_PATTERN = re.compile(
    r"[^/]*//(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?][^@]*)?"
)


def is_url(source: str) -> bool:
    """Return whether a camera source starts with a scheme, such as rtsp:// or http://."""
    match = URL_PATTERN.match(source)
    return match is not None and match[1] not in ("realsense", "ros2")


def get_url_host(url: str) -> str | None:
    """Return "host" or "host:port", or None if the URL is malformed or ambiguous."""
    match = HOST_PATTERN.fullmatch(url)
    return match[1] if match else None


def redact_url(source: str) -> str:
    """Return only the scheme and host of a URL, and any other source unchanged.

    The path and the query are removed too, because many cameras take a password there.
    """
    if not is_url(source):
        return source
    return f"{source.partition(':')[0].strip()}://{get_url_host(source) or ''}"
