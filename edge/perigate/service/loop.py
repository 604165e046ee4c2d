"""The camera loop."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Self

from perigate.audit.log import open_or_start_afresh
from perigate.bundle import Bundle
from perigate.capture.source import Frame, Source
from perigate.config import Config
from perigate.core.systemd import notify
from perigate.decide.visits import VisitManager
from perigate.gallery.store import Gallery
from perigate.identity.identifier import Identifier
from perigate.identity.migration import migrate
from perigate.locate.area import Area
from perigate.locate.tracker import Tracker
from perigate.pipeline import Pipeline
from perigate.protocol.endpoints import TOPICS, Channel
from perigate.protocol.messages import DecisionMessage
from perigate.protocol.requests import Command, Question
from perigate.service.announcer import Announcer
from perigate.service.control import Controller
from perigate.service.server import Server
from perigate.service.warmup import warm_up

log = logging.getLogger(__name__)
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
    """Binds the endpoint and opens the gallery. `run` it on one source; `stop` it from any thread."""

    def __init__(self, config: Config, on_decision: Callable[[DecisionMessage], None] = lambda _: None) -> None:
        with ExitStack() as stack:
            self._server = stack.enter_context(Server(config))
            self._bundle = Bundle.load(config.bundle_folder)
            gallery = stack.enter_context(Gallery(config.gallery_file, create=True))
            migrate(gallery, self._bundle)
            self._identifier = Identifier(self._bundle, gallery, config.recognition)
            self._pipeline = Pipeline(self._bundle)
            self._announcer = Announcer(
                config, self._server, stack.enter_context(open_or_start_afresh(config.audit_file)), on_decision
            )
            self._identifier.identify([self._identifier.describe(warm_up(self._pipeline))], checks=1)
            self._stack = stack.pop_all()
        if not self._identifier.people:
            log.warning("%s: nobody is enrolled yet", config.gallery_file)
        self._tracker = Tracker(self._pipeline.locator, Area.from_config(config))
        self._visits = VisitManager(self._identifier, config.visits)
        self._controller = Controller(self._bundle, gallery, self._identifier.verifier)
        self._handlers: dict[Channel, Any] = {
            Channel.REPLAY: (Question, self._announcer.answer),
            Channel.CONTROL: (Command, self._controller.carry_out),
        }
        self._summary, self._stopping = Summary(), False
        self._beat, self._frames_at_beat, self._last_sighted = monotonic(), 0, monotonic()

    def run(self, source: Source) -> Summary:
        notify("READY=1")
        try:
            for frame in source:
                if frame:
                    self._process(frame)
                else:  # a camera that has gone quiet cannot vouch that the same person is still there
                    quiet = monotonic() - self._last_sighted
                    self._visits.see_nobody(self._visits.last_seen + quiet)
                    self._announce()
                self._keep_house()
                if self._stopping:
                    break
        finally:
            notify("STOPPING=1")
            self._visits.dismiss()
            self._announce()
            self._say_goodbye()
        self._announcer.require_all_logged()
        self._summary.skipped_files = source.skipped
        return self._summary

    def _process(self, frame: Frame) -> None:
        enrolment, visits = self._controller.enrolling, self._visits
        sighting = self._tracker.follow(frame)
        observation = self._pipeline.observe(frame.image, sighting.eyes) if sighting else None
        if observation:
            self._last_sighted = frame.captured
        if enrolment:
            visits.dismiss()
            enrolment.see(frame.time, sighting, observation)
        elif sighting and observation:
            visits.see(frame.time, sighting, observation, self._tracker.is_nearest)
        else:
            visits.see_nobody(frame.time)
        self._announce()
        self._announcer.pictures(self._summary.frames, frame, observation, visits.latest_visit)
        self._summary.frames += 1
        self._summary.frames_with_roi += observation is not None

    def _announce(self) -> None:
        for decision in self._visits.take_decisions():
            self._announcer.decision(decision, self._last_sighted)
            self._summary.outcomes[decision.outcome] += 1
        enrolment = self._controller.enrolling
        self._announcer.prompt(
            enrolment.progress.prompt if enrolment else self._visits.prompt, self._visits.latest_visit
        )

    def _keep_house(self, seconds: float = 0) -> None:
        self._server.attend(self._handlers, seconds)
        if (elapsed := monotonic() - self._beat) >= HEARTBEAT_SECONDS:
            frames = self._summary.frames - self._frames_at_beat
            self._beat, self._frames_at_beat = monotonic(), self._summary.frames
            self._identifier.refresh()
            if self._controller.enrolling:
                self._controller.enrolling.check_patience()
            self._announcer.status(
                "running" if frames else "no_frames",
                frames / elapsed,
                self._identifier.people,
                self._bundle.id,
            )
            notify("WATCHDOG=1")

    def _say_goodbye(self) -> None:
        self._announcer.status("stopped", 0, self._identifier.people, self._bundle.id)
        end = monotonic() + FAREWELL_SECONDS
        while self._server.wanted(Channel.EVENTS, b"decision") and monotonic() < end:
            self._server.attend(self._handlers, 0.05)

    def wait_for_subscriber(self, *topics: str) -> None:
        """What is sent before a subscriber has joined is lost to it, which matters when the source is a file."""
        while not self._stopping and not all(self._server.wanted(TOPICS[topic], topic.encode()) for topic in topics):
            self._keep_house(0.05)

    def stop(self) -> None:
        self._stopping = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
