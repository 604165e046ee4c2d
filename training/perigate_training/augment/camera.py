"""What light, lenses and sensors do to a picture."""

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate_training.augment.canvas import noise


def photograph(scene: Floats, rng: np.random.Generator, *, harshness: float = 1.0, softest: float = 2.0) -> Pixels:
    """Expose a float32 scene. `softest` is the largest factor by which resolution is lost."""
    uniform, size = rng.uniform, (scene.shape[1], scene.shape[0])
    light = np.exp(noise(scene.shape, 24.0, rng) * (0.3 * harshness * rng.random()) + harshness * uniform(-0.7, 0.3))
    if scene.ndim == 3:
        light = light * np.exp(harshness * rng.normal(0, 0.1, 3)).astype(np.float32)
    image = cv2.pow(np.maximum(scene * light / 200, 1e-4), float(np.exp(harshness * uniform(-0.4, 0.4)))) * 200
    if rng.random() < 0.5:
        shrink = 1 / uniform(1, softest)
        image = cv2.resize(cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), size)
    if rng.random() < 0.1 * harshness:
        image = cv2.blur(image, (3, 1) if rng.random() < 0.6 else (1, 3))
    grain = noise(scene.shape, (0.0, 0.7)[rng.integers(2)], rng) * (6 * harshness * rng.random() ** 3)
    exposed: Pixels = np.clip(image + grain, 0, 255).astype(np.uint8)
    return exposed


def change_camera(image: Floats, rng: np.random.Generator) -> Floats:
    """Other colour filters, fewer pixels, and the sharpening with which cheap cameras make up for them."""
    mixing = rng.normal(0, 0.12, (3, 3))
    scale = rng.uniform(0.45, 0.95)
    small = cv2.resize(cv2.blur(image, (2, 2)) if scale < 0.6 else image, None, fx=scale, fy=scale)
    small = cv2.transform(small, np.eye(3) + mixing - mixing.mean(axis=1, keepdims=True))
    if rng.random() < 0.4:
        small = small + (small - cv2.blur(small, (3, 3))) * rng.uniform(0, 1.2)
    return cv2.resize(small, image.shape[1::-1])


def dim(scene: Floats, share: float, rng: np.random.Generator) -> Floats:
    """A share of the light, often under the veil that a bright doorway behind the person throws into the lens."""
    veil = rng.uniform(0, 35) if rng.random() < 0.5 else 0.0
    dimmed: Floats = scene * np.float32(share) + np.float32(veil) + noise(scene.shape, 0.0, rng) * rng.uniform(0, 2)
    return dimmed
