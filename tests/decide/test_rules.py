"""The rules of a visit, on fakes."""

from random import Random

import pytest

from fakes import MEMBER, OTHER, STRANGER, FakeIdentifier, observation, sighting, strip, vector
from perigate.config import Visits
from perigate.core.vocabulary import Outcome, Prompt, Proof, Reason
from perigate.decide.decision import Decision
from perigate.decide.visits import VisitManager
from perigate.liveness import challenge

FRAME_SECONDS = 0.05


class Doorway:
    """Plays scenes to a VisitManager. `times` holds when each decision was made."""

    def __init__(self, liveness="blink", **settings):
        self.identifier = FakeIdentifier()
        self.visits = VisitManager(self.identifier, Visits(liveness=liveness, **settings))
        self.frames, self.decisions, self.times = 0, [], []
        self.nearest, self.searches = True, 0

    def show(self, seconds=FRAME_SECONDS, who=MEMBER, at=None, **looks):
        for _ in range(round(seconds / FRAME_SECONDS)):
            self.visits.see(self.frames * FRAME_SECONDS, at or sighting(), observation(who, **looks), self._search)
            self._tick()
        return self

    def blink(self, who=MEMBER, at=None, **looks):
        return self.show(0.2, who, at, **looks).show(0.1, who, at, shut=True).show(0.05, who, at, **looks)

    def empty(self, seconds=1):
        for _ in range(round(seconds / FRAME_SECONDS)):
            self.visits.see_nobody(self.frames * FRAME_SECONDS)
            self._tick()
        return self

    @property
    def reasons(self):
        return [decision.reason or "match" for decision in self.decisions]

    def _search(self):
        self.searches += 1
        return self.nearest

    def _tick(self):
        for decision in self.visits.take_decisions():
            self.decisions.append(decision)
            self.times.append(self.frames * FRAME_SECONDS)
        self.frames += 1


def about(*seconds):
    return pytest.approx(list(seconds), abs=0.11)


def test_a_member_is_matched_once_until_they_step_away():
    door = Doorway().blink().blink().show(5).blink()
    assert door.decisions == [Decision(Outcome.MATCH, "17", "Eileen", None, Proof.BLINK, looks=1, visit=1)]
    assert (door.visits.prompt, door.visits.latest_visit) == (Prompt.NONE, 1)
    assert door.empty().visits.latest_visit is None
    assert [(decision.person, decision.visit) for decision in door.blink().decisions] == [("17", 1), ("17", 2)]


def test_the_false_accept_rate_is_shared_among_all_the_checks_that_a_visit_makes():
    door = Doorway().show(2, STRANGER)
    assert door.identifier.asked == [(1, 4), (2, 4), (4, 4), (8, 4)]
    assert door.decisions == [Decision(Outcome.NO_MATCH, reason=Reason.UNKNOWN, looks=8, visit=1)]
    assert door.times == about(0.7)


def test_the_gallery_is_asked_again_on_the_same_probes_before_a_match():
    door = Doorway()
    door.identifier.probes_needed = 2
    assert door.show(1).blink().reasons == ["match"]
    assert door.identifier.asked == [(1, 4), (2, 4), (2, 4)]


def test_someone_removed_before_their_blink_is_refused():
    door = Doorway().show(0.5)
    door.identifier.enrolled.clear()
    assert door.blink().show(1).reasons == ["unknown"]


def test_the_identifiers_reason_is_passed_on():
    door = Doorway()
    door.identifier.rejection = Reason.AMBIGUOUS
    assert [(d.outcome, d.reason) for d in door.show(1, STRANGER).decisions] == [("no_match", "ambiguous")]


def test_a_member_who_does_not_blink_is_asked_to_and_then_refused():
    door = Doorway().show(1)
    assert door.visits.prompt is Prompt.BLINK
    assert door.show(6).decisions == [Decision(Outcome.NOT_LIVE, reason=Reason.NO_ANSWER, looks=1, visit=1)]
    assert door.times == about(6)
    assert door.identifier.described == pytest.approx(7 / 0.5, abs=1)


