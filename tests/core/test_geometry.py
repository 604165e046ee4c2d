import numpy as np
import pytest

from perigate.core.geometry import Axis, Window, compose, cut, invert, transform

WINDOW = Window(40, 20, unit=16, origin=(19.5, 12))


def test_a_placed_window_puts_its_eyes_on_the_pictures():
    eyes = np.array([(100.0, 80), (160, 110)])
    in_window = transform(WINDOW.from_face, np.array([(-0.5, 0), (0.5, 0)]))
    assert transform(Axis.between(*eyes).place(WINDOW), in_window) == pytest.approx(eyes)


def test_a_matrix_and_its_inverse_cancel():
    matrix = Axis((3, 4), (5, -2)).from_face
    assert compose(matrix, invert(matrix)) == pytest.approx(np.eye(2, 3))


@pytest.mark.parametrize("length", [12, 30, 70])
def test_halving_before_a_cut_does_not_shift_it(length):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    placement = Axis((128, 128), (length, 3)).place(WINDOW)
    expected = transform(placement, np.dstack(np.meshgrid(np.arange(40), np.arange(20))))[..., 0]
    assert np.abs(cut(ramp, placement, WINDOW.size) - expected).max() < 1.6


def test_fine_stripes_do_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (600, 300))
    assert cut(stripes, Axis((300, 300), (100, 0)).place(WINDOW), WINDOW.size).std() < 2


def test_a_window_beyond_the_picture_repeats_its_edge():
    assert (cut(np.full((5, 5), 9, np.uint8), Axis((-500, 900), (80, 0)).place(WINDOW), WINDOW.size) == 9).all()
