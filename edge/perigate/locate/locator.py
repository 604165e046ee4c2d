"""Finds the nearest pair of eyes in one picture."""

import math
from dataclasses import replace

import cv2

from perigate.bundle import DETECTOR, REFINER, Bundle
from perigate.core.arrays import Pixels
from perigate.core.geometry import Axis
from perigate.locate.area import ANYWHERE, Area
from perigate.locate.detector import Detector, Proposal, pyramid
from perigate.locate.eyes import Eyes
from perigate.locate.refiner import Refiner

# The refiner's probabilities: to give up on a guess, to report a new face, and to look no further for a better one.
HOPELESS, FOUND, CERTAIN = 0.05, 0.98, 0.998
# Real masks and glasses make the refiner doubt, but seldom the detector, which sees more of the head. So a face also
# counts if the refiner's logit and this many of the detector's reach this sum. Chosen on masked `tune` faces.
DETECTOR_WEIGHT, FOUND_TOGETHER = 2.0, 6.0
# The refiner is at its best when its guess is already this close, in eye distances.
SETTLED = 0.04
MOST_REFINEMENTS = 4
SMALLEST_DISTANCE = 16
LARGEST_THUMBNAIL = 300
# Across and down. The first finds small eyes, and the second those of a turned head, which look narrow.
THUMBNAIL_ZOOMS = ((2, 2), (2, 4 / 3))


class Locator:
    def __init__(self, bundle: Bundle) -> None:
        self.detector = Detector(bundle.network(DETECTOR))
        self._refiner = Refiner(bundle.network(REFINER))

    def find(self, image: Pixels, small: Pixels | None = None, area: Area = ANYWHERE) -> Eyes | None:
        """The largest certain face in the area, or else the likeliest. The search is made in `small`, if given."""
        return nearest(self.find_all(image, small, area))

    def find_in_still(self, image: Pixels) -> Eyes | None:
        """Tries harder on a thumbnail, which is cheap to search, and most likely cut about a face."""
        eyes = self.find(image)
        if eyes or max(image.shape[:2]) > LARGEST_THUMBNAIL:
            return eyes
        for zoom in THUMBNAIL_ZOOMS:
            if eyes := self.find(cv2.resize(image, None, fx=zoom[0], fy=zoom[1])):
                eyes = replace(eyes, landmarks=(eyes.landmarks + 0.5) / zoom - 0.5)
                if eyes.axis.length >= SMALLEST_DISTANCE:
                    return eyes
        return None

    def find_all(
        self, image: Pixels, small: Pixels | None = None, area: Area = ANYWHERE, down_to: float = 1
    ) -> list[Eyes]:
        """Faces, some more than once, until the rest must be under `down_to` times the size of a certain one."""
        found: list[Eyes] = []
        for level in pyramid(image) if small is None else pyramid(small, small.shape[1] / image.shape[1]):
            sizes = [down_to * eyes.axis.length for eyes in found if eyes.presence >= CERTAIN]
            if level.largest_face < max([area.smallest * max(image.shape), *sizes]):
                break
            for proposal in self.detector.propose(level):
                eyes = self.settle(image, proposal.axis)
                if eyes and _is_face(proposal, eyes) and area.holds(eyes.axis, image.shape):
                    found.append(eyes)
        return found

    def settle(self, image: Pixels, guess: Axis) -> Eyes | None:
        """Refine a guess until it stops moving."""
        for _ in range(MOST_REFINEMENTS):
            eyes = self._refiner.refine(image, guess)
            x, y = eyes.axis.middle
            inside = 0 <= x < image.shape[1] and 0 <= y < image.shape[0]
            if eyes.presence < HOPELESS or eyes.axis.length < SMALLEST_DISTANCE or not inside:
                return None
            if eyes.axis.offset_from(guess) < SETTLED:
                break
            guess = eyes.axis
        return eyes


def _is_face(proposal: Proposal, eyes: Eyes) -> bool:
    if eyes.presence >= FOUND:
        return True
    logit = math.log(eyes.presence / (1 - eyes.presence))
    return logit > 0 and logit + DETECTOR_WEIGHT * proposal.logit >= FOUND_TOGETHER


def nearest(faces: list[Eyes]) -> Eyes | None:
    return max(faces, key=lambda eyes: (min(eyes.presence, CERTAIN), eyes.axis.length), default=None)
