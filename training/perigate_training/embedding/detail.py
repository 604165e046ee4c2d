"""Fits the template's second part: what the band's cells say of a person, less what changes within one."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from perigate.core.arrays import Floats
from perigate.core.errors import SetupError
from perigate_training.embedding.distillation import pictures_by_person
from perigate_training.embedding.portraits import Portrait
from perigate_training.embedding.student import DETAIL_SIZE, Student, describe_parts
from perigate_training.embedding.views import Views

VIEWS_EACH, FACES = 3, 6000
# The cells' weaker directions are too noisy to whiten.
COMPONENTS = 1200
# The weight of the spread between people beside that within one, and the ridge.
BETWEEN, RIDGE = 0.3, 0.5


def fit_detail(student: Student, portraits: Sequence[Portrait], views: Views, rng: np.random.Generator) -> None:
    def cells_of(numbers: Sequence[int]) -> Floats:
        return describe_parts(student, np.array([views.draw(portraits[number], rng) for number in numbers]))[1].numpy()

    # Each set has its own kind of change, such as light or pose, so each counts the same.
    changes = defaultdict(list)
    for pictures in pictures_by_person(portraits):
        cells = cells_of(pictures * VIEWS_EACH)
        changes[portraits[pictures[0]].photograph.collection].extend(cells - cells.mean(axis=0))
    if not changes:
        raise SetupError("the embedding needs some pictures with a `session`, to learn what changes within a person")
    within = np.mean([np.cov(each, rowvar=False) for each in changes.values()], axis=0)
    mean, matrix = whiten(cells_of(rng.permutation(len(portraits))[:FACES].tolist()), within)
    student.detail.weight.data = torch.tensor(matrix.T.copy(), dtype=torch.float32)
    student.detail.bias.data = torch.tensor(-mean @ matrix, dtype=torch.float32)


def whiten(faces: Floats, covariance_within: Floats) -> tuple[Floats, Floats]:
    """A mean and a matrix, from many people's cells and from how they vary within a person."""
    covariance = np.cov(faces, rowvar=False)
    components = np.linalg.eigh(covariance)[1][:, -COMPONENTS:]
    between, within = (components.T @ each @ components for each in (covariance, covariance_within))
    variances, axes = np.linalg.eigh(within / np.trace(within) + BETWEEN * between / np.trace(between))
    whitening = axes / np.sqrt(variances + RIDGE * variances.mean())
    spreads, kept = (values[..., -DETAIL_SIZE:] for values in np.linalg.eigh(whitening.T @ between @ whitening))
    return faces.mean(axis=0), components @ whitening @ kept / np.sqrt(spreads.sum())
