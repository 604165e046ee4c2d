"""One try by one person: gather looks, identify, then wait for a sign of life."""

from perigate.core.vocabulary import REMEDIES, Outcome, Prompt, Reason
from perigate.decide.decision import Decision
from perigate.decide.tries import Tries
from perigate.identity.identifier import Identifier, Probe, Recognised, Rejected
from perigate.identity.sampling import LOOK_SECONDS, Sample
from perigate.liveness.check import LivenessCheck
from perigate.pipeline import Observation

# The gallery is consulted at these numbers of looks and no others, so lingering buys no further chances.
CHECKS = (1, 2, 4, 8)
GATHERING_SECONDS = 5.0


class Visit:
    """The caller vouches that every look it is given is of the same person."""

    def __init__(self, number: int, time: float, identifier: Identifier, liveness: LivenessCheck, tries: Tries) -> None:
        self.number, self.liveness = number, liveness
        self.prompt = Prompt.LOOK_AHEAD
        self._identifier, self._tries, self._began = identifier, tries, time
        self._sample: Sample[Probe] = Sample()
        self._last_look = time - LOOK_SECONDS
        self._recognised = self._just_passed = False
        self._why_not = Reason.UNKNOWN

    @property
    def looks(self) -> list[Probe]:
        return self._sample.looks

    def watch(self, time: float, observation: Observation) -> None:
        passed = self.liveness.passed
        self.liveness.watch(time, observation)
        self._just_passed = self.liveness.passed and not passed
        if observation.fault:
            self._sample.faults[observation.fault] += 1
        remedy = REMEDIES[observation.fault][0] if observation.fault else Prompt.LOOK_AHEAD
        self.prompt = self.liveness.prompt if self._recognised else remedy

    def wants_look(self, time: float) -> bool:
        """The frame on which liveness is shown is always looked at, to tell whose eyes showed it."""
        if self._recognised:
            return self.liveness.passed
        return self._just_passed or time - self._last_look >= LOOK_SECONDS

    def advance(self, time: float, look: Probe | None) -> Decision | None:
        """A match needs a look from this very frame, so that it is never given for someone who has gone."""
        if look and not self._recognised:
            self.looks.append(look)
            self._last_look = time
            if len(self.looks) in CHECKS and (answer := self._identify()):
                self.liveness.begin(time, self._tries.note_claim(time, answer.person))
        # The gallery is asked again because the person may have been removed while we waited.
        if look and self._recognised and self.liveness.passed and (answer := self._identify()):
            self._tries.note_success(answer.person)
            return Decision(
                Outcome.MATCH, answer.person, answer.name, None, self.liveness.proof, len(self.looks), self.number
            )
        if self._recognised:
            return self.end() if self.liveness.failure(time) else None
        return self.end() if len(self.looks) >= CHECKS[-1] or time - self._began >= GATHERING_SECONDS else None

    def _identify(self) -> Recognised | None:
        answer = self._identifier.identify(self.looks, len(CHECKS))
        self._recognised = not isinstance(answer, Rejected)
        if isinstance(answer, Rejected):
            self._why_not = answer.reason
            return None
        return answer

    def end(self, unusable: Reason | None = None) -> Decision:
        """The decision for a visit that stops here, which is never a match."""
        if unusable or not self.looks:
            outcome, reason = Outcome.UNUSABLE, unusable or self._sample.main_fault
        elif self._recognised:
            outcome, reason = Outcome.NOT_LIVE, Reason.WRONG_ANSWER if self.liveness.wrong else Reason.NO_ANSWER
        else:
            outcome, reason = Outcome.NO_MATCH, self._why_not
        return Decision(outcome, reason=reason, looks=len(self.looks), visit=self.number)
