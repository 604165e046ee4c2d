"""Draws what people wear at a door. Outlines are in face coordinates."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from perigate.core.arrays import Floats
from perigate.segment.labels import Label
from perigate_training.augment.canvas import Canvas, noise, oval

# How likely each garment is, in the order in which they are put on.
Wardrobe: TypeAlias = dict[Callable[..., None], float]

# B, G, R: surgical blue, white, theatre green, black, navy, grey.
COMMON_CLOTH = np.array(
    [(225, 195, 145), (238, 238, 238), (165, 195, 120), (40, 38, 38), (110, 60, 30), (150, 150, 150)]
)
MIRROR = np.array([-1.0, 1.0])


def dress(canvas: Canvas, odds: Wardrobe) -> None:
    for garment, probability in odds.items():
        if canvas.rng.random() < probability:
            garment(canvas)


def _shade(canvas: Canvas, colour: Floats) -> Floats:
    return np.asarray(colour if canvas.image.ndim == 3 else colour.mean(), np.float32)


def _cloth(canvas: Canvas) -> Floats:
    rng, shape = canvas.rng, canvas.image.shape
    colour = COMMON_CLOTH[rng.integers(len(COMMON_CLOTH))] if rng.random() < 0.7 else rng.uniform(10, 250, 3)
    folds = noise(shape, (1.0, 3.0, 9.0)[rng.integers(3)], rng) * (0.16 * rng.random() ** 2)
    cloth: Floats = _shade(canvas, colour * rng.uniform(0.55, 1.05)) * (1 + folds)
    return cloth


def mask(canvas: Canvas) -> None:
    uniform = canvas.rng.uniform
    bridge, wide, chin = uniform(0.14, 0.42), uniform(0.95, 1.25), uniform(1.7, 2.1)
    ear = max(bridge + uniform(0, 0.22), 0.3)
    half = np.array(
        [(0.12, bridge), (0.5, (bridge + ear) / 2 + uniform(0, 0.06)), (wide, ear), (0.85 * wide, 1.5), (0.3, chin)]
    )
    cloth = _cloth(canvas)
    canvas.paint(
        canvas.area(np.vstack([half, half[::-1] * MIRROR]) + uniform(-0.02, 0.02, (10, 2))), cloth, Label.BACKGROUND
    )
    if canvas.rng.random() < 0.5:
        pleats = [np.array([(-0.8, y), (0, y + 0.06), (0.8, y)]) for y in ear + np.arange(0.15, 1.1, uniform(0.2, 0.4))]
        canvas.paint(canvas.stroke(pleats, 0.03) * 0.25, 0.0)
        strap = np.array([(wide, ear), (wide + 0.25, ear - 0.3)])
        canvas.paint(canvas.stroke([strap, strap * MIRROR], 0.03), cloth, Label.BACKGROUND)


def hood(canvas: Canvas, top: float | None = None) -> None:
    """A clean-room hood, open around the eyes or around the whole face. Some come down over the brows."""
    uniform = canvas.rng.uniform
    top = uniform(-0.75, -0.17) if top is None else top
    bottom = uniform(0.22, 0.5) if canvas.rng.random() < 0.6 else uniform(1.2, 1.8)
    opening = oval((0, (top + bottom) / 2), uniform(0.92, 1.2), (bottom - top) / 2, uniform(3, 6))
    head = oval((0, 0.5), uniform(1.4, 1.9), uniform(2.1, 2.8), 2.6)
    canvas.paint(canvas.area(head, opening), _cloth(canvas), Label.BACKGROUND)


def cap(canvas: Canvas, rim: float | None = None) -> None:
    uniform = canvas.rng.uniform
    rim = uniform(-0.65, -0.16) if rim is None else rim
    x = np.linspace(-1.35, 1.35, 9)
    edge = np.stack([x, rim + uniform(-0.03, 0.12) * x**2 + uniform(-0.04, 0.04) * x], axis=1)
    crown = np.array([(1.4, -1.1), (0.8, -1.8), (-0.8, -1.8), (-1.4, -1.1)])
    canvas.paint(canvas.area(np.vstack([edge, crown])), _cloth(canvas), Label.BACKGROUND)


def _rims(canvas: Canvas, lenses: list[Floats], arms: list[Floats], width: float, brightness: float) -> None:
    """Tinted lenses in a frame."""
    uniform = canvas.rng.uniform
    canvas.paint(canvas.area(*lenses) * uniform(0, 0.2), uniform(20, 230))
    frame = np.maximum(canvas.stroke(lenses, width, closed=True), canvas.stroke(arms, width))
    canvas.paint(frame * uniform(0.7, 1), _shade(canvas, brightness * uniform(0.7, 1.1, 3)), Label.GLASSES)


def glasses(canvas: Canvas) -> None:
    uniform = canvas.rng.uniform
    half_width, half_height, drop = uniform(0.34, 0.44), uniform(0.17, 0.33), uniform(0, 0.11)
    lens = oval((0.52, drop), half_width, half_height, uniform(2, 4.5))
    shift, level = np.array([uniform(-0.07, 0.07), 0]), drop - half_height / 2
    arm = np.array([(0.5 + half_width, level), (1.2, level - 0.03)])
    bridge = np.array([(half_width - 0.54, level), (0, level - 0.03), (0.54 - half_width, level)])
    brightness = uniform(10, 70) if canvas.rng.random() < 0.65 else uniform(70, 220)
    arms = [arm + shift, arm * MIRROR + shift, bridge + shift]
    _rims(canvas, [lens + shift, lens * MIRROR + shift], arms, uniform(0.01, 0.055), brightness)


def goggles(canvas: Canvas) -> None:
    uniform = canvas.rng.uniform
    half_width = uniform(1.0, 1.25)
    visor = oval((0, uniform(-0.06, 0.04)), half_width, uniform(0.32, 0.5), uniform(3, 6))
    visor[:, 1] -= (visor[:, 1] > 0) * uniform(0.1, 0.3) * np.exp(-((visor[:, 0] / 0.2) ** 2))
    strap = np.array([(half_width, -0.05), (1.45, -0.08)])
    _rims(canvas, [visor], [strap, strap * MIRROR], uniform(0.02, 0.1), uniform(20, 235))
    if canvas.rng.random() < 0.5:
        glare(canvas)


def glare(canvas: Canvas) -> None:
    uniform = canvas.rng.uniform
    x, y, size = uniform(0.25, 0.75), uniform(-0.2, 0.2), (uniform(0.03, 0.17), uniform(0.02, 0.09), uniform(2, 5))
    spots = canvas.area(oval((x, y), *size), oval((x - uniform(0.9, 1.1), y), *size))
    canvas.paint(cv2.blur(spots, (3, 3)) * uniform(0.25, 0.85), 250.0)


def patch(canvas: Canvas, x: float) -> None:
    """Hides the eye at `x` behind cloth, or behind something the colour of the face, such as a hand."""
    uniform = canvas.rng.uniform
    outline = oval((x * uniform(1, 1.2), uniform(-0.05, 0.05)), uniform(0.36, 0.55), uniform(0.22, 0.8), uniform(2, 5))
    hand = canvas.image.mean(axis=(0, 1)) * (uniform(0.8, 1.3) + 0.08 * noise(canvas.image.shape, 3.0, canvas.rng))
    canvas.paint(canvas.area(outline), hand if canvas.rng.random() < 0.3 else _cloth(canvas), Label.BACKGROUND)


def sunglasses(canvas: Canvas) -> None:
    """From a light tint to black or mirrored, with the surroundings reflected."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    half_width, half_height, drop = uniform(0.3, 0.48), uniform(0.17, 0.36), uniform(0, 0.12)
    lens = oval((0.52, drop), half_width, half_height, uniform(2, 4.5)) + np.array([uniform(-0.04, 0.04), 0])
    shade = uniform(5, 45) if rng.random() < 0.75 else uniform(45, 170)
    reflections = np.exp(noise(canvas.image.shape, (1.0, 3.0, 9.0)[rng.integers(3)], rng) * 0.8 * rng.random() ** 2)
    tint = _shade(canvas, shade * uniform(0.75, 1.25, 3)) * reflections
    canvas.paint(canvas.area(lens, lens * MIRROR) * min(uniform(0.5, 1.2), 1), tint, Label.GLASSES)
    arm = np.array([(0.5 + half_width, drop - half_height / 2), (1.2, -0.1)])
    bridge = np.array([(-0.2, -0.05), (0, -0.08), (0.2, -0.05)])
    _rims(canvas, [lens, lens * MIRROR], [arm, arm * MIRROR, bridge], uniform(0.01, 0.08), uniform(10, 120))
    dress(canvas, {glare: 0.2})
