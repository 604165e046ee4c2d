"""Trains the regression that says how common a template's looks are. The faces that it learns from are not shipped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from perigate.core.arrays import Floats, Integers
from perigate.recognise.embedding import fisher_z, unit
from perigate_training.embedding.portraits import Portrait
from perigate_training.embedding.spoilt import Spoilt
from perigate_training.embedding.student import Student, describe
from perigate_training.embedding.views import plain_band
from perigate_training.fitting import Schedule, export, fit

# An offset is a template's mean score against this share of a cohort, the nearest.
NEAREST_SHARE = 0.005
LARGEST_COHORT = 9000
# The fidelity of the pictures that are poor, and yet may get past the quality check.
POOR = (0.7, 0.92)
# The regression learns from this many blends of two templates for each portrait, so that it cannot learn them by heart.
BLENDS_EACH, BLEND_WEIGHT = 8, 0.7
HIDDEN, CHUNK = 768, 2000
# Brings the values that go in and come out to about 1.
GAIN = 10


@dataclass(frozen=True, eq=False)
class Faces:
    """Templates, and whose each is."""

    templates: Floats
    people: Integers

    def take(self, rows: Integers) -> "Faces":
        return Faces(self.templates[rows], self.people[rows])


def offsets_against(cohorts: Sequence[Faces], faces: Faces) -> Floats:
    """A door may see the people and pictures of any one cohort, so the one that is most like a face counts."""
    offsets = np.full(len(faces.people), -np.inf)
    for cohort in cohorts:
        nearest = max(round(NEAREST_SHARE * len(cohort.people)), 1)
        for start in range(0, len(offsets), CHUNK):
            rows = np.s_[start : start + CHUNK]
            cosines = faces.templates[rows] @ cohort.templates.T
            cosines[faces.people[rows, None] == cohort.people] = -1
            highest = torch.from_numpy(cosines).topk(nearest).values.numpy()
            offsets[rows] = np.maximum(offsets[rows], fisher_z(highest).mean(axis=1))
    return offsets


class OffsetNetwork(nn.Module):
    def __init__(self, size: int, typical: float) -> None:
        super().__init__()
        self.typical = typical
        self.likeness = nn.Linear(size, HIDDEN)
        self.head = nn.Sequential(nn.Linear(HIDDEN, 64), nn.ReLU(True), nn.Linear(64, 1))

    def forward(self, templates: Tensor) -> Tensor:
        # Squared, since the nearest faces count the most.
        offsets: Tensor = self.head(self.likeness(GAIN * templates).relu().square()).float() / GAIN + self.typical
        return offsets


def train_offsets(student: Student, portraits: Sequence[Portrait], spoilt: Spoilt, schedule: Schedule) -> bytes:
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    people = np.unique([portrait.photograph.person for portrait in portraits], return_inverse=True)[1]
    plain = Faces(describe(student, np.array([plain_band(portrait.crop) for portrait in portraits])), people)
    copies = Faces(spoilt.templates, people[spoilt.sources])
    named = np.array([portrait.photograph.named for portrait in portraits])
    poor = (spoilt.fidelity > POOR[0]) & (spoilt.fidelity < POOR[1])
    # Snapshots; studio and official portraits; poor pictures.
    kinds = [faces.take(np.flatnonzero(kind)) for faces, kind in ((plain, ~named), (plain, named), (copies, poor))]
    cohorts = [_one_each(kind, rng) for kind in kinds if len(kind.people)]
    blends = _blend([plain, plain, copies, *cohorts], plain, BLENDS_EACH * len(portraits), rng)
    offsets = offsets_against(cohorts, blends)
    model = OffsetNetwork(plain.templates.shape[1], float(offsets.mean()))

    def example(rng: np.random.Generator) -> tuple[Floats, Floats]:
        number = rng.integers(len(offsets))
        return blends.templates[number], offsets[number, None]

    fit(model, lambda templates, wanted: GAIN**2 * functional.mse_loss(model(templates), wanted), example, schedule)
    return export(model, (2, plain.templates.shape[1]), free_axes=(0,))


def _one_each(faces: Faces, rng: np.random.Generator) -> Faces:
    """A few people in many pictures would make their own looks seem common."""
    return faces.take(rng.permutation(np.unique(faces.people, return_index=True)[1])[:LARGEST_COHORT])


def _blend(sources: Sequence[Faces], others: Faces, count: int, rng: np.random.Generator) -> Faces:
    """As many from each source, each moved towards or away from some other face."""
    drawn = [source.take(rng.integers(len(source.people), size=count // len(sources))) for source in sources]
    templates = np.vstack([faces.templates for faces in drawn])
    weights = rng.uniform(-BLEND_WEIGHT, BLEND_WEIGHT, (len(templates), 1)).astype(np.float32)
    templates += weights * others.templates[rng.integers(len(others.people), size=len(templates))]
    return Faces(unit(templates), np.concatenate([faces.people for faces in drawn]))
