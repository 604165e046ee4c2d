"""Simulated print attacks: a photograph is held to the camera, and handled in ways that might pass for a blink."""

from collections.abc import Iterator

import cv2
import numpy as np

from perigate.capture.source import Frame
from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, Window, cut
from perigate_training.augment.canvas import Canvas, noise, oval

ATTACKS = ("still", "waved", "bent", "tilted", "flickered", "blurred", "finger", "fingertips", "patches")
SIZE, FRAME_RATE = (400, 300), 30


def print_attack(photograph: Pixels, axis: Axis, attack: str, frames: int, rng: np.random.Generator) -> Iterator[Frame]:
    """Each trick comes in short bursts of growing strength, as someone who is probing the check would try it."""
    window = Window(*SIZE, unit=rng.uniform(50, 120), origin=(SIZE[0] / 2, 0.4 * SIZE[1]))
    sheet = cut(photograph, axis.place(window), SIZE).astype(np.float32)
    period, length, pace = rng.integers(9, 14), rng.integers(2, 6), rng.uniform(0.1, 0.3)
    for number in range(frames):
        phase = (number + period - 6) % period
        strength = (
            (0.3 + 0.7 * number / frames) * np.sin(np.pi * (phase + 0.5) / length) ** 0.5
            if phase < length and number > 5
            else 0.0
        )
        image = _handle(sheet, window, attack, strength, rng) if strength else sheet
        sway = (
            window.unit
            * (0.5 if attack == "waved" else 0.02)
            * np.array([np.sin(pace * number), 0.5 * np.cos(1.3 * pace * number)])
        )
        image = cv2.warpAffine(image, np.c_[np.eye(2), sway], SIZE, borderMode=cv2.BORDER_REPLICATE)
        yield Frame(np.clip(image + 2 * noise(image.shape, 0.0, rng), 0, 255).astype(np.uint8), number / FRAME_RATE)


def _handle(sheet: Floats, window: Window, attack: str, strength: float, rng: np.random.Generator) -> Floats:
    x, y = np.meshgrid(np.arange(SIZE[0], dtype=np.float32), np.arange(SIZE[1], dtype=np.float32))
    down, unit = y - window.origin[1], window.unit
    match attack:
        case "waved":
            return cv2.blur(sheet, (1, 1 + int(0.25 * unit * strength)))
        case "bent":  # a fold along the eyes hides them
            return _remap(sheet, x, y + 0.09 * unit * strength * np.tanh(down / (0.03 * unit)))
        case "tilted":
            return _remap(sheet, x, window.origin[1] + down / np.cos(1.25 * strength))
        case "flickered":  # the whole light, or a shadow across the eyes
            band = np.exp(-((down / (0.12 * unit)) ** 2))[..., None] if rng.random() < 0.5 else 1
            return np.asarray(sheet * (1 - 0.85 * strength * band), np.float32)
        case "blurred":
            return cv2.GaussianBlur(sheet, (0, 0), 0.07 * unit * strength)
        case "finger" | "fingertips" | "patches":
            return _cover(Canvas(sheet.copy(), window.from_face, rng), strength, attack)
    return sheet


def _remap(sheet: Floats, x: Floats, y: Floats) -> Floats:
    return cv2.remap(sheet, x, y.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _cover(canvas: Canvas, strength: float, attack: str) -> Floats:
    """Fingers in the very colour of the face, which is the attacker's best case, with a shadow like a lash line."""
    (x, y), unit = canvas.from_face[:, 2].astype(int), canvas.from_face[0, 0]
    skin = canvas.image[y - 4 : y + 4, x - int(0.2 * unit) : x + int(0.2 * unit)].mean(
        axis=(0, 1)
    ) * canvas.rng.uniform(0.8, 1.05)
    half = 0.07 + 0.08 * strength
    fingers = {
        "finger": [oval((0.7, -0.03), 1.6, half, 5)],
        "fingertips": [oval((side, -0.95), half + 0.03, 1.0, 4) for side in (-0.5, 0.5)],
        "patches": [oval((side, -0.01), 0.24, half) for side in (-0.5, 0.5)],  # fingertips with no hand to be seen
    }[attack]
    if attack != "patches":
        shadow = canvas.area(*(finger + np.array([0, 0.03]) for finger in fingers))
        canvas.paint(cv2.blur(shadow, (3, 3)) * 0.6, 0.0)
    canvas.paint(cv2.blur(canvas.area(*fingers), (3, 3)), skin)
    return canvas.image
