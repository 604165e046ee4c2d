"""One try by one person: gather probes, identify, then wait for a sign of life."""

import math
from collections.abc import Callable
from enum import Enum, auto

from perigate.core.vocabulary import REMEDIES, Outcome, Prompt, Reason
from perigate.decide.decision import Decision
from perigate.decide.tries import Tries
from perigate.identity.identifier import Identifier, Probe, Recognised, Rejected
from perigate.identity.sampling import LOOK_SECONDS, Sample
from perigate.liveness.check import LivenessCheck
from perigate.pipeline import Observation

# The probes are scored at these counts and no others, so lingering buys no further chances.
CHECKS = (1, 2, 4, 8)
GATHERING_SECONDS = 5.0


class Phase(Enum):
    GATHERING = auto()  # not recognised so far
    PROVING = auto()  # recognised, and yet to show that they are alive


class Visit:
    """The caller vouches that every probe it is given is of the same person."""

    def __init__(self, number: int, time: float, identifier: Identifier, liveness: LivenessCheck, tries: Tries) -> None:
        self.number = number
        self.liveness = liveness
        self.prompt = Prompt.LOOK_AHEAD
        self._identifier = identifier
        self._tries = tries
        self._began = time
        self._phase = Phase.GATHERING
        self._sample: Sample[Probe] = Sample()
        self._last_look = -math.inf
        self._just_passed = False
        self._rejection = Reason.UNKNOWN

    @property
    def probes(self) -> list[Probe]:
        return self._sample.looks

    def watch(self, time: float, observation: Observation) -> None:
        had_passed = self.liveness.passed
        self.liveness.watch(time, observation)
        self._just_passed = self.liveness.passed and not had_passed
        if observation.fault:
            self._sample.faults[observation.fault] += 1
        if self._phase is Phase.PROVING:
            self.prompt = self.liveness.prompt
        else:
            self.prompt = REMEDIES[observation.fault][0] if observation.fault else Prompt.LOOK_AHEAD

    def wants_look(self, time: float) -> bool:
        """The frame on which liveness is shown is always looked at, to tell whose eyes showed it."""
        if self._phase is Phase.PROVING:
            return self.liveness.passed
        return self._just_passed or time - self._last_look >= LOOK_SECONDS

    def advance(self, time: float, probe: Probe | None, is_nearest: Callable[[], bool]) -> Decision | None:
        """A match needs a probe from this very frame, so that it is never given for someone who has gone."""
        if probe and self._phase is Phase.GATHERING:
            self._gather(time, probe)
        if probe and self._phase is Phase.PROVING and self.liveness.passed:
            answer = self._identify()  # again, because the person may have been removed while we waited
            if answer:
                return self._match(answer) if is_nearest() else self.refuse(Reason.SEVERAL_PEOPLE)
        return self.end() if self._is_over(time) else None

    def hold(self, time: float) -> Decision | None:
        """It is unclear who is at the door. A visit may wait for that to pass, but only before its first probe."""
        self._sample.faults[Reason.SEVERAL_PEOPLE] += 1
        self.prompt = Prompt.WAIT
        return self.refuse(Reason.SEVERAL_PEOPLE) if self.probes or self._is_over(time) else None

    def end(self) -> Decision:
        """The decision for a visit that stops here, which is never a match."""
        if not self.probes:
            return self.refuse(self._sample.main_fault)
        if self._phase is Phase.GATHERING:
            return self.refuse(self._rejection)
        return self.refuse(Reason.WRONG_ANSWER if self.liveness.wrong else Reason.NO_ANSWER)

    def refuse(self, reason: Reason) -> Decision:
        return Decision.refusal(reason, looks=len(self.probes), visit=self.number)

    def _gather(self, time: float, probe: Probe) -> None:
        self.probes.append(probe)
        self._last_look = time
        if len(self.probes) in CHECKS and (answer := self._identify()):
            failures = self._tries.note_claim(time, answer.person)
            self.liveness.begin(time, failures)

    def _identify(self) -> Recognised | None:
        answer = self._identifier.identify(self.probes, len(CHECKS))
        if isinstance(answer, Rejected):
            self._phase = Phase.GATHERING
            self._rejection = answer.reason
            return None
        self._phase = Phase.PROVING
        return answer

    def _is_over(self, time: float) -> bool:
        if self._phase is Phase.PROVING:
            return self.liveness.failure(time)
        return len(self.probes) >= CHECKS[-1] or time - self._began >= GATHERING_SECONDS

    def _match(self, answer: Recognised) -> Decision:
        self._tries.note_success(answer.person)
        proof = self.liveness.proof
        return Decision(
            Outcome.MATCH, answer.person, answer.name, liveness=proof, looks=len(self.probes), visit=self.number
        )