def test_a_blink_counts_before_recognition_and_its_last_frame_is_looked_at():
    door = Doorway()
    door.identifier.probes_needed = 4
    door.show(0.15).show(0.05, shut=True).show(0.05).show(0.2)
    assert door.reasons == ["match"]
    hurried = Doorway().show(0.2, STRANGER)
    hurried.visits.see(0.16, sighting(), observation(STRANGER, shut=True), lambda: True)
    described = hurried.identifier.described
    for time in (0.17, 0.18):
        hurried.visits.see(time, sighting(), observation(STRANGER), lambda: True)
        assert hurried.identifier.described == described + 1


def test_a_match_waits_for_a_usable_frame():
    door = Doorway("off").show(1, fault=Reason.DARK)
    assert (door.decisions, door.visits.prompt) == ([], Prompt.MORE_LIGHT)
    assert [(d.person, d.liveness) for d in door.show().decisions] == [("17", "none")]


def test_an_unusable_visit_names_its_commonest_fault_and_costs_no_try():
    door = Doorway("off", tries_per_minute=1).show(1, fault=Reason.DARK).show(15, fault=Reason.TOO_FAR)
    assert door.decisions == [Decision(Outcome.UNUSABLE, reason=Reason.TOO_FAR, visit=1)]
    assert (door.times, door.visits.prompt) == (about(5), Prompt.COME_CLOSER)
    assert door.show().reasons == ["too_far", "match"]


def test_a_refused_person_is_told_to_wait_and_then_tries_again():
    door = Doorway().show(0.2, STRANGER)
    assert door.visits.prompt is Prompt.LOOK_AHEAD
    assert door.show(1.8, STRANGER).show(1, STRANGER, fault=Reason.DARK).visits.prompt is Prompt.WAIT
    assert door.show(1, STRANGER, fault=Reason.DARK).visits.prompt is Prompt.MORE_LIGHT
    assert door.show(1, STRANGER).times == about(0.7, 4.7)


def test_a_visit_outlasts_a_short_gap_and_ends_when_the_person_has_gone():
    door = Doorway().show(0.5).empty(0.4)
    assert door.decisions == []
    assert (door.empty(0.3).reasons, door.visits.prompt) == (["no_answer"], Prompt.NONE)


def test_a_new_track_is_a_new_visit():
    door = Doorway().show(0.5).show(0.5, at=sighting(2)).empty()
    assert [(decision.visit, decision.reason) for decision in door.decisions] == [(1, "no_answer"), (2, "no_answer")]


def test_a_lock_out_is_published_once_and_ends_after_a_minute(caplog):
    door = Doorway().show(59, STRANGER)
    assert door.reasons == ["unknown"] * 4 + ["too_many_tries"]
    assert door.decisions[-1] == Decision(Outcome.UNUSABLE, reason=Reason.TOO_MANY_TRIES, visit=5)
    assert (len(door.identifier.asked), door.visits.prompt) == (16, Prompt.WAIT)
    assert caplog.messages == ["visit 5: locked out for up to a minute, after too many tries"]
    assert door.show(4, STRANGER).reasons[5:] == ["unknown"]


def test_stepping_away_keeps_ones_own_tries_and_costs_nobody_else_theirs():
    door = Doorway("off", tries_per_minute=2)
    for who in (STRANGER, STRANGER, STRANGER, OTHER, MEMBER):
        door.show(0.1, who).empty()
    assert door.reasons == ["unknown", "unknown", "too_many_tries", "unknown", "match"]


def test_being_enrolled_lifts_ones_own_lock_out_and_nobody_elses():
    door = Doorway("off", tries_per_minute=1).show(0.1, STRANGER).empty().show(0.1, OTHER).empty()
    door.identifier.enrolled[STRANGER] = door.identifier.enrolled[MEMBER]
    door.visits.welcome(vector(STRANGER))
    assert door.show(0.1, STRANGER).empty().show(0.1, OTHER).reasons[2:] == ["match", "too_many_tries"]


def test_matches_use_up_no_tries():
    door = Doorway("off", tries_per_minute=1)
    assert door.show().empty().show().reasons == ["match", "match"]


@pytest.mark.parametrize("jump", [{"at": sighting(resumed=True)}, {"grey": strip(OTHER)}])
def test_a_blink_before_a_jump_in_the_picture_does_not_count(jump):
    door = Doorway()
    door.identifier.probes_needed = 8
    assert door.blink().show(**jump).show(2).empty().reasons == ["no_answer"]


