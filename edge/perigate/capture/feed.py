"""Keeps a USB camera or a stream going: connects again when it fails, and lets no old picture pass for a new one."""

import logging
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from time import monotonic

import numpy as np

from perigate.capture.live import Newest, rotate
from perigate.capture.source import STALL_SECONDS, Frame, Source
from perigate.config import Camera
from perigate.core.arrays import Pixels
from perigate.core.errors import CameraError

log = logging.getLogger(__name__)
RECONNECT_SECONDS = 1.0
# A sensor's noise changes every picture, but an encoder may repeat a still scene exactly until its next key frame.
FROZEN_SECONDS = STALL_SECONDS
# Pictures are compared at every so many rows and columns.
COMPARED_STEP = 4
LEAST_TIME_STEP = 1e-3


class Connection(ABC):
    """Raises CameraError with the bare cause, never the address, when it cannot be opened or read."""

    @abstractmethod
    def pictures(self) -> Iterator[tuple[Pixels, float]]:
        """Each with when it was captured, on the monotonic clock."""

    @abstractmethod
    def close(self) -> None: ...


def open_feed(name: str, connect: Callable[[], Connection], camera: Camera) -> Source:
    """It must answer now; if it goes away later, it is tried again each second."""
    try:
        first = connect()
    except CameraError as error:
        raise CameraError(f"cannot open {name}: {error}") from None
    # Frames that nobody reads would pile up in the connection.
    return Newest(Feed(name, connect, first, camera).frames).start()


class Feed:
    def __init__(self, name: str, connect: Callable[[], Connection], first: Connection, camera: Camera) -> None:
        self._name = name
        self._connect = connect
        self._first: Connection | None = first
        self._camera = camera
        self._trouble: str | None = None
        self._scene: Pixels | None = None
        self._scene_captured = -math.inf
        self._time = -math.inf

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        while True:
            try:
                pause = yield from self._read_connection(stop)
            except CameraError as error:
                self._report(f"has stopped sending frames ({error}); trying again")
                pause = RECONNECT_SECONDS
            if stop.wait(pause):
                return

    def _read_connection(self, stop: threading.Event) -> Generator[Frame, None, float]:
        """Returns how long to wait before the next connection."""
        start = monotonic()
        connection = self._first or self._connect()
        self._first = None
        count = 0
        try:
            for image, captured in connection.pictures():
                if stop.is_set():
                    return 0
                count += 1
                if frame := self._admit(image, captured):
                    yield frame
            ending = CameraError("the connection was closed")
        except CameraError as error:
            ending = error
        finally:
            connection.close()
        if count != 1:
            raise ending
        # A snapshot address answers each request with one picture, and many then just hang up.
        return max(start + 1 / self._camera.frame_rate - monotonic(), 0)

    def _admit(self, image: Pixels, captured: float) -> Frame | None:
        """A picture that is repeated is as old as its first showing, and after a while no frame at all."""
        scene = image[::COMPARED_STEP, ::COMPARED_STEP]
        if self._scene is None or not np.array_equal(scene, self._scene):
            self._scene = scene.copy()
            self._scene_captured = captured
        elif captured - self._scene_captured > FROZEN_SECONDS:
            self._report("is frozen: it sends one picture over and over")
            return None
        self._report(None)
        self._time = max(captured, self._time + LEAST_TIME_STEP)
        return Frame(rotate(image, self._camera.rotation), self._time, self._scene_captured)

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.warning("%s %s", self._name, trouble or "is back")
        self._trouble = trouble
