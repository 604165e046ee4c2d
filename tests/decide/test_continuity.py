import cv2
import numpy as np
import pytest

from fakes import MEMBER, OTHER, STRANGER, FakeVerifier, strip, vector
from perigate.decide.continuity import ANCHOR_LOOKS, Continuity, Sameness
from perigate.decide.tries import Tries
from perigate.identity.sameness import ACROSS_A_CUT, SOON_AFTER, WHILE_FOLLOWED


@pytest.fixture
def verifier():
    return FakeVerifier()


@pytest.fixture
def followed(verifier):
    continuity = Continuity(verifier)
    assert continuity.wants_look(10)
    assert not continuity.notice_cut(strip(MEMBER), resumed=True)
    assert continuity.confirm(10, vector(MEMBER))
    return continuity


def test_a_blink_or_a_change_of_light_is_no_cut(followed):
    shaded = cv2.add(strip(MEMBER) // 2, np.tile(np.arange(200, dtype=np.uint8) // 2, (75, 1)))
    for grey in (strip(MEMBER, shut=True), strip(MEMBER) // 4, shaded):
        assert not followed.notice_cut(grey, resumed=False)
    assert (followed.wants_look(10.4), followed.wants_look(10.5)) == (False, True)


@pytest.mark.parametrize(
    ("grey", "resumed"), [(strip(OTHER), False), (strip(MEMBER), True), (np.zeros_like(strip()), False)]
)
def test_a_cut_calls_for_a_look_at_once_and_a_stricter_comparison(followed, verifier, grey, resumed):
    assert followed.notice_cut(grey, resumed)
    assert followed.wants_look(10.1)
    assert followed.confirm(10.1, vector(MEMBER))
    assert not followed.wants_look(10.2)
    assert followed.confirm(10.2, vector(MEMBER))
    assert verifier.rates == [ACROSS_A_CUT, WHILE_FOLLOWED]


def test_a_cut_is_noticed_whatever_the_contrast(followed):
    assert followed.notice_cut(cv2.addWeighted(strip(MEMBER), 0.5, strip(OTHER), 0.5, 0), resumed=False)


def test_one_unlike_look_after_a_cut_is_someone_else(followed):
    followed.notice_cut(strip(MEMBER), resumed=True)
    assert not followed.confirm(10.1, vector(STRANGER))
    assert followed.state is Sameness.REPLACED


def test_without_a_cut_the_unlikeness_must_last(followed):
    states = []
    for time, who in [(10.1, STRANGER), (10.3, MEMBER), (10.5, STRANGER), (10.7, STRANGER), (10.85, STRANGER)]:
        assert followed.confirm(time, vector(who)) == (who == MEMBER)
        states.append((followed.state.name, followed.wants_look(time)))
    assert states == [("DOUBTED", True), ("UNBROKEN", False), ("DOUBTED", True), ("DOUBTED", True), ("REPLACED", True)]


def test_only_the_first_looks_say_who_it_is(followed):
    for _ in range(20):
        assert followed.confirm(11, vector(MEMBER) + 0.5 * vector(STRANGER))
    assert followed.anchor.tolist() == [ANCHOR_LOOKS, 0.5 * (ANCHOR_LOOKS - 1), 0]


def test_refusals_are_counted_by_person_for_a_minute(verifier):
    tries = Tries(2, verifier)
    for time, who in [(100, STRANGER), (110, OTHER), (120, STRANGER)]:
        tries.note_refusal(time, vector(who))
    tries.forget_old(159)
    assert (tries.exhausted(vector(STRANGER)), tries.exhausted(vector(OTHER))) == (True, False)
    tries.forget_old(160)
    assert not tries.exhausted(vector(STRANGER))
    assert set(verifier.rates) == {SOON_AFTER}


def test_unproven_claims_are_counted_by_person_until_a_success_or_a_quiet_hour(verifier):
    tries = Tries(4, verifier)
    claims = [(5000, "a"), (5009, "a"), (5020, "b"), (8000, "a"), (11600, "a"), (11601, "a")]
    assert [tries.note_claim(time, person) for time, person in claims] == [0, 1, 0, 2, 0, 1]
    tries.note_success("a")
    tries.note_success("a")
    assert tries.note_claim(11602, "a") == 0
