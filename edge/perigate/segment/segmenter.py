"""From a strip to labels, and to what they say of each eye."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from perigate.bundle import CLASSIFIERS, SEGMENTER, Bundle
from perigate.core.arrays import Floats, Integers, Mask, Pixels, Point
from perigate.core.geometry import Side, transform
from perigate.core.kernel import kernel
from perigate.core.vocabulary import EyeState
from perigate.locate.eyes import Eyes, corner_midpoints
from perigate.segment.classifiers import UNIT_COST, PixelClassifiers
from perigate.segment.components import BOXES, BROW, CORNEA, IRIS, KINDS
from perigate.segment.features import FeatureSet
from perigate.segment.hough import VOTES
from perigate.segment.labels import LABEL_COUNT, UNLABELLED, Label
from perigate.segment.mrf import Field, Solution, Weights
from perigate.segment.propagation import LARGEST, best_labels
from perigate.segment.strip import HEIGHT, STRIP, WIDTH, Strip

# In the strip's pixels. Three corneas in four are larger; the rest are mostly blurred, squinting or behind glare.
WHOLE_CORNEA = 200
IRIS_LABEL, SCLERA_LABEL = int(Label.IRIS), int(Label.SCLERA)


@dataclass(frozen=True)
class Ellipse:
    """In the frame's pixels. `angle` is the major axis's, in radians from x towards y."""

    x: float
    y: float
    half_major: float
    half_minor: float
    angle: float

    def scaled(self, factor: float) -> "Ellipse":
        return Ellipse(factor * self.x, factor * self.y, factor * self.half_major, factor * self.half_minor, self.angle)


@dataclass(frozen=True)
class EyeParts:
    """`centre` is the cornea's centre of mass in the frame or, with no cornea, the point between the eye's corners."""

    state: EyeState
    centre: Point
    iris: Ellipse | None
    cornea: Ellipse | None
    brow: Ellipse | None

    def scaled(self, factor: float) -> "EyeParts":
        x, y = self.centre
        iris, cornea, brow = (shape.scaled(factor) if shape else None for shape in (self.iris, self.cornea, self.brow))
        return EyeParts(self.state, (factor * x, factor * y), iris, cornea, brow)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """`labels` is the strip's, and `beliefs` the costs behind them. `parts` is indexed by side."""

    eyes: Eyes
    labels: Pixels
    beliefs: Integers
    parts: tuple[EyeParts, ...]

    def scaled(self, factor: float) -> "Segmentation":
        """For the same frame, resized."""
        eyes = replace(self.eyes, landmarks=self.eyes.landmarks * factor)
        return replace(self, eyes=eyes, parts=tuple(eye.scaled(factor) for eye in self.parts))

    def labels_in_frame(self, shape: tuple[int, ...]) -> Pixels:
        """Labels at the frame's own size. Beliefs are interpolated, not labels, which keeps outlines smooth."""
        labels = np.full(shape[:2], UNLABELLED, np.uint8)
        placement = self.eyes.axis.place(STRIP)
        corners = transform(placement, np.array([(-1, -1), (WIDTH, -1), (-1, HEIGHT), (WIDTH, HEIGHT)]))
        size_of_frame = shape[1::-1]
        left, top = np.clip(corners.min(axis=0), 0, size_of_frame).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + 1, 0, size_of_frame).astype(int)
        part = labels[top:bottom, left:right]
        if part.size:
            placement[:, 2] -= (left, top)
            costs = (self.beliefs - self.beliefs.min(axis=1, keepdims=True)).astype(np.float32)
            size = part.shape[::-1]
            lowest = np.full(part.shape, np.inf, np.float32)
            for label in range(LABEL_COUNT):
                cost = cv2.warpAffine(costs[:, label], placement, size, borderMode=cv2.BORDER_REPLICATE)
                part[cost < lowest] = label
                np.minimum(lowest, cost, out=lowest)
            within_strip = cv2.warpAffine(np.ones_like(self.labels), placement, size, flags=cv2.INTER_NEAREST)
            part[within_strip == 0] = UNLABELLED
        return labels


