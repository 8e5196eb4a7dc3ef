"""The exceptions that Yonder raises. The bridge defines them, since it cannot import `edge`."""

from firmware_bridge.errors import DeviceError, InputError, SetupError, YonderError

__all__ = ["DeviceError", "InputError", "RequestRejectedError", "SetupError", "YonderError"]


class RequestRejectedError(DeviceError):
    """The service answered a client's request with the HTTP error `status_code`."""

    def __init__(self, message: str, status_code: int = 0) -> None:
        super().__init__(message)
        self.status_code = status_code