def test_a_blink_before_an_unlike_look_does_not_count():
    door = Doorway()
    door.identifier.probes_needed = 8
    assert door.blink().show(0.15, STRANGER, grey=strip(MEMBER)).show(2).empty().reasons == ["no_answer"]


def test_a_jump_in_the_picture_fails_the_challenge():
    door = Doorway("challenge").show(0.2).show(at=sighting(resumed=True))
    assert [(d.outcome, d.reason) for d in door.decisions] == [("not_live", "wrong_answer")]


def test_someone_who_replaces_a_member_across_a_cut_gets_their_own_visit_at_once():
    door = Doorway("off").show(0.1, STRANGER).show()
    assert [(d.visit, d.person) for d in door.decisions] == [(1, None), (2, "17")]


def test_a_stranger_who_fades_in_cannot_blink_for_a_member():
    door = Doorway().show(0.2).show(0.1, shut=True).show(1.5, STRANGER, grey=strip(MEMBER))
    assert door.reasons == ["no_answer", "unknown"]


def test_each_failure_lengthens_the_challenge_until_it_is_passed(monkeypatch):
    monkeypatch.setattr(challenge.secrets, "SystemRandom", lambda: Random(0))
    door = Doorway("challenge", tries_per_minute=10)

    def glances_until_matched():
        glances, decided = 0, len(door.decisions)
        while len(door.decisions) == decided:
            prompt = door.show().visits.prompt
            if prompt is Prompt.BLINK:
                door.blink()
            elif prompt in (Prompt.LOOK_LEFT, Prompt.LOOK_RIGHT):
                door.show(0.2).show(0.2, gaze=25 if prompt is Prompt.LOOK_LEFT else -25)
                glances += 1
        assert (door.decisions[-1].person, door.decisions[-1].liveness) == ("17", "challenge")
        door.empty()
        return glances

    door.show(0.1).empty().show(0.1).empty()
    assert [glances_until_matched(), glances_until_matched()] == [8, 4]


@pytest.mark.parametrize("liveness", ["off", "blink"])
def test_the_deciding_frame_is_searched_for_someone_nearer(liveness):
    assert Doorway(liveness).blink().show(1).searches == 1
    door = Doorway(liveness)
    door.nearest = False
    door.blink()
    assert door.decisions[0] == Decision(Outcome.NO_MATCH, reason=Reason.SEVERAL_PEOPLE, looks=1, visit=1)
    assert "match" not in door.reasons


def test_a_visit_ends_when_someone_is_as_near_and_another_begins_when_they_have_gone():
    door = Doorway().show(0.2).show(at=sighting(contested=True))
    assert door.reasons == ["several_people"]
    door.blink(at=sighting(contested=True)).show(1, at=sighting(contested=True), fault=Reason.DARK)
    assert (door.reasons, door.visits.prompt) == (["several_people"], Prompt.WAIT)
    assert door.blink().reasons == ["several_people", "match"]


def test_a_visit_ends_when_someone_steps_in_front():
    door = Doorway().show(0.2).show(1, STRANGER, sighting(2, overtook=True))
    assert door.reasons == ["several_people", "unknown"]


def test_two_people_who_arrive_together_are_refused_once():
    door = Doorway("off").show(1, at=sighting(contested=True))
    assert (door.decisions, door.visits.prompt) == ([], Prompt.WAIT)
    door.show(11, at=sighting(contested=True))
    assert door.decisions == [Decision(Outcome.NO_MATCH, reason=Reason.SEVERAL_PEOPLE, visit=1)]
    assert (door.times, door.identifier.asked) == (about(5), [])


def test_the_next_in_a_queue_is_not_refused_while_the_first_leaves():
    assert Doorway().show(2, at=sighting(contested=True)).blink().reasons == ["match"]


def test_a_second_face_buys_no_further_tries():
    door = Doorway(tries_per_minute=2)
    for _ in range(4):
        door.show(0.2, STRANGER).show(1, STRANGER, sighting(contested=True))
    assert door.reasons == ["several_people", "several_people", "too_many_tries"]
