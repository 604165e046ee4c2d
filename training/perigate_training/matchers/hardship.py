"""What another day and another camera do to an eye, beyond what any one sitting in the training data shows."""

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.simulation.eyelids import close_eye
from perigate_training.augment.canvas import Canvas, oval
from perigate_training.augment.gaze import turn_eyes


def move_eyes(crop: Pixels, landmarks: Floats, side: int, rng: np.random.Generator) -> Pixels:
    """Sometimes shut, and sometimes looking aside."""
    kind = rng.random()
    if kind < 0.08:
        close_eye(crop := crop.copy(), landmarks[side].copy(), rng)
    elif kind < 0.25:
        turn_eyes(crop := crop.copy(), landmarks.copy(), rng.uniform(-32, 32))
    return crop


def change_light(canvas: Canvas, normals: Floats) -> None:
    """Shine on the skin, shadow in the socket, and other reflections in the eye."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    if rng.random() < 0.3:
        halfway = np.array([rng.normal(0, 0.3), rng.normal(-0.15, 0.25), 1], np.float32)
        shine = np.maximum(normals @ (halfway / np.linalg.norm(halfway)), 0) ** uniform(20, 120)
        canvas.paint(shine * uniform(0.05, 0.4), 235.0)
    if rng.random() < 0.35:
        socket = canvas.area(oval((-0.45, uniform(-0.08, 0.02)), uniform(0.25, 0.4), uniform(0.1, 0.2)))
        canvas.paint(cv2.blur(socket, (13, 11)) * uniform(0.15, 0.65), 0.0)
    if rng.random() < 0.5:
        x, y = uniform(-0.53, -0.47), uniform(-0.02, 0.01)
        canvas.paint(canvas.area(oval((x, y), 0.045, 0.035)) * uniform(0.3, 0.9), uniform(5, 50))
        canvas.paint(canvas.area(oval((x + uniform(-0.03, 0.03), y - 0.01), 0.012, 0.012)) * uniform(0, 1), 250.0)


def change_camera(image: Floats, rng: np.random.Generator) -> Floats:
    """Other colour filters, fewer pixels, and the sharpening with which cheap cameras make up for them."""
    mixing = rng.normal(0, 0.12, (3, 3))
    scale = rng.uniform(0.45, 0.95)
    small = cv2.resize(cv2.blur(image, (2, 2)) if scale < 0.6 else image, None, fx=scale, fy=scale)
    small = cv2.transform(small, np.eye(3) + mixing - mixing.mean(axis=1, keepdims=True))
    if rng.random() < 0.4:
        small = small + (small - cv2.blur(small, (3, 3))) * rng.uniform(0, 1.2)
    return cv2.resize(small, image.shape[1::-1])
