"""Clips in which a photograph drifts before a simulated camera."""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from perigate.capture.source import Frame, Source
from perigate.core.arrays import Pixels
from perigate.core.errors import InputError
from perigate.core.geometry import Axis, compose, invert
from perigate.locate.locator import Locator
from perigate.simulation.eyelids import close_eye

FRAME_RATE = 30
GREY = (110, 110, 110)


class Clip(Source):
    """Scenes, one after another. Frames are drawn when they are asked for."""

    def __init__(self, locator: Locator, size: tuple[int, int] = (1280, 720), eye_distance: float = 110) -> None:
        self._locator = locator
        self._size = size
        self._eye_distance = eye_distance
        self._scenes: list[tuple[int, Callable[[int], Pixels]]] = []

    def add(self, photograph: Pixels, frames: int, closed: Container[int] = ()) -> Self:
        """The eyelids are drawn shut in the frames numbered in `closed`."""
        eyes = self._locator.find(photograph)
        if eyes is None:
            raise InputError("no eyes found in the photograph")
        shut = photograph.copy()
        for landmarks in eyes.landmarks.copy():
            close_eye(shut, landmarks, np.random.default_rng(0))
        self._scenes.append(
            (frames, lambda number: self.film(shut if number in closed else photograph, eyes.axis, number))
        )
        return self

    def pause(self, frames: int) -> Self:
        empty = np.full((*self._size[::-1], 3), GREY, np.uint8)
        self._scenes.append((frames, lambda _: empty))
        return self

    def film(self, photograph: Pixels, axis: Axis, number: int) -> Pixels:
        """The frame of this number, for a photograph whose eyes lie on `axis`."""
        # The periods share no factor, so that the motion does not repeat.
        length = self._eye_distance * (1 + 0.04 * np.sin(number / 23))
        roll = 0.05 * np.sin(number / 13)
        x = self._size[0] / 2 + 0.4 * length * np.sin(number / 17)
        y = 0.42 * self._size[1] + 0.1 * length * np.cos(number / 11)
        filmed = Axis((x, y), (length * np.cos(roll), length * np.sin(roll)))
        placement = compose(filmed.from_face, invert(axis.from_face))
        return cv2.warpAffine(photograph, placement, self._size, borderValue=GREY)

    def __iter__(self) -> Iterator[Frame]:
        images = (draw(number) for frames, draw in self._scenes for number in range(frames))
        return (Frame(image, number / FRAME_RATE) for number, image in enumerate(images))

    def save(self, path: Path) -> Path:
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FRAME_RATE, self._size)
        for frame in self:
            writer.write(frame.image)
        writer.release()
        return path
