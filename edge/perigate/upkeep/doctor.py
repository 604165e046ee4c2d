"""Checks an installation, and says how to mend what is wrong."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import monotonic, perf_counter

from perigate.bundle import Bundle
from perigate.capture.opening import open_source
from perigate.capture.source import LONGEST_WAIT, STALL_SECONDS
from perigate.config import Config
from perigate.core.errors import CameraError, PerigateError, SetupError
from perigate.core.vocabulary import Proof
from perigate.gallery.store import Gallery
from perigate.pipeline import Pipeline
from perigate.protocol.endpoints import ipc_path
from perigate.protocol.messages import StatusMessage
from perigate.protocol.subscriber import Subscriber, Trouble
from perigate.service.server import Server
from perigate.service.warmup import warm_up
from perigate.upkeep.upgrade import try_out

# Below this many frames a second, a blink can fall between two frames.
LEAST_FRAME_RATE = 12
# The service sends one each second.
HEARTBEAT_SECONDS = 3


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    remedy: str | None = None  # None if all is well


def examine(config: Config, config_file: Path | None = None) -> Iterator[Finding]:
    heard = _listen(config)
    status = heard if isinstance(heard, StatusMessage) and heard.state != "stopped" else None
    checks: list[tuple[str, Callable[[], str], str]] = [
        ("models", lambda: _models(config), "run `perigate bundle rollback`, or install perigate again"),
        ("gallery", lambda: _gallery(config), "enrol someone with `perigate enroll`, or run `perigate restore`"),
        (
            "service",
            lambda: _service(config, status),
            "start it with `sudo systemctl start perigate` or `perigate run`; `journalctl -u perigate` has its errors",
        ),
        (
            "socket",
            lambda: _socket(config, heard),
            "under [publish], mend `bind` and, for TCP, `client_key`; or run this as the service's user",
        ),
        (
            "camera",
            lambda: _camera(config, status),
            "check `source` and the cable; `rpicam-hello --list-cameras` lists modules",
        ),
        (
            "liveness",
            lambda: _liveness(config),
            "raise `liveness` under [visits], or lower `require` under [door]",
        ),
        (
            "permissions",
            lambda: _permissions(config, config_file),
            "chmod the file to 600 and chown it to the service's user; for the configuration, 640 and its group",
        ),
        (
            "speed",
            lambda: _speed(config, status),
            "check cooling and power (`vcgencmd get_throttled`), and lower `width` under [camera]",
        ),
    ]
    failed = set()
    for subject, check, remedy in checks:
        if subject == "speed" and "models" in failed:
            yield Finding(subject, "cannot be measured", "mend the models first")
            continue
        try:
            yield Finding(subject, check())
        except (PerigateError, OSError) as error:
            failed.add(subject)
            yield Finding(subject, str(error), remedy)


def _listen(config: Config) -> StatusMessage | Trouble | None:
    """The service's heartbeat, or its refusal to give one."""
    path = ipc_path(config.endpoint)
    reachable = os.path.lexists(path) if path else config.publish.client_key
    if not reachable:
        return None
    with suppress(SetupError), Subscriber(config.endpoint, ["status"], config.publish.client_key) as subscriber:
        deadline = monotonic() + HEARTBEAT_SECONDS
        while monotonic() < deadline:
            match event := subscriber.receive(0.2):
                case StatusMessage() | Trouble(kind="refused"):
                    return event
    return None


def _models(config: Config) -> str:
    bundle = Bundle.load(config.bundle_folder)
    try_out(bundle)
    return f"bundle {bundle.id}"


def _gallery(config: Config) -> str:
    with Gallery(config.gallery_file) as gallery:
        gallery.check()
        gallery.check_templates()
        if lost := gallery.without_template():
            raise SetupError(f"all pictures of {lost[0]!r} are damaged")
        people = len(gallery.people())
    if not people:
        raise SetupError("nobody is enrolled")
    return f"{people} enrolled"


def _service(config: Config, status: StatusMessage | None) -> str:
    if status is None:
        raise SetupError(f"it is not running, or does not answer on {config.endpoint}")
    if status.fault:
        raise SetupError(f"it reports: {status.fault}")
    return "running"


def _socket(config: Config, heard: StatusMessage | Trouble | None) -> str:
    if isinstance(heard, Trouble):
        raise SetupError(heard.explanation)
    if heard:
        return f"the service answers on {config.endpoint}"
    with Server(config):
        return f"{config.endpoint} is free"


def _liveness(config: Config) -> str:
    mode, required = config.visits.liveness, Proof(config.door.require)
    if config.door.relay_pin is None:
        return f'"{mode}"; no relay is set up'
    proof = Proof.NONE if mode == "off" else Proof(mode)
    if not proof.satisfies(required):
        raise SetupError(f'the door requires "{required}", and liveness is "{mode}", so it can never open')
    if proof is Proof.CHALLENGE and not {"look_left", "look_right"} <= set(config.door.lamps):
        return f'"{mode}" opens the door, if a display shows its prompts: `lamps` lacks look_left or look_right'
    return f'"{mode}" opens the door'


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


def _permissions(config: Config, config_file: Path | None) -> str:
    if config_file and "://" in config.source and config_file.stat().st_mode & stat.S_IROTH:
        raise SetupError(f"{config_file} is open to other users, and a stream's address may hold its password")
    private = [config.gallery_file, config.audit_file, *config.keys_folder.glob("*.json")]
    for path in filter(os.path.exists, private):
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            raise SetupError(f"{path} is open to other users")
        if not os.access(path, os.R_OK | os.W_OK):
            raise SetupError(f"{path} cannot be written by this user")
    return "the gallery, audit log and keys are private"


def _speed(config: Config, status: StatusMessage | None) -> str:
    pipeline = Pipeline(Bundle.load(config.bundle_folder))
    seen = warm_up(pipeline)
    times = []
    for _ in range(9):
        start = perf_counter()
        pipeline.observe(seen.image, seen.eyes)
        times.append(perf_counter() - start)
    rate = 1 / min(times)
    if status and status.state == "running":
        rate = min(rate, status.frame_rate)
    if rate < LEAST_FRAME_RATE:
        raise SetupError(f"{rate:.0f} frames a second, where blinks need {LEAST_FRAME_RATE}")
    return f"{1000 * min(times):.1f} ms to segment a hard frame"
