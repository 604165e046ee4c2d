"""The challenge's rules, on made-up gazes."""

import secrets
from random import Random

import pytest

from fakes import observation
from perigate.core.vocabulary import Prompt
from perigate.liveness.challenge import ChallengeCheck

RATE = 50
# People's eyes rest at different angles, so everything is relative to this one.
REST = 20
TOWARDS = {Prompt.LOOK_LEFT: 1, Prompt.LOOK_RIGHT: -1}


class Subject:
    def __init__(self, seed=0, failures=0):
        self.check, self.time, self.asked, self.rests = ChallengeCheck(Random(seed)), 100.0, [], []
        self.check.begin(self.time, failures)

    @property
    def failed(self):
        return self.check.failure(self.time)

    def hold(self, seconds, shift=0, **looks):
        for _ in range(round(seconds * RATE)):
            self.time += 1 / RATE
            self.check.watch(self.time, observation(**{"gaze": REST + shift} | looks))
        return self

    def await_prompt(self, shift=0):
        began = self.time
        while self.check.prompt is Prompt.LOOK_AHEAD and not (self.check.passed or self.failed):
            self.hold(1 / RATE, shift)
        self.rests.append(self.time - began)
        return self.check.prompt

    def answer(self, delay=0.3, degrees=14.5):
        self.asked.append(self.check.prompt)
        self.hold(delay)
        if self.check.prompt is Prompt.BLINK:
            return self.hold(0.04, shut=True).hold(0.02)
        return self.hold(0.06, degrees * TOWARDS[self.check.prompt])

    def obey(self):
        while self.await_prompt() is not Prompt.LOOK_AHEAD and not self.failed:
            self.answer()
        return self

    def reach(self, *prompts):
        while self.await_prompt() not in prompts:
            assert not (self.failed or self.check.passed)
            self.answer()
        return self


@pytest.mark.parametrize(("failures", "glances"), [(0, 4), (1, 6), (2, 8), (3, 10), (9, 10)])
def test_a_blink_and_more_glances_after_each_failure(failures, glances):
    subject = Subject(failures=failures).obey()
    assert subject.check.passed
    assert (len(subject.asked), subject.asked.count(Prompt.BLINK)) == (glances + 1, 1)


def test_the_order_and_the_rests_are_random():
    subjects = [Subject(seed).obey() for seed in range(30)]
    for place in range(5):
        assert {subject.asked[place] for subject in subjects} == {*TOWARDS, Prompt.BLINK}
    first_rests = [subject.rests[0] for subject in subjects]
    assert 0.3 <= min(first_rests) < max(first_rests) - 1 < 0.95


def test_a_visits_challenge_is_drawn_from_the_systems_randomness(monkeypatch):
    monkeypatch.setattr(secrets, "SystemRandom", lambda: Random(5))
    subject = Subject()
    subject.check = ChallengeCheck()
    subject.check.begin(subject.time)
    expected = Subject(seed=5).obey()
    assert (subject.obey().asked, subject.rests) == (expected.asked, expected.rests)


def test_nothing_counts_before_it_begins_and_it_begins_once():
    check = ChallengeCheck(Random(0))
    check.interrupt()
    for number in range(200):
        check.watch(number / RATE, observation())
    assert (check.prompt, check.passed, check.failure(4)) == (Prompt.LOOK_AHEAD, False, False)
    subject = Subject()
    subject.await_prompt()
    subject.check.begin(subject.time, failures=3)
    assert len(subject.obey().asked) == 5


@pytest.mark.parametrize("stage", [lambda subject: subject, lambda subject: subject.reach(*TOWARDS), Subject.obey])
def test_a_jump_in_the_picture_fails_it_at_any_stage(stage):
    subject = stage(Subject())
    subject.check.interrupt()
    assert (subject.obey().check.passed, subject.check.wrong, subject.failed) == (False, True, True)


@pytest.mark.parametrize(
    ("delay", "degrees", "wrong", "failed"),
    [
        (0.1, 16, False, False),
        (1.2, 16, False, False),
        (0, 16, True, True),
        (1.3, 16, False, True),
        (0.3, -16, True, True),
    ],
)
def test_a_glance_must_go_the_right_way_at_a_human_delay(delay, degrees, wrong, failed):
    subject = Subject().reach(*TOWARDS).answer(delay, degrees)
    assert (subject.check.wrong, subject.failed) == (wrong, failed)
    assert subject.obey().check.passed != failed


def test_a_small_glance_or_a_blink_is_no_answer_and_no_fault():
    subject = Subject().reach(*TOWARDS).answer(degrees=13).answer(degrees=-13)
    subject.hold(0.1).hold(0.04, shut=True).hold(0.1)
    assert subject.check.prompt in TOWARDS
    assert not subject.failed


@pytest.mark.parametrize(
    "looks", [{"gaze": (90, None)}, {"gaze": 90, "closed": (0.0, 0.3)}, {"gaze": (REST + 20, REST)}]
)
def test_gaze_is_both_open_eyes_mean(looks):
    subject = Subject().reach(*TOWARDS).hold(0.3).hold(0.3, **looks)
    assert subject.check.prompt in TOWARDS
    assert not subject.failed


def test_one_wild_frame_is_not_a_glance():
    assert Subject().reach(*TOWARDS).hold(0.2).hold(0.02, 60).hold(0.1).hold(0.02, -60).obey().check.passed


def test_a_blink_that_was_under_way_is_no_answer_and_no_fault():
    subject = Subject().reach(Prompt.BLINK).answer(delay=0)
    assert (subject.check.prompt, subject.failed) == (Prompt.BLINK, False)
    assert subject.obey().check.passed


def test_a_glance_in_place_of_the_blink_is_wrong():
    assert Subject().reach(Prompt.BLINK).hold(0.3).hold(0.1, 16).check.wrong


def test_the_eyes_may_settle_before_the_first_prompt_but_not_wander_later():
    assert Subject().hold(0.2, -30).obey().check.passed
    assert Subject().reach(*TOWARDS).answer().hold(0.1).hold(0.1, -16).check.wrong


def test_nothing_more_is_asked_until_the_eyes_are_back_at_rest():
    returning = Subject().reach(*TOWARDS).answer()
    shift = 10 * TOWARDS[returning.asked[-1]]
    assert not returning.hold(1.2, shift).failed
    assert (returning.hold(0.2, shift).failed, returning.check.wrong) == (True, False)
    resting = Subject().reach(*TOWARDS).answer().hold(0.1)
    assert (resting.await_prompt(shift=10), resting.failed, resting.check.wrong) == (Prompt.LOOK_AHEAD, True, False)


def test_the_place_of_rest_follows_a_slow_drift():
    subject = Subject(seed=2)
    for shift in (0, 6, 12, 18):
        subject.hold(0.2, shift)
    assert subject.await_prompt(shift=18) is not Prompt.LOOK_AHEAD


def test_once_passed_the_eyes_are_free():
    assert Subject().obey().hold(0.2, 30).check.passed
