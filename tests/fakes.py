"""Stand-ins for the models, for testing rules quickly. A person is a number, and their vector lies on that axis."""

from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from perigate.core.geometry import Axis
from perigate.core.vocabulary import Reason
from perigate.identity.identifier import Recognised, Rejected
from perigate.locate.tracker import Sighting
from perigate.segment.strip import HEIGHT, WIDTH

MEMBER, STRANGER, OTHER = 0, 1, 2
FRAME = np.zeros((720, 1280, 3), np.uint8)
LASH_ROWS = np.s_[50:53]


@cache
def strip(face=0, shut=False):
    """A made-up face's texture, with eyes that are a dark iris in white, or a lid with a line of lashes."""
    noise = np.random.default_rng(face).normal(0, 1, (HEIGHT, WIDTH))
    grey = 140 + 130 * cv2.GaussianBlur(noise, (0, 0), 2)
    for middle in (55, 144):
        cv2.ellipse(grey, (middle, 48), (14, 6), 0, 0, 360, 150 if shut else 230, -1)
        if shut:
            grey[LASH_ROWS, middle - 13 : middle + 14] = 50
        else:
            cv2.circle(grey, (middle, 48), 6, 30, -1)
    return grey.astype(np.uint8)


def observation(who=MEMBER, *, shut=False, gaze=0.0, fault=None, grey=None, closed=None, visible=(1.0, 1.0)):
    """`gaze` is one angle or a pair. `grey` is by default a strip of this person's own."""
    angles = gaze if isinstance(gaze, tuple) else (gaze, gaze)
    return SimpleNamespace(
        who=who,
        image=FRAME,
        grey=strip(who, shut) if grey is None else grey,
        fault=Reason.EYES_CLOSED if shut else fault,
        eyes=SimpleNamespace(closed=closed or (float(shut), float(shut)), visible=visible),
        pose=SimpleNamespace(eyes=[SimpleNamespace(gaze=None if angle is None else (angle, 0.0)) for angle in angles]),
    )


def sighting(track=1, *, resumed=False, eye_distance=120, **flags):
    return Sighting(track, SimpleNamespace(axis=Axis((640, 300), (eye_distance, 0))), resumed, **flags)


def vector(who):
    return np.eye(3)[who]


def probe(who):
    return SimpleNamespace(vector=vector(who))


class FakeVerifier:
    """`rates` holds the false match rate of each comparison."""

    def __init__(self):
        self.rates = []

    def same_person(self, first, second, false_match_rate):
        self.rates.append(false_match_rate)
        return first.argmax() == second.argmax()

    def group_by_person(self, vectors):
        people = vectors.argmax(axis=1)
        return sorted((np.flatnonzero(people == who).tolist() for who in set(people)), key=len, reverse=True)


class FakeIdentifier:
    """Knows the member from `probes_needed` probes. `asked` holds each call's number of probes and of checks."""

    def __init__(self):
        self.verifier = FakeVerifier()
        self.enrolled = {MEMBER: Recognised("17", "Eileen")}
        self.probes_needed = 1
        self.rejection = Reason.UNKNOWN
        self.asked = []
        self.described = 0

    def describe(self, seen):
        self.described += 1
        return probe(seen.who)

    def identify(self, probes, checks):
        self.asked.append((len(probes), checks))
        (who,) = {int(each.vector.argmax()) for each in probes}
        if who in self.enrolled and len(probes) >= self.probes_needed:
            return self.enrolled[who]
        return Rejected(self.rejection)
