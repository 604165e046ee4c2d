"""Chooses which looks to keep, and refuses those that would let the wrong person in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perigate.bundle import Bundle
from perigate.core.arrays import Floats
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.gallery.store import Gallery, StoredLook
from perigate.identity.index import TemplateIndex
from perigate.identity.sameness import AMONG_PICTURES, Verifier

LOOKS_AT_ONCE, MOST_LOOKS = 8, 40
MOST_CANDIDATES = 200
# Looks this alike add nothing.
REPEAT_COSINE = 0.985
# The chance that a new person is wrongly taken for one who is enrolled already.
FALSE_DUPLICATE_RATE = 1e-3


@dataclass(frozen=True)
class Overrides:
    twin: bool = False  # is not the enrolled person whom they resemble
    changed: bool = False  # is the same person, however unlike their other looks


class TwoPeopleError(InputError):
    """`odd` holds the looks that are unlike most of the set."""

    def __init__(self, person: str, odd: list[StoredLook]) -> None:
        super().__init__(f"{person!r} was not enrolled: the pictures seem to show two people; if not, use --changed")
        self.odd = odd


class Registrar:
    """Writes enrolments to one gallery."""

    def __init__(self, bundle: Bundle, gallery: Gallery) -> None:
        self._gallery = gallery
        self._index = TemplateIndex(bundle, gallery)
        self._verifier = Verifier.at_site(self._index)

    def enrol(
        self,
        person: str,
        name: str | None,
        looks: Sequence[StoredLook],
        overrides: Overrides,
        most: int = LOOKS_AT_ONCE,
    ) -> int:
        """Keep the most varied of `looks`, and return how many. Nothing is written if they are refused."""
        person = clean_name(person)
        if not looks:
            raise InputError(f"{person!r} was not enrolled: no usable picture")
        looks = looks[:: -(-len(looks) // MOST_CANDIDATES)]
        templates = np.array([look.template for look in looks])
        with self._gallery.transaction():
            self._index.refresh()
            earlier = [look.template for look in self._gallery.looks(person)]
            if not overrides.changed:
                self._require_one_person(person, looks, templates, earlier)
            if not overrides.twin:
                self._require_new(person, templates)
            chosen = [looks[number] for number in _most_varied(templates, earlier, most)]
            if len(earlier) + len(chosen) > MOST_LOOKS:
                raise InputError(
                    f"{person!r} would have more than {MOST_LOOKS} looks; remove them and enrol them afresh"
                )
            self._gallery.add(person, name, chosen)
        if not earlier:
            self._index.note_newcomer(person)
        return len(chosen)

    def _require_one_person(
        self, person: str, looks: Sequence[StoredLook], templates: Floats, earlier: list[Floats]
    ) -> None:
        if others := self._verifier.group_by_person(templates)[1:]:
            raise TwoPeopleError(person, [looks[number] for group in others for number in group])
        if earlier and not self._verifier.same_person(templates.sum(axis=0), np.sum(earlier, axis=0), AMONG_PICTURES):
            raise InputError(
                f"{person!r} is enrolled already, and this seems to be someone else; if not, use --changed"
            )

    def _require_new(self, person: str, templates: Floats) -> None:
        ids, scores = self._index.ids, self._index.scores(list(templates))
        threshold = self._index.calibration.threshold(FALSE_DUPLICATE_RATE / max(len(ids), 1), scores)
        for number in np.flatnonzero(scores >= threshold):
            if ids[number] != person:
                raise InputError(f"{person!r} seems to be enrolled already, as {ids[number]!r}; for twins, use --twin")


def _most_varied(templates: Floats, earlier: list[Floats], most: int) -> list[int]:
    """The most typical look first, then each time the one least like any so far."""
    chosen = [] if earlier else [int(np.argmax(templates @ templates.sum(axis=0)))]
    while len(chosen) < most:
        likeness = (templates @ np.array([*earlier, *templates[chosen]]).T).max(axis=1)
        if likeness.min() > REPEAT_COSINE:
            break
        chosen.append(int(likeness.argmin()))
    return sorted(chosen)
