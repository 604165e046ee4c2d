"""Whether two strips differ in the eyes alone. Waving, blurring, flicker and fingers all change more than that."""

from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.segment.strip import HEIGHT, STRIP, WIDTH

# Each pixel's place in face coordinates, and how far it lies sideways from the middle of the nearer eye.
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
_X = (_COLUMNS - STRIP.origin[0]) / STRIP.unit
_Y = (_ROWS - STRIP.origin[1]) / STRIP.unit
_FROM_EYE = np.abs(_X) - 0.5
# What a lid covers when it shuts: an ellipse that fits inside an open eye.
_IN_AN_OPENING = np.hypot(_FROM_EYE / 0.17, (_Y + 0.02) / 0.07) < 1
OPENINGS = (_IN_AN_OPENING & (_X < 0), _IN_AN_OPENING & (_X > 0))
# A wider ellipse holds the lids and lashes. The face is taken short of the strip's edges, where the wall may show.
_NEAR_AN_EYE = np.hypot(_FROM_EYE / 0.3, (_Y + 0.03) / 0.17) <= 1
_ON_THE_FACE = (np.abs(_X) < 0.92) & (_Y > -0.5) & (_Y < 0.24)
# Everything on the face that an eyelid does not move.
REST = _ON_THE_FACE & ~_NEAR_AN_EYE
_REST_MASK = REST.astype(np.uint8)
# The middle of each eye, in the strip's pixels, from above the line of shut lashes to below it.
LIDS = (np.s_[44:59, 48:64], np.s_[44:59, 136:152])
# About a fingertip: whatever reaches an eye must cross a block this large.
BLOCK = (13, 9)
# The locator has all but aligned the strips, so a few steps will do.
ALIGNMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)

# Each limit is a margin against one way of faking a blink with a print. benchmarks/liveness.py tries them.
# A shadow or a lamp switched off can make eyes look shut. This is the log of the ratio of brightness.
MOST_BRIGHTNESS_CHANGE = 0.15
# So can a blur, which takes the detail from the whole face.
LEAST_DETAIL_KEPT = 0.8
# A print that is bent, tilted or swapped no longer lines up with itself.
LEAST_CORRELATION = 0.95
# A lid hides the iris and the sclera, so the eye changes by a good part of its own contrast. Noise does not.
LEAST_EYE_CHANGE = 0.5
# A finger or a card changes the face on its way to the eye about as much as it changes the eye.
LEAST_EYE_OVER_REST = 1.8
# A shut eye still shows its lashes as a dark line. Something laid over the eye does not.
LEAST_LASH_LINE = 0.35


@dataclass(frozen=True)
class Change:
    """`eye` is the change in the eye that changed less, and `rest` in the block that changed most, in contrasts."""

    brightness: float
    detail: float
    correlation: float
    eye: float
    rest: float
    lash_line: float

    @property
    def steady(self) -> bool:
        return (
            self.brightness < MOST_BRIGHTNESS_CHANGE
            and self.detail > LEAST_DETAIL_KEPT
            and self.correlation > LEAST_CORRELATION
        )

    @property
    def in_eyes(self) -> bool:
        return (
            self.eye > LEAST_EYE_CHANGE
            and self.eye > LEAST_EYE_OVER_REST * self.rest
            and self.lash_line > LEAST_LASH_LINE
        )


def measure_change(before: Pixels, after: Pixels) -> Change | None:
    """None if the two cannot even be aligned. The ones that are added, in grey levels, keep a ratio finite."""
    reference = before.astype(np.float32)
    aligned = _align(after.astype(np.float32), reference)
    if aligned is None:
        return None
    first = cv2.GaussianBlur(reference, (3, 3), 0) + 1
    second = cv2.GaussianBlur(aligned, (3, 3), 0) + 1
    gain = float(first[REST].mean() / second[REST].mean())
    second = second * gain
    difference = np.abs(first - second)
    details = (_detail(first), _detail(second))
    variance = first[REST].var() + second[REST].var() + 1
    contrast = float(np.mean([first[opening].std() for opening in OPENINGS])) + 1
    return Change(
        brightness=abs(float(np.log(gain))),
        detail=min(details) / max(details),
        correlation=1 - float(np.square(difference[REST]).mean() / variance),
        eye=min(float(difference[opening].mean()) for opening in OPENINGS) / contrast,
        rest=float(cv2.blur(difference * REST, BLOCK).max()) / contrast,
        lash_line=min(_valley(second[lid].mean(axis=1)) for lid in LIDS) / contrast,
    )


def _align(strip: Floats, reference: Floats) -> Floats | None:
    """The landmarks, and so the strip, shift a little when the eyes shut."""
    unmoved = np.eye(2, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(strip, reference, unmoved, cv2.MOTION_AFFINE, ALIGNMENT, _REST_MASK, 3)
    except cv2.error:
        return None
    return cv2.warpAffine(strip, warp, STRIP.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _valley(profile: Floats) -> float:
    """How far a profile dips below its highest points on both sides."""
    highest_before = np.maximum.accumulate(profile)
    highest_after = np.maximum.accumulate(profile[::-1])[::-1]
    depths = np.minimum(highest_before, highest_after) - profile
    return float(depths.max())


def _detail(strip: Floats) -> float:
    fine = strip - cv2.GaussianBlur(strip, (7, 7), 0)
    return float(np.abs(fine[REST]).mean()) + 1e-3
