"""From a source's name to the source."""

import re
from functools import partial
from pathlib import Path

from perigate.capture.feed import open_feed
from perigate.capture.live import in_real_time
from perigate.capture.picamera import open_picamera
from perigate.capture.recorded import open_recorded
from perigate.capture.source import Source
from perigate.capture.usb import UsbCamera
from perigate.config import Camera
from perigate.core.addresses import public_name, scheme_of
from perigate.core.errors import CameraError

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")


def open_source(name: str, camera: Camera | None = None, *, realtime: bool = False) -> Source:
    """`picamera` or `picamera:N`, `usb:N` or a /dev path, a stream's URL, a video, a picture or a folder."""
    camera = camera or Camera()
    word = name.strip().lower()
    if module := re.fullmatch(r"picamera2?(?::(\d+))?", word):
        return open_picamera(camera, int(module[1] or 0))
    if usb := re.fullmatch(r"usb:(\d+)", word):
        name = f"/dev/video{usb[1]}"
    if name.startswith(("/dev/video", "/dev/v4l/")):
        return open_feed(name, partial(UsbCamera, name, camera), camera)
    if scheme := scheme_of(word):
        return _open_stream(scheme, name.strip(), camera)
    recorded = open_recorded(Path(name))
    return in_real_time(recorded) if realtime else recorded


def _open_stream(scheme: str, address: str, camera: Camera) -> Source:
    from perigate.capture.stream import Stream  # PyAV takes memory that a camera module has no use for

    name = public_name(address)
    if scheme not in SCHEMES:
        raise CameraError(f"cannot open {name}: a stream's address begins with one of {', '.join(SCHEMES)}")
    # FFmpeg knows schemes in lower case only.
    return open_feed(name, partial(Stream, scheme + address[len(scheme) :]), camera)
