"""What the benchmarks share. Each prints JSON lines. They report on the test splits, and tune nothing."""

import argparse
import json
import os
import zlib
from functools import cache
from pathlib import Path

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "OMP_NUM_THREADS": "1"}

import numpy as np

from perigate import Bundle, Pipeline
from perigate.capture.pictures import read_picture
from perigate.recognise.matchers import default_matcher
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas
from perigate_training.data.faces import Face, read_index
from perigate_training.data.photographs import Photograph, read_photographs

_parser = argparse.ArgumentParser()
_parser.add_argument("dataset", type=Path, help="a sub-folder per set, each with an index.csv")
_parser.add_argument("--teacher", type=Path, help="dlib's network, to score it beside ours; needs the torch extra")
_parser.add_argument("--peers", help="a Python with mediapipe, dlib and face_recognition_models, to time them")
_parser.add_argument("--only", nargs="+", default=[], help="the parts to run, where a benchmark has several")
options = _parser.parse_args()

bundle = Bundle.load()
pipeline, embedding = Pipeline(bundle), default_matcher(bundle)
MASK = (wear.mask,)
# The opening of a clean-room hood leaves the brows, and little more.
HOOD = (wear.mask, lambda canvas: wear.hood(canvas, top=-0.58))


def faces_of(name: str, split: str = "test") -> list[Face]:
    return read_index(options.dataset / name / "index.csv", split)


def photographs_of(name: str, split: str = "test") -> list[Photograph]:
    return read_photographs(options.dataset / name / "index.csv", split)


def run_parts(*parts) -> None:
    for part in parts:
        if not options.only or part.__name__ in options.only:
            part()


def show(what: str, **figures: object) -> None:
    rounded = {name: round(value, 4) if isinstance(value, float) else value for name, value in figures.items()}
    print(json.dumps({"what": what} | rounded), flush=True)


@cache
def _axis(path: Path):
    eyes = pipeline.locator.find(read_picture(path))
    return eyes and eyes.axis


def dressed(photograph: Photograph, garments: tuple) -> np.ndarray:
    """Drawn alike on every run. A face that is not found bare stays as it is."""
    image = read_picture(photograph.path)
    if not garments:
        return image
    axis = photograph.eyes.axis if isinstance(photograph, Face) else _axis(photograph.path)
    if axis is None:
        return image
    rng = np.random.default_rng(zlib.crc32(photograph.path.name.encode()))
    canvas = Canvas(image.astype(np.float32), axis.from_face, rng)
    wear.dress(canvas, dict.fromkeys(garments, 1.0))
    return canvas.image.clip(0, 255).astype(np.uint8)
