"""Measures strangers' scores on people who were set aside before any matcher was trained."""

import logging
from collections import defaultdict
from collections.abc import Set
from dataclasses import asdict, replace
from typing import Any

import cv2
import numpy as np

from perigate.bundle import CALIBRATION, DEFAULT_MATCHER, Bundle
from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import SetupError
from perigate.core.geometry import to_grey
from perigate.identity.calibration import TYPICAL_RATE, ImpostorDistribution, shipped_distribution, strictest
from perigate.locate.eyes import Eyes
from perigate.pipeline import Pipeline
from perigate.recognise.matcher import EyeMatcher, Matcher
from perigate.recognise.matchers import all_matchers
from perigate.recognise.roi import Rois
from perigate_training.data.photographs import Photograph

log = logging.getLogger(__name__)
CAMERAS = ("own", "poor", "grey")
POOR_EYE_DISTANCE = 48
FEWEST_PEOPLE = 5
# The papers' matchers compare picture by picture, so they get fewer.
MOST_PEOPLE, MOST_LOOKS = 100, 3

Visits = list[tuple[str, list[Rois]]]


def _collections(photographs: list[Photograph]) -> list[list[Photograph]]:
    by_name = defaultdict(list)
    for photograph in photographs:
        by_name[photograph.collection].append(photograph)
    return [each for each in by_name.values() if len({photograph.person for photograph in each}) >= FEWEST_PEOPLE]


def require_enough_people(set_aside: list[Photograph]) -> None:
    if not _collections(set_aside):
        raise SetupError(
            f"about a fifth of the people are set aside for calibration, which needs {FEWEST_PEOPLE}; add more people"
        )


def calibrate(
    bundle: Bundle, set_aside: list[Photograph], crowd: list[Photograph], parts: Set[str], *, only_tighten: bool
) -> dict[str, Any]:
    """The bundle's calibration.json, with the matchers of the retrained `parts` measured again.

    Strangers from one camera are the most alike. So each set of those set aside is taken alone, as it is and through a
    poor and a grey camera, and the strictest counts. But they are too few to show a tail: for the default matcher a
    `crowd` from many cameras gives that, if there is one, and they give the shift that one camera adds.
    """
    pipeline, calibration = Pipeline(bundle), dict(bundle.settings(CALIBRATION))
    trials = [gather_visits(pipeline, chosen, camera) for chosen in _collections(set_aside) for camera in CAMERAS]
    trials = [visits for visits in trials if len({person for person, _ in visits}) >= FEWEST_PEOPLE]
    if not trials:
        raise SetupError(f"calibration needs usable pictures of {FEWEST_PEOPLE} of the people who are set aside")
    for matcher in all_matchers(bundle):
        is_default = matcher.name == DEFAULT_MATCHER
        if ("embedding" if is_default else "matchers") not in parts:
            continue
        each = [ImpostorDistribution.fit(stranger_scores(matcher, visits)) for visits in trials]
        log.info("calibration: %s, on one camera: %s", matcher.name, [_summary(fit) for fit in each])
        distribution = strictest([*each, shipped_distribution(bundle, matcher)] if only_tighten else each)
        if is_default and crowd and not only_tighten:
            distribution = _of_crowd(stranger_scores(matcher, gather_visits(pipeline, crowd, "own")), distribution)
            log.info("calibration: %s, in the crowd: %s", matcher.name, _summary(distribution))
        calibration[matcher.name] = asdict(distribution)
    return calibration


def _of_crowd(scores: Floats, on_one_camera: ImpostorDistribution) -> ImpostorDistribution:
    crowd = ImpostorDistribution.fit(scores)
    rise = on_one_camera.threshold(TYPICAL_RATE) - crowd.threshold(TYPICAL_RATE)
    return replace(crowd, camera_shift=max(rise / crowd.scale, 0.0))


def _summary(distribution: ImpostorDistribution) -> str:
    return f"{distribution.location:.2f} + {distribution.scale:.3f} z"


def gather_visits(pipeline: Pipeline, photographs: list[Photograph], camera: str) -> Visits:
    """One visit per person and session."""
    visits: dict[tuple[str, str], list[Rois]] = defaultdict(list)
    for photograph in photographs:
        image = read_picture(photograph.path)
        eyes = pipeline.locator.find(image)
        seen = pipeline.analyse(_through(camera, image, eyes)) if eyes else None
        if seen and not seen.fault:
            visits[photograph.person, photograph.session].append(seen.rois)
    return [(person, looks) for (person, _), looks in visits.items()]


def _through(camera: str, image: Pixels, eyes: Eyes) -> Pixels:
    if camera != "poor":
        return cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2BGR) if camera == "grey" else image
    scale = min(POOR_EYE_DISTANCE / eyes.axis.length, 1)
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
