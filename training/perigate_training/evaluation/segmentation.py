"""Proenca's Table 1 and Fig. 5, and what each layer of the MRF adds."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from perigate.bundle import SEGMENTER, Bundle
from perigate.core.arrays import Floats, Integers, Pixels
from perigate.core.geometry import Side, invert, transform
from perigate.locate.eyes import Eyes
from perigate.pipeline import Pipeline
from perigate.segment.components import NODES
from perigate.segment.labels import LABEL_COUNT, UNLABELLED, Label
from perigate.segment.mrf import Field, Solution, Weights
from perigate.segment.overlay import draw_overlay, tint
from perigate.segment.segmenter import Segmentation, allowed_components, cornea_centre, interpret
from perigate.segment.strip import cut_strip
from perigate_training.evaluation.rates import Estimate, bootstrap
from perigate_training.segmenter.examples import Example
from perigate_training.segmenter.recipes import Recipe
from perigate_training.segmenter.scoring import confusion, iou, mean_iou
from perigate_training.segmenter.train import train_classifiers_only

log = logging.getLogger(__name__)
ALONE, WHOLE = "classifiers alone", "whole MRF"
SHOWN = 4
STEADINESS_PICTURES, NOISY_FRAMES, NOISE_LEVELS = 100, 6, 6
CURVE_SIZES, CURVE_PIXELS = (5, 10, 20, 35, 60, 120), 250_000


@dataclass(frozen=True)
class LayerScores:
    """Rates are per class name. `wobble` is the cornea centre's deviation over noisy frames, in eye distances."""

    iou: dict[str, Estimate]
    false_positive: dict[str, Estimate]
    false_negative: dict[str, Estimate]
    mean_iou: Estimate
    gain_in_mean_iou: Estimate
    wobble: Estimate
    gain_in_wobble: Estimate


@dataclass(frozen=True)
class SegmentationScores:
    pictures: int
    people: int
    not_found: int
    layers: dict[str, LayerScores]


class Layers:
    """The segmenter, with each layer of its MRF on and off."""

    def __init__(self, bundle: Bundle) -> None:
        self.pipeline, weights = Pipeline(bundle), Weights(**bundle.settings(SEGMENTER)["weights"])
        self._fields = {
            "pixel layer only": Field(replace(weights, outside=(0, 0, 0), inside=(0, 0, 0))),
            "component layer only": Field(replace(weights, smoothness=(0, 0, 0))),
            WHOLE: Field(weights),
        }
        self.names = [ALONE, *self._fields]

    def segment(self, image: Pixels, eyes: Eyes) -> dict[str, Segmentation]:
        unary = self.pipeline.segmenter.classifiers.costs(cut_strip(image, eyes))
        solutions = {ALONE: Solution(unary.copy(), [None] * len(NODES))}
        solutions |= {name: field.solve(unary, allowed_components(eyes)) for name, field in self._fields.items()}
        return {name: interpret(eyes, solution) for name, solution in solutions.items()}


def _confusion(example: Example, segmentation: Segmentation | None) -> Integers:
    """Over the eye band that `segment` promises to cover. A picture in which no eyes are found is all wrong."""
    rows, columns = example.labels.shape
    x, y = transform(
        invert(Eyes(example.landmarks).axis.from_face), np.dstack(np.meshgrid(np.arange(columns), np.arange(rows)))
    ).transpose(2, 0, 1)
    truth = np.where(
        (np.abs(x) < 1.05) & (y > -0.5) & (y < 0.25) & (example.labels < Label.BACKGROUND), example.labels, UNLABELLED
    )
    found = segmentation.labels_in_frame(truth.shape) if segmentation else np.full_like(truth, UNLABELLED)
    return confusion(truth, np.minimum(found, np.uint8(Label.BACKGROUND)))


