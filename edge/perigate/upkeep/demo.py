"""The real loop and a real subscriber, on clips made from two photographs."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from perigate.bundle import Bundle
from perigate.capture.pictures import encode_picture
from perigate.config import Config
from perigate.core.arrays import Pixels
from perigate.core.vocabulary import Outcome
from perigate.offline.enrolling import enroll
from perigate.pipeline import Pipeline
from perigate.protocol.messages import DecisionMessage, StatusMessage
from perigate.protocol.subscriber import Decided, RoiFrame, Subscriber
from perigate.segment.overlay import draw_overlay
from perigate.service.loop import Service
from perigate.simulation.clips import Clip
from perigate.simulation.photographs import admiral, astronaut

INTRODUCTION = """\
Real: two photographs, the trained models, the camera loop, and a ZeroMQ subscriber.
Simulated: the camera, the movement and the blinks, which are drawn. The enrolment and the visit
share one photograph, so this shows the parts at work, and not how accurate they are.
The first run compiles the kernels, which takes a minute or so.
"""
SCENES = {
    "Eileen Collins, enrolled, blinks": Outcome.MATCH,
    "a photograph of her": Outcome.NOT_LIVE,
    "Grace Hopper, a stranger, blinks": Outcome.NO_MATCH,
}
BLINK = range(20, 24)
PATIENCE_SECONDS = 600


def run_demo(out: Path, say: Callable[[str], None]) -> bool:
    """Returns whether each scene ended as it should."""
    member, stranger = astronaut(), admiral()
    out.mkdir(parents=True, exist_ok=True)
    say(INTRODUCTION)
    pipeline = Pipeline(Bundle.load())
    clip = Clip(pipeline.locator)
    clip.add(member, 40, BLINK).pause(20)
    clip.add(member, 40).pause(20)
    clip.add(stranger, 40, BLINK)
    with tempfile.TemporaryDirectory() as folder:
        config = Config(state=folder, device="demo")
        Path(folder, "member.png").write_bytes(encode_picture(member))
        enroll("1995", [Path(folder, "member.png")], config, name="Eileen Collins")
        with Service(config) as service, ThreadPoolExecutor(1) as pool:
            listening = pool.submit(_listen, config.endpoint)
            service.wait_for_subscriber("decision", "status", "roi")
            summary = service.run(clip)
            decisions, rois = listening.result()
    for scene, decision in zip(SCENES, decisions, strict=False):
        say(f"{scene:34} -> {decision.outcome:9} {decision.name or ''}".rstrip())
    say(f"\nThe subscriber also received {rois} ROIs from {summary.frames} frames.")

    _draw_overlays(pipeline, [member, stranger], out / "overlay.png")
    say(f"Look at {out / 'overlay.png'}")
    return rois > 0 and [decision.outcome for decision in decisions] == list(SCENES.values())


def _draw_overlays(pipeline: Pipeline, photographs: list[Pixels], path: Path) -> None:
    overlays = []
    for photograph in photographs:
        for frame in Clip(pipeline.locator, (640, 480), 220).add(photograph, 1):
            if seen := pipeline.analyse(frame.image):
                overlays.append(draw_overlay(seen.image, seen.segmentation))
    path.write_bytes(encode_picture(np.hstack(overlays)))


def _listen(endpoint: str) -> tuple[list[DecisionMessage], int]:
    decisions, rois = [], 0
    with Subscriber(endpoint, ("decision", "status", "roi")) as subscriber:
        while event := subscriber.receive(PATIENCE_SECONDS):
            if isinstance(event, Decided):
                decisions.append(event.message)
            elif isinstance(event, StatusMessage) and event.state == "stopped":
                break
            rois += isinstance(event, RoiFrame)
    return decisions, rois
