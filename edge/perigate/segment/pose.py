"""Gaze, openness and head pose, from the labels and the eye corners. Angles are degrees, and all are rough."""

import math
from dataclasses import dataclass

from perigate.core.geometry import Side
from perigate.core.vocabulary import EyeState
from perigate.locate.eyes import Landmark
from perigate.segment.components import BOXES, CORNEA, IRIS, KINDS, MEMBERS
from perigate.segment.segmenter import Segmentation, centre_of_mass
from perigate.segment.strip import STRIP, Strip

# Adult averages, in eye distances.
EYEBALL_RADIUS = 0.19
IRIS_REST_OUTWARD, IRIS_REST_HEIGHT = 0.017, 0.021
# The lids clip a turned iris, so this share of a drawn shift is measured.
MEASURED_SHARE = 0.85
# How far an eye's outer corner lies behind its inner one, and above it, over the eye's width.
CORNER_DEPTH, CORNER_RISE = 0.25, 0.055


@dataclass(frozen=True)
class EyePose:
    """`openness` is the cornea's height over its width. `gaze` is towards the subject's left, and upwards."""

    openness: float
    gaze: tuple[float, float] | None


@dataclass(frozen=True)
class Pose:
    """Yaw is towards the subject's left, pitch upwards, and roll clockwise in the picture."""

    yaw: float
    pitch: float
    roll: float
    eyes: tuple[EyePose, ...]


def estimate_pose(strip: Strip, segmentation: Segmentation) -> Pose:
    eyes, widths, rises = [], [], []
    for side in Side:
        (outer_x, outer_y), (inner_x, inner_y) = strip.landmarks[side, : Landmark.TOP].tolist()
        widths.append(max(abs(outer_x - inner_x), 1))
        rises.append(inner_y - outer_y)
        cornea, iris = side * KINDS + CORNEA, side * KINDS + IRIS
        area, _, _ = centre_of_mass(segmentation.labels, MEMBERS[cornea], BOXES[cornea])
        iris_area, x, y = centre_of_mass(segmentation.labels, MEMBERS[iris], BOXES[iris])
        gaze = None
        if iris_area and segmentation.parts[side].state is EyeState.OPEN:
            outward = 1 if side is Side.LEFT else -1
            across = (x - (outer_x + inner_x) / 2) / STRIP.unit - outward * IRIS_REST_OUTWARD
            up = ((outer_y + inner_y) / 2 - y) / STRIP.unit - IRIS_REST_HEIGHT
            gaze = (_eyeball_turn(across), _eyeball_turn(up))
        area_if_round = math.pi / 4 * widths[side] ** 2
        eyes.append(EyePose(area / area_if_round, gaze))
    yaw = math.atan((widths[Side.RIGHT] - widths[Side.LEFT]) / sum(widths) / CORNER_DEPTH)
    pitch = math.atan((CORNER_RISE - sum(rises) / sum(widths)) / CORNER_DEPTH)
    roll = math.atan2(*segmentation.eyes.axis.across[::-1])
    return Pose(math.degrees(yaw), math.degrees(pitch), math.degrees(roll), tuple(eyes))


def _eyeball_turn(shift: float) -> float:
    sine = shift / (MEASURED_SHARE * EYEBALL_RADIUS)
    return math.degrees(math.asin(min(max(sine, -1), 1)))