def score_segmentation(bundle: Bundle, examples: list[Example]) -> tuple[SegmentationScores, list[Pixels]]:
    """The scores, and the best and then the worst pictures, each with its true labels beside ours."""
    layers, people = Layers(bundle), sorted({example.person for example in examples})
    counts = {name: np.zeros((len(people), LABEL_COUNT, LABEL_COUNT), int) for name in layers.names}
    wobbles = {name: np.zeros((len(people), 2)) for name in layers.names}
    ranked, rng = [], np.random.default_rng(0)
    for number, example in enumerate(examples):
        eyes, person = layers.pipeline.locator.find(example.image), people.index(example.person)
        results = layers.segment(example.image, eyes) if eyes else {}
        for name in layers.names:
            counts[name][person] += _confusion(example, results.get(name))
        if eyes:
            ranked.append((mean_iou(_confusion(example, results[WHOLE])), number, results[WHOLE]))
        if eyes and number % -(-len(examples) // STEADINESS_PICTURES) == 0:
            for name, wobble in _wobbles(layers, example.image, eyes, rng).items():
                wobbles[name][person] += (wobble, 1)
    ranked.sort(reverse=True)
    shown = [
        np.hstack([tint(examples[n].image, examples[n].labels), draw_overlay(examples[n].image, result)])
        for _, n, result in ranked[:SHOWN] + ranked[-SHOWN:]
    ]
    scores = {name: _summarise(counts[name], counts[ALONE], wobbles[name], wobbles[ALONE]) for name in layers.names}
    return SegmentationScores(len(examples), len(people), len(examples) - len(ranked), scores), shown


def _wobbles(layers: Layers, image: Pixels, eyes: Eyes, rng: np.random.Generator) -> dict[str, float]:
    """A still person before a noisy sensor, tracked as the loop would."""
    centres: dict[str, list[Any]] = defaultdict(list)
    for _ in range(NOISY_FRAMES):
        frame = np.clip(image + rng.normal(0, NOISE_LEVELS, image.shape), 0, 255).astype(np.uint8)
        tracked = layers.pipeline.locator.settle(frame, eyes.axis) or eyes
        for name, result in layers.segment(frame, tracked).items():
            measured = (cornea_centre(result.beliefs, tracked, side) if name != WHOLE else None for side in Side)
            centres[name].append(
                [part.centre if at is None else at for at, part in zip(measured, result.parts, strict=True)]
            )
    return {
        name: float(np.sqrt(np.var(each, axis=0, ddof=1).sum(axis=1).mean())) / eyes.axis.length
        for name, each in centres.items()
    }


def _summarise(counts: Integers, baseline: Integers, wobbles: Floats, baseline_wobbles: Floats) -> LayerScores:
    def statistics(weights: Integers) -> Floats:
        total, alone = np.tensordot(weights, counts, 1), np.tensordot(weights, baseline, 1)
        hits, true, found = np.diag(total), total.sum(axis=1), total.sum(axis=0)
        with np.errstate(invalid="ignore"):
            wobble, wobble_alone = (np.divide(*(weights @ each)) for each in (wobbles, baseline_wobbles))
            per_class = np.array([iou(total), (found - hits) / (total.sum() - true), 1 - hits / true])[
                :, : Label.BACKGROUND
            ]
        return np.array(
            [*per_class.ravel(), mean_iou(total), mean_iou(total) - mean_iou(alone), wobble, wobble_alone - wobble]
        )

    estimates = iter(bootstrap(statistics, len(counts)))
    ious, positives, negatives = (
        {label.name.lower(): next(estimates) for label in list(Label)[: Label.BACKGROUND]} for _ in range(3)
    )
    return LayerScores(ious, positives, negatives, *estimates)


def learning_curve(bundle: Bundle, recipe: Recipe, train: list[Example], test: list[Example]) -> dict[int, Estimate]:
    """The classifiers' pixel error against the number of training pictures, on the same test pictures."""
    locator, people = Pipeline(bundle).locator, sorted({example.person for example in test})
    located = [(example, locator.find(example.image)) for example in test]
    order, curve = np.random.default_rng(0).permutation(len(train)), {}
    for size in sorted({min(size, len(train)) for size in CURVE_SIZES}):
        log.info("learning curve: %d pictures", size)
        classifiers = train_classifiers_only(
            [train[number] for number in order[:size]], locator, replace(recipe, pixels=CURVE_PIXELS)
        )
        tallies = np.zeros((len(people), 2))
        for example, eyes in located:
            alone = None
            if eyes:
                alone = interpret(
                    eyes, Solution(classifiers.costs(cut_strip(example.image, eyes)), [None] * len(NODES))
                )
            counts = _confusion(example, alone)
            tallies[people.index(example.person)] += (counts.sum() - np.trace(counts), counts.sum())
        (curve[size],) = bootstrap(lambda weights, tallies=tallies: float(np.divide(*(weights @ tallies))), len(people))  # type: ignore[misc]
    return curve
