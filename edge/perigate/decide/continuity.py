"""Whether the followed face is still one person's. Someone can take another's place without the tracker noticing."""

import math
from enum import Enum, auto

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.identity.sameness import ACROSS_A_CUT, WHILE_FOLLOWED, Verifier
from perigate.liveness.stillness import REST

# Away from the eyelids, one face's detail correlates better than this from frame to frame.
CUT_BELOW = 0.8
THUMBNAIL = (50, 19)
_COMPARED = cv2.resize(REST.astype(np.float32), THUMBNAIL, interpolation=cv2.INTER_AREA) > 0.9
RECHECK_SECONDS = 0.5
# Without a cut, a half blink or a jerk is the likelier cause of an unlike look, unless the unlikeness lasts.
DOUBT_SECONDS = 0.3
# Only the first looks say who this is, so that one face cannot be faded into another.
ANCHOR_LOOKS = 8


class Sameness(Enum):
    UNBROKEN = auto()  # nothing speaks against its being the same person
    CUT = auto()  # the picture jumped, and the next look settles it
    DOUBTED = auto()  # the latest look was unlike them
    REPLACED = auto()  # it is someone else


class Continuity:
    """`anchor` is the sum of the first looks' vectors."""

    def __init__(self, verifier: Verifier) -> None:
        self.state = Sameness.UNBROKEN
        self.anchor: Floats | None = None
        self._verifier = verifier
        self._anchor_looks = 0
        self._detail: Floats | None = None
        self._confirmed_at = -math.inf
        self._doubted_since = 0.0

    def notice_cut(self, grey: Pixels, resumed: bool) -> bool:
        """Whether this strip does not follow on from the last."""
        before, self._detail = self._detail, _detail(grey)
        if before is None:
            return False
        cut = resumed or bool(before @ self._detail < CUT_BELOW)
        if cut:
            self.state = Sameness.CUT
        return cut

    def wants_look(self, time: float) -> bool:
        return self.state is not Sameness.UNBROKEN or time - self._confirmed_at >= RECHECK_SECONDS

    def confirm(self, time: float, vector: Floats) -> bool:
        """Whether a look is of this person."""
        rate = ACROSS_A_CUT if self.state is Sameness.CUT else WHILE_FOLLOWED
        if self.anchor is not None and not self._verifier.same_person(self.anchor, vector, rate):
            self._doubt(time)
            return False
        if self._anchor_looks < ANCHOR_LOOKS:
            self.anchor = vector if self.anchor is None else self.anchor + vector
            self._anchor_looks += 1
        self.state = Sameness.UNBROKEN
        self._confirmed_at = time
        return True

    def _doubt(self, time: float) -> None:
        if self.state is Sameness.UNBROKEN:
            self.state = Sameness.DOUBTED
            self._doubted_since = time
        elif self.state is Sameness.CUT or time - self._doubted_since >= DOUBT_SECONDS:
            self.state = Sameness.REPLACED


def _detail(grey: Pixels) -> Floats:
    """The strip without its shading and its eyes, as a unit vector."""
    small = cv2.resize(cv2.blur(grey, (4, 4)), THUMBNAIL).astype(np.float32)
    detail = small - cv2.blur(small, (7, 7))
    compared: Floats = detail[_COMPARED]
    return compared / max(float(np.linalg.norm(compared)), 1e-6)
