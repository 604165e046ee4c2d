"""Draws a segmentation on its picture."""

import math

import cv2

from perigate.core.arrays import Pixels
from perigate.segment.labels import LABEL_COUNT, PALETTE, Label
from perigate.segment.segmenter import Segmentation

OPACITY = 0.5
WHITE, RED = (255, 255, 255), (0, 0, 255)


def tint(image: Pixels, labels: Pixels) -> Pixels:
    """Skin and what is not labelled stay clear, as in the paper's figures."""
    result = image.copy()
    shown = (labels != Label.SKIN) & (labels < LABEL_COUNT)
    result[shown] = (1 - OPACITY) * image[shown] + OPACITY * PALETTE[labels[shown], ::-1]
    return result


def draw_overlay(image: Pixels, segmentation: Segmentation, labels: Pixels | None = None) -> Pixels:
    """Labels, ellipses and cornea centres. Pass `labels` if they are at hand at the picture's size."""
    result = tint(image, segmentation.labels_in_frame(image.shape) if labels is None else labels)
    thickness = max(1, round(segmentation.eyes.axis.length / 200))
    for eye in segmentation.parts:
        for ellipse in filter(None, (eye.iris, eye.cornea, eye.brow)):
            box = (
                (ellipse.x, ellipse.y),
                (2 * ellipse.half_major, 2 * ellipse.half_minor),
                math.degrees(ellipse.angle),
            )
            cv2.ellipse(result, box, WHITE, thickness, cv2.LINE_AA)
        cv2.circle(result, (round(eye.centre[0]), round(eye.centre[1])), 2 * thickness, RED, cv2.FILLED, cv2.LINE_AA)
    return result
