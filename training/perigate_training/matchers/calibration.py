"""Measures strangers' scores on people who were set aside before any matcher was trained."""

import logging
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from perigate.bundle import Bundle
from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import SetupError
from perigate.core.geometry import to_grey
from perigate.identity.calibration import TYPICAL_RATE, ImpostorDistribution, strictest
from perigate.pipeline import Pipeline
from perigate.recognise.matcher import EyeMatcher, Matcher
from perigate.recognise.matchers import all_matchers
from perigate.recognise.roi import Rois
from perigate_training.data.faces import Face

log = logging.getLogger(__name__)
CAMERAS = ("own", "poor", "grey")
POOR_EYE_DISTANCE = 48
FEWEST_PEOPLE = 5
# The papers' matchers compare picture by picture, so they get fewer.
MOST_PEOPLE, MOST_LOOKS = 100, 3

Visits = list[tuple[str, list[Rois]]]


def _collections(faces: list[Face]) -> list[list[Face]]:
    each = ([face for face in faces if face.collection == name] for name in sorted({face.collection for face in faces}))
    return [chosen for chosen in each if len({face.person for face in chosen}) >= FEWEST_PEOPLE]


def require_enough_people(set_aside: list[Face]) -> None:
    if not _collections(set_aside):
        raise SetupError(
            f"about a fifth of the people are set aside for calibration, which needs {FEWEST_PEOPLE}; add more people"
        )


def calibrate(bundle: Bundle, faces: list[Face], floor: dict[str, Any]) -> dict[str, Any]:
    """The bundle's calibration.json, no looser than `floor`.

    Strangers from one camera are the most alike. So each set is taken alone, as it is and through a poor and a
    grey camera, and the strictest tail is kept.
    """
    pipeline, tails = Pipeline(bundle), {}
    trials = [gather_visits(pipeline, chosen, camera) for chosen in _collections(faces) for camera in CAMERAS]
    for matcher in all_matchers(bundle):
        each = [ImpostorDistribution.fit(stranger_scores(matcher, visits)) for visits in trials]
        log.info(
            "calibration: %s, thresholds %s", matcher.name, [round(tail.threshold(TYPICAL_RATE), 2) for tail in each]
        )
        tails[matcher.name] = asdict(strictest(each + ([ImpostorDistribution(**floor[matcher.name])] if floor else [])))
    return tails


def gather_visits(pipeline: Pipeline, faces: list[Face], camera: str) -> Visits:
    """One visit per person and session."""
    visits: dict[tuple[str, str], list[Rois]] = defaultdict(list)
    for face in faces:
        image = read_picture(face.path)
        seen = pipeline.analyse(_through(camera, image, face))
        if seen and not seen.fault:
            visits[face.person, face.session].append(seen.rois)
    return [(person, looks) for (person, _), looks in visits.items()]


def _through(camera: str, image: Pixels, face: Face) -> Pixels:
    if camera != "poor":
        return cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2BGR) if camera == "grey" else image
    scale = min(POOR_EYE_DISTANCE / face.eyes.axis.length, 1)
    small = cv2.GaussianBlur(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (3, 3), 0.6)
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR))


def _thinned(visits: Visits) -> Visits:
    """Each person's first visit, with few looks."""
    first = dict(reversed(visits))
    return [(person, looks[:MOST_LOOKS]) for person, looks in list(first.items())[:MOST_PEOPLE]]


def stranger_scores(matcher: Matcher[Any], visits: Visits) -> Floats:
    """Straightened scores between visits by different people. Pooling looks raises the default matcher's scores, and
    narrows the spread of the others', so each is taken at its worst."""
    visits = _thinned(visits) if isinstance(matcher, EyeMatcher) else visits
    templates = [[matcher.describe(look) for look in looks] for _, looks in visits]
    people = np.array([person for person, _ in visits])
    if isinstance(matcher, EyeMatcher):
        people, flat = (
            np.repeat(people, list(map(len, templates))),
            [template for each in templates for template in each],
        )
        scores = matcher.compare(flat, flat)
    else:
        scores = np.array(list(map(matcher.index(templates), templates)))
    return matcher.straighten(scores[np.triu(people[:, None] != people)])
