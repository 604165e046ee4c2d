"""Reads label PNGs as editors save them: palette, grey, or RGB in our colours."""

from pathlib import Path

import cv2
import numpy as np

from perigate.capture.pictures import open_picture
from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import InputError
from perigate.locate.eyes import Eyes
from perigate.segment.labels import LABEL_COUNT, PALETTE, UNLABELLED, Label

# A soft brush leaves a rim of mixed colours, which is not labelled. More than this means other colours altogether.
MOST_STRAY_SHARE = 0.1
_PACK = np.array([1 << 16, 1 << 8, 1])
# White, and the black that CVAT gives to whatever was not painted, are not labelled.
COLOURS = {int(colour @ _PACK): label for label, colour in enumerate(PALETTE[:LABEL_COUNT])} | {
    0xFFFFFF: UNLABELLED,
    0: UNLABELLED,
}


def read_labels(path: Path) -> Pixels:
    try:
        with open_picture(path) as picture:
            mode, values, colours = picture.mode, np.array(picture), np.array(picture.convert("RGBA"))
    except (OSError, SyntaxError) as error:
        raise InputError(f"{path}: damaged or cut short") from error
    packed = colours[..., :3] @ _PACK
    labels, known = np.full(packed.shape, UNLABELLED, np.uint8), colours[..., 3] == 0
    for colour, label in COLOURS.items():
        painted = (packed == colour) & (colours[..., 3] > 0)
        labels[painted], known = label, known | painted
    # Colours come first, since an editor may renumber a palette. Failing them, the values are the labels.
    if (labels < LABEL_COUNT).any() and known.mean() >= 1 - MOST_STRAY_SHARE:
        return labels
    grey = (colours[..., 0] == colours[..., 1]).all() and (colours[..., 1] == colours[..., 2]).all()
    if mode != "P" and not grey:
        stray = np.unique(packed[~known], return_counts=True)
        raise InputError(f"{path}: #{stray[0][stray[1].argmax()]:06x} is not one of the label colours")
    values = values if values.ndim == 2 else values[..., 0]
    if (wrong := values[(values >= LABEL_COUNT) & (values != UNLABELLED)]).size:
        raise InputError(
            f"{path}: holds the value {wrong[0]}, where labels are 0 to {LABEL_COUNT - 1}, and {UNLABELLED}"
        )
    return np.where(colours[..., 3] > 0, values, UNLABELLED).astype(np.uint8)


def eyes_from_labels(labels: Pixels) -> Eyes | None:
    """Landmarks from the two largest corneas, if there are two."""
    cornea = cv2.morphologyEx(
        np.isin(labels, (Label.IRIS, Label.SCLERA)).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)
    )
    _, blobs, statistics, centres = cv2.connectedComponentsWithStats(cornea)
    largest = sorted(1 + np.argsort(statistics[1:, cv2.CC_STAT_AREA])[-2:], key=lambda blob: centres[blob, 0])
    if len(largest) < 2 or np.ptp(centres[largest, 0]) < 1.3 * statistics[largest, cv2.CC_STAT_WIDTH].max():
        return None
    return Eyes(
        np.array([_landmarks(blobs == blob, labels, outward) for blob, outward in zip(largest, (-1, 1), strict=True)])
    )


def _landmarks(cornea: Pixels, labels: Pixels, outward: int) -> Floats:
    points, iris = np.argwhere(cornea)[:, ::-1], np.argwhere(cornea & (labels == Label.IRIS))[:, ::-1]
    reaches = (outward * points[:, 0], -outward * points[:, 0], -points[:, 1], points[:, 1])
    return np.array(
        [
            *(points[reach == reach.max()].mean(axis=0) for reach in reaches),
            (iris if len(iris) else points).mean(axis=0),
        ]
    )
