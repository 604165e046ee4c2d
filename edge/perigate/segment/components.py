"""The MRF's six component nodes: where each may lie, its candidate ellipses, and the potentials between them."""

from dataclasses import dataclass

import numpy as np

from perigate.core.arrays import Floats, Mask, Pixels
from perigate.core.geometry import Side
from perigate.core.kernel import inlined, kernel
from perigate.segment.hough import ANGLE, MAJOR, MINOR, VOTES, Workspace, X, Y, edge_points, find_ellipses
from perigate.segment.labels import Label
from perigate.segment.strip import WIDTH

IRIS, CORNEA, BROW = range(3)
KINDS = 3
CANDIDATES = 4
# A node's last state is that the component is not there.
ABSENT, STATES = CANDIDATES, CANDIDATES + 1
IMPOSSIBLE = 1e6
SEED = 2014


@dataclass(frozen=True)
class Kind:
    labels: tuple[Label, ...]
    box: tuple[int, int, int, int]  # top, bottom, left, right in the strip, for the subject's right
    half_length: tuple[float, float]


KIND_TABLE = (
    Kind((Label.IRIS,), (34, 64, 24, 88), (4.0, 14.0)),
    Kind((Label.IRIS, Label.SCLERA), (34, 64, 24, 88), (7.0, 31.0)),
    Kind((Label.EYEBROWS,), (0, 50, 4, 100), (10.0, 48.0)),
)
LONGEST = max(kind.half_length[1] for kind in KIND_TABLE)
# Node number side * KINDS + kind.
NODES = [(side, kind) for side in Side for kind in KIND_TABLE]
MEMBERS = np.array([sum(1 << label for label in kind.labels) for _, kind in NODES])
BOXES = np.array(
    [
        kind.box if side is Side.RIGHT else (*kind.box[:2], WIDTH - kind.box[3], WIDTH - kind.box[2])
        for side, kind in NODES
    ]
)
ACROSS_THE_FACE = [(kind, KINDS + kind) for kind in range(KINDS)]
WITHIN_A_SIDE = [(first + kind, first + kind + 1) for first in (0, KINDS) for kind in (IRIS, CORNEA)]
EDGES = np.array(ACROSS_THE_FACE + WITHIN_A_SIDE)


def _spread_over_disc(count: int) -> Floats:
    """A sunflower's spiral, as (point, xy): each point stands for the same area."""
    golden_angle = 2.4
    numbers = np.arange(count)
    radii = np.sqrt((numbers + 0.5) / count)
    return np.column_stack([radii * np.cos(golden_angle * numbers), radii * np.sin(golden_angle * numbers)])


IRIS_SAMPLES = _spread_over_disc(24)


def propose(labels: Pixels, allowed: Mask, space: Workspace) -> Floats:
    """Candidates as (node, candidate, parameter) from the classifiers' labels. Unused rows have no votes."""
    candidates = np.zeros((len(NODES), CANDIDATES, VOTES + 1), np.float32)
    for node, (_, kind) in enumerate(NODES):
        if allowed[node]:
            count = edge_points(labels, MEMBERS[node], BOXES[node], space.points)
            find_ellipses(count, *kind.half_length, SEED, space, candidates[node])
    return candidates


@kernel
def unary_costs(candidates: Floats, absence: float) -> Floats:
    """(node, state): minus the log of the votes."""
    costs = np.full((len(candidates), STATES), IMPOSSIBLE, np.float32)
    for node in range(len(candidates)):
        costs[node, ABSENT] = absence
        for state in range(CANDIDATES):
            if candidates[node, state, VOTES] > 0:
                costs[node, state] = -np.log(candidates[node, state, VOTES])
    return costs


@inlined
def _share_outside(iris: Floats, cornea: Floats) -> float:
    """Eq. 10, on evenly spread points of the iris, with eq. 7 as the test."""
    iris_cos, iris_sin = np.cos(iris[ANGLE]), np.sin(iris[ANGLE])
    cornea_cos, cornea_sin = np.cos(cornea[ANGLE]), np.sin(cornea[ANGLE])
    outside = 0
    for n in range(len(IRIS_SAMPLES)):
        u, v = IRIS_SAMPLES[n, 0] * iris[MAJOR], IRIS_SAMPLES[n, 1] * iris[MINOR]
        dx = iris[X] + u * iris_cos - v * iris_sin - cornea[X]
        dy = iris[Y] + u * iris_sin + v * iris_cos - cornea[Y]
        along = (dx * cornea_cos + dy * cornea_sin) / cornea[MAJOR]
        across = (dy * cornea_cos - dx * cornea_sin) / cornea[MINOR]
        outside += along**2 + across**2 > 1
    return outside / len(IRIS_SAMPLES)


@inlined
def _asymmetry(right: Floats, left: Floats, alphas: Floats) -> float:
    """The two of a kind lie level, and are of one size."""
    height_gap = abs(right[Y] - left[Y])
    size_gap = abs(right[MAJOR] + right[MINOR] - left[MAJOR] - left[MINOR])
    cost: float = alphas[0] * height_gap + alphas[1] * size_gap
    return cost


@inlined
def _misplacement(cornea: Floats, brow: Floats, alphas: Floats) -> float:
    """A brow lies straight above its cornea."""
    sideways = abs(cornea[X] - brow[X])
    below = max(0, brow[Y] - cornea[Y])
    cost: float = alphas[2] * sideways + alphas[3] * below
    return cost


@kernel
def pair_costs(candidates: Floats, alphas: Floats) -> Floats:
    """(edge, state of its first node, state of its second), by eqs. 8 to 10 with alphas 1 to 5."""
    costs = np.zeros((len(EDGES), STATES, STATES), np.float32)
    for edge in range(len(EDGES)):
        first, second = EDGES[edge, 0], EDGES[edge, 1]
        same_kind = second - first == KINDS
        iris_and_cornea = not same_kind and first % KINDS == IRIS
        for i in range(CANDIDATES):
            for j in range(CANDIDATES):
                a, b = candidates[first, i], candidates[second, j]
                if a[VOTES] == 0 or b[VOTES] == 0:
                    continue
                if same_kind:
                    costs[edge, i, j] = _asymmetry(a, b, alphas)
                elif iris_and_cornea:
                    costs[edge, i, j] = alphas[4] * _share_outside(a, b)
                else:
                    costs[edge, i, j] = _misplacement(a, b, alphas)
            if iris_and_cornea:
                costs[edge, i, ABSENT] = IMPOSSIBLE  # no iris without its cornea
    return costs
