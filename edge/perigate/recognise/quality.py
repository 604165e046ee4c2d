"""Whether a frame is good enough to recognise someone from, and if not, why."""

import cv2
import numpy as np

from perigate.core.arrays import Pixels
from perigate.core.geometry import halve
from perigate.core.network import Network
from perigate.core.vocabulary import EyeState, Reason
from perigate.segment.pose import Pose
from perigate.segment.segmenter import Segmentation

# A little under the 40 px that we promise, since the distance is itself measured.
LEAST_EYE_DISTANCE = 36
# Judged by the brightest parts around the eyes, and not by the skin, so that dark skin does not count as dark.
LEAST_HIGHLIGHT = 20
LEAST_SHARPNESS = 0.15  # sharp faces give 0.2 to 0.35, and a blur of 3% of the eye distance about this
MOST_YAW = 55
EYE_BAND = np.s_[34:64, 30:170]
# The quality network gives the cosine that it expects between this picture's template and a good picture's, and then a
# logit for each of these causes of the loss.
CAUSES = (Reason.DARK, Reason.BLURRED, Reason.COVERED)
# Below this lie real sunglasses, and about 3% of `tune` news photographs. Sharp studio pictures give 0.9 or more.
LEAST_FIDELITY = 0.78


def sharpness(grey: Pixels) -> float:
    """Of the detail around the eyes of a strip, the share that a further blur removes."""
    band = cv2.GaussianBlur(grey[EYE_BAND].astype(np.float32), (3, 3), 0)  # noise is not detail
    fine = cv2.GaussianBlur(band, (5, 5), 0)
    return float(cv2.norm(band, fine) / (cv2.norm(fine, cv2.blur(fine, (11, 11))) + 1))


def find_fault(network: Network, grey: Pixels, segmentation: Segmentation, pose: Pose) -> Reason | None:
    states = {part.state for part in segmentation.parts}
    if segmentation.eyes.axis.length < LEAST_EYE_DISTANCE:
        return Reason.TOO_FAR
    if np.count_nonzero(grey[EYE_BAND] >= LEAST_HIGHLIGHT) < 0.05 * grey[EYE_BAND].size:
        return Reason.DARK
    fidelity, *logits = network(halve(grey)[None, None].astype(np.float32))[0]
    if not fidelity >= LEAST_FIDELITY:  # a NaN must not pass
        return CAUSES[np.argmax(logits)]
    if sharpness(grey) < LEAST_SHARPNESS:
        return Reason.BLURRED
    if abs(pose.yaw) > MOST_YAW:
        return Reason.TURNED_AWAY
    if EyeState.HIDDEN in states or states == {EyeState.UNCLEAR}:
        return Reason.COVERED
    return None if EyeState.OPEN in states else Reason.EYES_CLOSED
