"""Sources on disk. They drop no frame."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2

from perigate.capture.pictures import MOST_MEGAPIXELS, is_picture, read_picture, visible_entries
from perigate.capture.source import Frame, Playback, Source
from perigate.core.errors import InputError

log = logging.getLogger(__name__)
# For pictures, and for videos that do not say.
USUAL_FRAME_RATE = 30.0


class Pictures(Source):
    """A folder's pictures in order. One that cannot be read is logged and counted, and the rest go on."""

    def __init__(self, folder: Path) -> None:
        self._paths = [path for path in visible_entries(folder) if is_picture(path)]
        if not self._paths:
            raise InputError(f"{folder}: holds no pictures")

    def __iter__(self) -> Iterator[Frame]:
        for number, path in enumerate(self._paths):
            try:
                yield Frame(read_picture(path), number / USUAL_FRAME_RATE)
            except InputError as error:
                log.warning("%s", error)
                self.skipped += 1


class Video(Source):
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file or folder")
        # An absolute path cannot be mistaken for a URL.
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if (
            self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            > MOST_MEGAPIXELS * 1e6
        ):
            raise InputError(f"{path}: larger than {MOST_MEGAPIXELS} megapixels")
        if not self._capture.grab():
            raise InputError(f"{path}: empty, damaged, or neither a picture nor a video")
        self._path = path
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self._rate = rate if 1 <= rate <= 240 else USUAL_FRAME_RATE

    def __iter__(self) -> Iterator[Frame]:
        number, (read, image) = 0, self._capture.retrieve()
        while read:
            yield Frame(image, number / self._rate)
            number, (read, image) = number + 1, self._capture.read()
        # Some containers only estimate their length.
        if number + 2 < 0.8 * self._capture.get(cv2.CAP_PROP_FRAME_COUNT):
            log.warning("%s: damaged or cut short after %d frames", self._path, number)
            self.skipped += 1

    def close(self) -> None:
        self._capture.release()


def open_recorded(path: Path) -> Source:
    return (
        Pictures(path) if path.is_dir() else Playback([Frame(read_picture(path))]) if is_picture(path) else Video(path)
    )
