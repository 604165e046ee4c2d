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
from perigate.identity.sameness import Verifier

LOOKS_AT_ONCE, MOST_LOOKS = 8, 40
MOST_CANDIDATES = 200
# With fewer looks than this, a member is refused far more often on another day.
ENOUGH_LOOKS = 3
# Looks this alike add nothing.
REPEAT_COSINE = 0.985
# The chance that a new person is wrongly taken for one who is enrolled already.
FALSE_DUPLICATE_RATE = 1e-3
# The chance that someone else's looks are added to a member's.
FALSE_ADDITION_RATE = 1e-2
# A picture that is not surely the person's, but is more like them than all but this share of strangers, is most often
# a poor picture of them. It is left out, and the rest are enrolled.
DOUBTFUL_RATE = 0.3


@dataclass(frozen=True)
class Overrides:
    twin: bool = False  # is not the enrolled person whom they resemble
    changed: bool = False  # is the same person, however unlike their other looks


@dataclass(frozen=True)
class Enrolment:
    """How many looks were `added`, how many the person has `in_all`, and those that were not surely theirs."""

    added: int
    in_all: int
    doubtful: list[StoredLook]

    @property
    def thin(self) -> bool:
        return self.in_all < ENOUGH_LOOKS


class TwoPeopleError(InputError):
    """`odd` holds the looks that are unlike most of the set."""

    def __init__(self, person: str, odd: list[StoredLook]) -> None:
        super().__init__(f"{person!r} was not enrolled: the pictures seem to show two people; if not, use --changed")
        self.odd = odd


class Registrar:
    """Writes enrolments to one gallery, whose templates must be this bundle's."""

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
    ) -> Enrolment:
        """Keep the most varied of `looks`. Nothing is written if they are refused."""
        person = clean_name(person)
        if not looks:
            raise InputError(f"{person!r} was not enrolled: no usable picture")
        looks = looks[:: -(-len(looks) // MOST_CANDIDATES)]
        with self._gallery.transaction():
            self._index.refresh()
            earlier = self._index.templates_of(person)
            doubtful = [] if overrides.changed else self._doubtful(person, looks)
            looks = [look for look in looks if look not in doubtful]
            templates = np.array([look.template for look in looks])
            if np.any(earlier) and not overrides.changed:  # damaged pictures have templates of zeros
                self._require_same(person, templates, earlier)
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
        return Enrolment(len(chosen), len(earlier) + len(chosen), doubtful)

    def _doubtful(self, person: str, looks: Sequence[StoredLook]) -> list[StoredLook]:
        """The looks to leave out. Raises unless most are of one person, and the others may well be."""
        templates = np.array([look.template for look in looks])
        main, *others = self._verifier.group_by_person(templates)
        odd = [looks[number] for group in others for number in group]
        pooled = templates[main].sum(axis=0)
        sums = (templates[group].sum(axis=0) for group in others)
        near = (self._verifier.same_person(pooled, other, DOUBTFUL_RATE, stills=True) for other in sums)
        if len(odd) >= len(main) or not all(near):
            raise TwoPeopleError(person, odd)
        return odd

    def _require_same(self, person: str, templates: Floats, earlier: list[Floats]) -> None:
        if not self._verifier.same_person(templates.sum(axis=0), np.sum(earlier, axis=0), FALSE_ADDITION_RATE):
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
