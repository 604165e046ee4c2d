"""Calibrates the threshold on a site's own gallery, whose members are strangers to each other on the site's camera."""

from dataclasses import dataclass

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.errors import InputError
from perigate.identity.calibration import ImpostorDistribution, shipped_distribution, store_site_distribution
from perigate.identity.identifier import Identifier
from perigate.identity.index import Index

# With fewer people the tail is a guess: good enough to tighten the threshold, but not to loosen it.
FEWEST_TO_TIGHTEN, FEWEST_TO_LOOSEN = 8, 100
MOST_PROBES = 500
# The bundle's spread of scores counts as much as that of this many members.
SHIPPED_SCALE_WEIGHT = 30


@dataclass(frozen=True)
class SiteCalibration:
    people: int
    pairs: int
    threshold_before: float
    threshold_after: float


def calibrate_site(identifier: Identifier, *, may_loosen: bool = False) -> SiteCalibration:
    index, fewest = identifier.index, FEWEST_TO_LOOSEN if may_loosen else FEWEST_TO_TIGHTEN
    with index.gallery.transaction():
        identifier.refresh()
        if identifier.people < fewest:
            raise InputError(
                f"this calibration needs {fewest} enrolled people, and the gallery has {identifier.people}"
            )
        before = identifier.threshold()
        scores = _between_members(index)
        usual = shipped_distribution(index.bundle, index.matcher)
        trust = identifier.people / (identifier.people + SHIPPED_SCALE_WEIGHT)
        site = ImpostorDistribution.fit(scores, usual.scale, trust)
        store_site_distribution(index.gallery, index.matcher, site, alone=may_loosen)
    identifier.refresh()
    return SiteCalibration(identifier.people, len(scores), before, identifier.threshold())


def _between_members(index: Index) -> Floats:
    step = -(-len(index.ids) // MOST_PROBES)
    probes = range(0, len(index.ids), step)
    return np.concatenate([index.scores(index.templates_of(index.ids[number]))[number + 1 :] for number in probes])
