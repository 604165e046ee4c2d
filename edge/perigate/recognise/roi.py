"""Regions of interest: a level square about each cornea, cut from the full frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, Side, Window, compose, cut, invert
from perigate.locate.eyes import Landmark
from perigate.segment.labels import Label
from perigate.segment.segmenter import Segmentation
from perigate.segment.strip import STRIP

SIDE = 128
MIDDLE = (SIDE - 1) / 2
# The usual distance between an eye's corners, over the distance between the eyes.
EYE_WIDTH = 0.45
# Our reading of Smereka and Kumar's Fig. 2, in eye widths.
REGION_WIDTHS = {1: 2.5, 2: 2.0, 3: 1.5, 4: 1.0}
ROI = Window(SIDE, SIDE, unit=SIDE / (REGION_WIDTHS[1] * EYE_WIDTH), origin=(MIDDLE, MIDDLE))
OWN = np.zeros(256, np.uint8)
OWN[[Label.SKIN, Label.IRIS, Label.SCLERA, Label.EYELASHES, Label.EYEBROWS]] = 255


@dataclass(frozen=True, eq=False)
class Roi:
    """`mask` is 255 on the person's own skin, eye and brow; 0 on hair, glasses, cloth, background and beyond the strip.

    `axis` has its origin at the ROI's centre. `corners` is the eye's outer and inner corner in `frame`.
    """

    side: Side
    image: Pixels
    mask: Pixels
    axis: Axis
    frame: Pixels
    corners: Floats

    def region(self, number: int) -> Pixels:
        """One of Smereka and Kumar's four: normalised by the corners, unmasked, grey and equalised."""
        window = Window(SIDE, SIDE, SIDE / REGION_WIDTHS[number], (MIDDLE, MIDDLE))
        return cv2.equalizeHist(
            cut(self.frame, _corner_axis(self.side, self.corners).place(window), window.size, grey=True)
        )


# The eyes of one picture: both, the subject's right first, or only one.
Rois: TypeAlias = Sequence[Roi]


def cut_rois(frame: Pixels, segmentation: Segmentation) -> tuple[Roi, ...]:
    eyes = segmentation.eyes
    own, to_strip = cv2.LUT(segmentation.labels, OWN), invert(eyes.axis.place(STRIP))
    rois = []
    for side in Side:
        axis = Axis(segmentation.parts[side].centre, eyes.axis.across)
        placement = axis.place(ROI)
        mask = cv2.warpAffine(
            own, compose(to_strip, placement), ROI.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        mask = cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
        rois.append(Roi(side, cut(frame, placement, ROI.size), mask, axis, frame, eyes.landmarks[side, : Landmark.TOP]))
    return tuple(rois)


def unmasked_roi(frame: Pixels, side: Side, corners: Floats, axis: Axis | None = None) -> Roi:
    """An ROI with no segmentation behind it, on `axis` or else on the eye's corners."""
    if axis is None:
        eye = _corner_axis(side, corners)
        axis = Axis(eye.middle, (eye.across[0] / EYE_WIDTH, eye.across[1] / EYE_WIDTH))
    return Roi(side, cut(frame, axis.place(ROI), ROI.size), np.full(ROI.size, 255, np.uint8), axis, frame, corners)


def _corner_axis(side: Side, corners: Floats) -> Axis:
    return Axis.between(*(corners if side is Side.RIGHT else corners[::-1]))
