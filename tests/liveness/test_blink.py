"""The blink's rules, on made-up strips."""

import cv2
import numpy as np
import pytest

from fakes import OTHER, observation, strip
from perigate.core.vocabulary import Reason
from perigate.liveness.blink import BlinkCheck, BlinkDetector
from perigate.liveness.stillness import measure_change

OPEN, SHUT = observation(), observation(shut=True)
HALF = observation(closed=(0.3, 0.3), fault=Reason.EYES_CLOSED)


def blinks(*frames, rate=30):
    """The numbers of the frames on which a blink ended."""
    detector = BlinkDetector()
    return [number for number, seen in enumerate(frames) if detector.watch(100 + number / rate, seen)]


def shut_but(change):
    grey = strip(shut=True).copy()
    changed = change(grey)
    return grey if changed is None else changed.astype(np.uint8)


def painted(*strokes):
    """Each stroke is a part of the strip and its grey level."""

    def paint(grey):
        for part, level in strokes:
            grey[part] = level

    return paint


def left_open(half):
    return painted((half, strip()[half]))


def covered(upper, line, lower):
    """Both eyes under something with these levels above, on and below the line of the lashes."""
    rows = [(np.s_[44:50], upper), (np.s_[50:53], line), (np.s_[53:59], lower)]
    return painted(*[((each, columns), level) for each, level in rows for columns in (np.s_[40:72], np.s_[128:160])])


def test_a_blink_is_open_then_shut_then_open():
    assert blinks(OPEN, OPEN, HALF, SHUT, SHUT, HALF, OPEN, OPEN, SHUT, OPEN, OPEN) == [6, 9]
    assert blinks(SHUT, OPEN, OPEN) == blinks(OPEN, OPEN, HALF, OPEN) == blinks(OPEN, SHUT, OPEN) == []


def test_a_blink_takes_a_little_over_a_second_at_most():
    assert blinks(*[OPEN] * 3, *[SHUT] * 10, OPEN, rate=10) == [13]
    assert blinks(*[OPEN] * 3, *[SHUT] * 12, OPEN, rate=10) == []


@pytest.mark.parametrize(
    "spoiler", [observation(visible=(1.0, 0.5)), observation(shut=True, visible=(0.5, 1.0)), observation(fault="dark")]
)
def test_eyes_that_were_hidden_or_unrecognisable_must_start_again(spoiler):
    assert blinks(OPEN, OPEN, SHUT, spoiler, OPEN) == blinks(OPEN, OPEN, spoiler, SHUT, OPEN) == []
    assert blinks(spoiler, OPEN, OPEN, SHUT, OPEN) == [4]


def test_both_eyes_must_shut_and_open_again():
    one_eye = observation(shut=True, closed=(1.0, 0.0))
    assert blinks(OPEN, OPEN, one_eye, OPEN) == blinks(OPEN, OPEN, SHUT, observation(closed=(1.0, 0.0))) == []


@pytest.mark.parametrize("grey", [strip(OTHER), np.zeros_like(strip())])
def test_the_eyes_must_open_in_the_same_picture(grey):
    assert blinks(OPEN, OPEN, SHUT, observation(grey=grey)) == []
    assert blinks(*[observation(grey=grey)] * 2, SHUT, OPEN) == []


def test_the_shut_eyes_are_compared_with_a_recent_frame_from_before_the_lids_fell():
    falling, long_ago = observation(grey=strip(shut=True)), observation(OTHER)
    assert blinks(long_ago, OPEN, falling, falling, falling, SHUT, OPEN) == [6]


@pytest.mark.parametrize(
    ("change", "steady", "in_eyes"),
    [
        (lambda grey: None, True, True),
        (lambda grey: np.roll(grey, (1, 2), (0, 1)), True, True),
        (lambda grey: grey * 0.9, True, True),
        (lambda grey: grey * 0.8, False, True),
        (painted((np.s_[:, :12], 0), (np.s_[:3], 0), (np.s_[74:], 150)), True, True),  # the wall behind
        (covered(150, 50, 150), True, True),
        (covered(150, 140, 150), True, False),
        (covered(170, 120, 120), True, False),
        (covered(120, 120, 170), True, False),
        (left_open(np.s_[:, :100]), True, False),
        (left_open(np.s_[:, 100:]), True, False),
        (lambda grey: 0.85 * strip() + 0.15 * grey, True, False),
    ],
)
def test_only_a_change_in_both_eyes_alone_is_a_blink(change, steady, in_eyes):
    grey = shut_but(change)
    measured = measure_change(strip(), grey)
    assert (measured.steady, measured.in_eyes) == (steady, in_eyes)
    assert bool(blinks(OPEN, OPEN, observation(shut=True, grey=grey), OPEN)) == (steady and in_eyes)


@pytest.mark.parametrize("finger", [np.s_[:45, 50:62], np.s_[42:54, 80:120]])
def test_a_finger_changes_the_face_as_much_as_the_eyes(finger):
    assert not measure_change(strip(), shut_but(painted((finger, 30)))).in_eyes


def test_a_blur_loses_detail_and_another_face_does_not_correlate():
    same = measure_change(strip(), strip())
    assert (same.brightness, same.detail, same.correlation, same.eye, same.rest) == pytest.approx(
        (0, 1, 1, 0, 0), abs=0.01
    )
    blurred = measure_change(strip(), cv2.GaussianBlur(strip(), (0, 0), 1.1))
    assert (blurred.steady, blurred.correlation > 0.95) == (False, True)
    mixed = measure_change(strip(), cv2.addWeighted(strip(), 0.8, strip(OTHER), 0.5, -42))
    assert (mixed.steady, mixed.detail > 0.8, mixed.brightness < 0.15) == (False, True, True)


def watched(check, *frames):
    for number, seen in enumerate(frames):
        check.watch(number / 30, seen)
    return check


def test_a_blink_stands_until_the_picture_jumps():
    check = watched(BlinkCheck(), OPEN, OPEN, SHUT, OPEN, OPEN)
    assert check.passed
    check.interrupt()
    assert not check.passed
    assert watched(check, OPEN, OPEN, SHUT, OPEN).passed


def test_a_blink_across_a_jump_does_not_count():
    check = watched(BlinkCheck(), OPEN, OPEN, SHUT)
    check.interrupt()
    assert not watched(check, OPEN).passed


def test_the_wait_starts_at_recognition_and_is_not_renewed():
    check = BlinkCheck()
    assert not check.failure(100)
    check.begin(100)
    check.begin(104)
    assert (check.failure(105.9), check.failure(106.1), check.wrong) == (False, True, False)
