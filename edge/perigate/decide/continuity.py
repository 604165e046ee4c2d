"""The person at the door, who may make several visits, and who may be replaced without the tracker noticing."""

import math

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.identity.sameness import ACROSS_A_CUT, WHILE_FOLLOWED, Verifier
from perigate.liveness.stillness import REST
from perigate.recognise.embedding import unit

# Away from the eyelids, one face's detail correlates better than this from frame to frame.
CUT_BELOW = 0.8
THUMBNAIL = (50, 19)
_COMPARED = cv2.resize(REST.astype(np.float32), THUMBNAIL, interpolation=cv2.INTER_AREA) > 0.9
RECHECK_SECONDS = 0.5
# Without a cut, a half blink or a jerk is the likelier cause of an unlike look, unless the unlikeness lasts.
DOUBT_SECONDS = 0.3
# Only the first looks say who this is, so that one face cannot be faded into another.
ANCHOR_LOOKS = 8


class Visitor:
    def __init__(self, track: int, verifier: Verifier) -> None:
        self.track = track
        self.vector: Floats | None = None
        self.next_try = -math.inf
        self.answered = self.replaced = False
        self._verifier, self._looks = verifier, 0
        self._thumbnail: Floats | None = None
        self._checked, self._doubted, self._cut = -math.inf, math.inf, False

    def notice_cut(self, grey: Pixels, resumed: bool) -> bool:
        """Whether this strip does not follow on from the last."""
        small = cv2.resize(cv2.blur(grey, (4, 4)), THUMBNAIL).astype(np.float32)
        detail = unit((small - cv2.blur(small, (7, 7)))[_COMPARED])
        cut = self._thumbnail is not None and (resumed or bool(detail @ self._thumbnail < CUT_BELOW))
        self._thumbnail, self._cut = detail, self._cut or cut
        return cut

    def wants_look(self, time: float) -> bool:
        return self._cut or self._doubted < math.inf or time - self._checked >= RECHECK_SECONDS

    def confirm(self, time: float, vector: Floats) -> bool:
        """Whether a look is of this person. If it is surely someone else's, `replaced` is set too."""
        rate = ACROSS_A_CUT if self._cut else WHILE_FOLLOWED
        if self.vector is not None and not self._verifier.same_person(self.vector, vector, rate):
            self._doubted = min(self._doubted, time)
            self.replaced = self._cut or time - self._doubted >= DOUBT_SECONDS
            return False
        if self._looks < ANCHOR_LOOKS:
            self.vector = vector if self.vector is None else self.vector + vector
        self._looks, self._checked, self._doubted, self._cut = self._looks + 1, time, math.inf, False
        return True
