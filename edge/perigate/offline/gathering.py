"""Reads the pictures and videos that someone is to be enrolled from."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from perigate.capture.pictures import is_still, read_picture, visible_entries
from perigate.capture.recorded import is_recording
from perigate.core.errors import InputError
from perigate.core.vocabulary import REMEDIES, Reason
from perigate.gallery.store import StoredLook
from perigate.identity.enrolment import MOST_CANDIDATES
from perigate.identity.looks import make_look
from perigate.identity.sampling import sample_looks
from perigate.locate.rivals import has_rival
from perigate.pipeline import Pipeline
from perigate.recognise.embedding import Embedding


def gather_looks(
    embedding: Embedding, pipeline: Pipeline, paths: Sequence[Path]
) -> tuple[dict[StoredLook, Path], list[str]]:
    """Looks from pictures, videos and folders, each with its file, and a line on each file that was refused."""
    looks: dict[StoredLook, Path] = {}
    refusals = []
    for path in _expand(paths):
        try:
            if path.is_dir():
                raise InputError(f"{path}: a folder within a person's folder is not read")
            if is_still(path):
                looks[_from_picture(embedding, pipeline, path)] = path
            else:
                looks |= dict.fromkeys(_from_video(embedding, pipeline, path), path)
        except InputError as error:
            refusals.append(str(error))
    return looks, refusals


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from (entry for entry in visible_entries(path) if entry.is_dir() or is_recording(entry))
        else:
            yield path


def _from_picture(embedding: Embedding, pipeline: Pipeline, path: Path) -> StoredLook:
    image = read_picture(path)
    eyes = pipeline.locator.find_in_still(image)
    if eyes is None:
        raise InputError(f"{path}: {REMEDIES[Reason.NO_EYES][1]}")
    if has_rival(pipeline.locator, image, eyes):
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
