"""Builds a matcher by name from a bundle."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from perigate.bundle import EMBEDDING, MATCHERS, TEXTURE, Bundle
from perigate.config import MatcherName, Recognition
from perigate.recognise.embedding import Embedding, Fused
from perigate.recognise.matcher import Matcher
from perigate.recognise.msift import ModifiedSift
from perigate.recognise.park import Park
from perigate.recognise.pdm import Deformation, DeformationMatcher
from perigate.recognise.roi import REGION_WIDTHS

PAPERS_MATCHERS: tuple[MatcherName, ...] = ("park", "msift", "pdm")


def default_matcher(bundle: Bundle) -> Fused:
    return Fused(bundle.network(EMBEDDING), bundle.network(TEXTURE))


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
        case "embedding":
            return Embedding(bundle.network(EMBEDDING))
        case "fused":
            return default_matcher(bundle)


def all_matchers(bundle: Bundle) -> Iterator[Matcher[Any]]:
    """Each one that has a calibration of its own."""
    yield build_matcher(bundle, Recognition())
    yield build_matcher(bundle, Recognition(matcher="embedding"))
    for name, region in product(PAPERS_MATCHERS, REGION_WIDTHS):
        yield build_matcher(bundle, Recognition(matcher=name, region=region))
