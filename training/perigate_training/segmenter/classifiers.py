"""Trains one scikit-learn network per label, and calibrates their responses for eq. 4."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from perigate.core.arrays import Floats, Pixels
from perigate.segment.features import Features
from perigate.segment.labels import LABEL_COUNT, Label
from perigate.segment.strip import HEIGHT, STRIP, WIDTH, Strip
from perigate_training.segmenter.recipes import Recipe
from perigate_training.segmenter.scoring import mean_iou

log = logging.getLogger(__name__)
BATCH = 1024
RATE = 5e-3
# scikit-learn's Adam cannot lower its rate. The mean of the weights over the end of training settles them as well.
AVERAGED_SHARE = 0.25
PRIOR_STEPS = (0, -0.2, 0.2, 0.4)
# These two bound the memory that copies of the sample take.
CHUNK, SLICES_PER_EPOCH = 100_000, 12
# How much more often than skin a label's pixels are drawn, and how much more often any pixel around the eyes.
LABEL_ODDS = np.zeros(256)
LABEL_ODDS[:LABEL_COUNT] = (1, 2, 2, 3, 1.5, 2, 4, 2)
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
# From the nearer eye, in half-widths and half-heights of a box around it.
_ACROSS = (np.abs(_COLUMNS - STRIP.origin[0]) - STRIP.unit / 2) / 24
_DOWN = (_ROWS - 48) / 12
PLACE_ODDS = (1 + 3 * np.exp(-(_ACROSS**4) - _DOWN**4)).ravel()


@dataclass(frozen=True, eq=False)
class Sample:
    """Feature vectors, their labels, and how many pixels each stands for."""

    vectors: Pixels
    labels: Pixels
    weights: Floats


def sample_pixels(
    strips: Iterable[tuple[Strip, Pixels]], recipe: Recipe, each: int, rng: np.random.Generator
) -> Sample:
    features = Features(recipe.features)
    parts = []
    for strip, truth in strips:
        odds = LABEL_ODDS[truth.ravel()] * PLACE_ODDS
        likelihood = np.minimum(odds * each / max(odds.sum(), 1), 1)
        pixels = np.flatnonzero(rng.random(len(odds)) < likelihood).astype(np.int32)
        features.prepare(strip)
        parts.append((features.at(pixels).copy(), truth.ravel()[pixels], 1 / likelihood[pixels]))
    return Sample(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def train_networks(sample: Sample, recipe: Recipe, seed: int) -> list[MLPClassifier]:
    """Networks that take features as they are: the scaling is folded into their first layer."""
    # Neighbouring features are nearly the same. Whitened, their differences are learned as quickly as their sum.
    some = sample.vectors[:: max(1, len(sample.vectors) // 200_000)].astype(np.float64)
    mean, deviation = some.mean(axis=0), some.std(axis=0) + 1
    variances, axes = np.linalg.eigh(np.cov((some - mean) / deviation, rowvar=False))
    whitening = (axes / np.sqrt(variances + 0.03) @ axes.T / deviation[:, None]).astype(np.float32)
    vectors = np.empty(sample.vectors.shape, np.float32)
    for start in range(0, len(vectors), CHUNK):
        vectors[start : start + CHUNK] = (sample.vectors[start : start + CHUNK] - mean.astype(np.float32)) @ whitening
    networks = []
    for label in Label:
        network = _train_one(vectors, sample.labels == label, recipe, recipe.hidden_units[label], seed)
        network.coefs_[0] = whitening @ network.coefs_[0]
        network.intercepts_[0] = (network.intercepts_[0] - mean @ network.coefs_[0]).astype(np.float32)
        log.info("classifiers: %s, loss %.4f", label.name.lower(), network.loss_)
        networks.append(network)
    return networks


def _train_one(vectors: Floats, wanted: Floats, recipe: Recipe, units: int, seed: int) -> MLPClassifier:
    rng = np.random.default_rng(seed)
    network = MLPClassifier(
        hidden_layer_sizes=(units,),
        activation=recipe.activation,
        alpha=1e-3,
        batch_size=BATCH,
        learning_rate_init=RATE,
        shuffle=False,
        random_state=seed,
    )
    slices = SLICES_PER_EPOCH * recipe.epochs
    size = max(len(vectors) // SLICES_PER_EPOCH, BATCH)
    groups = [np.arange(len(vectors))]
    if recipe.balanced and wanted.any():
        groups = [np.flatnonzero(wanted), np.flatnonzero(~wanted)]
    late_weights = []
    for number in range(slices):
        drawn = [rng.choice(group, size // len(groups) + 1) for group in groups]
        chosen = rng.permutation(np.concatenate(drawn))
        network.partial_fit(vectors[chosen], wanted[chosen], classes=[False, True])
        if number >= (1 - AVERAGED_SHARE) * slices:
            late_weights.append([weights.copy() for weights in network.coefs_ + network.intercepts_])
    hidden, output, hidden_bias, output_bias = (np.mean(each, axis=0) for each in zip(*late_weights, strict=True))
    network.coefs_ = [hidden, output]
    network.intercepts_ = [hidden_bias, output_bias]
    return network


def responses(networks: list[MLPClassifier], vectors: Pixels) -> Floats:
    """(pixel, label): each network's output before its logistic function."""
    inputs = vectors.astype(np.float32)
    columns = []
    for network in networks:
        hidden = inputs @ network.coefs_[0] + network.intercepts_[0]
        hidden = np.tanh(hidden) if network.activation == "tanh" else np.maximum(hidden, 0)
        columns.append(hidden @ network.coefs_[1] + network.intercepts_[1])
    return np.hstack(columns)


def calibrate(outputs: Floats, sample: Sample, recipe: Recipe) -> tuple[Floats, Floats]:
    """Eq. 4's likelihoods are exp(slope * response + offset). Returns the slopes and offsets that fit best."""
    totals = np.bincount(sample.labels, sample.weights, LABEL_COUNT)
    weights = sample.weights / (totals[sample.labels] if recipe.balanced else 1)
    weights = weights / weights.sum()
    truth = np.eye(LABEL_COUNT)[sample.labels]

    def loss(values: Floats) -> tuple[float, Floats]:
        logs = log_softmax(outputs * values[:LABEL_COUNT] + values[LABEL_COUNT:], axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        cross_entropy = -weights @ (logs * truth).sum(axis=1)
        gradient = np.concatenate([(errors * outputs).sum(axis=0), errors.sum(axis=0)])
        return cross_entropy, gradient

    start = np.repeat([0.6, 0.0], LABEL_COUNT)
    bounds = [(0.2, 2)] * LABEL_COUNT + [(-4, 4)] * LABEL_COUNT
    slopes, offsets = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 40}).x.reshape(2, -1)
    return slopes, offsets if recipe.balanced else _best_priors(outputs * slopes, offsets, sample)


def _best_priors(responses: Floats, offsets: Floats, sample: Sample) -> Floats:
    """True priors give the fewest wrong pixels, and starve the small classes. These give the best mean IoU."""

    def score(trial: Floats) -> float:
        found = (responses + trial).argmax(axis=1)
        counts = np.bincount(sample.labels * LABEL_COUNT + found, sample.weights, LABEL_COUNT**2)
        return mean_iou(counts.reshape(LABEL_COUNT, -1))

    for nudge in [*np.eye(LABEL_COUNT)[1:]] * 2:
        offsets = max((offsets + step * nudge for step in PRIOR_STEPS), key=score)
    return offsets
