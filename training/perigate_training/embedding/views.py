"""Endless new views of a portrait's band, as another day would show it: turned, dressed, relit and photographed."""

from collections.abc import Sequence

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import compose, cut, invert
from perigate.recognise.embedding import BAND
from perigate_training.augment import head, wear
from perigate_training.augment.camera import change_camera, dim, photograph
from perigate_training.augment.canvas import Canvas
from perigate_training.embedding.portraits import CROP, Portrait
from perigate_training.embedding.student import POINTS

WARDROBE: wear.Wardrobe = {wear.mask: 0.5, wear.hood: 0.15, wear.cap: 0.05, wear.goggles: 0.03}
# Of spectacles: that a wearer takes theirs off, that anyone without borrows a real pair, and that those then glare.
TAKEN_OFF_ODDS, BORROWED_ODDS, GLARE_ODDS = 0.4, 0.27, 0.3
# Lenses shrink the eyes behind them, or enlarge them a little, by up to these shares.
LENS_POWER = (-0.03, 0.1)
GREY_ODDS, DIM_ODDS = 0.08, 0.04
LUMA = np.array([0.114, 0.587, 0.299])
# Radians. A picture that is turned already is turned little further.
YAW_IF_TURNED, YAW_IF_FRONTAL, PITCH = 0.035, 0.1, 0.065
TURNS = 200
# The locator's error, in radians, in scale and in eye distances.
ROLL, SCALE, SHIFT = 0.02, 0.025, 0.012


def _bump(x: float, y: float, width: float, height: float) -> Floats:
    """On both sides of the face."""
    shape: Floats = np.exp(-(((np.abs(POINTS[..., 0]) - x) / width) ** 2) - ((POINTS[..., 1] - y) / height) ** 2)
    return shape


# Displacements in eye distances for one standard deviation of: lifting the brows, knitting them, widening the eyes,
# raising the cheeks in a smile, and glancing sideways.
_STILL, _INWARDS = np.zeros(POINTS.shape[:2]), -np.sign(POINTS[..., 0])
EXPRESSIONS = np.stack(
    [
        np.dstack([_STILL, 0.011 * _bump(0.5, -0.33, 0.6, 0.2)]),
        np.dstack([0.004 * _INWARDS * _bump(0.2, -0.25, 0.25, 0.15), 0.006 * _bump(0.2, -0.25, 0.25, 0.15)]),
        np.dstack([_STILL, 0.085 * POINTS[..., 1] * _bump(0.5, 0, 0.25, 0.12)]),
        np.dstack([_STILL, 0.006 * _bump(0.55, 0.14, 0.35, 0.11)]),
        np.dstack([0.012 * _bump(0.5, -0.01, 0.16, 0.06), _STILL]),
    ],
    axis=-1,
).astype(np.float32)
_FROM_EYE = np.dstack([POINTS[..., 0] + 0.5 * _INWARDS, POINTS[..., 1]])
THROUGH_LENSES = (_FROM_EYE * _bump(0.5, 0, 0.45, 0.3)[..., None]).astype(np.float32)


def plain_band(crop: Pixels) -> Pixels:
    return cut(crop, compose(CROP.from_face, invert(BAND.from_face)), BAND.size)


class Views:
    """The portraits lend their spectacles."""

    def __init__(self, portraits: Sequence[Portrait], seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._frames = [each.spectacles.factor for each in portraits if each.spectacles and each.frontal]
        self._turns = [[_random_turn(yaw, rng) for _ in range(TURNS)] for yaw in (YAW_IF_TURNED, YAW_IF_FRONTAL)]

    def draw(self, portrait: Portrait, rng: np.random.Generator) -> Pixels:
        turn = self._turns[portrait.frontal][rng.integers(TURNS)]
        canvas = self._pose(portrait, turn, rng)
        wear.dress(canvas, WARDROBE)
        # Studio portraits can bear harsher light and cameras than snapshots, which have had their share.
        harshness = 0.5 if portrait.photograph.named else 0.5 * rng.random()
        if rng.random() < harshness / 2:
            canvas.image *= head.shading(turn.normals, rng)[..., None]
        saturation = 0.0 if rng.random() < GREY_ODDS else rng.uniform(0.7, 1.3)
        image = cv2.transform(canvas.image, saturation * np.eye(3) + (1 - saturation) * LUMA)
        if rng.random() < harshness / 2:
            image = change_camera(image, rng)
        if rng.random() < DIM_ODDS:
            image = dim(image, rng.uniform(0.15, 0.5), rng)
        return photograph(image, rng, harshness=0.8 * harshness, softest=1 + harshness / 2)

    def _pose(self, portrait: Portrait, turn: head.Turn, rng: np.random.Generator) -> Canvas:
        own, crop = portrait.spectacles, portrait.crop
        if own and rng.random() < TAKEN_OFF_ODDS:
            crop = own.bare
            own = None
        mirror = rng.choice((-1, 1))
        expression = EXPRESSIONS.reshape(-1, EXPRESSIONS.shape[-1]) @ rng.standard_normal(EXPRESSIONS.shape[-1], "f")
        source = turn.source + expression.reshape(POINTS.shape)
        borrows = not own and self._frames and rng.random() < BORROWED_ODDS
        if borrows:
            source += THROUGH_LENSES * rng.uniform(*LENS_POWER)
        canvas = Canvas(_render(crop, source, mirror, rng), BAND.from_face, rng)
        if borrows:
            frames = self._frames[rng.integers(len(self._frames))].astype(np.float32)
            canvas.image *= _render(frames, turn.source, mirror, rng)
            wear.dress(canvas, {wear.glare: GLARE_ODDS})
        return canvas


def _random_turn(spread: float, rng: np.random.Generator) -> head.Turn:
    yaw, pitch = rng.normal(0, (spread, PITCH))
    return head.turn(head.random_depth(rng), yaw, pitch, POINTS)


def _render(crop: Pixels, source: Floats, mirror: int, rng: np.random.Generator) -> Floats:
    """Sample a crop at the face coordinates `source`, misplaced as the locator would."""
    roll, scale = rng.normal(0, ROLL), np.exp(rng.normal(0, SCALE))
    linear = scale * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    misplacement = np.column_stack([linear, rng.normal(0, SHIFT, 2)])
    places = cv2.transform(source, compose(CROP.from_face * (mirror, 1, 1), misplacement))
    image = cv2.remap(crop, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return image.astype(np.float32, copy=False)
