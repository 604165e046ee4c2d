"""Saves varied pictures of the eye region from the camera, for labelling and retraining."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from perigate.bundle import Bundle
from perigate.capture.pictures import encode_picture
from perigate.capture.source import Source
from perigate.core.arrays import Floats
from perigate.core.files import write_private
from perigate.core.geometry import Window, cut
from perigate.identity.sameness import SOON_AFTER, Verifier
from perigate.locate.tracker import Tracker
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher

CROP = Window(480, 288, unit=128, origin=(239.5, 150))
# A picture is kept if its thumbnail differs from each kept one by this many grey levels on average.
LEAST_CHANGE = 9
THUMBNAIL_SIZE = (50, 19)
PAUSE_SECONDS = 0.4


@dataclass(frozen=True, eq=False)
class _Subject:
    """One person, and the thumbnails of the pictures that were kept of them."""

    template: Floats
    folder: Path
    thumbnails: list[Floats] = field(default_factory=list)

    def lacks(self, thumbnail: Floats) -> bool:
        return all(np.abs(thumbnail - kept).mean() >= LEAST_CHANGE for kept in self.thumbnails)


def collect(bundle: Bundle, source: Source, out: Path, most_each: int) -> Iterator[Path]:
    """Yields each file as it is written. Each person gets a sub-folder, so that training can split by person."""
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    pipeline = Pipeline(bundle)
    embedding = default_matcher(bundle)
    verifier = Verifier.without_gallery(bundle)
    tracker = Tracker(pipeline.locator)
    subjects: list[_Subject] = []

    def subject_with(template: Floats) -> _Subject:
        for subject in subjects:
            if verifier.same_person(subject.template, template, SOON_AFTER):
                return subject
        subjects.append(_Subject(template, _new_folder(out)))
        return subjects[-1]

    last_saved = -PAUSE_SECONDS
    for frame in filter(None, source):
        sighting = tracker.follow(frame)
        if not sighting or frame.time - last_saved < PAUSE_SECONDS:
            continue
        seen = pipeline.observe(frame.image, sighting.eyes)
        if seen.fault:
            continue
        subject = subject_with(embedding.describe(seen.rois))
        thumbnail = cv2.resize(seen.grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(float)
        if len(subject.thumbnails) < most_each and subject.lacks(thumbnail):
            subject.thumbnails.append(thumbnail)
            path = subject.folder / f"{subject.folder.name}-{len(subject.thumbnails)}.png"
            crop = cut(frame.image, seen.eyes.axis.place(CROP), CROP.size)
            write_private(path, encode_picture(crop))
            last_saved = frame.time
            yield path


def _new_folder(out: Path) -> Path:
    numbered = (out / f"person{number}" for number in count(1))
    folder = next(candidate for candidate in numbered if not candidate.exists())
    folder.mkdir(mode=0o700)
    return folder
