"""HTTP requests to the service.

They use `http.client`, which reads no proxy settings and follows no redirect, so the token goes
only to the host in the URL.
"""

import http.client
import re
from http import HTTPStatus
from urllib.parse import urlsplit

import msgspec

from edge.errors import DeviceError, InputError, RequestRejectedError

# The characters of a bearer token (RFC 6750).
TOKEN_PATTERN = re.compile(r"[A-Za-z0-9._~+/=-]+")
CONNECTION_CLASSES: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}
HTTP_ERRORS = (OSError, http.client.HTTPException)
MAX_RESPONSE_BYTES = 1_000_000
MAX_ERROR_TEXT_LENGTH = 400
# The messages about a URL do not repeat it, since it may contain the token.
INVALID_URL_MESSAGE = (
    'url must be like "http://127.0.0.1:8765", or the link that `yonder console` prints'
)


class HttpTransport:
    """Sends each request on a connection of its own, so any thread may use it.

    The arguments are those of RobotClient.

    Attributes:
        url: The service's address, without the token.
    """

    def __init__(self, url: str, token: str | None, *, timeout_s: float) -> None:
        if not isinstance(url, str) or not url.strip().isprintable():
            raise InputError(INVALID_URL_MESSAGE)
        try:
            parts = urlsplit(url.strip())
            self._connection_class = CONNECTION_CLASSES[parts.scheme]
            self._port = parts.port or self._connection_class.default_port
            self._host = (parts.hostname or "").encode("idna").decode()
        except (KeyError, ValueError):
            raise InputError(INVALID_URL_MESSAGE) from None
        has_extra_parts = "@" in parts.netloc or parts.query or parts.path not in ("", "/")
        if not self._host or " " in self._host or has_extra_parts:
            raise InputError(INVALID_URL_MESSAGE)
        self.url = f"{parts.scheme}://{parts.netloc}/"
        self._token = _validate_token(parts.fragment or None if token is None else token)
        self._timeout_s = timeout_s

    def fetch_body(self, path: str, body: object = None, *, sends_token: bool = True) -> bytes:
        """Send a GET, or a POST of `body` as JSON, and return the response's body."""
        connection = self.create_connection()
        try:
            with self.send_request(connection, path, body, sends_token=sends_token) as response:
                return response.read(MAX_RESPONSE_BYTES)
        except HTTP_ERRORS as error:
            raise self.describe_failure(error) from None
        finally:
            connection.close()

    def create_connection(self) -> http.client.HTTPConnection:
        """Return a connection that is not open yet. The caller closes it."""
        return self._connection_class(self._host, self._port, timeout=self._timeout_s)

    def send_request(
        self,
        connection: http.client.HTTPConnection,
        path: str,
        body: object = None,
        *,
        sends_token: bool = True,
    ) -> http.client.HTTPResponse:
        """Return the unread response of a successful request.

        Raises:
            RequestRejectedError: The status is not a success.
            OSError, HTTPException: For `describe_failure`.
        """
        headers = {}
        if sends_token and self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            headers["Content-Type"] = "application/json"
            connection.request("POST", path, msgspec.json.encode(body), headers)
        response = connection.getresponse()
        if response.status in (HTTPStatus.OK, HTTPStatus.ACCEPTED):
            return response
        with response:
            text = response.read(MAX_RESPONSE_BYTES).decode(errors="replace")
        if HTTPStatus.MULTIPLE_CHOICES <= response.status < HTTPStatus.BAD_REQUEST:
            text = "the client follows no redirect; give the robot's own URL"
        raise RequestRejectedError(
            f"{self.url} answered {path} with status {response.status}: {self._sanitize(text)}",
            response.status,
        )

    def describe_failure(self, error: Exception) -> DeviceError:
        """Return the error to raise for one of HTTP_ERRORS."""
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return DeviceError(
            f"no Yonder service answers at {self.url}: {self._sanitize(cause)}; start `yonder run`,"
            " and check [console] address and port"
        )

    def describe_invalid_response(self) -> DeviceError:
        """Return the error to raise for a response that cannot be decoded."""
        return DeviceError(f"the server at {self.url} is not a Yonder service; check the port")

    def _sanitize(self, text: str) -> str:
        """Return a server's text as one short line. A server may echo the request's headers."""
        if self._token:
            text = text.replace(self._token, "[token]")
        return "".join(filter(str.isprintable, text[:MAX_ERROR_TEXT_LENGTH].replace("\n", " ")))


def _validate_token(token: object) -> str | None:
    if token is None:
        return None
    if not isinstance(token, str) or not TOKEN_PATTERN.fullmatch(token.strip()):
        raise InputError("token must be the text after # in the link that `yonder console` prints")
    return token.strip()
