"""The camera loop."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Self

from perigate.capture.source import Frame, Source
from perigate.config import Config
from perigate.core.systemd import notify
from perigate.protocol.endpoints import TOPICS, Channel
from perigate.protocol.messages import DecisionMessage
from perigate.protocol.requests import Command, Question
from perigate.service.parts import Parts, open_parts

HEARTBEAT_SECONDS = 1.0
# After the last frame, subscribers have this long to ask whether the last decision is fresh.
FAREWELL_SECONDS = 0.3


@dataclass
class Summary:
    frames: int = 0
    frames_with_roi: int = 0
    skipped_files: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)


class Service:
    """Entering it binds the endpoint and opens the gallery. `run` it on one source; `stop` it from any thread."""

    def __init__(self, config: Config, on_decision: Callable[[DecisionMessage], None] = lambda _: None) -> None:
        self._config, self._on_decision = config, on_decision
        self._stack = ExitStack()
        self._loop: Loop | None = None
        self._stopping = False

    def run(self, source: Source) -> Summary:
        loop = self._open()
        notify("READY=1")
        try:
            for frame in source:
                if frame:
                    loop.process(frame)
                else:
                    loop.miss_frame()
                loop.keep_house()
                if self._stopping:
                    break
        finally:
            notify("STOPPING=1")
            loop.finish()
        loop.parts.announcer.require_all_logged()
        loop.summary.skipped_files = source.skipped
        return loop.summary

    def wait_for_subscriber(self, *topics: str) -> None:
        """What is sent before a subscriber has joined is lost to it, which matters when the source is a file."""
        loop = self._open()
        while not self._stopping and not all(loop.has_subscriber(topic) for topic in topics):
            loop.keep_house(0.05)

    def stop(self) -> None:
        self._stopping = True

    def _open(self) -> "Loop":
        if self._loop is None:
            self._loop = Loop(self._stack.enter_context(open_parts(self._config, self._on_decision)))
        return self._loop

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


class Loop:
    """What is done for each frame, and between frames."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.summary = Summary()
        self._handlers: dict[Channel, Any] = {
            Channel.REPLAY: (Question, parts.announcer.answer),
            Channel.CONTROL: (Command, parts.controller.carry_out),
        }
        self._last_sighted = monotonic()
        self._last_beat = monotonic()
        self._frames_at_beat = 0

    def process(self, frame: Frame) -> None:
        parts = self.parts
        enrolment = parts.controller.enrolling
        if enrolment:
            parts.visits.dismiss()
        watcher = enrolment or parts.visits
        observation = None
        if sighting := parts.tracker.follow(frame):
            observation = parts.pipeline.observe(frame.image, sighting.eyes)
            self._last_sighted = frame.captured
            watcher.see(frame.time, sighting, observation, parts.tracker.is_nearest)
        else:
            watcher.see_nobody(frame.time)
        self._announce()
        parts.announcer.pictures(self.summary.frames, frame, observation, parts.visits.latest_visit)
        self.summary.frames += 1
        self.summary.frames_with_roi += observation is not None

    def miss_frame(self) -> None:
        """A camera that has gone quiet cannot vouch that the same person is still there."""
        quiet = monotonic() - self._last_sighted
        self.parts.visits.see_nobody(self.parts.visits.last_seen + quiet)
        self._announce()

    def keep_house(self, seconds: float = 0) -> None:
        # Requests come first, so that an operator is not taken for gone because we were slow to listen.
        self.parts.server.attend(self._handlers, seconds)
        if enrolment := self.parts.controller.enrolling:
            enrolment.check_time_limits()
        if monotonic() - self._last_beat >= HEARTBEAT_SECONDS:
            self._beat()

    def has_subscriber(self, topic: str) -> bool:
        return self.parts.server.wanted(TOPICS[topic], topic.encode())

    def finish(self) -> None:
        parts = self.parts
        if enrolment := parts.controller.enrolling:
            enrolment.finish("the service stopped")
        parts.visits.dismiss()
        self._announce()
        parts.announcer.status("stopped", 0, parts.identifier.people, parts.bundle_id)
        end = monotonic() + FAREWELL_SECONDS
        while self.has_subscriber("decision") and monotonic() < end:
            parts.server.attend(self._handlers, 0.05)

    def _announce(self) -> None:
        parts = self.parts
        for decision in parts.visits.take_decisions():
            parts.announcer.decision(decision, self._last_sighted)
            self.summary.outcomes[decision.outcome] += 1
        watcher = parts.controller.enrolling or parts.visits
        parts.announcer.prompt(watcher.prompt, parts.visits.latest_visit)

    def _beat(self) -> None:
        parts = self.parts
        frames = self.summary.frames - self._frames_at_beat
        frame_rate = frames / (monotonic() - self._last_beat)
        self._last_beat = monotonic()
        self._frames_at_beat = self.summary.frames
        parts.identifier.refresh()
        parts.announcer.status(
            "running" if frames else "no_frames", frame_rate, parts.identifier.people, parts.bundle_id
        )
        notify("WATCHDOG=1")
