import cv2
import numpy as np
import pytest

from perigate.segment.classifiers import UNIT_COST
from perigate.segment.components import (
    ABSENT,
    BROW,
    CANDIDATES,
    CORNEA,
    EDGES,
    IMPOSSIBLE,
    IRIS,
    KINDS,
    pair_costs,
)
from perigate.segment.labels import LABEL_COUNT, Label
from perigate.segment.mrf import Field, Weights

ALPHAS = np.array([2.0, 3.0, 5.0, 7.0, 11.0])
# Per node: x, y, the half axes, the angle and the votes.
FACE = [
    (56, 48, 6, 6, 0, 1),
    (56, 48, 18, 7, 0, 1),
    (56, 25, 25, 4, 0, 1),
    (144, 48, 6, 6, 0, 1),
    (144, 48, 18, 7, 0, 1),
    (144, 25, 25, 4, 0, 1),
]


def costs_by_edge(changed):
    candidates = np.zeros((len(FACE), CANDIDATES, 6), np.float32)
    candidates[:, 0] = [changed.get(node, ellipse) for node, ellipse in enumerate(FACE)]
    return dict(zip(map(tuple, EDGES.tolist()), pair_costs(candidates, ALPHAS), strict=True))


def test_a_regular_face_costs_nothing():
    assert [costs[0, 0] for costs in costs_by_edge({}).values()] == [0] * 7


@pytest.mark.parametrize(
    ("node", "ellipse", "edge", "cost"),
    [
        (IRIS, (56, 47, 6, 6, 0, 1), (IRIS, KINDS + IRIS), 2 * 1),
        (CORNEA, (56, 48, 21, 8, 0, 1), (CORNEA, KINDS + CORNEA), 3 * 4),
        (BROW, (56, 28, 24, 4, 0, 1), (BROW, KINDS + BROW), 2 * 3 + 3 * 1),
        (BROW, (50, 25, 25, 4, 0, 1), (CORNEA, BROW), 5 * 6),
        (KINDS + BROW, (144, 50, 25, 4, 0, 1), (KINDS + CORNEA, KINDS + BROW), 7 * 2),
        (IRIS, (86, 48, 6, 6, 0, 1), (IRIS, CORNEA), 11),
    ],
)
def test_each_irregularity_has_its_cost(node, ellipse, edge, cost):
    assert costs_by_edge({node: ellipse})[edge][0, 0] == pytest.approx(cost)


def test_an_iris_costs_the_share_of_it_that_lies_outside_its_cornea():
    on_the_lid = costs_by_edge({IRIS: (56, 41, 2, 2, 0, 1)})
    assert on_the_lid[IRIS, CORNEA][0, 0] == pytest.approx(11 / 2, abs=1)


def test_only_an_iris_needs_another_component():
    needing = [edge for edge, costs in costs_by_edge({}).items() if costs[0, ABSENT] == IMPOSSIBLE]
    assert needing == [(IRIS, CORNEA), (KINDS + IRIS, KINDS + CORNEA)]


@pytest.mark.parametrize(("iris_x", "kept"), [(46, True), (78, False)])
def test_the_field_drops_an_iris_that_lies_beside_the_eye(iris_x, kept):
    labels = cv2.ellipse(np.zeros((75, 200), np.uint8), ((46, 48), (36, 16), 0), int(Label.SCLERA), -1)
    cv2.circle(labels, (iris_x, 48), 5, int(Label.IRIS), -1)
    unary = np.ascontiguousarray(UNIT_COST * (labels[:, None] != np.arange(LABEL_COUNT)[:, None]), np.int16)
    weights = Weights(np.eye(LABEL_COUNT).tolist(), smoothness=(0, 0, 0), alphas=(0, 0, 0, 0, 1000))
    iris, cornea, *_ = Field(weights).solve(unary, np.ones(6, bool)).ellipses
    assert cornea is not None
    assert (iris is not None) == kept
