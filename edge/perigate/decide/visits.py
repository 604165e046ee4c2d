"""Starts and ends visits as people come, stay and go. Each visit ends in exactly one decision."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from perigate.config import Visits
from perigate.core.arrays import Floats
from perigate.core.vocabulary import REMEDIES, Outcome, Prompt, Reason
from perigate.decide.continuity import Continuity, Sameness
from perigate.decide.decision import Decision
from perigate.decide.tries import Tries
from perigate.decide.visit import Visit
from perigate.identity.identifier import Identifier, Probe
from perigate.liveness.choice import new_check
from perigate.locate.tracker import GRACE_SECONDS, Sighting
from perigate.pipeline import Observation

log = logging.getLogger(__name__)
PAUSE_SECONDS = 3.0


class Standing(Enum):
    """How a visitor's last visit ended."""

    NEW = auto()  # they have had none
    REFUSED = auto()  # they may try again, after any pause
    LOCKED_OUT = auto()  # they have used up their tries, and that has been published
    MATCHED = auto()  # they must step away before another visit


@dataclass(eq=False)
class Visitor:
    """The person in view, who may make several visits. `visit` is the one that is open."""

    track: int
    continuity: Continuity
    standing: Standing = Standing.NEW
    visit: Visit | None = None
    next_try: float = -math.inf
    fault: Reason | None = None
    contested: bool = False


class VisitManager:
    def __init__(self, identifier: Identifier, settings: Visits) -> None:
        self.last_seen = -math.inf
        self._identifier, self._settings = identifier, settings
        self._tries = Tries(settings.tries_per_minute, identifier.verifier)
        self._visitor: Visitor | None = None
        self._visits_begun = 0
        self._decisions: list[Decision] = []

    @property
    def prompt(self) -> Prompt:
        visitor = self._visitor
        if visitor is None or visitor.standing is Standing.MATCHED:
            return Prompt.NONE
        if visitor.visit:
            return visitor.visit.prompt
        if visitor.fault and not visitor.contested and self.last_seen >= visitor.next_try:
            return REMEDIES[visitor.fault][0]
        return Prompt.WAIT

    @property
    def latest_visit(self) -> int | None:
        """The number of the current or last visit of the person in view."""
        return self._visits_begun if self._visitor else None

    def take_decisions(self) -> list[Decision]:
        decisions, self._decisions = self._decisions, []
        return decisions

    def see_nobody(self, time: float) -> None:
        self._tries.forget_old(time)
        if time - self.last_seen > GRACE_SECONDS:
            self.dismiss()

    def see(self, time: float, sighting: Sighting, observation: Observation, is_nearest: Callable[[], bool]) -> None:
        """`is_nearest` searches this frame for anyone as near. It is slow, so it is asked only before a match."""
        self._tries.forget_old(time)
        visitor = self._visitor_for(sighting)
        self.last_seen = time
        visitor.fault = observation.fault
        visitor.contested = sighting.contested
        if visitor.continuity.notice_cut(observation.grey, sighting.resumed) and visitor.visit:
            visitor.visit.liveness.interrupt()
        if sighting.contested:
            self._hold(visitor, time)
            return
        if visitor.visit:
            visitor.visit.watch(time, observation)
        probe = self._confirmed_probe(visitor, time, observation)
        if visitor.continuity.state is Sameness.REPLACED:
            self.dismiss()
            self.see(time, sighting, observation, is_nearest)
            return
        if not visitor.visit and self._may_begin(visitor, time, probe):
            visitor.visit = self._new_visit(time)
            visitor.visit.watch(time, observation)
        if visitor.visit and (decision := self._advance(visitor.visit, time, probe, is_nearest)):
            self._close(visitor, decision)

    def dismiss(self) -> None:
        """The person has gone, or the source has ended."""
        visitor, self._visitor = self._visitor, None
        if visitor and visitor.visit:
            self._close(visitor, visitor.visit.end())

    def welcome(self, vector: Floats) -> None:
        """A newcomer has just been enrolled. They may have used up their tries while they waited at the camera."""
        self._tries.forget_refusals_of(vector)

    def _visitor_for(self, sighting: Sighting) -> Visitor:
        visitor = self._visitor
        if visitor and visitor.track == sighting.track:
            return visitor
        if visitor and visitor.visit and sighting.overtook:
            self._close(visitor, visitor.visit.refuse(Reason.SEVERAL_PEOPLE))
        self.dismiss()
        self._visitor = Visitor(sighting.track, Continuity(self._identifier.verifier))
        return self._visitor

    def _hold(self, visitor: Visitor, time: float) -> None:
        """Only a first visit begins while it is unclear who is at the door, so that this is published once."""
        if visitor.standing is Standing.NEW and not visitor.visit:
            visitor.visit = self._new_visit(time)
        if visitor.visit and (decision := visitor.visit.hold(time)):
            self._close(visitor, decision)

    def _confirmed_probe(self, visitor: Visitor, time: float, observation: Observation) -> Probe | None:
        wanted = visitor.continuity.wants_look(time) or (visitor.visit and visitor.visit.wants_look(time))
        if observation.fault or not wanted:
            return None
        probe = self._identifier.describe(observation)
        if visitor.continuity.confirm(time, probe.vector):
            return probe
        if visitor.visit:
            visitor.visit.liveness.interrupt()
        return None

    def _may_begin(self, visitor: Visitor, time: float, probe: Probe | None) -> bool:
        """A first visit begins at once. A further one waits for the pause and a usable frame."""
        match visitor.standing:
            case Standing.NEW:
                return True
            case Standing.REFUSED:
                return probe is not None and time >= visitor.next_try
            case Standing.LOCKED_OUT:
                return probe is not None and not self._tries.exhausted(probe.vector)
            case Standing.MATCHED:
                return False

    def _new_visit(self, time: float) -> Visit:
        self._visits_begun += 1
        return Visit(self._visits_begun, time, self._identifier, new_check(self._settings.liveness), self._tries)

    def _advance(
        self, visit: Visit, time: float, probe: Probe | None, is_nearest: Callable[[], bool]
    ) -> Decision | None:
        if probe and not visit.probes and self._tries.exhausted(probe.vector):
            log.warning("visit %d: locked out for up to a minute, after too many tries", visit.number)
            return visit.refuse(Reason.TOO_MANY_TRIES)
        return visit.advance(time, probe, is_nearest)

    def _close(self, visitor: Visitor, decision: Decision) -> None:
        self._decisions.append(decision)
        visitor.visit = None
        if decision.outcome is Outcome.MATCH:
            visitor.standing = Standing.MATCHED
            return
        visitor.standing = Standing.LOCKED_OUT if decision.reason is Reason.TOO_MANY_TRIES else Standing.REFUSED
        # Whoever was compared with the gallery has had a try, however it ended.
        if decision.looks and visitor.continuity.anchor is not None:
            self._tries.note_refusal(self.last_seen, visitor.continuity.anchor)
            if decision.reason is not Reason.SEVERAL_PEOPLE:
                visitor.next_try = self.last_seen + PAUSE_SECONDS
