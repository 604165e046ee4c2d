"""Reads the pictures and videos that someone is to be enrolled from."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from perigate.capture.pictures import is_picture, is_video, read_picture, visible_entries
from perigate.core.errors import InputError
from perigate.core.vocabulary import REMEDIES, Reason
from perigate.gallery.store import StoredLook
from perigate.identity.enrolment import MOST_CANDIDATES
from perigate.identity.looks import make_look
from perigate.identity.sampling import sample_looks
from perigate.locate.locator import CERTAIN, nearest
from perigate.pipeline import Pipeline
from perigate.recognise.embedding import Embedding

# A second face at least this large, beside the nearest, leaves it unclear whom a picture is of.
RIVAL_SIZE = 0.7


def gather_looks(
    embedding: Embedding, pipeline: Pipeline, paths: Sequence[Path]
) -> tuple[dict[StoredLook, Path], list[str]]:
    """Looks from pictures, videos and folders, each with its file, and a line on each file that was refused."""
    looks, refusals = dict[StoredLook, Path](), []
    for path in _expand(paths):
        try:
            if path.is_dir():
                raise InputError(f"{path}: a folder within a person's folder is not read")
            found = (
                [_from_picture(embedding, pipeline, path)]
                if is_picture(path)
                else _from_video(embedding, pipeline, path)
            )
            looks |= dict.fromkeys(found, path)
        except InputError as error:
            refusals.append(str(error))
    return looks, refusals


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from (
                entry for entry in visible_entries(path) if is_picture(entry) or is_video(entry) or entry.is_dir()
            )
        else:
            yield path


def _from_picture(embedding: Embedding, pipeline: Pipeline, path: Path) -> StoredLook:
    image = read_picture(path)
    faces = pipeline.locator.find_all(image, down_to=RIVAL_SIZE)
    if (eyes := nearest(faces)) is None:
        raise InputError(f"{path}: {REMEDIES[Reason.NO_EYES][1]}")
    rivals = (other.axis for other in faces if other.presence >= CERTAIN)
    if any(axis.length > RIVAL_SIZE * eyes.axis.length and axis.offset_from(eyes.axis) > 1.5 for axis in rivals):
        raise InputError(f"{path}: shows more than one person; crop it")
    observation = pipeline.observe(image, eyes)
    if observation.fault:
        raise InputError(f"{path}: {REMEDIES[observation.fault][1]}")
    return make_look(embedding, observation)


def _from_video(embedding: Embedding, pipeline: Pipeline, path: Path) -> list[StoredLook]:
    sample = sample_looks(pipeline, path, MOST_CANDIDATES, partial(make_look, embedding))
    if not sample.looks:
        raise InputError(f"{path}: {REMEDIES[sample.main_fault][1]}")
    return sample.looks
