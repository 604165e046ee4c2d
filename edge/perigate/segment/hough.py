"""The randomised elliptical Hough transform of Basca, Talos and Brad (2005).

A random pair of edge points is taken for the ends of a major axis, and every other point votes for a minor axis.
Similar results are then clustered. An ellipse is (x, y, a, b, angle): its centre, its half axes, and the major axis's
angle in radians from x towards y.
"""

from typing import NamedTuple

import numpy as np

from perigate.core.arrays import Floats, Integers, Pixels
from perigate.core.kernel import inlined, kernel

TRIALS = 64
MOST_POINTS = 96
FEWEST_POINTS = 12
# The ends of an axis lie far apart, so each end is the furthest from the other of up to this many draws.
MOST_DRAWS = 12
BINS_PER_PIXEL = 2
# A minor axis collects the votes of the bins around it, over about the roughness of a labelled edge.
BIN_WEIGHTS = (2, 3, 4, 3, 2)
BIN_REACH = len(BIN_WEIGHTS) // 2
FEWEST_VOTES = 6
# Ellipses whose centres and axes differ by less than this many pixels in all are one cluster.
CLUSTER_RADIUS = 2.0
X, Y, MAJOR, MINOR, ANGLE, VOTES = range(6)


class Workspace(NamedTuple):
    points: Floats  # (xy, point)
    trials: Floats
    bins: Integers
    accumulator: Integers


def workspace(longest: float) -> Workspace:
    """For half axes of up to `longest`."""
    return Workspace(
        points=np.zeros((2, 1024), np.float32),
        trials=np.zeros((TRIALS, VOTES + 1), np.float32),
        bins=np.zeros(MOST_POINTS, np.int32),
        accumulator=np.zeros(int(BINS_PER_PIXEL * longest) + BIN_REACH + 4, np.int32),
    )


@kernel
def edge_points(labels: Pixels, members: int, box: Integers, out: Floats) -> int:
    """Points between pixels that do and do not bear a label of the bit set `members` (eq. 5), as (xy, point).

    `box` is (top, bottom, left, right). Returns the number of points.
    """
    top, bottom, left, right = box[0], box[1], box[2], box[3]
    count = 0
    for row in range(top, bottom - 1):
        here, below = labels[row, left:right], labels[row + 1, left:right]
        for i in range(right - left - 1):
            if here[i] == here[i + 1] and here[i] == below[i]:
                continue
            inside = members >> here[i] & 1
            if inside != members >> here[i + 1] & 1 and count < out.shape[1]:
                out[0, count], out[1, count] = left + i + 0.5, row
                count += 1
            if inside != members >> below[i] & 1 and count < out.shape[1]:
                out[0, count], out[1, count] = left + i, row + 0.5
                count += 1
    return count


@inlined
def _draw(state: int, limit: int) -> tuple[int, np.uint32]:
    """A linear congruential generator of our own, so that a seed gives the same ellipses in every thread."""
    state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
    return state, np.uint32((state * limit) >> 32)


@inlined
def _far_point(
    xs: Floats, ys: Floats, start: np.uint32, draws: int, longest: float, state: int
) -> tuple[int, np.uint32]:
    limit = np.float32(4 * longest * longest)
    best, best_square = start, np.float32(0)
    for _ in range(draws):
        state, other = _draw(state, len(xs))
        dx, dy = xs[other] - xs[start], ys[other] - ys[start]
        square = dx * dx + dy * dy
        further = (best_square < square) & (square <= limit)  # no branch, since it cannot be predicted
        best = other if further else best
        best_square = square if further else best_square
    return state, best


