"""Closes the eyes of a photograph by pulling the upper lids down."""

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.locate.eyes import Landmark

# In eye half-widths: the lash line, which moves whole, and the skin above it, which stretches.
LASH_LINE, LID_SKIN = 0.12, 0.3


def close_eye(image: Pixels, landmarks: Floats, rng: np.random.Generator) -> None:
    """Changes the picture and one eye's (landmark, xy) in place."""
    outer, inner, top, bottom = (complex(*point) for point in landmarks[: Landmark.IRIS])
    centre = (outer + inner) / 2
    half = (outer - inner) / 2 if outer.real > inner.real else (inner - outer) / 2
    reach = int(1.5 * abs(half)) + 2
    rows = np.arange(max(int(centre.imag) - reach, 0), min(int(centre.imag) + reach, image.shape[0]))
    columns = np.arange(max(int(centre.real) - reach, 0), min(int(centre.real) + reach, image.shape[1]))
    if not (rows.size and columns.size and abs(half) > 1):
        return
    local = (columns + 1j * rows[:, None] - centre) / half
    along, down = local.real, local.imag
    arch = np.clip(1 - (along / 1.1) ** 2, 0, 1) ** 0.8
    upper = (((top - centre) / half).imag - 0.04) * arch
    lower = (((bottom - centre) / half).imag + rng.uniform(0, 0.08)) * arch
    hinge = upper - LASH_LINE - LID_SKIN
    stretched = np.clip((down - hinge) / np.maximum(lower - LASH_LINE - hinge, 1e-3), 0, 1)
    pulled = centre + half * (local - 1j * (lower - upper) * stretched * (down < lower))
    lid = cv2.remap(
        image,
        pulled.real.astype(np.float32),
        pulled.imag.astype(np.float32),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    # A shut lid catches the light, where the crease that it was stretched from lay in shadow.
    lit = np.sin(np.pi * stretched) * arch * rng.uniform(0.2, 0.9)
    skin = np.percentile(lid, rng.uniform(45, 80), axis=(0, 1))
    image[np.ix_(rows, columns)] = lid + (lit if image.ndim == 2 else lit[..., None]) * (skin - lid)
    landmarks[Landmark.TOP] = landmarks[Landmark.BOTTOM]
