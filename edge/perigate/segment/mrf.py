"""The two-layer Markov random field: its weights, and the order in which its messages pass."""

from dataclasses import dataclass

import numpy as np

from perigate.core.arrays import Floats, Integers, Mask
from perigate.segment import components, propagation
from perigate.segment.classifiers import UNIT_COST
from perigate.segment.components import ABSENT, BOXES, EDGES, KINDS, MEMBERS, NODES, STATES
from perigate.segment.hough import workspace
from perigate.segment.labels import LABEL_COUNT
from perigate.segment.strip import HEIGHT, WIDTH

COMPONENT_ROUNDS = 3
BREADTH = (2, 0, 0, 0, 1, 2, 0, 2)  # per label, an index into `Weights.smoothness`


@dataclass(frozen=True)
class Weights:
    """In units of one pixel's unary cost. Triples are for iris, cornea and brow."""

    adjacency: tuple[tuple[float, ...], ...]  # how often two labels are neighbours, relative to each beside itself
    alpha_0: float = 0.03
    # Between labels of which one is fine (eye, glasses), one is a brow, and neither is. Thin parts bear little.
    smoothness: tuple[float, ...] = (0.06, 0.3, 2.0)
    alphas: tuple[float, ...] = (0.25, 0.25, 0.1, 1.0, 4.0)
    votes: float = 2.0
    absence: float = 2.0
    outside: tuple[float, ...] = (0.5, 0.5, 0.1)
    inside: tuple[float, ...] = (0.5, 0.3, 0.1)

    def transition(self) -> Integers:
        """Eq. 6, scaled to run from 0 for equal labels to `smoothness` for labels that never meet."""
        cost = 1 / (self.alpha_0 + np.array(self.adjacency)) - 1 / (self.alpha_0 + 1)
        smoothness = np.take(self.smoothness, np.minimum.outer(BREADTH, BREADTH))
        scaled: Floats = UNIT_COST * smoothness * self.alpha_0 * (self.alpha_0 + 1) * np.maximum(cost, 0)
        return np.rint(scaled).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Solution:
    """Pixel beliefs as (row, label, column), and each node's ellipse, if it has one."""

    beliefs: Integers
    ellipses: list[Floats | None]


class Field:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._transition = weights.transition()
        self._alphas = UNIT_COST * np.array(weights.alphas)
        self._messages = np.zeros((4, HEIGHT, LABEL_COUNT, WIDTH), np.int16)
        self._scratch = np.zeros((3, LABEL_COUNT, WIDTH), np.int16)
        self._hough = workspace(components.LONGEST)
        self._links = [_Link(node, weights) for node in range(len(NODES))]
        # Beyond its box, a component's labels are far outside every candidate.
        self._far = np.zeros((HEIGHT, LABEL_COUNT, WIDTH), np.int16)
        for link, (side, kind) in zip(self._links, NODES, strict=True):
            beyond = np.zeros((HEIGHT, WIDTH), np.int16)
            beyond[:, side * WIDTH // 2 : (side + 1) * WIDTH // 2] = round(link.outside)
            top, bottom, left, right = link.box
            beyond[top:bottom, left:right] = 0
            self._far[:, kind.labels] += beyond[:, None]

    def solve(self, unary: Integers, allowed: Mask) -> Solution:
        """Minimise eq. 1. A node that is not `allowed` can only be absent."""
        candidates = components.propose(propagation.best_labels(unary), allowed, self._hough)
        own_costs = components.unary_costs(candidates, self._weights.absence) * (UNIT_COST * self._weights.votes)
        pair_costs = components.pair_costs(candidates, self._alphas)
        beliefs = unary + self._far
        self._messages.fill(0)
        for link, proposed in zip(self._links, candidates, strict=True):
            link.start(proposed)
        for downward in (True, False):
            evidence = own_costs + np.array([link.gather(beliefs) for link in self._links])
            nodes = propagation.solve_components(evidence, EDGES, pair_costs, COMPONENT_ROUNDS)
            for link, node in zip(self._links, nodes, strict=True):
                link.scatter(node, beliefs)
            propagation.sweep_pixels(beliefs, self._messages, self._transition, downward, self._scratch)
        states = nodes.argmin(axis=1).tolist()
        ellipses = [None if state == ABSENT else candidates[node, state] for node, state in enumerate(states)]
        return Solution(beliefs, ellipses)


class _Link:
    """The edges between one component and the pixels of its box."""

    def __init__(self, node: int, weights: Weights) -> None:
        self.box = BOXES[node]
        self.outside = UNIT_COST * weights.outside[node % KINDS]
        self._inside = UNIT_COST * weights.inside[node % KINDS]
        top, bottom, left, right = self.box
        pixels = (bottom - top) * (right - left)
        self._costs = np.zeros((STATES, pixels), np.float32)
        self._held = np.zeros(pixels, np.int16)
        reluctance = np.zeros(pixels, np.float32)
        self._edges = (MEMBERS[node], self.box, self._costs, self._held, reluctance)
        self._sums = np.zeros(STATES, np.float32)
        self._scratch = np.zeros((2, pixels), np.float32)

    def start(self, ellipses: Floats) -> None:
        self._held.fill(0)
        propagation.link_costs(ellipses, self.box, self.outside, self._inside, self._costs)

    def gather(self, beliefs: Integers) -> Floats:
        propagation.pixels_to_component(beliefs, *self._edges, self._sums)
        return self._sums

    def scatter(self, node: Floats, beliefs: Integers) -> None:
        propagation.component_to_pixels(node, *self._edges, self._scratch, beliefs)
