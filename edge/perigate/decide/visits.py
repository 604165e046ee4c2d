"""Starts and ends visits as people come, stay and go. Each visit ends in exactly one decision."""

import math

from perigate.config import Visits
from perigate.core.vocabulary import REMEDIES, Outcome, Prompt, Reason
from perigate.decide.continuity import Visitor
from perigate.decide.decision import Decision
from perigate.decide.tries import Tries
from perigate.decide.visit import Visit
from perigate.identity.identifier import Identifier, Probe
from perigate.liveness.choice import new_check
from perigate.locate.tracker import GRACE_SECONDS, Sighting
from perigate.pipeline import Observation

PAUSE_SECONDS = 3.0


class VisitManager:
    def __init__(self, identifier: Identifier, settings: Visits) -> None:
        self._visit: Visit | None = None
        self._identifier, self._settings = identifier, settings
        self._tries = Tries(settings.tries_per_minute, identifier.verifier)
        self._visitor: Visitor | None = None
        self._visits = 0
        self._decisions: list[Decision] = []
        self._fault: Reason | None = None
        self.last_seen = -math.inf

    @property
    def prompt(self) -> Prompt:
        if self._visit:
            return self._visit.prompt
        if not self._visitor or self._visitor.next_try == math.inf:
            return Prompt.NONE
        return REMEDIES[self._fault][0] if self._fault and self.last_seen >= self._visitor.next_try else Prompt.WAIT

    @property
    def latest_visit(self) -> int | None:
        """The number of the current or last visit of the person in view."""
        return self._visits if self._visitor else None

    @property
    def has_answered(self) -> bool:
        """Whether the person in view has had a decision, and is not in the middle of another try."""
        return bool(self._visitor and self._visitor.answered and not self._visit)

    def take_decisions(self) -> list[Decision]:
        decisions, self._decisions = self._decisions, []
        return decisions

    def see_nobody(self, time: float) -> None:
        self._tries.forget_old(time)
        if time - self.last_seen > GRACE_SECONDS:
            self.dismiss()

    def see(self, time: float, sighting: Sighting, observation: Observation) -> None:
        self._tries.forget_old(time)
        if self._visitor and self._visitor.track != sighting.track:
            self.dismiss()
        visitor = self._visitor = self._visitor or Visitor(sighting.track, self._identifier.verifier)
        self.last_seen, self._fault = time, observation.fault
        if visitor.notice_cut(observation.grey, sighting.resumed) and self._visit:
            self._visit.liveness.interrupt(time)
        if self._visit:
            self._visit.watch(time, observation)
        look = self._confirmed_look(visitor, time, observation)
        if visitor.replaced:
            self.dismiss()
            self.see(time, sighting, observation)
            return
        if not self._visit and self._may_try(visitor, time, look):
            self._visits += 1
            self._visit = Visit(self._visits, time, self._identifier, new_check(self._settings.liveness), self._tries)
            self._visit.watch(time, observation)
        if self._visit and (decision := self._advance(self._visit, time, look)):
            self._close(visitor, decision)

    def dismiss(self) -> None:
        """The person has gone, or the source has ended."""
        visitor, self._visitor = self._visitor, None
        if visitor and self._visit:
            self._close(visitor, self._visit.end())

    def _confirmed_look(self, visitor: Visitor, time: float, observation: Observation) -> Probe | None:
        if observation.fault or not (visitor.wants_look(time) or (self._visit and self._visit.wants_look(time))):
            return None
        look = self._identifier.describe(observation)
        if visitor.confirm(time, look.vector):
            return look
        if self._visit:
            self._visit.liveness.interrupt(time)
        return None

    def _may_try(self, visitor: Visitor, time: float, look: Probe | None) -> bool:
        """A first try starts at once. A further one waits for the pause, a usable frame and a try to spare."""
        return not visitor.answered or (
            time >= visitor.next_try and look is not None and not self._tries.exhausted(look.vector)
        )

    def _advance(self, visit: Visit, time: float, look: Probe | None) -> Decision | None:
        if look and not visit.looks and self._tries.exhausted(look.vector):
            return visit.end(Reason.TOO_MANY_TRIES)
        return visit.advance(time, look)

    def _close(self, visitor: Visitor, decision: Decision) -> None:
        if decision.outcome in (Outcome.NO_MATCH, Outcome.NOT_LIVE) and visitor.vector is not None:
            self._tries.note_refusal(self.last_seen, visitor.vector)
        pause = {Outcome.MATCH: math.inf, Outcome.UNUSABLE: 0.0}.get(decision.outcome, PAUSE_SECONDS)
        self._visit, visitor.answered, visitor.next_try = None, True, self.last_seen + pause
        self._decisions.append(decision)
