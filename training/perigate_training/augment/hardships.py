"""What leaves a picture of eyes saying little about who it is. Each runs from harmless to ruinous."""

from collections.abc import Callable

import cv2
import numpy as np

from perigate.core.vocabulary import Reason
from perigate_training.augment import wear
from perigate_training.augment.camera import dim
from perigate_training.augment.canvas import Canvas, noise


def _eye_distance(canvas: Canvas) -> float:
    return float(np.hypot(*canvas.from_face[:, 0]))


def brows_covered(canvas: Canvas) -> None:
    garment = wear.hood if canvas.rng.random() < 0.6 else wear.cap
    garment(canvas, canvas.rng.uniform(-0.35, -0.06))


def fogged(canvas: Canvas) -> None:
    """Goggles that are misted, or that mirror a lamp."""
    visor = cv2.blur(canvas.area(np.array([(-1.05, -0.3), (1.05, -0.3), (1.05, 0.3), (-1.05, 0.3)])), (7, 7))
    canvas.paint(visor * canvas.rng.random(), cv2.blur(canvas.image, (15, 15)))
    canvas.paint(visor * canvas.rng.uniform(0.2, 0.9), canvas.rng.uniform(150, 250))


def blurred(canvas: Canvas) -> None:
    """By focus, by movement, or by too few pixels."""
    kind, pixels = canvas.rng.random(), _eye_distance(canvas) * canvas.rng.uniform(0.01, 0.08)
    if kind < 0.6:
        canvas.image = cv2.GaussianBlur(canvas.image, (0, 0), pixels)
    elif kind < 0.85:
        streak = 2 * round(2 * pixels) + 1
        canvas.image = cv2.blur(canvas.image, (streak, 1) if canvas.rng.random() < 0.6 else (1, streak))
    else:
        small = cv2.resize(canvas.image, None, fx=0.5 / pixels, fy=0.5 / pixels, interpolation=cv2.INTER_AREA)
        canvas.image = cv2.resize(small, canvas.image.shape[1::-1], interpolation=int(canvas.rng.integers(2)))


def overexposed(canvas: Canvas) -> None:
    canvas.image = np.minimum(canvas.image * np.float32(np.exp(canvas.rng.uniform(0.2, 1.9))), 255)


def dark(canvas: Canvas) -> None:
    canvas.image = dim(canvas.image, np.exp(canvas.rng.uniform(-3.6, -0.9)), canvas.rng)


def grainy(canvas: Canvas) -> None:
    rng, shape = canvas.rng, canvas.image.shape
    coarseness = (0.0, 0.0, 0.7)[rng.integers(3)]
    colours = [noise(shape, coarseness, rng) for _ in range(3 if rng.random() < 0.5 else 1)]
    canvas.image += np.dstack(colours) * np.float32(np.exp(rng.uniform(0.7, 3.4)))


def compressed(canvas: Canvas) -> None:
    settings = [cv2.IMWRITE_JPEG_QUALITY, int(canvas.rng.integers(4, 50))]
    jpeg = cv2.imencode(".jpg", canvas.image.clip(0, 255).astype(np.uint8), settings)[1]
    canvas.image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.float32)


# In the order in which light meets them, with how likely each is, and the name by which a picture is then refused.
HARDSHIPS: dict[Callable[[Canvas], None], tuple[float, Reason]] = {
    wear.sunglasses: (0.15, Reason.COVERED),
    brows_covered: (0.15, Reason.COVERED),
    fogged: (0.03, Reason.COVERED),
    blurred: (0.35, Reason.BLURRED),
    overexposed: (0.12, Reason.BLURRED),
    dark: (0.14, Reason.DARK),
    grainy: (0.25, Reason.BLURRED),
    compressed: (0.08, Reason.BLURRED),
}