@inlined
def _vote(xs: Floats, ys: Floats, ellipse: Floats, bins: Integers, accumulator: Integers) -> None:
    """Complete an ellipse whose major axis is known with the minor axis that most points lie on."""
    x, y, major = ellipse[X], ellipse[Y], ellipse[MAJOR]
    cos, sin = np.cos(ellipse[ANGLE]), np.sin(ellipse[ANGLE])
    last = int(BINS_PER_PIXEL * major) + 1
    spoilt = np.float32(last + BIN_REACH + 1)
    for i in range(len(xs)):
        dx, dy = xs[i] - x, ys[i] - y
        along = (dx * cos + dy * sin) / major
        athwart = dy * cos - dx * sin
        minor = abs(athwart) / np.sqrt(max(np.float32(1) - along * along, np.float32(1e-9)))
        bins[i] = np.int32(min(np.float32(BINS_PER_PIXEL) * minor + np.float32(0.5), spoilt))
    accumulator[:] = 0
    for i in range(len(xs)):
        accumulator[np.uint32(bins[i])] += 1
    most, peak = 0, BIN_REACH
    for first in range(last + 1 - BIN_REACH):
        votes = 0
        for offset in range(len(BIN_WEIGHTS)):
            votes += BIN_WEIGHTS[offset] * accumulator[first + offset]
        peak = first + BIN_REACH if votes > most else peak
        most = max(most, votes)
    moment = 0
    for offset in range(len(BIN_WEIGHTS)):
        moment += BIN_WEIGHTS[offset] * accumulator[peak - BIN_REACH + offset] * (peak - BIN_REACH + offset)
    ellipse[VOTES] = most / BIN_WEIGHTS[BIN_REACH]
    ellipse[MINOR] = min(max(moment / max(most, 1) / BINS_PER_PIXEL, 1.0), major)


@kernel
def _cluster(trials: Floats, out: Floats) -> int:
    """The best-voted trials, each averaged with those like it. Spends the trials' votes."""
    for count in range(len(out)):
        leader = trials[np.argmax(trials[:, VOTES])]
        most = leader[VOTES]
        if most < FEWEST_VOTES:
            return count
        out[count] = 0
        total = 0.0
        for trial in trials:
            gap = 0.0
            for part in range(ANGLE):
                gap += abs(trial[part] - leader[part])
            if gap + abs(trial[ANGLE] - leader[ANGLE]) * (leader[MAJOR] - leader[MINOR]) < CLUSTER_RADIUS:
                for part in range(ANGLE):
                    out[count, part] += trial[VOTES] * trial[part]
                total += trial[VOTES]
                trial[VOTES] = 0
        for part in range(ANGLE):
            out[count, part] /= total
        out[count, ANGLE] = leader[ANGLE]
        out[count, VOTES] = most
    return len(out)


@kernel
def find_ellipses(count: int, shortest: float, longest: float, seed: int, space: Workspace, out: Floats) -> int:
    """Write the best ellipses through the first `count` of `space.points` to `out`, and return how many there are.

    Half the major axis lies between `shortest` and `longest`. Each row ends with its votes, as a share of the points.
    """
    if count < FEWEST_POINTS:
        return 0
    used = min(count, MOST_POINTS)
    points, trials, bins = space.points, space.trials, space.bins
    xs, ys = points[0, :used], points[1, :used]
    for i in range(used):  # an even sample, gathered in place
        xs[i], ys[i] = points[0, i * count // used], points[1, i * count // used]
    trials[:] = 0
    accumulator = space.accumulator[: int(BINS_PER_PIXEL * longest) + BIN_REACH + 4]
    state = seed
    for trial in trials:
        state, draws = _draw(state, MOST_DRAWS)
        state, start = _draw(state, used)
        state, first = _far_point(xs, ys, start, 1 + int(draws), longest, state)
        state, second = _far_point(xs, ys, first, 2 * MOST_DRAWS, longest, state)
        dx, dy = xs[second] - xs[first], ys[second] - ys[first]
        trial[X], trial[Y] = xs[first] + dx / 2, ys[first] + dy / 2
        trial[MAJOR] = np.sqrt(dx * dx + dy * dy) / 2
        if trial[MAJOR] >= shortest:
            trial[ANGLE] = np.arctan2(dy, dx) if dx >= 0 else np.arctan2(-dy, -dx)
            _vote(xs, ys, trial, bins, accumulator)
    found = _cluster(trials, out)
    for number in range(found):
        out[number, VOTES] /= used
    return found
