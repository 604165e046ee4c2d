"""Helpers that several test files share."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np

import perigate
from perigate.capture.source import Frame, Source
from perigate.core.geometry import Axis, compose, invert
from perigate.core.vocabulary import Outcome, Proof
from perigate.gallery.store import StoredLook
from perigate.protocol.messages import DecisionMessage

COMMAND = [sys.executable, "-m", "perigate"]
BLINK = range(10, 13)


def cli(*words, status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, words)], input="", capture_output=True, text=True, timeout=240, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def started(*words):
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def decide(config, source, **changes):
    """The decisions of the real loop on a source."""
    decisions = []
    with perigate.Service(config.changed({f"visits.{k}": v for k, v in changes.items()}), decisions.append) as service:
        service.run(source)
    return decisions


def outcomes(decisions):
    return [(decision.outcome, decision.person) for decision in decisions]


class Stage(Source):
    """A camera whose scene a test can change."""

    def __init__(self):
        self.show([Frame(np.zeros((90, 120, 3), np.uint8))])

    def show(self, frames):
        self._frames = cycle(list(frames))

    def __iter__(self):
        for number in range(100_000):
            time.sleep(0.005)
            yield replace(next(self._frames), time=number / 30, captured=time.monotonic())


@contextmanager
def serving(config):
    stage = Stage()
    with perigate.Service(config) as service:
        thread = threading.Thread(target=service.run, args=(stage,))
        thread.start()
        try:
            yield stage
        finally:
            service.stop()
            thread.join()


def wait_for(subscriber, kind, condition=lambda _: True, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if isinstance(event := subscriber.receive(0.1), kind) and condition(event):
            return event
    raise AssertionError(f"no {kind} in {seconds} s")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def free_ports(count=4):
    """The first of some consecutive loopback ports, below the range that the kernel hands out."""
    for first in range(21000, 30000, count):
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first
    raise AssertionError("no free ports")


def decision_message(**changes):
    fields = {
        "version": 1, "device": "test", "boot": "a", "sequence": 1, "visit": 1, "outcome": Outcome.MATCH,
        "person": "17", "name": "Eileen", "liveness": Proof.CHALLENGE, "reason": None, "looks": 2,
        "captured_at": 1.8e9, "expires_at": 1.8e9 + 2, "expires_uptime": 102.0, "replayed": False,
    }  # fmt: skip
    return DecisionMessage(**fields | changes)


def made_up_look(seed, size=256, like=None, distance=0.0):
    """A stored look of nobody: a random template, or one near `like`."""
    rng = np.random.default_rng(seed)
    template = rng.standard_normal(size if like is None else len(like)).astype(np.float32)
    template /= np.linalg.norm(template)
    if like is not None:
        template = like + distance * template
    return StoredLook(rng.bytes(9000), rng.random((2, 5, 2)), template / np.linalg.norm(template))


def together(locator, *people, size=(800, 400)):
    """A picture of heads on a grey wall. Each person is (photograph, x, eye distance); later ones stand in front."""
    image = np.full((size[1], size[0], 3), 110, np.uint8)
    for photograph, x, distance in people:
        axis = Axis((x, 0.45 * size[1]), (distance, 0))
        placement = compose(axis.from_face, invert(locator.find(photograph).axis.from_face))
        head = np.zeros(image.shape[:2], np.uint8)
        cv2.ellipse(head, (x, round(axis.middle[1])), (round(1.5 * distance), round(2.2 * distance)), 0, 0, 360, 1, -1)
        cv2.copyTo(cv2.warpAffine(photograph, placement, size), head, image)
    return image


def filmed(*scenes, rate=30):
    """Frames from (picture, how many) pairs."""
    images = [image for image, count in scenes for _ in range(count)]
    return [Frame(image, number / rate) for number, image in enumerate(images)]
