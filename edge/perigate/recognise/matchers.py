"""Builds a matcher by name from a bundle."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from perigate.bundle import EMBEDDING, MATCHERS, OFFSETS, Bundle
from perigate.config import MatcherName, Recognition
from perigate.recognise.embedding import Embedding
from perigate.recognise.matcher import Matcher
from perigate.recognise.msift import ModifiedSift
from perigate.recognise.park import Park
from perigate.recognise.pdm import Deformation, DeformationMatcher
from perigate.recognise.roi import REGION_WIDTHS

PAPERS_MATCHERS: tuple[MatcherName, ...] = ("park", "msift", "pdm")
# Every choice of matcher, by the name under which a site may have calibrated it.
CHOICES = {"fused": Recognition(matcher="fused"), "embedding": Recognition(matcher="embedding")} | {
    f"{name}-{region}": Recognition(matcher=name, region=region)
    for name, region in product(PAPERS_MATCHERS, REGION_WIDTHS)
}


def default_matcher(bundle: Bundle) -> Embedding:
    return Embedding(bundle.network(EMBEDDING), bundle.network(OFFSETS))


def build_matcher(bundle: Bundle, recognition: Recognition) -> Matcher[Any]:
    region = recognition.chosen_region
    match recognition.matcher:
        case "park":
            return Park(region, bundle.settings(MATCHERS)["park"][str(region)])
        case "msift":
            return ModifiedSift(region)
        case "pdm":
            model = bundle.settings(MATCHERS)["pdm"][str(region)]
            return DeformationMatcher(
                region, Deformation(np.array(model["weights"]), np.array(model["variances"]), model["evidence"])
            )
        case "fused" | "embedding":
            return default_matcher(bundle)


def all_matchers(bundle: Bundle) -> Iterator[Matcher[Any]]:
    """Each one that has a calibration of its own."""
    matchers = (build_matcher(bundle, choice) for choice in CHOICES.values())
    yield from {matcher.name: matcher for matcher in matchers}.values()
