"""From a false match rate to a threshold."""

import json
import math
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from perigate.bundle import CALIBRATION, Bundle
from perigate.core.arrays import Floats
from perigate.core.errors import SetupError
from perigate.gallery.store import Gallery
from perigate.recognise.matcher import Matcher

# The tail is fitted from this share of strangers' scores up to the last few, which are too noisy to use.
TAIL_SHARE, LAST_FEW = 0.2, 5
# The rate at which distributions are compared: the default, shared by a few checks and a few dozen people.
TYPICAL_RATE = 1e-5
# A network trained without one of our cameras scored that camera's strangers about one deviation higher. That is what
# we assume with few people enrolled; it counts as much as this many runners-up.
NEW_CAMERA_SHIFT, NEW_CAMERA_WEIGHT, RUNNERS_UP = 1.0, 2, 16


def _deviations(rate: float) -> float:
    return -NormalDist().inv_cdf(rate)


@dataclass(frozen=True)
class ImpostorDistribution:
    """A Gaussian that follows the upper tail of strangers' scores, and goes on beyond those seen."""

    location: float
    scale: float

    @classmethod
    def fit(cls, scores: Floats) -> Self:
        rates = np.geomspace(TAIL_SHARE, min(LAST_FEW / len(scores), TAIL_SHARE / 4), 12)
        scale, location = np.polyfit([_deviations(rate) for rate in rates], np.quantile(scores, 1 - rates), 1)
        return cls(float(location), float(scale))

    def threshold(self, false_match_rate: float) -> float:
        return self.location + self.scale * _deviations(false_match_rate)


def strictest(distributions: list[ImpostorDistribution]) -> ImpostorDistribution:
    return max(distributions, key=lambda distribution: distribution.threshold(TYPICAL_RATE))


def shipped_distribution(bundle: Bundle, matcher: Matcher[Any]) -> ImpostorDistribution:
    """Checked, since a threshold that is not a number, or that falls as the rate does, would open for anyone."""
    try:
        distribution = ImpostorDistribution(**bundle.settings(CALIBRATION)[matcher.name])
        sound = math.isfinite(distribution.location) and 0 < distribution.scale < math.inf
    except (LookupError, TypeError, ValueError):
        sound = False
    if not sound:
        raise SetupError(f"bundle {bundle.id}: {CALIBRATION} has no sound calibration for {matcher.name}")
    return distribution


@dataclass(frozen=True)
class Calibration:
    """The bundle's impostors, and the site's own if it has any. The stricter applies; a site may drop the bundle's."""

    shipped: ImpostorDistribution | None
    site: ImpostorDistribution | None = None

    @classmethod
    def load(cls, bundle: Bundle, matcher: Matcher[Any], gallery: Gallery) -> Self:
        stored = json.loads(gallery.setting(site_key(matcher.name)) or "{}")
        shipped = None if stored.get("alone") else shipped_distribution(bundle, matcher)
        site = ImpostorDistribution(**stored["tail"]) if stored else None
        return cls(shipped, site)

    @property
    def deviation(self) -> float:
        """Of strangers' scores."""
        return strictest([each for each in (self.shipped, self.site) if each]).scale

    def threshold(self, false_match_rate: float, gallery_scores: Floats | None = None) -> float:
        """Given a probe's scores against everyone enrolled, it allows for a camera that the bundle has never seen."""
        distributions = [each for each in (self.shipped, self.site) if each]
        if self.shipped and gallery_scores is not None:
            distributions.append(_on_this_camera(self.shipped, gallery_scores))
        return max(distribution.threshold(false_match_rate) for distribution in distributions)


def _on_this_camera(shipped: ImpostorDistribution, scores: Floats) -> ImpostorDistribution:
    """A new camera raises every stranger's score. The runners-up are strangers, so they show by how much."""
    runners_up = np.sort(scores)[::-1][1 : 1 + RUNNERS_UP]
    ranks = range(2, 2 + len(runners_up))
    expected = [shipped.threshold((rank - 0.375) / (len(scores) + 0.25)) for rank in ranks]  # Blom's order statistics
    assumed = NEW_CAMERA_WEIGHT * NEW_CAMERA_SHIFT * shipped.scale
    weight = NEW_CAMERA_WEIGHT + len(runners_up)
    shift = (assumed + float(np.sum(runners_up - expected))) / weight
    return ImpostorDistribution(shipped.location + shift, shipped.scale * (1 + 1 / weight) ** 0.5)


def site_key(matcher_name: str) -> str:
    return f"calibration {matcher_name}"


def store_site_distribution(
    gallery: Gallery, matcher: Matcher[Any], distribution: ImpostorDistribution | None, *, alone: bool = False
) -> None:
    stored = json.dumps({"tail": asdict(distribution), "alone": alone}) if distribution else None
    gallery.set_setting(site_key(matcher.name), stored)
