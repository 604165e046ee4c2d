"""Simulated views of faces and of places without any, for both of the locator's networks."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats
from perigate.core.geometry import Axis, Side, Window, compose, cut, invert, to_grey, transform
from perigate.locate.eyes import Eyes, Landmark
from perigate.simulation.eyelids import close_eye
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas, oval
from perigate_training.augment.gaze import turn_eyes
from perigate_training.data.faces import Face

WARDROBE: wear.Wardrobe = {wear.mask: 0.4, wear.glasses: 0.1, wear.hood: 0.15, wear.cap: 0.1, wear.goggles: 0.14}


@dataclass(frozen=True, eq=False)
class View:
    """A face in a window: the canvas, the landmarks in its pixels, and which eyes can be seen."""

    canvas: Canvas
    landmarks: Floats
    visible: Floats


def random_axis(middle: Floats, length: float, roll: float) -> Axis:
    return Axis((float(middle[0]), float(middle[1])), (length * float(np.cos(roll)), length * float(np.sin(roll))))


class Scenes:
    def __init__(self, faces: list[Face], backgrounds: list[Path]) -> None:
        self.faces = faces
        self.portraits = [to_grey(read_picture(face.path)) for face in faces]
        self.backgrounds = [to_grey(read_picture(path)) for path in backgrounds]

    def background(self, window: Window, rng: np.random.Generator) -> Floats:
        image = self.backgrounds[rng.integers(len(self.backgrounds))]
        length = window.unit * np.exp(rng.uniform(-0.7, 1.3))
        roll = rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
        axis = random_axis(rng.uniform(0.15, 0.85, 2) * image.shape[::-1], length, roll)
        crop = cut(image, axis.place(window), window.size).astype(np.float32)
        return 255 - crop if rng.random() < 0.2 else crop[:, ::-1].copy() if rng.random() < 0.5 else crop

    def face(self, window: Window, target: Axis, rng: np.random.Generator, surround: Floats | None) -> View:
        """A dressed face with its eyes near `target`. It is pasted on `surround`, or has its edge repeated."""
        number = rng.integers(len(self.faces))
        image, landmarks = self.portraits[number], self.faces[number].landmarks.copy()
        from_face = Eyes(landmarks).axis.from_face
        if rng.random() < 0.13:
            image = image.copy()
            for side in list(Side) if rng.random() < 0.85 else [Side(int(rng.integers(2)))]:
                close_eye(image, landmarks[side], rng)
        elif rng.random() < 0.25:  # nearly everyone in a portrait looks into the camera
            turn_eyes(image := image.copy(), landmarks, rng.uniform(-32, 32))
        mirrored = rng.random() < 0.5
        distortion = np.array([[-1 if mirrored else 1, rng.normal(0, 0.04), 0], [0, np.exp(rng.normal(0, 0.08)), 0]])
        to_window = compose(compose(target.from_face, distortion), invert(from_face))
        picture = cut(image, invert(to_window), window.size).astype(np.float32)
        canvas = Canvas(picture, target.from_face, rng)
        wear.dress(canvas, WARDROBE)
        visible = np.ones(len(Side))
        if rng.random() < 0.07:
            hidden = Side(int(rng.integers(2)))
            wear.patch(canvas, hidden - 0.5)
            visible[hidden] = 0
        if surround is not None:
            canvas.paint(1 - _kept_part(canvas), surround)
        landmarks = transform(to_window, landmarks)
        return View(canvas, landmarks[::-1].copy() if mirrored else landmarks, visible)


def _kept_part(canvas: Canvas) -> Floats:
    """A head, or a strip that holds little more than the eyes."""
    uniform = canvas.rng.uniform
    if canvas.rng.random() < 0.6:
        return cv2.blur(canvas.area(oval((0, 0.4), uniform(1.2, 2.4), uniform(1.7, 3), uniform(2, 6))), (2, 2))
    left, right, top, bottom = -uniform(0.85, 1.6), uniform(0.85, 1.6), -uniform(0.3, 1.0), uniform(0.2, 0.7)
    tilt = random_axis(np.zeros(2), 1, canvas.rng.normal(0, 0.07)).from_face
    return canvas.area(transform(tilt, np.array([(left, top), (right, top), (right, bottom), (left, bottom)])))


def openness(landmarks: Floats) -> Floats:
    """Each eye's height over its width."""
    height = np.linalg.norm(landmarks[:, Landmark.TOP] - landmarks[:, Landmark.BOTTOM], axis=1)
    ratio: Floats = height / np.linalg.norm(landmarks[:, Landmark.OUTER] - landmarks[:, Landmark.INNER], axis=1)
    return ratio


def grey_surround(window: Window, level: float) -> Floats:
    return np.full((window.height, window.width), level, np.float32)
