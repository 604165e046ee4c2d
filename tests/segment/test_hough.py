import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perigate.segment.hough import edge_points, find_ellipses, workspace


def fit(points, seed=1):
    out, space = np.zeros((4, 6), np.float32), workspace(40)
    space.points[:, : len(points)] = points.T
    return out[: find_ellipses(len(points), 4.0, 40.0, seed, space, out)]


def outline(x, y, major, minor, angle, turns):
    points = complex(x, y) + (major * np.cos(turns) + 1j * minor * np.sin(turns)) * np.exp(1j * angle)
    return np.column_stack([points.real, points.imag])


@pytest.mark.parametrize("ellipse", [(50, 40, 20, 7, 0.0), (60, 30, 30, 5, -0.25), (40, 40, 9, 8, 0.0)])
@pytest.mark.parametrize("seed", range(4))
def test_a_known_ellipse_is_found_through_noise_gaps_and_clutter(ellipse, seed):
    rng = np.random.default_rng(seed)
    turns = np.linspace(0, 2 * np.pi, 100)
    points = outline(*ellipse, turns[(np.abs(turns - 1.5) > 0.5) & (np.abs(turns - 4.3) > 0.3)])
    clutter = ellipse[:2] + rng.uniform(-1.1, 1.1, (12, 2)) * ellipse[2:4]
    found = fit(np.vstack([points + rng.normal(0, 0.3, points.shape), clutter]))
    assert len(found) > 1
    assert (np.diff(found[:, 5]) <= 0).all()
    assert found[0, :4] == pytest.approx(ellipse[:4], abs=1.5)
    assert abs(found[0, 4] - ellipse[4]) * (ellipse[2] - ellipse[3]) < 2


def test_the_seed_fixes_the_result():
    points = outline(50, 40, 20, 7, 0, np.linspace(0, 6, 80)) + np.random.default_rng(0).normal(0, 0.5, (80, 2))
    assert np.array_equal(fit(points, 5), fit(points, 5))
    assert not np.array_equal(fit(points, 5), fit(points, 6))


def test_edge_points_lie_on_the_outline_of_the_chosen_labels():
    labels = cv2.circle(cv2.circle(np.zeros((60, 60), np.uint8), (30, 30), 15, 2, -1), (30, 30), 6, 1, -1)
    points = np.empty((2, 500), np.float32)
    count = edge_points(labels, 0b110, np.array([0, 60, 0, 60]), points)
    assert count > 90
    assert np.hypot(*(points[:, :count] - 30)) == pytest.approx(15, abs=0.8)


@given(st.lists(st.tuples(st.integers(0, 90), st.sampled_from([0, 0, 1, 30])), max_size=200))
def test_lines_and_heaps_of_points_give_nothing_degenerate(points):
    found = fit(np.array(points, float).reshape(-1, 2))
    assert np.isfinite(found).all()
    assert ((found[:, 3] >= 0.99) & (found[:, 3] <= found[:, 2] + 1e-3)).all()
