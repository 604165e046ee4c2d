"""Trains the student to say of the band what the teacher says of the whole bare face."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Pixels
from perigate.recognise.embedding import unit
from perigate_training.embedding.portraits import Portrait
from perigate_training.embedding.resnet import FaceResNet
from perigate_training.embedding.student import IDENTITY_SIZE, ROWS, Student
from perigate_training.embedding.teacher import cut_chip
from perigate_training.embedding.views import Views, plain_band
from perigate_training.fitting import Schedule, as_batch, fit

# Each direction of the teacher's vectors is divided by this power of its variance, plus this share of the mean one.
WHITENING, RIDGE = 0.25, 0.06
# InfoNCE against this many other targets makes the student keep what tells a face from those most like it.
CONTRAST_WEIGHT, TEMPERATURE, NEGATIVES = 0.15, 0.06, 4096
# Named people are few, but are the only sharp pictures, and the only ones whose target is a mean over several.
NAMED_SHARE = 0.15
# Of them, those with many pictures are drawn more often, by this power of their number.
PICTURES_POWER = 0.6
# Of portraits, from which the starting values are taken.
SAMPLE = 128


def pictures_by_person(portraits: Sequence[Portrait]) -> list[list[int]]:
    """The indices of each named person's portraits."""
    people = defaultdict(list)
    for number, portrait in enumerate(portraits):
        if portrait.photograph.named:
            people[portrait.photograph.person].append(number)
    return list(people.values())


def person_targets(portraits: Sequence[Portrait]) -> Floats:
    targets = np.array([portrait.target for portrait in portraits])
    for pictures in pictures_by_person(portraits):
        targets[pictures] = targets[pictures].mean(axis=0)
    return targets


def start_from_teacher(teacher: FaceResNet, portraits: Sequence[Portrait]) -> tuple[Student, Floats]:
    """A student with the teacher's weights, whose head gives whitened vectors; and the targets, whitened likewise."""
    targets = person_targets(portraits)
    centred = targets - targets.mean(axis=0)
    variances, axes = (values[..., -IDENTITY_SIZE:] for values in np.linalg.eigh(np.cov(centred.T)))
    whitening = axes * (variances + RIDGE * variances.mean()) ** -WHITENING
    whitening /= np.linalg.norm(centred @ whitening, axis=1).mean()

    student = Student(copy.deepcopy(teacher).requires_grad_(True))
    with torch.no_grad():
        student.lower_face.copy_(_average_lower_face(teacher, portraits[-SAMPLE:]))
        student.face.head.weight.copy_(torch.from_numpy(whitening.T).float() @ teacher.head.weight)
        bands = np.array([plain_band(portrait.crop) for portrait in portraits[-SAMPLE:]])
        student.face.head.bias.sub_(student.identity(student.cells(as_batch(bands))).mean(dim=0))
    return student, unit(centred @ whitening)


def _average_lower_face(teacher: FaceResNet, portraits: Sequence[Portrait]) -> Tensor:
    chips = [cut_chip(read_picture(portrait.photograph.path), portrait.eyes) for portrait in portraits]
    return teacher.describe_parts(teacher.centre(as_batch(np.array(chips)))).mean(dim=0)[:, ROWS:]


def distil(student: Student, portraits: Sequence[Portrait], targets: Floats, views: Views, schedule: Schedule) -> None:
    people = pictures_by_person(portraits)
    odds = np.array([len(pictures) for pictures in people]) ** PICTURES_POWER
    ends = np.cumsum(odds / odds.sum())[:-1]
    nameless = [number for number, portrait in enumerate(portraits) if not portrait.photograph.named]
    wanted = torch.from_numpy(targets).float()

    def example(rng: np.random.Generator) -> tuple[Pixels, Floats]:
        named = not nameless or rng.random() < NAMED_SHARE
        pictures = people[np.searchsorted(ends, rng.random())] if named else nameless
        number = pictures[rng.integers(len(pictures))]
        return views.draw(portraits[number], rng), np.array(number)

    def loss(bands: Tensor, numbers: Tensor) -> Tensor:
        vectors = student.identity(student.cells(bands.permute(0, 3, 1, 2)))
        with torch.autocast("cpu", enabled=False):
            return _loss(functional.normalize(vectors), wanted[numbers.long()], wanted)

    student.face.stem.requires_grad_(False)  # it finds edges and colours, and is slow to train
    fit(student, loss, example, schedule, relative=True)


def _loss(vectors: Tensor, targets: Tensor, everyone: Tensor) -> Tensor:
    cosines = (vectors * targets).sum(dim=1, keepdim=True)
    others = everyone[torch.randint(len(everyone), (min(NEGATIVES, len(everyone)),))]
    same_person = targets @ others.T > 0.999
    logits = torch.cat([cosines, (vectors @ others.T).masked_fill(same_person, -1)], dim=1) / TEMPERATURE
    return 1 - cosines.mean() - CONTRAST_WEIGHT * logits.log_softmax(dim=1)[:, 0].mean()
