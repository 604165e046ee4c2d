"""Proenca's Fig. 6, Smereka and Kumar's Table 1 and Fig. 8, and the default matcher beside them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from perigate.bundle import Bundle
from perigate.capture.pictures import read_picture
from perigate.config import Recognition
from perigate.core.arrays import Floats
from perigate.core.errors import InputError
from perigate.core.geometry import Axis, Side
from perigate.core.workers import in_parallel
from perigate.locate.eyes import Landmark
from perigate.offline.inputs import observe_file
from perigate.pipeline import Observation, Pipeline
from perigate.recognise.matcher import Matcher
from perigate.recognise.matchers import build_matcher
from perigate.recognise.msift import BIN_WIDTH
from perigate.recognise.pdm import GRID, DeformationMatcher, correlations
from perigate.recognise.roi import REGION_WIDTHS, SIDE, Roi, Rois, unmasked_roi
from perigate.recognise.sift import matches
from perigate_training.data.identities import Portrait
from perigate_training.evaluation.rates import Verification, verify

log = logging.getLogger(__name__)
MAP_SIDE = 32
MOST_MAP_PAIRS = 600
# Pixels of a picture that are kept about the eyes, in eye widths: enough for the widest region and for the band.
KEPT_WIDTHS = 2.2


@dataclass(frozen=True)
class MatchingScores:
    """`regions` and `maps` are keyed by matcher, side and region. `park` is empty for crops of one eye."""

    pictures: int
    people: int
    unusable: list[str]
    default: dict[str, Verification]
    park: dict[str, Verification]
    regions: dict[str, dict[str, dict[int, Verification]]]
    maps: dict[str, dict[str, dict[int, list[list[float]]]]]


def has_pairs(portraits: list[Portrait]) -> bool:
    people = {portrait.person for portrait in portraits}
    return 1 < len(people) < len({(portrait.person, portrait.session) for portrait in portraits})


def score_matching(bundle: Bundle, portraits: list[Portrait]) -> MatchingScores:
    results = list(in_parallel(lambda: Pipeline(bundle), _looks, portraits))
    usual, iris_centred = (
        [None if isinstance(result, InputError) else result[kind] for result in results] for kind in (0, 1)
    )
    default, park, both_eyes = (
        build_matcher(bundle, Recognition()),
        build_matcher(bundle, Recognition(matcher="park")),
        portraits[0].side is None,
    )
    scores = MatchingScores(
        len(portraits),
        len({p.person for p in portraits}),
        [str(r) for r in results if isinstance(r, InputError)],
        {},
        {},
        {},
        {},
    )
    if both_eyes:
        scores.default["both eyes"] = _verify(default, portraits, usual)
        scores.park["iris-centred"] = _verify(park, portraits, iris_centred)
        scores.park["cornea-centred, masked"] = _verify(park, portraits, usual)
    for side in Side:
        chosen = [
            (p, look and [roi for roi in look if roi.side is side])
            for p, look in zip(portraits, usual, strict=True)
            if p.side in (None, side)
        ]
        subset, looks = [portrait for portrait, _ in chosen], [look for _, look in chosen]
        if not has_pairs(subset):
            continue
        scores.default[f"{side} eye"] = _verify(default, subset, looks)
        for name in ("msift", "pdm"):
            log.info("matching: %s, %s eyes", name, side)
            matchers = {
                region: build_matcher(bundle, Recognition(matcher=name, region=region)) for region in REGION_WIDTHS
            }
            scores.regions.setdefault(name, {})[str(side)] = {
                region: _verify(matcher, subset, looks) for region, matcher in matchers.items()
            }
            scores.maps.setdefault(name, {})[str(side)] = {
                region: _support(matcher, subset, looks).round(4).tolist() for region, matcher in matchers.items()
            }
    return scores


def _looks(pipeline: Pipeline, portrait: Portrait) -> tuple[Rois, Rois]:
    """The usual ROIs, and the iris-centred ones. A crop of one eye bypasses the locator and the MRF."""
    if portrait.side is not None and portrait.corners is not None:
        rois = _lighten([unmasked_roi(read_picture(portrait.path), portrait.side, portrait.corners)])
        return rois, rois
    seen = observe_file(pipeline, portrait.path)
    return _lighten(seen.rois), _lighten([_iris_centred(seen, roi) for roi in seen.rois])


def _iris_centred(seen: Observation, roi: Roi) -> Roi:
    iris = seen.segmentation.parts[roi.side].iris
    x, y = (iris.x, iris.y) if iris else seen.eyes.landmarks[roi.side, Landmark.IRIS]
    return unmasked_roi(roi.frame, roi.side, roi.corners, Axis((x, y), roi.axis.across))


def _lighten(rois: Rois) -> Rois:
    """Keep only the pixels about the eyes, so that thousands of pictures fit in memory."""
    corners, frame = np.vstack([roi.corners for roi in rois]), rois[0].frame
    reach = KEPT_WIDTHS * np.linalg.norm(corners[0] - corners[1])
    limit = np.array(frame.shape[1::-1])
    start = np.clip(corners.min(axis=0) - reach, 0, limit - 1).astype(int)
    end = np.clip(corners.max(axis=0) + reach, start + 1, limit).astype(int)
    kept = frame[start[1] : end[1], start[0] : end[0]].copy()
    return [replace(roi, frame=kept, corners=roi.corners - start) for roi in rois]


def _verify(matcher: Matcher[Any], portraits: list[Portrait], looks: Sequence[Rois | None]) -> Verification:
    scores = matcher.all_against_all([look and matcher.describe(look) for look in looks])
    return verify(scores, [portrait.person for portrait in portraits], [portrait.session for portrait in portraits])


def _support(matcher: Matcher[Any], portraits: list[Portrait], looks: Sequence[Rois | None]) -> Floats:
    """Where genuine pairs agree: PDM's mean patch scores, or m-SIFT's matched keypoints weighted by their closeness."""
    found = [(portrait, look) for portrait, look in zip(portraits, looks, strict=True) if look]
    found.sort(key=lambda item: (item[0].person, item[0].session))
    pairs = [
        (a, b)
        for (first, a), (second, b) in pairwise(found)
        if first.person == second.person and first.session != second.session
    ]
    total = np.zeros((GRID, GRID) if isinstance(matcher, DeformationMatcher) else (MAP_SIDE, MAP_SIDE))
    for probe, enrolled in (map(matcher.describe, pair) for pair in pairs[:MOST_MAP_PAIRS]):
        if isinstance(matcher, DeformationMatcher):
            total += matcher.patch_scores(next(correlations(probe, enrolled))[2]).reshape(GRID, GRID)
        else:
            distances = next(matches(probe, enrolled))[2][0]
            columns, rows = (probe[0].places[distances >= 0, :2].T * MAP_SIDE / SIDE).astype(int)
            np.add.at(total, (rows, columns), 1 / (distances[distances >= 0] + BIN_WIDTH))
    total /= max(min(len(pairs), MOST_MAP_PAIRS), 1)
    return total if isinstance(matcher, DeformationMatcher) else cv2.GaussianBlur(total, (0, 0), 1)
