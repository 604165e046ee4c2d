"""Saves varied pictures of the eye region from the camera, for labelling and retraining."""

from collections.abc import Iterator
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
PAUSE_SECONDS = 0.4


def collect(bundle: Bundle, source: Source, out: Path, most_each: int) -> Iterator[Path]:
    """Yields each file as it is written. Each person gets a sub-folder, so that training can split by person."""
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    pipeline, embedding, verifier = Pipeline(bundle), default_matcher(bundle), Verifier.without_gallery(bundle)
    tracker = Tracker(pipeline.locator)
    folders = (folder for number in count(1) if not (folder := out / f"person{number}").exists())
    people: list[tuple[Floats, Path, list[Floats]]] = []
    last = -PAUSE_SECONDS
    for frame in filter(None, source):
        sighting = tracker.follow(frame)
        if not sighting or frame.time - last < PAUSE_SECONDS:
            continue
        seen = pipeline.observe(frame.image, sighting.eyes)
        if seen.fault:
            continue
        vector, thumbnail = (
            embedding.describe(seen.rois),
            cv2.resize(seen.grey, (50, 19), interpolation=cv2.INTER_AREA).astype(float),
        )
        person = next((person for person in people if verifier.same_person(person[0], vector, SOON_AFTER)), None)
        if person is None:
            people.append(person := (vector, next(folders), []))
        _, folder, kept = person
        if len(kept) < most_each and all(np.abs(thumbnail - other).mean() >= LEAST_CHANGE for other in kept):
            kept.append(thumbnail)
            folder.mkdir(mode=0o700, exist_ok=True)
            path, last = folder / f"{folder.name}-{len(kept)}.png", frame.time
            write_private(path, encode_picture(cut(frame.image, seen.eyes.axis.place(CROP), CROP.size)))
            yield path
