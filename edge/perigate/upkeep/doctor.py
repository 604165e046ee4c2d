"""Checks an installation, and says how to mend what is wrong."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from time import perf_counter

from perigate.bundle import Bundle
from perigate.capture.opening import open_source
from perigate.capture.source import LONGEST_WAIT, STALL_SECONDS
from perigate.config import Config
from perigate.core.errors import CameraError, PerigateError, SetupError
from perigate.gallery.store import Gallery
from perigate.pipeline import Pipeline
from perigate.protocol.endpoints import ipc_path
from perigate.protocol.messages import StatusMessage
from perigate.protocol.subscriber import Subscriber
from perigate.service.server import Server
from perigate.service.warmup import warm_up

# Below this many frames a second, a blink can fall between two frames.
LEAST_FRAME_RATE = 12


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    remedy: str | None = None  # None if all is well


def examine(config: Config) -> Iterator[Finding]:
    status = _heartbeat(config)
    checks: list[tuple[str, Callable[[], str], str]] = [
        (
            "models",
            lambda: f"bundle {Bundle.load(config.bundle_folder).id}",
            "run `perigate bundle rollback`, or install perigate again",
        ),
        ("gallery", lambda: _gallery(config), "enrol someone with `perigate enroll`, or run `perigate restore`"),
        (
            "socket",
            lambda: _socket(config, status),
            "under [publish], mend `bind` and, for TCP, `client_key`; or run this as the service's user",
        ),
        (
            "camera",
            lambda: _camera(config, status),
            "check `source` and the cable; `rpicam-hello --list-cameras` lists modules",
        ),
        ("permissions", lambda: _permissions(config), "chmod go-rwx the file, and chown it to the service's user"),
        (
            "speed",
            lambda: _speed(config, status),
            "check cooling and power (`vcgencmd get_throttled`), and lower `width` under [camera]",
        ),
    ]
    for subject, check, remedy in checks:
        try:
            yield Finding(subject, check())
        except (PerigateError, OSError) as error:
            yield Finding(subject, str(error), remedy)


def _heartbeat(config: Config) -> StatusMessage | None:
    path = ipc_path(config.endpoint)
    if not (os.path.lexists(path) if path else config.publish.client_key):
        return None
    event = None
    with suppress(SetupError), Subscriber(config.endpoint, ["status"], config.publish.client_key) as subscriber:
        event = subscriber.receive(1.5)
    return event if isinstance(event, StatusMessage) else None


def _gallery(config: Config) -> str:
    with Gallery(config.gallery_file) as gallery:
        gallery.check()
        if not (people := len(gallery.templates()[0])):
            raise SetupError("nobody is enrolled")
    return f"{people} enrolled"


def _socket(config: Config, status: StatusMessage | None) -> str:
    if status and status.fault:
        raise SetupError(f"the service reports: {status.fault}")
    if status:
        return f"the service answers on {config.endpoint}"
    with Server(config):
        return f"{config.endpoint} is free; the service is not running"


def _camera(config: Config, status: StatusMessage | None) -> str:
    if status and status.state != "no_frames":
        return "in use by the service"
    if not status:
        with open_source(config.source, config.camera) as source:
            for frame in filter(None, islice(source, round(STALL_SECONDS / LONGEST_WAIT))):
                if frame.image.max() < 16:
                    raise CameraError("the picture is black")
                return f"{frame.image.shape[1]}x{frame.image.shape[0]}"
    raise CameraError("no frames arrive")


def _permissions(config: Config) -> str:
    private = [config.gallery_file, config.audit_file, *config.keys_folder.glob("*.json")]
    for path in filter(os.path.exists, private):
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            raise SetupError(f"{path} is open to other users")
        if not os.access(path, os.R_OK | os.W_OK):
            raise SetupError(f"{path} cannot be written by this user")
    return "the gallery, audit log and keys are private"


def _speed(config: Config, status: StatusMessage | None) -> str:
    pipeline = Pipeline(Bundle.load(config.bundle_folder))
    seen, times = warm_up(pipeline), []
    for _ in range(9):
        start = perf_counter()
        pipeline.observe(seen.image, seen.eyes)
        times.append(perf_counter() - start)
    rate = min(1 / min(times), status.frame_rate if status and status.state == "running" else float("inf"))
    if rate < LEAST_FRAME_RATE:
        raise SetupError(f"{rate:.0f} frames a second, where blinks need {LEAST_FRAME_RATE}")
    return f"{1000 * min(times):.1f} ms to segment a hard frame"
