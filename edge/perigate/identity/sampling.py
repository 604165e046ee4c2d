"""Takes the usable looks out of a picture, a folder or a video."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from perigate.capture.pictures import is_still, read_picture
from perigate.capture.recorded import open_file, recordings_in
from perigate.capture.source import Source
from perigate.core.arrays import Pixels
from perigate.core.errors import InputError
from perigate.core.vocabulary import Reason
from perigate.locate.eyes import Eyes
from perigate.locate.rivals import has_rival
from perigate.locate.tracker import Tracker
from perigate.pipeline import Observation, Pipeline

log = logging.getLogger(__name__)
# Frames closer together than this are the same look.
LOOK_SECONDS = 0.095

Kept = TypeVar("Kept")


@dataclass
class Sample(Generic[Kept]):
    looks: list[Kept] = field(default_factory=list)
    faults: Counter[Reason] = field(default_factory=Counter)

    @property
    def main_fault(self) -> Reason:
        """The commonest, but that a face was seen says more than that it was not."""
        return max(
            self.faults, key=lambda fault: (fault is not Reason.NO_EYES, self.faults[fault]), default=Reason.NO_EYES
        )


def sample_looks(pipeline: Pipeline, path: Path, most: int, keep: Callable[[Observation], Kept]) -> Sample[Kept]:
    """`keep` reduces each observation, so that the frames themselves need not be held."""
    sampler = _Sampler(pipeline, most, keep)
    if path.is_dir():
        sampler.read_folder(path)
    else:
        sampler.read_file(path)
    return sampler.sample


class _Sampler(Generic[Kept]):
    def __init__(self, pipeline: Pipeline, most: int, keep: Callable[[Observation], Kept]) -> None:
        self._pipeline = pipeline
        self._most = most
        self._keep = keep
        self.sample: Sample[Kept] = Sample()

    @property
    def _full(self) -> bool:
        return len(self.sample.looks) >= self._most

    def read_folder(self, folder: Path) -> None:
        for path in recordings_in(folder):
            try:
                self.read_file(path)
            except InputError as error:
                log.warning("%s", error)
                self.sample.faults[Reason.UNREADABLE] += 1
            if self._full:
                return

    def read_file(self, path: Path) -> None:
        if is_still(path):
            self._read_picture(read_picture(path))
            return
        with open_file(path) as video:
            self._read_video(video)
        if video.skipped:
            self.sample.faults[Reason.UNREADABLE] += 1

    def _read_picture(self, image: Pixels) -> None:
        locator = self._pipeline.locator
        eyes = locator.find_in_still(image)
        if eyes is None:
            self.sample.faults[Reason.NO_EYES] += 1
        elif has_rival(locator, image, eyes):
            self.sample.faults[Reason.SEVERAL_PEOPLE] += 1
        else:
            self._take_look(image, eyes)

    def _read_video(self, video: Source) -> None:
        """When someone else comes as near, the video's looks so far are dropped: they may be of a bystander."""
        tracker = Tracker(self._pipeline.locator)
        first_look = len(self.sample.looks)
        last_look_time = -math.inf
        for frame in filter(None, video):
            sighting = tracker.follow(frame)
            if sighting and (sighting.contested or sighting.overtook):
                del self.sample.looks[first_look:]
            if frame.time - last_look_time < LOOK_SECONDS:
                continue
            if sighting is None:
                self.sample.faults[Reason.NO_EYES] += 1
            elif not tracker.is_nearest():
                self.sample.faults[Reason.SEVERAL_PEOPLE] += 1
                del self.sample.looks[first_look:]
            elif self._take_look(frame.image, sighting.eyes):
                last_look_time = frame.time
            if self._full:
                return

    def _take_look(self, image: Pixels, eyes: Eyes) -> bool:
        observation = self._pipeline.observe(image, eyes)
        if observation.fault:
            self.sample.faults[observation.fault] += 1
            return False
        self.sample.looks.append(self._keep(observation))
        return True
