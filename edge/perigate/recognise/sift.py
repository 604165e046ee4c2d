"""SIFT keypoints, matched under the geometric constraints that Park's matcher and m-SIFT share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats, Integers, Pixels
from perigate.core.kernel import kernel
from perigate.recognise.roi import SIDE

MOST_KEYPOINTS = 100
# Skin has little contrast, so OpenCV's usual 0.04 leaves few keypoints.
CONTRAST = 0.01
LARGEST_TURN, LARGEST_MOVE = 20.0, 0.35 * SIDE
# VLFeat's test: the second nearest descriptor must be this many times as far, in squared distance.
DISTINCTNESS = 1.5
GALLERY_CHUNK = 32


@dataclass(frozen=True, eq=False)
class Keypoints:
    places: Floats  # (keypoint, [x, y, orientation in degrees])
    descriptors: Floats  # (keypoint, 128), of unit length


def find_keypoints(grey: Pixels, mask: Pixels | None = None) -> Keypoints:
    points, descriptors = cv2.SIFT.create(MOST_KEYPOINTS, contrastThreshold=CONTRAST).detectAndCompute(grey, mask)
    if not points:
        return Keypoints(np.zeros((0, 3), np.float32), np.zeros((0, 128), np.float32))
    places = np.array([(*point.pt, point.angle) for point in points], np.float32)
    return Keypoints(places, descriptors / np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1))


def matches(probes: Sequence[Keypoints], gallery: Sequence[Keypoints]) -> Iterator[tuple[int, slice, Floats]]:
    """For each probe and run of the gallery: (gallery, probe keypoint) squared distances, negative for no match."""
    for first in range(0, len(gallery), GALLERY_CHUNK):
        chunk = gallery[first : first + GALLERY_CHUNK]
        descriptors, places = (
            np.vstack([each.descriptors for each in chunk]),
            np.vstack([each.places for each in chunk]),
        )
        bounds = np.cumsum([0, *(len(each.places) for each in chunk)])
        for number, probe in enumerate(probes):
            yield (
                number,
                slice(first, first + len(chunk)),
                _match(descriptors @ probe.descriptors.T, bounds, places, probe.places),
            )


@kernel
def _match(cosines: Floats, bounds: Integers, places: Floats, probe: Floats) -> Floats:
    count = len(probe)
    out = np.full((len(bounds) - 1, count), -1.0, np.float32)
    best, second, nearest = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.int32)
    for entry in range(len(out)):
        if bounds[entry + 1] - bounds[entry] < 2:
            continue
        best[:], second[:] = -1, -1
        for j in range(bounds[entry], bounds[entry + 1]):
            row = cosines[j]
            for i in range(count):
                nearest[i] = np.int32(j) if row[i] > best[i] else nearest[i]
                second[i] = max(second[i], min(best[i], row[i]))
                best[i] = max(best[i], row[i])
        for i in range(count):
            if (1 - best[i]) * DISTINCTNESS < 1 - second[i]:
                other = places[nearest[i]]
                turn, move = abs(other[2] - probe[i, 2]), np.hypot(other[0] - probe[i, 0], other[1] - probe[i, 1])
                if min(turn, 360 - turn) <= LARGEST_TURN and move <= LARGEST_MOVE:
                    out[entry, i] = max(2 - 2 * best[i], 0)
    return out
