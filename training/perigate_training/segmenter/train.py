"""Trains the whole segmenter from labelled pictures. Needs no torch."""

import logging
from dataclasses import asdict

import numpy as np

from perigate.bundle import CLASSIFIERS, SEGMENTER, to_json
from perigate.core.arrays import Pixels
from perigate.core.errors import SetupError
from perigate.core.network import Network
from perigate.locate.locator import Locator
from perigate.segment.classifiers import PixelClassifiers
from perigate.segment.mrf import Weights
from perigate.segment.strip import Strip
from perigate_training.segmenter import classifiers, field, fusion
from perigate_training.segmenter.examples import Example, strips
from perigate_training.segmenter.recipes import Recipe

log = logging.getLogger(__name__)
HELD_OUT_SHARE = 0.12
# Copies of each picture, a third of them as they are: enough to give the recipe its pixels, within these bounds.
FEWEST_COPIES, MOST_COPIES = 3, 24
PIXELS_PER_STRIP, MOST_PIXELS_PER_STRIP = 460, 1000
FITTING_STRIPS = 300


def split_by_person(examples: list[Example], share: float, seed: int) -> tuple[list[Example], list[Example]]:
    """The examples of most people, and those of the remaining `share`."""
    people = sorted({example.person for example in examples})
    if len(people) < 2:
        raise SetupError("training needs labelled pictures of more people, so that some can be held out")
    shuffled = np.random.default_rng(seed).permutation(people).tolist()
    held = set(shuffled[: max(1, round(share * len(people)))])
    return [e for e in examples if e.person not in held], [e for e in examples if e.person in held]


def train_segmenter(examples: list[Example], locator: Locator, recipe: Recipe, seed: int) -> dict[str, bytes]:
    """The bundle's two segmenter parts. Calibration and the field are fitted on people that the networks never saw."""
    rng = np.random.default_rng(seed)
    learning, held_out = split_by_person(examples, HELD_OUT_SHARE, seed)
    copies = int(np.clip(FITTING_STRIPS // len(held_out), FEWEST_COPIES, MOST_COPIES))
    fitting = list(strips(held_out, locator, copies, rng))
    graph = _train_graph(learning, fitting, locator, recipe, rng)
    start = Weights(field.adjacency(truth for _, truth in strips(learning, locator, 1, rng)))
    weights = field.fit_weights(start, PixelClassifiers(Network(graph), recipe.features), fitting)
    return {CLASSIFIERS: graph, SEGMENTER: to_json({"features": recipe.features, "weights": asdict(weights)})}


def train_classifiers_only(examples: list[Example], locator: Locator, recipe: Recipe) -> PixelClassifiers:
    """For the learning curve, where there are too few pictures to hold any out."""
    rng = np.random.default_rng(0)
    graph = _train_graph(examples, list(strips(examples[:30], locator, 3, rng)), locator, recipe, rng)
    return PixelClassifiers(Network(graph), recipe.features)


def _train_graph(
    learning: list[Example],
    fitting: list[tuple[Strip, Pixels]],
    locator: Locator,
    recipe: Recipe,
    rng: np.random.Generator,
) -> bytes:
    if not fitting:
        raise SetupError("the locator finds no eyes where the labels have them")
    copies = int(np.clip(recipe.pixels // PIXELS_PER_STRIP // len(learning), FEWEST_COPIES, MOST_COPIES))
    each = min(recipe.pixels // (copies * len(learning)), MOST_PIXELS_PER_STRIP)
    log.info("classifiers: %d pictures, %d copies of each", len(learning), copies)
    sample = classifiers.sample_pixels(strips(learning, locator, copies, rng), recipe, each, rng)
    networks = classifiers.train_networks(sample, recipe, int(rng.integers(2**31)))
    sample = classifiers.sample_pixels(fitting, recipe, MOST_PIXELS_PER_STRIP, rng)
    slopes, offsets = classifiers.calibrate(classifiers.responses(networks, sample.vectors), sample, recipe)
    return fusion.fuse([fusion.export_network(network) for network in networks], slopes, offsets)
