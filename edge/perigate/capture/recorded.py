"""Sources on disk. They drop no frame. PyAV is imported only once a file turns out to be no picture."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from perigate.capture.pictures import is_picture, is_still, is_video, read_picture, visible_entries
from perigate.capture.source import USUAL_FRAME_RATE, Frame, Playback, Source
from perigate.core.addresses import public_name
from perigate.core.errors import InputError

log = logging.getLogger(__name__)


def is_recording(path: Path) -> bool:
    """A picture or a video, whatever it is named."""
    if is_picture(path) or is_video(path):
        return True
    if not path.is_file():
        return False
    from perigate.capture.video import holds_video

    return holds_video(path)


def recordings_in(folder: Path) -> list[Path]:
    paths = [path for path in visible_entries(folder) if is_recording(path)]
    if not paths:
        raise InputError(f"{folder}: holds no pictures or videos")
    return paths


def open_file(path: Path) -> Source:
    if not os.path.isfile(path):  # noqa: PTH113  Path's own raises for a name that is too long, or a closed folder
        raise InputError(f"{public_name(str(path))}: no such file or folder")
    if is_still(path):
        return Playback([Frame(read_picture(path))])
    from perigate.capture.video import Video

    return Video(path)


class Folder(Source):
    """Its pictures and videos, one after another. One that cannot be read is logged and counted, and the rest go on."""

    def __init__(self, folder: Path) -> None:
        self._paths = recordings_in(folder)

    def __iter__(self) -> Iterator[Frame]:
        played = 0.0  # how far the videos so far have run past their first frames
        for number, path in enumerate(self._paths):
            start, length = played + number / USUAL_FRAME_RATE, 0.0
            try:
                with open_file(path) as source:
                    for frame in filter(None, source):
                        length = frame.time
                        yield replace(frame, time=start + frame.time)
                self.skipped += source.skipped
            except InputError as error:
                log.warning("%s", error)
                self.skipped += 1
            played += length


def open_recorded(path: Path) -> Source:
    return Folder(path) if os.path.isdir(path) else open_file(path)  # noqa: PTH112  as above
