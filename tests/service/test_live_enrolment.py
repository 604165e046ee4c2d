"""The rules of a live enrolment, on fakes and a made-up clock."""

from types import SimpleNamespace

import pytest

from fakes import MEMBER, STRANGER, FakeVerifier, observation, sighting, vector
from perigate.config import Config
from perigate.core.errors import InputError
from perigate.core.vocabulary import Prompt, Reason
from perigate.locate.area import Area
from perigate.protocol.requests import AskEnrolment, CancelEnrolment, ConfirmEnrolment, StartEnrolment
from perigate.service import enrolling
from perigate.service.control import Controller
from perigate.service.enrolling import FURTHEST_METRES, EnrolmentDesk

NEWCOMER, BYSTANDER = MEMBER, STRANGER
FRAME_SECONDS = 0.1


class Session:
    """`stored` holds each stored id with the people whom its looks show."""

    def __init__(self):
        self.time, self.stored, self.nearest, self.refusal = 0.0, [], True, None
        desk = EnrolmentDesk(Area.within(FURTHEST_METRES, Config()), FakeVerifier(), self._make_look, self._store)
        self.controller = Controller(None, desk)

    def send(self, command):
        return self.controller.carry_out(command).enrolment

    def show(self, seconds, who=NEWCOMER, at=None, poll=AskEnrolment(), **looks):  # noqa: B008  It is frozen.
        progress = None
        for _ in range(round(seconds / FRAME_SECONDS)):
            self.time += FRAME_SECONDS
            if enrolment := self.controller.enrolling:
                enrolment.see(self.time, at or sighting(), observation(who, **looks), lambda: self.nearest)
            if poll:
                progress = self.send(poll)
            if enrolment := self.controller.enrolling:
                enrolment.check_time_limits()
        return progress

    def _make_look(self, seen):
        return SimpleNamespace(template=vector(seen.who), crop=bytes([seen.who]))

    def _store(self, person, name, looks, overrides):
        if self.refusal:
            raise InputError(self.refusal)
        self.stored.append((person, {look.crop[0] for look in looks}))


@pytest.fixture
def session(monkeypatch):
    session = Session()
    monkeypatch.setattr(enrolling, "monotonic", lambda: session.time)
    return session


def test_a_program_that_starts_and_polls_enrols_with_no_confirmation(session):
    session.send(StartEnrolment("17"))
    session.show(4, poll=None)
    progress = session.show(1)
    assert (progress.finished, progress.error, progress.looks, progress.pictures) == (True, None, 12, ())
    assert session.stored == [("17", {NEWCOMER})]


def test_a_refusal_by_the_gallery_is_passed_on(session):
    session.refusal = "seems to be enrolled already"
    session.send(StartEnrolment("17"))
    assert session.show(5).error == session.refusal


def test_a_bystander_further_off_is_passed_over_however_long_they_are_alone(session):
    session.send(StartEnrolment("17"))
    progress = session.show(20, BYSTANDER, sighting(eye_distance=48))
    assert (progress.looks, progress.prompt, progress.problem) == (0, Prompt.COME_CLOSER, "too far from the camera")
    session.show(0.1, at=sighting(2, resumed=True, overtook=True))
    session.show(5, at=sighting(2))
    assert session.stored == [("17", {NEWCOMER})]


def test_nobody_is_enrolled_when_the_newcomer_takes_a_near_bystanders_place(session):
    session.send(StartEnrolment("17"))
    session.show(3, BYSTANDER)
    assert "someone else" in session.show(9, at=sighting(2)).error
    assert session.stored == []


@pytest.mark.parametrize("sign", ["contested", "overtook", "search"])
def test_the_looks_so_far_are_dropped_when_someone_else_is_as_near(session, sign):
    session.send(StartEnrolment("17"))
    assert session.show(4.2, BYSTANDER).looks == 11
    session.nearest = sign != "search"
    progress = session.show(0.5, BYSTANDER, sighting(contested=sign == "contested", overtook=sign == "overtook"))
    assert (progress.looks, progress.prompt, "more than one" in progress.problem) == (0, Prompt.WAIT, True)
    session.nearest = True
    session.show(3, BYSTANDER)
    assert session.stored == []


@pytest.mark.parametrize(("ticket", "silence"), [("mine", 2.2), (None, 5.2)])
@pytest.mark.parametrize("watched", [0.1, 4.3])
def test_it_ends_when_the_operator_has_gone(session, ticket, silence, watched):
    session.send(StartEnrolment("17", ticket=ticket))
    session.show(watched, poll=AskEnrolment(ticket))
    session.show(silence, poll=None)
    assert session.controller.enrolling is None
    assert "operator was not heard from" in session.show(9, poll=AskEnrolment(ticket)).error
    assert session.stored == []


def test_an_onlooker_does_not_keep_it_going(session):
    session.send(StartEnrolment("17", ticket="mine"))
    assert "operator was not heard from" in session.show(9, poll=AskEnrolment()).error
    assert session.stored == []


def test_the_operator_alone_is_shown_who_was_captured_and_may_confirm(session):
    session.send(StartEnrolment("17", ticket="mine", confirm=True))
    with pytest.raises(InputError, match="nobody to confirm yet"):
        session.send(ConfirmEnrolment("mine"))
    session.show(5, poll=AskEnrolment("mine"))
    progress = session.show(9, BYSTANDER, poll=AskEnrolment("mine"))
    assert (progress.finished, progress.pictures) == (False, (bytes([NEWCOMER]),) * 3)
    assert session.send(AskEnrolment()).pictures == ()
    assert session.send(ConfirmEnrolment("theirs")) is session.send(CancelEnrolment("theirs")) is None
    with pytest.raises(InputError, match="only whoever started"):
        session.send(ConfirmEnrolment())
    assert session.stored == []
    for _ in range(2):
        progress = session.send(ConfirmEnrolment("mine"))
    assert (progress.finished, progress.error, progress.pictures) == (True, None, ())
    assert session.stored == [("17", {NEWCOMER})]


@pytest.mark.parametrize(
    ("instead", "error"),
    [
        (lambda session: session.send(CancelEnrolment()), "cancelled"),
        (lambda session: session.show(2.2, poll=None), "not heard from"),
        (lambda session: session.show(46, poll=AskEnrolment("mine")), "not confirmed in 45 s"),
    ],
)
def test_a_confirmation_that_comes_too_late_stores_nobody(session, instead, error):
    session.send(StartEnrolment("17", ticket="mine", confirm=True))
    assert session.show(5, poll=AskEnrolment("mine")).pictures
    instead(session)
    assert error in session.send(ConfirmEnrolment("mine")).error
    assert session.stored == []


def test_one_runs_at_a_time_and_anothers_result_is_not_taken_for_ones_own(session):
    session.send(StartEnrolment("17", ticket="mine"))
    with pytest.raises(InputError, match="'17' is being enrolled"):
        session.send(StartEnrolment("18"))
    session.send(CancelEnrolment())
    session.send(StartEnrolment("18"))
    assert session.show(5).finished
    assert session.send(AskEnrolment("mine")) is None


def test_it_gives_up_and_says_why(session):
    session.send(StartEnrolment("17"))
    assert session.show(46, fault=Reason.EYES_CLOSED).error == "too few usable looks in 45 s: eyes closed"
