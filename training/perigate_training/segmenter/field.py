"""Fits the Markov random field: the adjacency prior by counting, and its weights by coordinate search."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from perigate.core.arrays import Pixels
from perigate.segment.classifiers import PixelClassifiers
from perigate.segment.components import BOXES, MEMBERS
from perigate.segment.labels import Label
from perigate.segment.mrf import Field, Weights
from perigate.segment.propagation import best_labels
from perigate.segment.segmenter import allowed_components, centre_of_mass
from perigate.segment.strip import Strip
from perigate_training.segmenter.scoring import confusion, mean_iou

log = logging.getLogger(__name__)
SEARCHED = ("smoothness", "alpha_0", "outside", "inside", "votes", "absence", "alphas")
FACTORS = (2.5, 1.5)
WORTHWHILE_GAIN = 5e-5
# IoU hardly notices a missing ellipse. So it also counts that a part has one when this many of its pixels show.
AGREEMENT_WEIGHT, PRESENT_AREA = 0.05, 40


def adjacency(label_images: Iterable[Pixels]) -> tuple[tuple[float, ...], ...]:
    """Eq. 6's joint probability, divided by that of each label beside itself so that skin is not favoured."""
    counts = sum(
        confusion(labels[1:], labels[:-1]) + confusion(labels[:, 1:], labels[:, :-1]) for labels in label_images
    )
    joint = counts + np.transpose(counts)
    joint = joint + np.eye(len(joint))
    beside_itself = np.diag(joint)
    relative = joint / np.sqrt(np.outer(beside_itself, beside_itself))
    return tuple(tuple(row) for row in relative.round(5).tolist())


def fit_weights(start: Weights, classifiers: PixelClassifiers, strips: list[tuple[Strip, Pixels]]) -> Weights:
    """The weights that give the best labels and ellipses on strips that the classifiers have not seen."""
    cases = [(classifiers.costs(strip).copy(), allowed_components(strip.eyes), truth) for strip, truth in strips]
    present = np.array([_present(truth) for _, truth in strips])

    def measure(weights: Weights) -> tuple[float, float]:
        field, counts, found = Field(weights), [], []
        for unary, allowed, truth in cases:
            solution = field.solve(unary, allowed)
            counts.append(confusion(truth, best_labels(solution.beliefs)))
            found.append([ellipse is not None for ellipse in solution.ellipses])
        return mean_iou(np.sum(counts, axis=0)), float(np.mean(found == present))

    def score(weights: Weights) -> float:
        overlap, agreement = measure(weights)
        return overlap + AGREEMENT_WEIGHT * agreement

    best, best_score = start, score(start)
    for factor in FACTORS:
        for name, index in _coordinates(start):
            for change in (factor, 1 / factor):
                trial = _scaled(best, name, index, change)
                if (trial_score := score(trial)) > best_score + WORTHWHILE_GAIN:
                    best, best_score = trial, trial_score
                    break
    alone = mean_iou(np.sum([confusion(truth, best_labels(unary)) for unary, _, truth in cases], axis=0))
    log.info("field: mean IoU %.4f, against %.4f for the classifiers alone", measure(best)[0], alone)
    return best


def _present(truth: Pixels) -> list[bool]:
    """For each node."""
    return [
        centre_of_mass(np.minimum(truth, np.uint8(Label.BACKGROUND)), *node)[0] >= PRESENT_AREA
        for node in zip(MEMBERS, BOXES, strict=True)
    ]


def _coordinates(weights: Weights) -> Iterator[tuple[str, int | None]]:
    for name in SEARCHED:
        value = getattr(weights, name)
        if isinstance(value, tuple):
            yield from ((name, index) for index in range(len(value)))
        else:
            yield name, None


def _scaled(weights: Weights, name: str, index: int | None, factor: float) -> Weights:
    values = np.array(getattr(weights, name))
    values[() if index is None else index] *= factor
    scaled: Any = values.round(4).tolist()
    change: dict[str, Any] = {name: scaled if index is None else tuple(scaled)}
    return replace(weights, **change)
