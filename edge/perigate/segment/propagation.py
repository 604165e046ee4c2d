"""Min-sum loopy belief propagation within the pixel layer, within the component layer, and between the two.

Pixel costs are int16 (row, label, column), so that columns vectorise. A pixel's belief is its unary cost plus all the
messages that it holds, and is kept up to date as messages change.
"""

import numpy as np

from perigate.core.arrays import Floats, Integers, Pixels
from perigate.core.kernel import inlined, kernel
from perigate.segment.hough import VOTES
from perigate.segment.labels import LABEL_COUNT

FROM_ABOVE, FROM_BELOW, FROM_LEFT, FROM_RIGHT = range(4)
LARGEST = np.int16(32767)
# Eq. 12's distances stop growing at this many pixels. Unbounded, they would drown every unary cost.
DISTANCE_CAP = np.float32(4.0)
# This near the outline a pixel is left alone: eyes are not quite ellipses, and a voted one jitters between frames.
LEEWAY = np.float32(1.5)


@inlined
def _send(
    beliefs: Integers, returned: Integers, transition: Integers, least: Integers, spare: Integers, out: Integers
) -> None:
    """The messages that one row of pixels sends in one direction, leaving out what came from there."""
    width = len(least)
    for i in range(width):
        lowest = LARGEST
        for label in range(LABEL_COUNT):
            lowest = min(lowest, np.int16(beliefs[label, i] - returned[label, i]))
        least[i] = lowest
    for label in range(LABEL_COUNT):
        for i in range(width):
            spare[label, i] = beliefs[label, i] - returned[label, i] - least[i]
    for target in range(LABEL_COUNT):
        costs = transition[target]
        for i in range(width):
            lowest = LARGEST
            for label in range(LABEL_COUNT):
                lowest = min(lowest, np.int16(spare[label, i] + costs[label]))
            out[target, i] = lowest


@inlined
def _receive(sent: Integers, sender: int, receiver: int, held: Integers, beliefs: Integers) -> None:
    """Replace the held messages. `sender` and `receiver` are the first columns that pair up."""
    for label in range(LABEL_COUNT):
        for i in range(sent.shape[1] - sender - receiver):
            beliefs[label, i + receiver] += sent[label, i + sender] - held[label, i + receiver]
            held[label, i + receiver] = sent[label, i + sender]


@kernel
def sweep_pixels(
    beliefs: Integers, messages: Integers, transition: Integers, downward: bool, scratch: Integers
) -> None:
    """Visit each row in turn: its pixels message both neighbours in the row, then the next row.

    `messages` is (direction, row, label, column), `transition` is symmetric, and `scratch` is (3, label, column).
    """
    height = len(beliefs)
    least, spare, sent = scratch[0, 0], scratch[1], scratch[2]
    behind, ahead, step = (FROM_ABOVE, FROM_BELOW, 1) if downward else (FROM_BELOW, FROM_ABOVE, -1)
    for visited in range(height):
        row = visited if downward else height - 1 - visited
        _send(beliefs[row], messages[FROM_RIGHT, row], transition, least, spare, sent)
        _receive(sent, 0, 1, messages[FROM_LEFT, row], beliefs[row])
        _send(beliefs[row], messages[FROM_LEFT, row], transition, least, spare, sent)
        _receive(sent, 1, 0, messages[FROM_RIGHT, row], beliefs[row])
        if visited < height - 1:
            _send(beliefs[row], messages[ahead, row], transition, least, spare, sent)
            _receive(sent, 0, 0, messages[behind, row + step], beliefs[row + step])


@kernel
def best_labels(beliefs: Integers) -> Pixels:
    labels = np.empty((beliefs.shape[0], beliefs.shape[2]), np.uint8)
    for row in range(len(beliefs)):
        costs, out = beliefs[row], labels[row]
        for i in range(len(out)):
            lowest, best = LARGEST, np.uint8(0)
            for label in range(LABEL_COUNT):
                best = np.uint8(label) if costs[label, i] < lowest else best
                lowest = min(lowest, costs[label, i])
            out[i] = best
    return labels


@kernel
def solve_components(evidence: Floats, edges: Integers, pair_costs: Floats, rounds: int) -> Floats:
    """Beliefs as (node, state), given each node's own costs and (edge, first state, second state)."""
    beliefs = evidence.astype(np.float64)
    states = evidence.shape[1]
    held = np.zeros((len(edges), 2, states))
    sent = np.empty(states)
    for _ in range(rounds):
        for edge in range(len(edges)):
            for end in range(2):
                sender, receiver = edges[edge, 1 - end], edges[edge, end]
                sent[:] = np.inf
                for target in range(states):
                    for state in range(states):
                        pair = pair_costs[edge, state, target] if end else pair_costs[edge, target, state]
                        sent[target] = min(sent[target], beliefs[sender, state] - held[edge, 1 - end, state] + pair)
                lowest = sent.min()
                for target in range(states):
                    beliefs[receiver, target] += sent[target] - lowest - held[edge, end, target]
                    held[edge, end, target] = sent[target] - lowest
    return beliefs


