"""Takes real spectacles off their wearer, so that they can be put on others.

Nobody in the data is seen both with and without glasses, so a network would learn frames as part of a face.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.pipeline import Observation
from perigate.segment.labels import Label

# Pixels of the strip that must be labelled glasses for someone to count as wearing them.
LEAST_FRAME_AREA = 400


@dataclass(frozen=True, eq=False)
class Spectacles:
    """A picture with its frames painted out, and the factor per pixel that puts them on again."""

    bare: Pixels
    factor: Floats


def take_off(seen: Observation) -> Spectacles | None:
    if np.count_nonzero(seen.segmentation.labels == Label.GLASSES) < LEAST_FRAME_AREA:
        return None
    labels = seen.segmentation.labels_in_frame(seen.image.shape)
    frames = cv2.dilate(
        (labels == Label.GLASSES).astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    )
    frames[np.isin(labels, (Label.IRIS, Label.SCLERA))] = 0
    bare = cv2.inpaint(seen.image, frames, 3, cv2.INPAINT_TELEA)
    factor = np.minimum((seen.image + np.float32(4)) / (bare + np.float32(4)), 2.5)
    return Spectacles(bare, factor.astype(np.float16))
