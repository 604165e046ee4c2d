"""On trees, belief propagation is exact, so it must agree with trying every configuration."""

from itertools import product

import numpy as np
import pytest

from perigate.segment import components, propagation
from perigate.segment.mrf import Weights

SEEDS = pytest.mark.parametrize("seed", range(5))


def min_marginals(sizes, energy):
    result = [np.full(size, np.inf) for size in sizes]
    for states in product(*map(range, sizes)):
        cost = energy(states)
        for node, state in enumerate(states):
            result[node][state] = min(result[node][state], cost)
    return [costs - costs.min() for costs in result]


def levelled(costs):
    return costs - costs.min(axis=-1, keepdims=True)


@SEEDS
@pytest.mark.parametrize("shape", [(4, 1), (1, 4)])
def test_a_chain_of_pixels(seed, shape):
    rng = np.random.default_rng(seed)
    unary, transition = rng.integers(0, 256, (4, 8)), rng.integers(0, 90, (8, 8))
    transition = (transition + transition.T).astype(np.int16)
    beliefs = np.ascontiguousarray(unary.reshape(*shape, 8).swapaxes(1, 2), np.int16)
    messages, scratch = np.zeros((4, *beliefs.shape), np.int16), np.zeros((3, 8, shape[1]), np.int16)
    for downward in (True, False) * 2:
        propagation.sweep_pixels(beliefs, messages, transition, downward, scratch)
    exact = min_marginals([8] * 4, lambda s: unary[range(4), s].sum() + transition[s[:-1], s[1:]].sum())
    assert (levelled(beliefs.swapaxes(1, 2).reshape(4, 8)) == exact).all()
    assert (propagation.best_labels(beliefs).ravel() == np.argmin(exact, axis=1)).all()


@SEEDS
def test_a_tree_of_components(seed):
    rng, edges = np.random.default_rng(seed), np.array([(0, 1), (1, 2), (1, 4), (3, 4)])
    own, pairs = rng.random((5, 3), np.float32), rng.random((4, 3, 3), np.float32)
    exact = min_marginals(
        [3] * 5, lambda s: own[range(5), s].sum() + sum(pairs[n, s[a], s[b]] for n, (a, b) in enumerate(edges))
    )
    assert levelled(propagation.solve_components(own, edges, pairs, 4)) == pytest.approx(np.array(exact), abs=1e-5)


@SEEDS
def test_a_component_and_its_pixels(seed):
    rng, members, box = np.random.default_rng(seed), 0b110, np.array([0, 1, 0, 3])
    unary, own = rng.integers(0, 256, (3, 8)), rng.integers(0, 200, 3)
    links = rng.integers(-150, 150, (3, 3)).astype(np.float32)

    def energy(states):
        linked = (
            max(link if members >> label & 1 else -link, 0)
            for link, label in zip(links[states[0]], states[1:], strict=True)
        )
        return own[states[0]] + unary[range(3), states[1:]].sum() + sum(linked)

    beliefs, sums = np.ascontiguousarray(unary.T[None], np.int16), np.zeros(3, np.float32)
    edges = (members, box, links, np.zeros(3, np.int16), np.zeros(3, np.float32))
    for _ in range(2):  # the second round must not count the first one's messages again
        propagation.pixels_to_component(beliefs, *edges, sums)
        propagation.component_to_pixels(own + sums.astype(float), *edges, np.zeros((2, 3), np.float32), beliefs)
    node, *pixels = min_marginals([3, 8, 8, 8], energy)
    assert (levelled(own + sums) == node).all()
    assert (levelled(beliefs[0].T) == pixels).all()


def test_link_costs_follow_eqs_7_and_12():
    ellipses, out = (
        np.array([(30, 20, 18, 9, 0.4, 1), (0, 0, 0, 0, 0, 0)], np.float32),
        np.zeros((3, 40 * 60), np.float32),
    )
    propagation.link_costs(ellipses, np.array([0, 40, 0, 60]), 5.0, 2.5, out)
    rows, columns = np.mgrid[:40, :60]
    local = ((columns - 30 + 1j * (rows - 20)) * np.exp(-0.4j)).ravel()
    turns = np.linspace(0, 2 * np.pi, 2000)
    pixels = np.abs(local[:, None] - (18 * np.cos(turns) + 9j * np.sin(turns))).min(axis=1)
    distance = np.clip(pixels - 1.5, 0, 2.5)
    expected = np.where((local.real / 18) ** 2 + (local.imag / 9) ** 2 <= 1, -distance, 2 * distance)
    assert out[0] == pytest.approx(expected, abs=0.5)
    assert (out[1:] == 5).all()


def test_pair_costs_follow_eqs_8_to_10():
    candidates = np.zeros((6, components.CANDIDATES, 6), np.float32)
    candidates[:3, 0] = [(74, 50, 3, 3, 0, 1), (56, 50, 18, 17, 0, 1), (52, 53, 25, 5, 0, 1)]
    candidates[3:, 0] = [(144, 48, 8, 7, 0, 1), (144, 50, 18, 17, 0, 1), (144, 20, 25, 5, 0, 1)]
    costs = components.pair_costs(candidates, np.array([1.0, 2, 3, 4, 10]))[:, 0, 0]
    assert costs == pytest.approx([2 + 2 * 9, 0, 33, 5, 3 * 4 + 4 * 3, 0, 0], abs=0.9)


def test_the_transition_costs_most_for_labels_that_never_meet():
    adjacency = np.eye(8)
    adjacency[0, 1] = adjacency[1, 0] = 0.2
    transition = Weights(adjacency.tolist(), smoothness=(0.5, 1, 2)).transition()
    assert transition[0, 0] == 0 < transition[0, 1] < transition[0, 2] == 128
    assert (transition[0, 4], transition[0, 5]) == (256, 512)
