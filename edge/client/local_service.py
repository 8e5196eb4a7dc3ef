"""Finds the service that runs on this machine."""

from edge.config import ConsoleConfig
from edge.console.access import format_console_url, load_or_create_token
from edge.errors import InputError

LOOPBACK_BY_WILDCARD_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def build_local_link(console: ConsoleConfig) -> str:
    """Return the console's URL, with the token as its fragment.

    Raises:
        InputError: The console has no fixed port, or the token is unreadable.
    """
    if not console.enabled or console.port == 0:
        raise InputError(
            f"the config has [console] enabled = {str(console.enabled).lower()} and port = "
            f"{console.port}; a client needs enabled = true and a port other than 0"
        )
    try:
        token = load_or_create_token()
    except OSError as error:
        raise InputError(
            f"cannot read the token {error.filename}: {error.strerror}; run as the service's "
            "user, or join the group yonder"
        ) from error
    address = LOOPBACK_BY_WILDCARD_ADDRESS.get(console.address, console.address)
    return f"{format_console_url(address, console.port)}#{token}"
