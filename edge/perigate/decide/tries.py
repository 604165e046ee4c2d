"""Limits how often one person may try, whether they stay or step away and come back."""

from collections import deque

from perigate.core.arrays import Floats
from perigate.identity.sameness import SOON_AFTER, Verifier

MINUTE, HOUR = 60.0, 3600.0


class Tries:
    """Holds a refused person's template for a minute, in memory only."""

    def __init__(self, per_minute: int, verifier: Verifier) -> None:
        self._per_minute, self._verifier = per_minute, verifier
        self._refused: deque[tuple[float, Floats]] = deque()
        self._unproven: dict[str, tuple[float, int]] = {}

    def note_refusal(self, time: float, vector: Floats) -> None:
        self._refused.append((time, vector))

    def note_claim(self, time: float, person: str) -> int:
        """Someone is recognised as `person`. Returns how many such claims just before this one were not shown live."""
        last, count = self._unproven.get(person, (time, 0))
        count = count if time - last < HOUR else 0
        self._unproven[person] = (time, count + 1)
        return count

    def note_success(self, person: str) -> None:
        self._unproven.pop(person, None)

    def forget_old(self, time: float) -> None:
        while self._refused and time - self._refused[0][0] >= MINUTE:
            self._refused.popleft()

    def exhausted(self, vector: Floats) -> bool:
        return (
            sum(self._verifier.same_person(vector, earlier, SOON_AFTER) for _, earlier in self._refused)
            >= self._per_minute
        )
