"""Trains the default matcher's two graphs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from perigate.bundle import EMBEDDING, TEXTURE
from perigate.core.arrays import Floats
from perigate.core.geometry import Side
from perigate.pipeline import Pipeline
from perigate.recognise.embedding import WINDOW
from perigate_training.data.faces import Face
from perigate_training.fitting import Schedule, export, fit, recover
from perigate_training.matchers.looks import Looks
from perigate_training.matchers.networks import HALF_SIZE, MEMBERS, TEMPLATE_SIZE, Ensemble, Learner
from perigate_training.matchers.texture import HISTOGRAM_SIZE, Histograms
from perigate_training.matchers.whitening import fit_whitening, principal_axes

TEXTURE_SIZE = 160
# The weight of the spread between people, and the ridge; chosen on people and a camera left out of training.
MEMBER_WHITENING, TEXTURE_WHITENING = (0.25, 0.4), (0.2, 0.1)


def train_embedding(faces: list[Face], pipeline: Pipeline, schedule: Schedule) -> dict[str, bytes]:
    """Fine-tuning leaves the whitening and the texture as they are, since a site has too few people to fit them."""
    torch.manual_seed(schedule.seed)
    ensemble, looks = Ensemble(pretrained=not schedule.base), Looks(faces, pipeline, schedule.seed)
    pictures = looks.stills()
    if schedule.base:
        recover(ensemble, schedule.base)
    for number, member in enumerate(ensemble.members):
        learner = Learner(member, len(looks.people))
        if schedule.base:  # random class centres would pull the network away from all that it knows
            vectors = torch.from_numpy(
                np.array([_describe(member.eval(), pictures[each]).mean(axis=0) for each in looks.people])
            )
            learner.eyes.data, learner.people.data = (
                vectors[..., :HALF_SIZE].flatten(0, 1),
                vectors[..., HALF_SIZE:].mean(dim=1),
            )
        checkpoint = schedule.checkpoint.with_stem(f"{schedule.checkpoint.stem}-{number}")
        fit(
            learner,
            learner,
            looks.draw,
            replace(schedule, seed=schedule.seed + 1 + number, checkpoint=checkpoint),
            muon=True,
        )
    graphs: dict[str, nn.Module] = {EMBEDDING: ensemble}
    if not schedule.base:
        people, collections = (np.array([getattr(face, key) for face in faces * 2]) for key in ("person", "collection"))
        _assign(
            ensemble.whitening,
            *_whiten_members(_describe(ensemble.unwhitened, pictures).mean(axis=1), people, collections),
        )
        graphs[TEXTURE] = _fit_texture(pictures, people, collections)
    return {name: export(graph, (2, 3, WINDOW.height, WINDOW.width), [0], halve=True) for name, graph in graphs.items()}


def _describe(network: Callable[[Tensor], Tensor], pictures: Floats) -> Floats:
    """(picture, side, component)."""
    with torch.no_grad():
        vectors = [network(batch.float()) for batch in torch.split(torch.from_numpy(pictures).flatten(0, 1), 64)]
    return torch.cat(vectors).reshape(len(pictures), 2, -1).numpy()


def _whiten_members(vectors: Floats, people: Floats, collections: Floats) -> tuple[Floats, Floats]:
    """Each member is whitened alone, which keeps what they agree on strong. Then the principal axes of all are kept."""
    parts = np.split(vectors, len(MEMBERS), axis=1)
    means, matrices = zip(*(fit_whitening(part, people, collections, *MEMBER_WHITENING) for part in parts), strict=True)
    mean, matrix = np.concatenate(means), block_diag(*matrices)
    return mean, matrix @ principal_axes((vectors - mean) @ matrix, people, TEMPLATE_SIZE)


def _fit_texture(pictures: Floats, people: Floats, collections: Floats) -> nn.Module:
    vectors = _describe(Histograms(), pictures).reshape(-1, HISTOGRAM_SIZE)
    eyes = np.array([f"{person} {side}" for person in people for side in Side])
    mean, matrix = fit_whitening(vectors, eyes, np.repeat(collections, len(Side)), *TEXTURE_WHITENING)
    _assign(
        projection := nn.Linear(HISTOGRAM_SIZE, TEXTURE_SIZE),
        mean,
        matrix @ principal_axes((vectors - mean) @ matrix, eyes, TEXTURE_SIZE),
    )
    return nn.Sequential(Histograms(), projection)


def _assign(layer: nn.Linear, mean: Floats, matrix: Floats) -> None:
    layer.weight.data, layer.bias.data = (
        torch.tensor(values, dtype=torch.float32) for values in (matrix.T.copy(), -mean @ matrix)
    )
