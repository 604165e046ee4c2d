"""What the benchmarks share. Each prints JSON lines. They report on the test splits, and tune nothing."""

import json
import os
import sys
from pathlib import Path

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

import numpy as np

from perigate.capture.pictures import read_picture
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas
from perigate_training.data.faces import Face, read_index


def data_folder() -> Path:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(f"usage: {sys.argv[0]} DATASET")
    return Path(sys.argv[1])


def faces_of(name: str, split: str = "test") -> list[Face]:
    return read_index(data_folder() / name / "index.csv", split)


def show(what: str, **figures: object) -> None:
    print(
        json.dumps({"what": what} | {k: round(v, 4) if isinstance(v, float) else v for k, v in figures.items()}),
        flush=True,
    )


def dressed(face: Face, garments: tuple, rng: np.random.Generator) -> np.ndarray:
    canvas = Canvas(read_picture(face.path).astype(np.float32), face.eyes.axis.from_face, rng)
    wear.dress(canvas, dict.fromkeys(garments, 1.0))
    return canvas.image.clip(0, 255).astype(np.uint8)
