"""A minimal client of the console's HTTP API."""

import http.client
import json
import time
from urllib.parse import urlsplit

REQUEST_TIMEOUT_S = 10


class ConsoleClient:
    """Sends requests with `token`, or without an Authorization header if it is None."""

    def __init__(self, url, token, timeout_s=REQUEST_TIMEOUT_S):
        self._timeout_s = timeout_s
        self._address = urlsplit(url).netloc
        self._headers = {} if token is None else {"Authorization": f"Bearer {token}"}

    def send_request(self, path, body=None, **headers):
        """Send a GET, or a POST of `body` as JSON, and return the unread response."""
        connection = http.client.HTTPConnection(self._address, timeout=self._timeout_s)
        headers = {**self._headers, **headers}
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            connection.request("POST", path, json.dumps(body), headers)
        return connection.getresponse()

    def steer_forward(self, session_id, age_s=0):
        """Send full speed, as a client whose last state is `age_s` old. Returns the HTTP status."""
        body = {"hold": session_id, "speed": 1, "seen_s": time.monotonic() - age_s}
        return self.send_request("/api/steer", body).status
