"""USB cameras, RTSP streams, and files played in real time. A thread reads them, and keeps only the newest frame."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic

import cv2

from perigate.capture.source import LONGEST_WAIT, STALL_SECONDS, Frame, Source
from perigate.config import Camera
from perigate.core.arrays import Pixels
from perigate.core.errors import CameraError

log = logging.getLogger(__name__)
RECONNECT_SECONDS = 1.0
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
# A USB camera is asked for no more than this: MJPEG beyond it costs a Pi more to decode than to analyse.
USB_WIDEST = 1280

Producer = Callable[[threading.Event], Iterator[Frame]]


def rotate(image: Pixels, degrees: int) -> Pixels:
    return cv2.rotate(image, TURNS[degrees]) if degrees else image


class Newest(Source):
    """Runs a producer, which must end soon after its event is set."""

    def __init__(self, produce: Producer) -> None:
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._frame: Frame | None = None
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._read, args=(produce,), name="capture", daemon=True)

    def _read(self, produce: Producer) -> None:
        try:
            for frame in produce(self._stop):
                with self._changed:
                    self._frame = frame
                    self._changed.notify()
        except Exception as error:  # raised again in the reader's thread
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Frame | None]:
        self._thread.start()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frame or self._ended, LONGEST_WAIT)
                frame, self._frame, ended = self._frame, None, self._ended
            if frame is None and ended:
                break
            yield frame
        if self._error:
            raise self._error

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(STALL_SECONDS + 1)


def in_real_time(recorded: Source) -> Source:
    def produce(stop: threading.Event) -> Iterator[Frame]:
        start = monotonic()
        with recorded:
            for frame in filter(None, recorded):
                if stop.wait(max(start + frame.time - monotonic(), 0)):
                    return
                yield replace(frame, captured=monotonic())
        paced.skipped = recorded.skipped

    paced = Newest(produce)
    return paced


def open_stream(address: str, camera: Camera) -> Source:
    """A V4L2 device or a URL. It must answer now; if it goes away later, it is tried again each second."""
    name = re.sub(r"(?<=//).*@|\?.*", "", address)  # a URL may hold a password
    first = _connect(address, camera)
    if not first.isOpened():
        raise CameraError(f"cannot open {name}: check the address, the cable, and that no other program holds it")

    def produce(stop: threading.Event) -> Iterator[Frame]:
        capture, working = first, True
        while not stop.is_set():
            read, image = capture.read()
            if read != working:
                log.warning("%s is back" if read else "%s has stopped sending frames; trying again", name)
            if working := read:
                yield Frame(rotate(image, camera.rotation), now := monotonic(), now)
            else:
                capture.release()
                if not stop.wait(RECONNECT_SECONDS):
                    capture = _connect(address, camera)
        capture.release()

    return Newest(produce)


def _connect(address: str, camera: Camera) -> cv2.VideoCapture:
    if "://" in address:
        limit = int(1000 * STALL_SECONDS)
        return cv2.VideoCapture(
            address, cv2.CAP_FFMPEG, [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
        )
    capture = cv2.VideoCapture(address, cv2.CAP_V4L2)
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    width = min(camera.width, USB_WIDEST)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, width * 9 // 16)
    capture.set(cv2.CAP_PROP_FPS, camera.frame_rate)
    return capture
