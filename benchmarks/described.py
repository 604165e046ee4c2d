"""Each picture's templates, ours and dlib's, made once."""

from dataclasses import dataclass
from functools import cache

from common import dressed, embedding, options, pipeline  # isort: skip

import numpy as np

from perigate.core.geometry import cut
from perigate.core.vocabulary import Reason
from perigate.locate.rivals import has_rival
from perigate_training.data.photographs import Photograph


@dataclass(frozen=True, eq=False)
class Described:
    """`fault` is why the door would not use the picture."""

    template: np.ndarray
    dlib: np.ndarray | None
    fault: Reason | None


@cache
def described(photograph: Photograph, garments: tuple = ()) -> Described | None:
    """None if no eyes are found."""
    seen = pipeline.analyse(dressed(photograph, garments))
    if seen is None:
        return None
    fault = Reason.SEVERAL_PEOPLE if has_rival(pipeline.locator, seen.image, seen.eyes) else seen.fault
    return Described(embedding.describe(seen.rois), _dlib(seen) if options.teacher else None, fault)


def _dlib(seen) -> np.ndarray:
    """At its best: aligned on our eye positions, since its own detector misses covered faces, and with its mirror."""
    import torch

    from perigate_training.embedding.teacher import CHIP
    from perigate_training.fitting import as_batch

    chip = cut(seen.image, seen.eyes.axis.place(CHIP), CHIP.size)
    with torch.no_grad():
        return _teacher()(as_batch(np.array([chip, chip[:, ::-1]]))).mean(dim=0).numpy()


@cache
def _teacher():
    from perigate_training.embedding.teacher import load_teacher

    return load_teacher(options.teacher)
