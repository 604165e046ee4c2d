"""Eyes found in drawn clothing and hard framings, false finds, and failures to acquire by group."""

from collections import defaultdict

from common import dressed, faces_of, options, pipeline, show  # isort: skip

import cv2
import numpy as np

from perigate.capture.pictures import is_picture, read_picture
from perigate.core.geometry import Axis, Window, cut
from perigate_training.augment import wear
from perigate_training.data.table import read_table

rng = np.random.default_rng(1)
faces = [face for name in ("muct", "london", "congress", "georgia-tech", "imm") for face in faces_of(name)[::5]]


def found(image: np.ndarray, truth: Axis) -> bool:
    eyes = pipeline.locator.find_in_still(image)
    return bool(eyes and eyes.axis.offset_from(truth) < 0.1)


for name in ("muct", "london", "congress", "georgia-tech", "imm", "fairface"):
    every = faces_of(name)
    shares = (np.mean([found(dressed(face, worn), face.eyes.axis) for face in every]) for worn in ((), (wear.mask,)))
    show(name, pictures=len(every), **dict(zip(("bare", "masked"), shares, strict=True)))

for name, garments in {
    "hood": (wear.hood,),
    "mask, hood and goggles": (wear.mask, wear.hood, wear.goggles),
}.items():
    show(
        name,
        pictures=len(faces),
        found=np.mean([found(dressed(face, garments), face.eyes.axis) for face in faces]),
    )

for name, (size, unit, degrees) in {
    "40 px in 1280x720": ((1280, 720), 40, 0),
    "rolled 30 degrees": ((640, 480), 90, 30),
    "800x300 strip": ((800, 300), 352, 0),
}.items():
    hits = []
    for face in faces:
        window = Window(*size, unit, (size[0] / 2, size[1] * 2 / 3))
        turn = cv2.getRotationMatrix2D(window.origin, rng.choice((-degrees, degrees)), 1)
        image = cv2.warpAffine(cut(read_picture(face.path), face.eyes.axis.place(window), size, grey=True), turn, size)
        hits.append(found(image, Axis(window.origin, tuple(unit * turn[:, 0]))))
    show(f"grey, {name}", pictures=len(faces), found=np.mean(hits))

# Counted from 0 and from 1: the locator was trained on neither.
scenes = [
    path
    for n, path in enumerate(sorted(filter(is_picture, (options.dataset / "backgrounds").iterdir())))
    if n % 4 in (0, 3)
]
show(
    "backgrounds",
    pictures=len(scenes),
    false_finds=sum(pipeline.locator.find_in_still(read_picture(path)) is not None for path in scenes),
)

groups = defaultdict(list)
for row in read_table(options.dataset / "fairface" / "index.csv", ["race", "gender", "age"]):
    if row.split == "test":
        seen = pipeline.analyse(read_picture(row.path("file")))
        for key in ("race", "gender", "age"):
            groups[key, row.text(key)].append((seen is None, seen is None or seen.fault is not None))
for (_, group), results in sorted(groups.items()):
    no_eyes, not_acquired = np.mean(results, axis=0)
    show(f"fairface, {group}", pictures=len(results), no_eyes=no_eyes, not_acquired=not_acquired)
