"""Turns the eyes of a photograph by sliding what lies between the lids."""

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import invert, transform
from perigate.locate.eyes import Eyes, Landmark
from perigate.segment.pose import EYEBALL_RADIUS

# In eye distances.
IRIS_RADIUS, LID_BLEND, REACH = 0.09, 0.025, 0.32


def turn_eyes(image: Pixels, landmarks: Floats, degrees: float, labels: Pixels | None = None) -> None:
    """Changes its arguments in place. Positive is to the subject's left. The iris keeps its shape."""
    axis = Eyes(landmarks).axis
    to_face, shift = invert(axis.from_face), EYEBALL_RADIUS * np.sin(np.radians(degrees))
    for eye, in_picture in zip(transform(to_face, landmarks), landmarks, strict=True):
        centre, limit = in_picture[: Landmark.TOP].mean(axis=0), image.shape[1::-1]
        (left, top), (right, bottom) = np.clip(
            [centre - REACH * axis.length, centre + REACH * axis.length], 0, limit
        ).astype(int)
        (first, last), iris = sorted(eye[: Landmark.TOP, 0]), eye[Landmark.IRIS, 0]
        if left == right or top == bottom or last - first < 3 * IRIS_RADIUS:
            continue
        points = transform(to_face, np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom))))
        x, y = points[..., 0], points[..., 1]
        moved = np.clip(shift, min(first + IRIS_RADIUS - iris, 0), max(last - IRIS_RADIUS - iris, 0))
        edges = iris + np.array([-IRIS_RADIUS, IRIS_RADIUS])
        slide = np.interp(x, [first, *np.clip(edges + moved, first + 0.005, last - 0.005), last], [0, moved, moved, 0])
        x -= slide * np.clip(np.minimum(y - eye[Landmark.TOP, 1], eye[Landmark.BOTTOM, 1] - y) / LID_BLEND + 0.8, 0, 1)
        places = transform(axis.from_face, points).astype(np.float32)
        for layer, method in ((image, cv2.INTER_LINEAR), (labels, cv2.INTER_NEAREST)):
            if layer is not None:
                layer[top:bottom, left:right] = cv2.remap(
                    layer, places[..., 0], places[..., 1], method, borderMode=cv2.BORDER_REPLICATE
                )
        in_picture[Landmark.IRIS] += moved * np.array(axis.across)


def shift_gaze(image: Pixels, eyes: Eyes, degrees: float) -> Pixels:
    turned = image.copy()
    turn_eyes(turned, eyes.landmarks.copy(), degrees)
    return turned
