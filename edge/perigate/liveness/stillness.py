"""Whether two strips differ in the eyes alone. Waving, blurring, flicker and fingers all change more than that."""

from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.segment.strip import HEIGHT, STRIP, WIDTH

_Y, _X = (np.mgrid[:HEIGHT, :WIDTH] - np.array(STRIP.origin)[::-1, None, None]) / STRIP.unit
_FROM_EYE = np.abs(_X) - 0.5
OPENINGS = [(np.hypot(_FROM_EYE / 0.17, (_Y + 0.02) / 0.07) < 1) & (sign * _X > 0) for sign in (-1, 1)]
# Everything on the face that an eyelid does not move.
REST = (np.hypot(_FROM_EYE / 0.3, (_Y + 0.03) / 0.17) > 1) & (np.abs(_X) < 0.92) & (_Y > -0.5) & (_Y < 0.24)
_REST_MASK = REST.astype(np.uint8)
# About a fingertip: whatever reaches an eye must cross a block this large.
BLOCK = (13, 9)
ALIGNMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)

MOST_BRIGHTNESS_CHANGE = 0.15
LEAST_DETAIL_KEPT = 0.8
LEAST_CORRELATION = 0.95
LEAST_EYE_CHANGE, LEAST_EYE_OVER_REST = 0.5, 1.8
# A shut eye still shows its lashes as a dark line. Something laid over the eye does not.
LEAST_LASH_LINE = 0.35
LIDS = (np.s_[44:59, 48:64], np.s_[44:59, 136:152])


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
        return self.eye > max(LEAST_EYE_CHANGE, LEAST_EYE_OVER_REST * self.rest) and self.lash_line > LEAST_LASH_LINE


def measure_change(before: Pixels, after: Pixels) -> Change | None:
    """None if the two cannot even be aligned."""
    first: Floats = before.astype(np.float32)
    second: Floats = after.astype(np.float32)
    try:  # the landmarks, and so the strip, shift a little when the eyes shut
        _, warp = cv2.findTransformECC(
            second, first, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, ALIGNMENT, _REST_MASK, 3
        )
    except cv2.error:
        return None
    second = cv2.warpAffine(second, warp, STRIP.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    first, second = (cv2.GaussianBlur(strip, (3, 3), 0) + 1 for strip in (first, second))
    gain = float(first[REST].mean() / second[REST].mean())
    second = second * gain
    difference, details = np.abs(first - second), [_detail(first), _detail(second)]
    contrast = float(np.mean([first[opening].std() for opening in OPENINGS])) + 1
    return Change(
        brightness=abs(float(np.log(gain))),
        detail=min(details) / max(details),
        correlation=1 - float(np.square(difference[REST]).mean() / (first[REST].var() + second[REST].var() + 1)),
        eye=min(float(difference[opening].mean()) for opening in OPENINGS) / contrast,
        rest=float(cv2.blur(difference * REST, BLOCK).max()) / contrast,
        lash_line=min(_valley(second[lid].mean(axis=1)) for lid in LIDS) / contrast,
    )


def _valley(profile: Floats) -> float:
    """How far a profile dips below its highest points on both sides."""
    return float(
        (np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1]) - profile).max()
    )


def _detail(strip: Floats) -> float:
    return float(np.abs(strip - cv2.GaussianBlur(strip, (7, 7), 0))[REST].mean()) + 1e-3
