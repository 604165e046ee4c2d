"""Turns observations into what the gallery keeps, and back."""

from dataclasses import replace

import cv2
import numpy as np

from perigate.capture.pictures import decode_picture
from perigate.core.arrays import Pixels
from perigate.core.errors import DamagedError
from perigate.core.geometry import Window, cut, invert, transform
from perigate.gallery.store import StoredLook
from perigate.locate.eyes import Eyes, Landmark
from perigate.locate.locator import SMALLEST_DISTANCE
from perigate.pipeline import Observation, Pipeline
from perigate.recognise.embedding import Embedding

# Wider than any region, so that a later model may look further; it stops above the mouth.
CROP = Window(352, 192, unit=128, origin=(175.5, 107.5))
JPEG_QUALITY = 95
# In eye distances. A locator that moves the eyes further than this has found something else.
FURTHEST_CORRECTION = 0.2


def make_look(embedding: Embedding, observation: Observation) -> StoredLook:
    placement = observation.eyes.axis.place(CROP)
    crop = cut(observation.image, placement, CROP.size)
    jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    landmarks = transform(invert(placement), observation.eyes.landmarks)
    return StoredLook(jpeg, landmarks, embedding.describe(observation.rois))


def revisit(pipeline: Pipeline, look: StoredLook) -> Observation:
    """If this bundle's locator misses the eyes, the stored landmarks stand, so that nobody is lost."""
    image = decode_picture(look.crop) if isinstance(look.crop, bytes) else None
    if image is None:
        raise DamagedError("a stored picture is damaged or too large")
    stored = Eyes(look.landmarks.astype(float))
    if not _are_sound(stored, image):
        raise DamagedError("a stored picture's landmarks are damaged")
    found = pipeline.locator.settle(image, stored.axis)
    if found and found.axis.offset_from(stored.axis) < FURTHEST_CORRECTION:
        return pipeline.observe(image, found)
    return pipeline.observe(image, stored)


def _are_sound(eyes: Eyes, image: Pixels) -> bool:
    height, width = image.shape[:2]
    complete = eyes.landmarks.shape[1] == len(Landmark)
    within_picture = np.all((eyes.landmarks >= 0) & (eyes.landmarks <= (width, height)))
    return bool(complete and within_picture and eyes.axis.length >= SMALLEST_DISTANCE)


def renew(pipeline: Pipeline, embedding: Embedding, look: StoredLook) -> StoredLook:
    """The look with its template remade from its crop."""
    return replace(look, template=embedding.describe(revisit(pipeline, look).rois))
