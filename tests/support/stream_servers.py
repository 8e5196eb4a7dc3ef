"""MJPEG and RTSP cameras on loopback. Each frame's gray level encodes its index."""

import base64
import contextlib
import socketserver
import struct
import threading
import time

import cv2
import numpy as np

USER_NAME = "admin"
PASSWORD = "s3cr@t/word"
URL_PASSWORD = "s3cr%40t%2Fword"
AUTHORIZATION = "Basic " + base64.b64encode(f"{USER_NAME}:{PASSWORD}".encode()).decode()
FRAME_INTERVAL_S = 0.04
SIZE_PX = (320, 240)
RTP_CLOCK_HZ = 90_000
RTP_JPEG_PAYLOAD_TYPE = 26
JPEG_QUALITY = 90


def encode_frame(index):
    """The left and the right half show the two base-16 digits of `index`."""
    levels = np.array([divmod(index % 256, 16)], np.uint8) * 16 + 8
    gray = cv2.resize(levels, SIZE_PX, interpolation=cv2.INTER_NEAREST)
    bgr = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


def decode_frame_index(bgr):
    return int(bgr[10, 10, 0]) // 16 * 16 + int(bgr[10, -10, 0]) // 16


class StreamServer(socketserver.ThreadingTCPServer):
    """Queues its frames while `is_stalled`, as a congested network does, and then sends them all.

    Attributes:
        start_time_s: The capture time of frame 0. It precedes the connection by a backlog of 1 s.
    """

    daemon_threads = True

    def __init__(self, handler_class, *, has_timestamps):
        super().__init__(("127.0.0.1", 0), handler_class)
        self.has_timestamps = has_timestamps
        self.is_stalled = False
        self.is_dropped = False
        self.start_time_s = 0.0
        self.url = (
            f"{handler_class.scheme}://{USER_NAME}:{URL_PASSWORD}@127.0.0.1:"
            f"{self.server_address[1]}/stream?token=t0ken"
        )

    def iter_frame_indices(self):
        self.start_time_s = time.monotonic() - 1
        index = 0
        while not self.is_dropped:
            if self.is_stalled or time.monotonic() < self.start_time_s + index * FRAME_INTERVAL_S:
                time.sleep(0.004)
            else:
                yield index
                index += 1


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            self.serve_stream()

    def read_request(self):
        """Return the method and the headers; no method if the client has left."""
        method = self.rfile.readline().decode().partition(" ")[0]
        lines = iter(lambda: self.rfile.readline().decode().strip(), "")
        return method, dict(line.split(": ", 1) for line in lines)


class MjpegHandler(_Handler):
    scheme = "http"

    def serve_stream(self):
        if self.read_request()[1].get("Authorization") != AUTHORIZATION:
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n')
            return
        self.wfile.write(
            b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
        )
        for index in self.server.iter_frame_indices():
            jpeg = encode_frame(index)
            headers = f"--b\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n"
            if self.server.has_timestamps:
                headers += f"X-Timestamp: {1.7e9 + index * FRAME_INTERVAL_S:.6f}\r\n"
            self.wfile.write(f"{headers}\r\n".encode() + jpeg + b"\r\n")


class RtspHandler(_Handler):
    """Sends JPEG over RTP (RFC 2435), interleaved in the RTSP connection."""

    scheme = "rtsp"
    DESCRIPTION = "v=0\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\n"

    def serve_stream(self):
        while (request := self.read_request())[0]:
            method, headers = request
            status, extra_headers, body = "200 OK", "Session: 1\r\n", ""
            if headers.get("Authorization") != AUTHORIZATION:
                status, extra_headers = "401 No", 'WWW-Authenticate: Basic realm="a"\r\n'
            elif method == "DESCRIBE":
                body = self.DESCRIPTION
            elif method == "SETUP":
                extra_headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            self.wfile.write(
                f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{extra_headers}"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            if method == "PLAY":
                for index in self.server.iter_frame_indices():
                    self.wfile.write(self._build_packet(index))
                return

    @staticmethod
    def _build_packet(index):
        jpeg = encode_frame(index)
        # The receiver rebuilds the headers, and the standard tables for this quality.
        scan = jpeg[jpeg.index(b"\xff\xda") + 14 : -2]
        timestamp = round((index + 1) * FRAME_INTERVAL_S * RTP_CLOCK_HZ)
        packet = struct.pack(">BBHII", 0x80, 0x80 | RTP_JPEG_PAYLOAD_TYPE, index + 1, timestamp, 1)
        packet += struct.pack(">IBBBB", 0, 1, JPEG_QUALITY, SIZE_PX[0] // 8, SIZE_PX[1] // 8) + scan
        return struct.pack(">cBH", b"$", 0, len(packet)) + packet


@contextlib.contextmanager
def run_stream_server(handler_class, *, has_timestamps=True):
    with StreamServer(handler_class, has_timestamps=has_timestamps) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_dropped = True
            server.shutdown()
