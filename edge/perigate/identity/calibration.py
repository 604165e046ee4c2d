"""From a false match rate to a threshold."""

import json
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from perigate.bundle import CALIBRATION, Bundle
from perigate.core.arrays import Floats
from perigate.core.errors import SetupError
from perigate.gallery.store import Gallery
from perigate.recognise.matcher import Matcher
from perigate.recognise.matchers import CHOICES

# The tail is fitted from this share of strangers' scores up to the last few, which are too noisy to use.
TAIL_SHARE, LAST_FEW = 0.2, 5
# The rate at which distributions are compared: the default, shared by a few checks and a few dozen people.
TYPICAL_RATE = 1e-5
MOST_RUNNERS_UP = 32
# With fewer than the first, a rise may be that of one twin. With fewer than the second, none may show by chance.
FEWEST_RUNNERS_UP, ENOUGH_RUNNERS_UP = 3, 8
# In deviations. A rise this small comes by chance, and would only cost members. Chosen on `tune` and set-aside people.
RUNNER_UP_NOISE = 0.15


def _deviations(rate: float) -> float:
    return -NormalDist().inv_cdf(rate)


@dataclass(frozen=True)
class ImpostorDistribution:
    """A Gaussian that follows the upper tail of strangers' scores, and goes on beyond those seen.

    `camera_shift` is how many deviations higher strangers are assumed to score when one camera has taken them all.
    """

    location: float
    scale: float
    camera_shift: float = 1.0

    @classmethod
    def fit(cls, scores: Floats, usual_scale: float = 0.0, trust: float = 1.0) -> Self:
        """A few people show the scale poorly, and its error grows with the threshold: `trust` is its share."""
        rates = np.geomspace(TAIL_SHARE, min(LAST_FEW / len(scores), TAIL_SHARE / 4), 12)
        deviations, quantiles = np.array([_deviations(rate) for rate in rates]), np.quantile(scores, 1 - rates)
        scale = trust * np.polyfit(deviations, quantiles, 1)[0] + (1 - trust) * usual_scale
        return cls(float(np.mean(quantiles - scale * deviations)), float(scale))

    def threshold(self, false_match_rate: float) -> float:
        return self.location + self.scale * _deviations(false_match_rate)


def strictest(distributions: list[ImpostorDistribution]) -> ImpostorDistribution:
    return max(distributions, key=lambda distribution: distribution.threshold(TYPICAL_RATE))


def shipped_distribution(bundle: Bundle, matcher: Matcher[Any]) -> ImpostorDistribution:
    """Checked, since a threshold that is not a number, or that falls as the rate does, would open for anyone."""
    try:
        distribution = ImpostorDistribution(**bundle.settings(CALIBRATION)[matcher.name])
        sound = math.isfinite(distribution.location + distribution.camera_shift) and 0 < distribution.scale < math.inf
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

    def threshold(
        self, false_match_rate: float, gallery_scores: Floats | None = None, *, stills: bool = False
    ) -> float:
        """Given a probe's scores against everyone enrolled, it allows for what makes this site's people alike.

        `stills` are single pictures from anywhere, and not a visit to the camera that may have enrolled the members.
        """
        distributions = [each for each in (self.shipped, self.site) if each]
        if self.shipped and gallery_scores is not None:
            distributions.append(_at_this_site(self.shipped, gallery_scores, stills))
        return max(distribution.threshold(false_match_rate) for distribution in distributions)


def _at_this_site(shipped: ImpostorDistribution, scores: Floats, stills: bool) -> ImpostorDistribution:
    """One camera mostly raises the rare highest scores, which runners-up do not show. So its shift is assumed."""
    runners_up = np.sort(scores)[::-1][1 : 1 + MOST_RUNNERS_UP]
    seen = _rise(shipped, runners_up, len(scores)) if len(runners_up) >= FEWEST_RUNNERS_UP else 0.0
    assumed = 0.0 if stills and len(runners_up) >= ENOUGH_RUNNERS_UP else shipped.camera_shift
    shift = math.hypot(seen, assumed)  # more than either, and less than their sum, since they overlap
    return ImpostorDistribution(shipped.location + shift * shipped.scale, shipped.scale)


def _rise(shipped: ImpostorDistribution, runners_up: Floats, people: int) -> float:
    """The runners-up are strangers to the probe. By how many deviations they score higher than strangers should."""
    ranks = range(2, 2 + len(runners_up))
    expected = [shipped.threshold((rank - 0.375) / (people + 0.25)) for rank in ranks]  # Blom's order statistics
    rise = float(np.median(runners_up - expected)) / shipped.scale
    # Breiman's garrote, which leaves a large rise whole.
    return rise - RUNNER_UP_NOISE**2 / rise if rise > RUNNER_UP_NOISE else 0.0


def site_key(matcher_name: str) -> str:
    return f"calibration {matcher_name}"


def is_calibrated(gallery: Gallery) -> bool:
    return any(gallery.setting(site_key(name)) for name in CHOICES)


def store_site_distribution(
    gallery: Gallery, matcher: Matcher[Any], distribution: ImpostorDistribution | None, *, alone: bool = False
) -> None:
    stored = None
    if distribution:
        stored = json.dumps({"tail": {"location": distribution.location, "scale": distribution.scale}, "alone": alone})
    gallery.set_setting(site_key(matcher.name), stored)
