"""Takes the usable looks out of a picture, a folder or a video."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from perigate.capture.recorded import Video, open_recorded
from perigate.core.vocabulary import Reason
from perigate.locate.tracker import Tracker
from perigate.pipeline import Observation, Pipeline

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
    sample: Sample[Kept] = Sample()
    tracker, last = Tracker(pipeline.locator), -math.inf
    with open_recorded(path) as source:
        moving = isinstance(source, Video)
        for frame in filter(None, source):
            if moving:
                sighting = tracker.follow(frame)
                if frame.time - last < LOOK_SECONDS:
                    continue
                observation = pipeline.observe(frame.image, sighting.eyes) if sighting else None
            else:
                observation = pipeline.analyse(frame.image)
            if observation is None or observation.fault:
                sample.faults[observation.fault if observation and observation.fault else Reason.NO_EYES] += 1
                continue
            sample.looks.append(keep(observation))
            last = frame.time
            if len(sample.looks) == most:
                break
        sample.faults += Counter({Reason.UNREADABLE: source.skipped})
    return sample