@kernel
def link_costs(ellipses: Floats, box: Integers, outside: float, inside: float, out: Floats) -> None:
    """Eq. 12 for one component, as (state, pixel of its box).

    A positive value is what a member label costs, outside the ellipse. A negative one is what any other label costs,
    inside it. Everything is outside the last state, and outside a candidate without votes.
    """
    top, bottom, left, width = box[0], box[1], box[2], box[3] - box[2]
    one = np.float32(1)
    ramp = DISTANCE_CAP - LEEWAY
    per_outside, per_inside = np.float32(outside / ramp), np.float32(inside / ramp)
    for state in range(len(out)):
        if state == len(ellipses) or ellipses[state, VOTES] == 0:
            out[state] = outside
            continue
        x, y, major, minor, angle = ellipses[state, :VOTES]
        cos, sin = np.cos(angle), np.sin(angle)
        over_major, over_minor = one / major, one / minor
        for row in range(top, bottom):
            costs = out[state, (row - top) * width :]
            first, dy = np.float32(left) - x, np.float32(row) - y
            for i in range(width):
                dx = first + np.float32(np.int32(i))
                u, v = (dx * cos + dy * sin) * over_major, (dy * cos - dx * sin) * over_minor
                # The distance to the outline, to first order: the excess radius over its gradient.
                square = u * u + v * v + np.float32(1e-6)
                slope = np.sqrt(
                    u * u * over_major * over_major
                    + v * v * over_minor * over_minor
                    + np.float32(1e-6) * over_minor * over_minor
                )
                distance = min(max((square - np.sqrt(square)) / slope, -DISTANCE_CAP), DISTANCE_CAP)
                distance -= min(max(distance, -LEEWAY), LEEWAY)
                costs[i] = distance * (per_outside if distance > 0 else per_inside)


@inlined
def _to_component(reluctance: np.float32, link: np.float32) -> np.float32:
    """A pixel's message for one state. `reluctance` is its best member label's cost less its best other label's."""
    zero = np.float32(0)
    return min(max(reluctance, zero) + max(link, zero), max(-reluctance, zero) + max(-link, zero))


@kernel
def pixels_to_component(
    beliefs: Integers, members: int, box: Integers, links: Floats, held: Integers, reluctance: Floats, out: Floats
) -> None:
    """Sum the box's messages per state into `out`. `held` is the component's last message to each pixel."""
    top, bottom, left, width = box[0], box[1], np.uint32(box[2]), np.uint32(box[3] - box[2])
    for row in range(top, bottom):
        costs = beliefs[row]
        start = (row - top) * width
        last, wanted = held[start:], reluctance[start:]
        for i in range(width):
            member, other = LARGEST, LARGEST
            for label in range(LABEL_COUNT):
                belongs = members >> label & 1
                member = min(member, costs[label, left + i] if belongs else LARGEST)
                other = min(other, LARGEST if belongs else costs[label, left + i])
            wanted[i] = np.int16(member - last[i] - other)
    for state in range(len(out)):
        total, link = np.float32(0), links[state]
        for i in range(len(reluctance)):
            total += _to_component(reluctance[i], link[i])
        out[state] = total


@kernel
def component_to_pixels(
    component: Floats,
    members: int,
    box: Integers,
    links: Floats,
    held: Integers,
    reluctance: Floats,
    scratch: Floats,
    beliefs: Integers,
) -> None:
    """Send each pixel the extra cost of a member label, given the component's belief less that pixel's own say."""
    top, bottom, left, width = box[0], box[1], box[2], box[3] - box[2]
    zero = np.float32(0)
    as_member, as_other = scratch[0], scratch[1]
    as_member[:], as_other[:] = 1e9, 1e9
    lowest = component.min()
    for state in range(len(component)):
        belief = np.float32(component[state] - lowest)
        link = links[state]
        for i in range(len(reluctance)):
            rest = belief - _to_component(reluctance[i], link[i])
            as_member[i] = min(as_member[i], rest + max(link[i], zero))
            as_other[i] = min(as_other[i], rest + max(-link[i], zero))
    for i in range(len(reluctance)):
        message = np.rint(as_member[i] - as_other[i])
        as_member[i] = message - np.float32(held[i])
        held[i] = np.int32(message)
    for label in range(LABEL_COUNT):
        if members >> label & 1:
            for row in range(top, bottom):
                costs, change = beliefs[row, label, left:], as_member[(row - top) * width :]
                for i in range(width):
                    costs[i] += np.int32(change[i])
