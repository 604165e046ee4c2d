"""What live sources share: a thread reads them, and keeps only the newest frame."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic
from typing import Self

import cv2

from perigate.capture.source import LONGEST_WAIT, STALL_SECONDS, Frame, Source
from perigate.core.arrays import Pixels

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

Producer = Callable[[threading.Event], Iterator[Frame]]


def rotate(image: Pixels, degrees: int) -> Pixels:
    return cv2.rotate(image, TURNS[degrees]) if degrees else image


class Newest(Source):
    """Runs a producer, which must end soon after its event is set."""

    def __init__(self, produce: Producer) -> None:
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._frame: Frame | None = None
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._read, args=(produce,), name="capture", daemon=True)

    def start(self) -> Self:
        """Read from now on. Otherwise, reading starts when the first frame is asked for."""
        if self._thread.ident is None:
            self._thread.start()
        return self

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
        self.start()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frame or self._ended, LONGEST_WAIT)
                frame, self._frame = self._frame, None
                if frame is None and self._ended:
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
