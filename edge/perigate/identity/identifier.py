"""Open-set identification against the gallery, at a false accept rate per stranger's visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from perigate.bundle import Bundle
from perigate.config import Recognition
from perigate.core.arrays import Floats
from perigate.core.vocabulary import Reason
from perigate.gallery.store import Gallery
from perigate.identity.index import CropIndex, Index, TemplateIndex
from perigate.identity.sameness import Verifier
from perigate.pipeline import Observation
from perigate.recognise.matchers import build_matcher

# The lead that the best candidate needs over the next, in deviations of strangers' scores; more if both would pass.
LEAD, LEAD_OVER_A_MATCH = 0.75, 2.0


@dataclass(frozen=True, eq=False)
class Probe:
    """A visitor's look, described. `template` is the chosen matcher's, and `vector` the one that a Verifier takes."""

    vector: Floats
    template: Any


@dataclass(frozen=True)
class Recognised:
    person: str
    name: str | None


@dataclass(frozen=True)
class Rejected:
    reason: Reason


class Identifier:
    """Reads the gallery, whose templates must be this bundle's. A change by any process counts at once."""

    def __init__(self, bundle: Bundle, gallery: Gallery, recognition: Recognition) -> None:
        self._stored = TemplateIndex(bundle, gallery)
        matcher = build_matcher(bundle, recognition)
        is_default = matcher.name == self._stored.matcher.name
        self.index: Index = self._stored if is_default else CropIndex(bundle, gallery, matcher)
        self.verifier = Verifier.at_site(self._stored)
        self._false_accept_rate = recognition.false_accept_rate

    @property
    def people(self) -> int:
        return len(self.index.ids)

    def refresh(self) -> None:
        self._stored.refresh()
        self.index.refresh()

    def describe(self, observation: Observation) -> Probe:
        vector = self._stored.matcher.describe(observation.rois)
        return Probe(vector, vector if self.index is self._stored else self.index.matcher.describe(observation.rois))

    def threshold(self, checks: int = 1, scores: Floats | None = None, *, still: bool = False) -> float:
        """A stranger has one chance per enrolled person and per check in a visit, so these share the rate."""
        false_match_rate = self._false_accept_rate / checks / max(self.people, 1)
        return self.index.calibration.threshold(false_match_rate, scores, stills=still)

    def identify(self, probes: Sequence[Probe], checks: int) -> Recognised | Rejected:
        """`probes` are of one person, whose visit asks at most `checks` times."""
        self.refresh()
        if not self.people:
            return Rejected(Reason.UNKNOWN)
        scores = self.index.scores([probe.template for probe in probes])
        best = int(scores.argmax())
        threshold = self.threshold(checks, scores, still=checks == 1 and len(probes) == 1)
        if not scores[best] >= threshold:  # a NaN must not pass
            return Rejected(Reason.UNKNOWN)
        second = np.delete(scores, best).max(initial=-np.inf)
        lead = LEAD_OVER_A_MATCH if second >= threshold else LEAD
        if scores[best] - second < lead * self.index.calibration.deviation:
            return Rejected(Reason.AMBIGUOUS)
        person = self.index.ids[best]
        return Recognised(person, self.index.gallery.name_of(person))
