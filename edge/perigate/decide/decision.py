"""How a visit ended."""

from dataclasses import dataclass
from typing import Self

from perigate.core.vocabulary import Outcome, Proof, Reason

# Any other reason means that nobody was compared with the gallery, and the visit was unusable.
_OUTCOMES = {
    Reason.UNKNOWN: Outcome.NO_MATCH,
    Reason.AMBIGUOUS: Outcome.NO_MATCH,
    Reason.SEVERAL_PEOPLE: Outcome.NO_MATCH,
    Reason.NO_ANSWER: Outcome.NOT_LIVE,
    Reason.WRONG_ANSWER: Outcome.NOT_LIVE,
}


@dataclass(frozen=True)
class Decision:
    """`person` and `name` are None unless the outcome is a match, and `reason` is None if it is."""

    outcome: Outcome
    person: str | None = None
    name: str | None = None
    reason: Reason | None = None
    liveness: Proof = Proof.NONE
    looks: int = 0
    visit: int = 0

    @classmethod
    def refusal(cls, reason: Reason, looks: int = 0, visit: int = 0) -> Self:
        return cls(_OUTCOMES.get(reason, Outcome.UNUSABLE), reason=reason, looks=looks, visit=visit)
