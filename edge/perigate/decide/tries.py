"""Limits how often one person may try, whether they stay or step away and come back."""

from collections import deque
from typing import NamedTuple

from perigate.core.arrays import Floats
from perigate.identity.sameness import SOON_AFTER, Verifier

MINUTE, HOUR = 60.0, 3600.0


class Refusal(NamedTuple):
    time: float
    vector: Floats


class UnprovenClaims(NamedTuple):
    latest: float
    total: int


class Tries:
    """Holds a refused person's template for a minute, in memory only."""

    def __init__(self, per_minute: int, verifier: Verifier) -> None:
        self._per_minute, self._verifier = per_minute, verifier
        self._refusals: deque[Refusal] = deque()
        self._unproven: dict[str, UnprovenClaims] = {}

    def note_refusal(self, time: float, vector: Floats) -> None:
        self._refusals.append(Refusal(time, vector))

    def note_claim(self, time: float, person: str) -> int:
        """Someone is recognised as `person`. Returns how many such claims just before this one were not shown live."""
        earlier = self._unproven.get(person)
        failures = earlier.total if earlier and time - earlier.latest < HOUR else 0
        self._unproven[person] = UnprovenClaims(time, failures + 1)
        return failures

    def note_success(self, person: str) -> None:
        self._unproven.pop(person, None)

    def forget_old(self, time: float) -> None:
        while self._refusals and time - self._refusals[0].time >= MINUTE:
            self._refusals.popleft()

    def forget_refusals_of(self, vector: Floats) -> None:
        self._refusals = deque(refusal for refusal in self._refusals if not self._is_of(vector, refusal))

    def exhausted(self, vector: Floats) -> bool:
        return sum(self._is_of(vector, refusal) for refusal in self._refusals) >= self._per_minute

    def _is_of(self, vector: Floats, refusal: Refusal) -> bool:
        return self._verifier.same_person(vector, refusal.vector, SOON_AFTER)
