"""How a visit ended."""

from dataclasses import dataclass

from perigate.core.vocabulary import Outcome, Proof, Reason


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
