"""From photographs to the embedding's three graphs."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from perigate.bundle import EMBEDDING, OFFSETS, QUALITY, Bundle
from perigate.core.arrays import Floats, Pixels
from perigate.core.errors import SetupError
from perigate.core.geometry import cut
from perigate.locate.eyes import Eyes
from perigate.recognise.embedding import BAND, unit
from perigate_training.data.photographs import Photograph
from perigate_training.embedding.detail import fit_detail
from perigate_training.embedding.distillation import distil, person_targets, start_from_teacher
from perigate_training.embedding.offsets import train_offsets
from perigate_training.embedding.portraits import cut_portraits
from perigate_training.embedding.quality import train_quality
from perigate_training.embedding.resnet import FaceResNet
from perigate_training.embedding.spoilt import spoil
from perigate_training.embedding.student import IDENTITY_SIZE, Student
from perigate_training.embedding.teacher import load_teacher, teach
from perigate_training.embedding.views import Views
from perigate_training.fitting import Schedule, export, read_weights, recover

log = logging.getLogger(__name__)
# Of the spoilt copies that the quality network and the offsets learn from, for each portrait.
SPOILT_EACH = 1.8
# The teacher's vectors cannot be whitened on fewer.
FEWEST_PORTRAITS = 2 * IDENTITY_SIZE


def train_embedding(
    photographs: Sequence[Photograph], teacher_file: Path, bundle: Bundle, schedules: Mapping[str, Schedule]
) -> dict[str, bytes]:
    schedule, teacher = schedules[EMBEDDING], load_teacher(teacher_file)
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    portraits = cut_portraits(photographs, bundle, partial(teach, teacher))
    if len(portraits) < FEWEST_PORTRAITS:
        raise SetupError(f"the embedding needs {FEWEST_PORTRAITS} whole faces, and there are {len(portraits)}")
    student, targets = start_from_teacher(teacher, portraits)
    views = Views(portraits, schedule.seed)
    distil(student, portraits, targets, views, schedule)
    log.info("embedding: fitting the detail")
    fit_detail(student, portraits, views, rng)
    log.info("embedding: spoiling pictures")
    spoilt = spoil(student, portraits, round(SPOILT_EACH * len(portraits)), rng)
    return {
        EMBEDDING: _export(student),
        QUALITY: train_quality(spoilt, schedules[QUALITY]),
        OFFSETS: train_offsets(student, portraits, spoilt, schedules[OFFSETS]),
    }


def fine_tune_embedding(photographs: Sequence[Photograph], bundle: Bundle, schedule: Schedule) -> dict[str, bytes]:
    """The base is its own teacher: each picture is drawn towards the mean of its person's."""
    torch.manual_seed(schedule.seed)
    student = _recover(bundle.parts[EMBEDDING])

    def identity(image: Pixels, eyes: Eyes) -> Floats:
        band = cut(image, eyes.axis.place(BAND), BAND.size).transpose(2, 0, 1)
        return bundle.network(EMBEDDING)(band[None].astype(np.float32))[0, :IDENTITY_SIZE]

    portraits = cut_portraits(photographs, bundle, identity)
    if not portraits:
        raise SetupError("no eyes were found in any picture")
    distil(student, portraits, unit(person_targets(portraits)), Views(portraits, schedule.seed), schedule)
    return {EMBEDDING: _export(student)}


def _recover(graph: bytes) -> Student:
    student, weights = Student(FaceResNet()), read_weights(graph)
    # The exporter repeats the lower face for the mirror image, and gives the result a name of its own.
    for values in list(weights.values()):
        if values.shape[1:] == student.lower_face.shape[1:]:
            weights["lower_face"] = values[:1]
    recover(student, weights)
    return student


def _export(student: Student) -> bytes:
    return export(student, (1, 3, BAND.height, BAND.width), halve=True)
