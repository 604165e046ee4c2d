"""A generic 3-D head, to turn and relight a photograph of the eye region. All in face coordinates."""

from dataclasses import dataclass

import cv2
import numpy as np

from perigate.core.arrays import Floats

# The head is sampled on this grid, whose spacing is one pixel of a typical crop.
X = np.linspace(-1.6, 1.6, 257)
Y = np.linspace(-1.1, 0.8, 153)
SPACING = float(X[1] - X[0])


@dataclass(frozen=True)
class Turn:
    """For each point of a turned head: where it lay before, as (row, column, xy), and its unit normal."""

    source: Floats
    normals: Floats


def random_depth(rng: np.random.Generator) -> Floats:
    """Height towards the camera, zero at the corneas."""
    uniform = rng.uniform
    x, y = np.abs(X)[None], Y[:, None]

    def bump(centre_x: float, centre_y: float, width: float, height: float) -> Floats:
        shape: Floats = np.exp(-(((x - centre_x) / width) ** 2) - ((y - centre_y) / height) ** 2)
        return shape

    skull = (
        uniform(0.7, 1.0) * np.sqrt(np.clip(1 - (x / uniform(1.12, 1.25)) ** 2, 0.01, 1))
        - 0.25 * np.minimum(y + 0.3, 0) ** 2
    )
    nose = np.exp(-((x / 0.16) ** 2)) * uniform(0.2, 0.5) * np.clip(y + 0.12, 0, 0.7)
    socket = -uniform(0.08, 0.24) * bump(0.4, -0.03, 0.3, 0.19)
    depth = (
        skull
        + nose
        + socket
        + uniform(0.04, 0.09) * bump(0.5, 0, 0.17, 0.13)
        + uniform(0.01, 0.08) * bump(0.4, -0.3, 0.45, 0.13)
    )
    level: Floats = depth - depth[np.abs(Y).argmin(), np.abs(X - 0.5).argmin()]
    return level


def turn(depth: Floats, yaw: float, pitch: float, points: Floats) -> Turn:
    """Turn the head, scale it back to one unit between the eyes, and look up `points` (row, column, xy) on it."""
    # A running maximum hides what the turn folds behind the nose or the temple.
    moved_x = X + np.tan(yaw) * depth
    moved_x = (
        np.maximum.accumulate(moved_x, axis=1) if yaw > 0 else np.minimum.accumulate(moved_x[:, ::-1], axis=1)[:, ::-1]
    )
    source_x = np.array([np.interp(X, row, X) for row in moved_x])
    turned_depth = np.array([np.interp(at, X, row) for at, row in zip(source_x, depth, strict=True)])
    moved_y = np.maximum.accumulate((Y[:, None] * np.cos(pitch) + np.sin(pitch) * turned_depth) / np.cos(yaw))
    source_y = np.array([np.interp(Y, column, Y) for column in moved_y.T]).T
    y = _sample(source_y, points)
    source = np.dstack([_sample(source_x, np.dstack([points[..., 0], y])), y])
    slope_y, slope_x = np.gradient(depth, SPACING)
    normals = _sample(np.dstack([-slope_x, -slope_y, np.ones_like(depth)]), source)
    return Turn(source, normals / np.linalg.norm(normals, axis=2, keepdims=True))


def _sample(values: Floats, points: Floats) -> Floats:
    indices = ((points - (X[0], Y[0])) / SPACING).astype(np.float32)
    return cv2.remap(
        values.astype(np.float32), indices[..., 0], indices[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def shading(normals: Floats, rng: np.random.Generator) -> Floats:
    """A factor per pixel for a lamp to one side or overhead, over ambient light."""
    lamp = np.array([rng.normal(0, 0.9), rng.normal(-0.3, 0.6), rng.uniform(0.2, 1)], np.float32)
    direct = np.maximum(normals @ (lamp / np.linalg.norm(lamp)), 0)
    light = direct + rng.uniform(0.15, 1.0)
    factor: Floats = light / light.mean()
    return factor
