"""Opens the camera backend that `[camera] source` names."""

import logging
from pathlib import Path

from edge.common.stream_url import get_url_host, is_url, redact_url
from edge.config import CameraConfig
from edge.devices.camera import Camera
from edge.devices.file_camera import FileCamera
from edge.devices.mounted_camera import MountedCamera
from edge.devices.pi_camera import PiCamera
from edge.devices.realsense import RealSenseCamera
from edge.devices.ros2_camera import Ros2Camera
from edge.devices.usb_camera import UsbCamera
from edge.errors import InputError

logger = logging.getLogger(__name__)


def open_camera(config: CameraConfig) -> Camera:
    """Open `config.source` as a camera that returns upright frames.

    Raises:
        DeviceError: The device is missing or in use.
        SetupError: The backend's library is not installed.
        InputError: The source is a file that cannot be read, or an invalid URL.
    """
    camera = MountedCamera(
        _open_backend(config), is_upside_down=config.upside_down, is_mirrored=config.mirrored
    )
    logger.info("opened the camera %s, with lens %s", redact_url(config.source), camera.lens)
    return camera


def _open_backend(config: CameraConfig) -> Camera:
    if is_url(config.source):
        return _open_network_camera(config)
    backend_name, _, selector = config.source.partition(":")
    if backend_name == "picamera2":
        return PiCamera(int(selector or 0), width_px=config.width_px)
    if backend_name == "ros2":
        return Ros2Camera(selector, width_px=config.width_px)
    if backend_name == "realsense":
        return RealSenseCamera(selector, width_px=config.width_px, height_px=config.height_px)
    # An unplugged camera has no device file, but must fail as a device so that it is retried.
    if Path(config.source).is_char_device() or config.source.startswith("/dev/"):
        return UsbCamera(config.source, width_px=config.width_px, height_px=config.height_px)
    return FileCamera(Path(config.source))


def _open_network_camera(config: CameraConfig) -> Camera:
    # Most robots have no network camera, and need not load the HTTP client.
    from edge.devices.mjpeg_stream import iter_mjpeg_packets
    from edge.devices.network_camera import NetworkCamera
    from edge.devices.rtsp_stream import iter_rtsp_packets

    scheme, _, remainder = config.source.strip().partition(":")
    url = f"{scheme.lower()}:{remainder}"
    if get_url_host(url) is None:
        raise InputError(
            "[camera] source is not a valid URL; give rtsp://user:password@host:port/path, and "
            "write any @, /, ? or # in a password as %40, %2F, %3F or %23"
        )
    match scheme.lower():
        case "rtsp" | "rtsps":
            packets = iter_rtsp_packets(url)
        case "http" | "https":
            packets = iter_mjpeg_packets(url)
        case _:
            raise InputError(
                f"[camera] source is {redact_url(url)}; give an rtsp, rtsps, http or https URL"
            )
    return NetworkCamera(url, packets, width_px=config.width_px, latency_s=config.latency_s)