class Segmenter:
    def __init__(self, bundle: Bundle) -> None:
        settings = bundle.settings(SEGMENTER)
        self.classifiers = PixelClassifiers(bundle.network(CLASSIFIERS), FeatureSet(settings["features"]))
        self.field = Field(Weights(**settings["weights"]))

    def segment(self, strip: Strip) -> Segmentation:
        unary = self.classifiers.costs(strip)
        solution = self.field.solve(unary, allowed_components(strip.eyes))
        return interpret(strip.eyes, solution)


def _state(eyes: Eyes, side: Side) -> EyeState:
    if eyes.visible[side] < 0.5:
        return EyeState.HIDDEN
    return EyeState.CLOSED if eyes.closed[side] > 0.5 else EyeState.OPEN


def allowed_components(eyes: Eyes) -> Mask:
    return np.array([kind == BROW or _state(eyes, side) is EyeState.OPEN for side in Side for kind in range(KINDS)])


def interpret(eyes: Eyes, solution: Solution) -> Segmentation:
    labels = best_labels(solution.beliefs)
    placement = eyes.axis.place(STRIP)
    parts = []
    for side in Side:
        found = [_in_frame(ellipse, placement) for ellipse in solution.ellipses[side * KINDS : (side + 1) * KINDS]]
        state = _state(eyes, side)
        centre = cornea_centre(solution.beliefs, eyes, side) if found[CORNEA] else None
        if centre is None:
            centre = corner_midpoints(eyes.landmarks)[side]
            if state is EyeState.OPEN:
                state = EyeState.UNCLEAR
        parts.append(EyeParts(state, (float(centre[0]), float(centre[1])), found[IRIS], found[CORNEA], found[BROW]))
    return Segmentation(eyes, labels, solution.beliefs, tuple(parts))


def cornea_centre(beliefs: Integers, eyes: Eyes, side: Side) -> Floats | None:
    """The centre of mass, in the frame. What a small cornea lacks is taken to lie between the eye's corners."""
    area, x, y = _cornea_mass(beliefs, BOXES[side * KINDS + CORNEA])
    if not area:
        return None
    seen = min(area / WHOLE_CORNEA, 1)
    centre: Floats = seen * transform(eyes.axis.place(STRIP), np.array([x, y]))
    return centre if seen == 1 else centre + (1 - seen) * corner_midpoints(eyes.landmarks)[side]


def _in_frame(ellipse: Floats | None, placement: Floats) -> Ellipse | None:
    if ellipse is None:
        return None
    x, y, major, minor, angle = ellipse[:VOTES].tolist()
    (a, _, left), (b, _, top) = placement.tolist()
    scale = abs(complex(a, b))
    return Ellipse(a * x - b * y + left, b * x + a * y + top, major * scale, minor * scale, angle + math.atan2(b, a))


@kernel
def _cornea_mass(beliefs: Integers, box: Integers) -> tuple[float, float, float]:
    """Area, x and y. A pixel in doubt counts in part, which is steadier than counting labels."""
    area, x, y = 0, 0, 0
    for row in range(box[0], box[1]):
        costs = beliefs[row]
        for column in range(np.uint32(box[2]), np.uint32(box[3])):
            own = min(costs[IRIS_LABEL, column], costs[SCLERA_LABEL, column])
            other = LARGEST
            for label in range(LABEL_COUNT):
                other = other if label in (IRIS_LABEL, SCLERA_LABEL) else min(other, costs[label, column])
            weight = min(max(UNIT_COST // 2 + other - own, 0), UNIT_COST)
            area += weight
            x += weight * column
            y += weight * row
    return area / UNIT_COST, x / max(area, 1), y / max(area, 1)


@kernel
def centre_of_mass(labels: Pixels, members: int, box: Integers) -> tuple[int, float, float]:
    """The area, x and y of the pixels in `box` whose label is in the bit set `members`."""
    area, x, y = 0, 0, 0
    for row in range(box[0], box[1]):
        for column in range(box[2], box[3]):
            inside = members >> labels[row, column] & 1
            area += inside
            x += inside * column
            y += inside * row
    return area, x / max(area, 1), y / max(area, 1)
