"""A folder of pictures and label PNGs, with or without an index. All of it is checked before any is used."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

from perigate.bundle import Bundle
from perigate.capture.pictures import is_picture, read_picture, visible_entries
from perigate.core.arrays import Floats
from perigate.core.errors import InputError, SetupError
from perigate.identity.calibration import shipped_distribution
from perigate.locate.eyes import Eyes
from perigate.locate.locator import Locator
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate.segment.labels import LABELS_SUFFIX, is_our_output
from perigate_training.data.faces import POINT_COLUMNS, read_landmarks
from perigate_training.data.label_files import eyes_from_labels, read_labels
from perigate_training.data.photographs import INDEX
from perigate_training.data.table import read_table
from perigate_training.segmenter.examples import Example

# Sub-folders that hold label PNGs under the picture's own stem; those that hold pictures; those that hold neither.
LABEL_FOLDERS, PICTURE_FOLDERS = ("labels", "SegmentationClass"), ("images", "JPEGImages")
OTHER_FOLDERS = ("backgrounds", "SegmentationObject")
TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Entry:
    """`person` and `split` are empty where the folder does not say."""

    picture: Path
    labels: Path | None
    person: str = ""
    split: str = ""
    landmarks: Floats | None = None


@dataclass(frozen=True)
class Labelled:
    train: list[Example]
    test: list[Example]


def list_entries(folder: Path) -> list[Entry]:
    if not (folder / INDEX).exists():
        return list(_walk(folder, folder))
    return [
        Entry(
            picture := row.path("file"),
            row.path("labels") if row.text("labels") else _labels_for(picture, folder),
            row.person,
            row.split,
            read_landmarks(row) if any(map(row.text, POINT_COLUMNS)) else None,
        )
        for row in read_table(folder / INDEX, ["file"])
    ]


def _walk(folder: Path, root: Path, person: str = "") -> Iterator[Entry]:
    for path in visible_entries(folder):
        if path.is_dir() and path.name not in (*LABEL_FOLDERS, *OTHER_FOLDERS):
            yield from _walk(path, root, person or ("" if path.name in PICTURE_FOLDERS else path.name))
        elif is_picture(path) and not is_our_output(path):
            yield Entry(path, _labels_for(path, root), person)


def _labels_for(picture: Path, root: Path) -> Path | None:
    within = Path(*(part for part in picture.parent.parts[len(root.parts) :] if part not in PICTURE_FOLDERS))
    folders = [place for name in LABEL_FOLDERS for place in (picture.parent / name, root / name / within, root / name)]
    places = [picture.with_name(picture.stem + LABELS_SUFFIX)]
    places += [folder / (picture.stem + suffix) for folder in folders for suffix in (LABELS_SUFFIX, ".png", ".PNG")]
    return next((place for place in places if place.is_file()), None)


def load_labelled(entries: list[Entry], bundle: Bundle) -> Labelled:
    """Raises one error that names every bad file. Without a split, a fifth of the people are for testing."""
    locator = Locator(bundle)
    examples, problems, users = [], [], dict[Path | None, Path]()
    for entry in entries:
        try:
            if entry.labels and (other := users.setdefault(entry.labels, entry.picture)) != entry.picture:
                raise InputError(f"{entry.picture}: shares {entry.labels.name} with {other}; rename one of them")
            examples.append(_load(entry, locator))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise SetupError("\n  ".join([f"{len(problems)} of {len(entries)} pictures cannot be used:", *problems]))
    examples = _name_the_unnamed(examples, bundle)
    people = sorted(
        {example.person for example in examples}, key=lambda person: zlib.crc32(person.encode(errors="replace"))
    )
    if any(entry.split for entry in entries):
        tested = {example.person for example, entry in zip(examples, entries, strict=True) if entry.split == "test"}
    else:
        tested = set(people[: max(1, round(TEST_SHARE * len(people)))])
    return Labelled([e for e in examples if e.person not in tested], [e for e in examples if e.person in tested])


def _load(entry: Entry, locator: Locator) -> Example:
    if entry.labels is None:
        raise InputError(f"{entry.picture}: has no {entry.picture.stem}{LABELS_SUFFIX} beside it or in labels/")
    image, labels = read_picture(entry.picture), read_labels(entry.labels)
    if labels.shape != image.shape[:2]:
        raise InputError(
            f"{entry.labels}: is {labels.shape[1]}x{labels.shape[0]}, and its picture {image.shape[1]}x{image.shape[0]}"
        )
    eyes = Eyes(entry.landmarks) if entry.landmarks is not None else eyes_from_labels(labels) or locator.find(image)
    if eyes is None:
        raise InputError(f"{entry.picture}: no eyes found, in the picture or in its labels")
    example = Example.cut_from(entry.picture, entry.person, image, labels, eyes)
    if len(np.unique(example.labels)) < 3:
        raise InputError(f"{entry.labels}: next to nothing is labelled around the eyes")
    return example


def _name_the_unnamed(examples: list[Example], bundle: Bundle) -> list[Example]:
    """Pictures that the recogniser takes for one person count as one, so that nobody is both trained and tested on."""
    unnamed = [example for example in examples if not example.person]
    if not unnamed:
        return examples
    pipeline, matcher = Pipeline(bundle), default_matcher(bundle)
    templates = [matcher.describe(pipeline.observe(example.image, Eyes(example.landmarks)).rois) for example in unnamed]
    threshold = shipped_distribution(bundle, matcher).threshold(0.1 / len(unnamed))
    groups = connected_components(matcher.compare(templates, templates) >= threshold)[1].tolist()
    names = {
        example.path: unnamed[groups.index(group)].path.name for example, group in zip(unnamed, groups, strict=True)
    }
    return [example if example.person else replace(example, person=names[example.path]) for example in examples]
