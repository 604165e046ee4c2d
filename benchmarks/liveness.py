"""Simulated print attacks, the real blinks of the GRID clips, and the challenge on drawn gaze shifts."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from common import faces_of, options, pipeline, show  # isort: skip

import numpy as np

import perigate
from perigate.capture.pictures import encode_picture, read_picture
from perigate.capture.recorded import open_recorded
from perigate.capture.source import Playback
from perigate_training.augment.prints import ATTACKS, print_attack
from perigate_training.evaluation.liveness import FRAME_RATE, challenge, contrary, draw_answers, obedient, replaying

WITH_A_BLINK = ("bbaf2n", "brbk7n", "id2_vcd_swwp2s", "lbax4n", "pwij3p", "sbwe5n")
rng = np.random.default_rng(1)
faces = [
    face
    for name in ("congress", "muct", "london")
    for face in faces_of(name)
    if face.session in ("1", "q", "t", "neutral_front")
]


def outcomes(picture: np.ndarray, frames: Iterable) -> set:
    """Of the whole loop, with the person of `picture` enrolled."""
    with tempfile.TemporaryDirectory() as folder:
        config, decisions = perigate.Config(state=folder), []
        Path(folder, "enrol.png").write_bytes(encode_picture(picture))
        perigate.enroll("person", [Path(folder, "enrol.png")], config)
        with perigate.Service(config, decisions.append) as service:
            service.run(Playback(frames))
    return {decision.outcome for decision in decisions}


counts = Counter()
for number in range(25 * len(ATTACKS)):
    face = faces[rng.integers(len(faces))]
    picture = read_picture(face.path)
    seen = outcomes(picture, print_attack(picture, face.eyes.axis, ATTACKS[number % len(ATTACKS)], 60, rng))
    counts.update(attacks=1, recognised=int("not_live" in seen), matched=int("match" in seen))
show("print attacks", **counts)

for name, part in {
    "25 fps": np.s_[:],
    "12.5 fps, even frames": np.s_[::2],
    "12.5 fps, odd frames": np.s_[1::2],
}.items():
    matched = Counter(with_a_blink=0, without=0)
    for path in sorted((options.dataset / "grid").iterdir()):
        frames = list(open_recorded(path))
        matched["with_a_blink" if path.stem in WITH_A_BLINK else "without"] += "match" in outcomes(
            frames[5].image, frames[part]
        )
    show(f"GRID clips matched, of 6 and 5, at {name}", **matched)

passes, seconds = Counter(), []
for number in range(60):
    picture = read_picture(faces[rng.integers(len(faces))].path)
    views = {
        prompt: pipeline.analyse(each) for prompt, each in draw_answers(picture, pipeline.locator.find(picture)).items()
    }
    passed, recording = challenge(views, obedient, number)
    passes.update(people=1, right=int(passed), wrong=int(challenge(views, contrary, number)[0]))
    if passed:
        seconds.append(len(recording) / FRAME_RATE)
        passes.update(
            replays=100,
            recorded=sum(challenge(views, replaying(recording), 1000 * number + n + 100)[0] for n in range(100)),
            recorded_after_a_failure=sum(
                challenge(views, replaying(recording), 1000 * number + n + 200, 1)[0] for n in range(100)
            ),
        )
show("challenges passed", **passes, median_seconds=float(np.median(seconds)))
