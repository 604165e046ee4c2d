"""Reads the service's messages, with every decision once, in order, and marked if it is too old to act on."""

import logging
import math
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, TypeAlias

import zmq

from perigate.core.errors import SetupError
from perigate.core.vocabulary import Outcome, Proof
from perigate.protocol.client import Connection
from perigate.protocol.endpoints import TOPICS, Channel
from perigate.protocol.link import Link
from perigate.protocol.messages import (
    AnyMessage,
    DecisionMessage,
    PreviewMessage,
    PromptMessage,
    RoiMessage,
    StatusMessage,
    decode,
)
from perigate.protocol.requests import AskClock, AskReplay

if TYPE_CHECKING:
    from perigate.core.arrays import Pixels

log = logging.getLogger(__name__)
SILENCE_SECONDS = 3.5
REPLY_SECONDS = 1.0
# A picture that may have waited longer than this for its reader is dropped.
PICTURE_SECONDS = 2.0
# Waits are cut into slices, between which silence and stale pictures are looked for.
SLICE_SECONDS = 0.25


@dataclass(frozen=True)
class Decided:
    """`fresh_until` is on this machine's monotonic clock, and has passed unless the service vouched for it."""

    message: DecisionMessage
    fresh_until: float = -math.inf

    @property
    def fresh(self) -> bool:
        return not self.message.replayed and monotonic() < self.fresh_until

    def opens(self, require: Proof = Proof.CHALLENGE) -> bool:
        """Whether this is a fresh match that passed the required liveness check, or a stronger one."""
        live_enough = self.message.liveness.satisfies(require)
        return self.message.outcome is Outcome.MATCH and live_enough and self.fresh


@dataclass(frozen=True, eq=False)
class RoiFrame:
    message: RoiMessage
    image: "Pixels"
    mask: "Pixels"


@dataclass(frozen=True)
class Preview:
    message: PreviewMessage
    jpeg: bytes


@dataclass(frozen=True)
class Trouble:
    """`kind` is `silence`, `refused`, `restart`, `gap` (a replay follows) or `lost` (the replay did not fill a gap)."""

    kind: str
    explanation: str = field(default="", compare=False)


_GAP = Trouble("gap", "some decisions were missed, and are fetched again")
_RESTART = Trouble("restart", "the service has restarted")
_LOST = Trouble("lost", "some decisions were missed, and the audit log no longer has them")

Event: TypeAlias = Decided | StatusMessage | PromptMessage | RoiFrame | Preview | Trouble


class Subscriber(Connection):
    """Iterate over it for events. To go on where an earlier run stopped, pass that run's `position`."""

    def __init__(
        self,
        endpoint: str | None = None,
        topics: Collection[str] = ("decision",),
        key: Path | str | None = None,
        position: tuple[str, int] | None = None,
    ) -> None:
        if not topics or set(topics) - set(TOPICS):
            raise SetupError(f"topics are some of: {', '.join(TOPICS)}")
        super().__init__(endpoint, key)
        self._fetched = position
        self._topics = set(topics)
        self._events = deque[Event]()
        self._past_boots = deque[str](maxlen=100)
        self._catching_up = False
        self._last_heard = monotonic()
        self._silence_told = False
        self._pictures_last_empty = monotonic()
        self._refused: set[Channel] = set()
        wanted = {TOPICS[topic] for topic in topics}
        self._links = {channel: self._subscribe(channel) for channel in Channel if channel in wanted}

    def _subscribe(self, channel: Channel) -> Link:
        link = self.connect(channel, zmq.SUB)
        for topic in self._topics | {"status"}:  # heartbeats are how a gap or a silence is noticed
            if TOPICS[topic] is channel:
                link.socket.subscribe(topic)
        return link

    @property
    def position(self) -> tuple[str, int] | None:
        """The boot and sequence of the last decision handed out. A replay may have fetched further ones."""
        for event in self._events:
            if isinstance(event, Decided):
                return (event.message.boot, event.message.sequence - 1)
        return self._fetched

    @property
    def shut_out(self) -> bool:
        """Whether the service has refused this subscriber every one of its topics."""
        return self._refused == set(self._links)

    def close(self) -> None:
        for link in self._links.values():
            link.close()
        super().close()

    def __iter__(self) -> Iterator[Event]:
        while True:
            if event := self.receive(SILENCE_SECONDS):
                yield event

    def receive(self, seconds: float) -> Event | None:
        """The next event, or None if there is none in this time. Decisions go before ROIs."""
        deadline = monotonic() + seconds
        while not self._events:
            channel = self._wait(min(deadline - monotonic(), SLICE_SECONDS))
            if channel is None:
                self._notice_refusals()
                self._notice_silence()
                if not self._events and monotonic() >= deadline:
                    return None
            elif channel is Channel.ROIS and monotonic() - self._pictures_last_empty > PICTURE_SECONDS:
                self._drop_waiting_pictures()
            else:
                self._read(channel)
        return self._events.popleft()

    def _wait(self, seconds: float) -> Channel | None:
        """The first channel that has a message. None too if one was refused, so that a busy one cannot hide that."""
        pictures = self._links.get(Channel.ROIS)
        if pictures and not pictures.socket.poll(0):
            self._pictures_last_empty = monotonic()
        poller = zmq.Poller()
        for link in self._links.values():
            poller.register(link.socket, zmq.POLLIN)
            poller.register(link.alarm, zmq.POLLIN)
        ready = dict(poller.poll(math.ceil(1000 * max(seconds, 0))))
        if any(link.alarm in ready for link in self._links.values()):
            return None
        return next((channel for channel, link in self._links.items() if link.socket in ready), None)

    def _drop_waiting_pictures(self) -> None:
        """Full queues keep the oldest, here, in the kernel and in the service. A new connection empties them all."""
        self._links[Channel.ROIS].close()
        self._links[Channel.ROIS] = self._subscribe(Channel.ROIS)
        self._pictures_last_empty = monotonic()

    def _notice_refusals(self) -> None:
        for channel, link in self._links.items():
            refusal = link.refusal()
            if refusal and channel not in self._refused:
                log.error("%s", refusal)  # it will not pass by itself, so no program may keep quiet about it
                self._refused.add(channel)
                self._events.append(Trouble("refused", refusal))

    def _notice_silence(self) -> None:
        if (
            Channel.EVENTS in self._links
            and not self._silence_told
            and monotonic() - self._last_heard > SILENCE_SECONDS
        ):
            self._silence_told = True
            explanation = f"nothing is heard from {self.endpoint}: is `perigate run` running there?"
            self._events.append(Trouble("silence", explanation))

    def _read(self, channel: Channel) -> None:
        parts = self._links[channel].socket.recv_multipart()
        self._last_heard = monotonic()
        self._silence_told = False
        self._refused.discard(channel)
        try:
            self._take(decode(parts[1]), parts[2:])
        except (ValueError, IndexError) as error:
            log.warning("passed over a message: %s", error)

    def _take(self, message: AnyMessage, pictures: list[bytes]) -> None:
        match message:
            case RoiMessage():
                self._events.append(_roi_frame(message, pictures[0], pictures[1]))
            case PreviewMessage():
                self._events.append(Preview(message, pictures[0]))
            case DecisionMessage():
                self._take_decision(message)
            case PromptMessage():
                self._events.append(message)
            case StatusMessage():
                if "decision" in self._topics:
                    self._catch_up(message.boot, message.sequence)
                if "status" in self._topics:
                    self._events.append(message)

    def _take_decision(self, message: DecisionMessage) -> None:
        self._catch_up(message.boot, message.sequence - 1)
        if self._fetched == (message.boot, message.sequence - 1):
            self._fetched = (message.boot, message.sequence)
            self._events.append(Decided(message, self._fresh_until(message)))

    def _fresh_until(self, message: DecisionMessage) -> float:
        """The service's clock cannot have been read before we asked, so this errs early whatever the delays."""
        asked = monotonic()
        reply = self.ask(Channel.REPLAY, AskClock(), REPLY_SECONDS)
        if reply is None or reply.boot != message.boot or reply.uptime is None:
            return -math.inf
        return asked + message.expires_uptime - reply.uptime

    def _catch_up(self, boot: str, sequence: int) -> None:
        """Fetch whatever was missed, up to and including this decision. Without a reply, try at the next message."""
        if self._fetched is None:
            self._fetched = (boot, sequence)
        known_boot, known = self._fetched
        if boot in self._past_boots or (boot == known_boot and sequence <= known):
            return
        if not self._catching_up:
            self._events.append(_GAP if boot == known_boot else _RESTART)
        self._catching_up = True
        while self._fetched != (boot, sequence):
            reply = self.ask(Channel.REPLAY, AskReplay(*self._fetched, until=boot), REPLY_SECONDS)
            if reply is None or reply.decisions is None:
                return
            missed = [old for old in reply.decisions if old.boot != boot or old.sequence <= sequence]
            for old in missed:
                self._step_to(old.boot, old.sequence - 1)
                self._fetched = (old.boot, old.sequence)
                self._events.append(Decided(old))
            if not missed:
                self._step_to(boot, sequence)
        self._catching_up = False

    def _step_to(self, boot: str, sequence: int) -> None:
        """Move on without decisions, and say so if that passes over any."""
        known_boot, known = self._fetched or (boot, sequence)
        if boot != known_boot:
            self._past_boots.append(known_boot)
            known = 0
        if sequence != known:
            self._events.append(_LOST)
        self._fetched = (boot, sequence)


def _roi_frame(message: RoiMessage, image: bytes, mask: bytes) -> RoiFrame:
    import numpy as np  # only readers of ROIs wait for it

    shape = (message.height, message.width)
    pixels = np.frombuffer(image, np.uint8).reshape(*shape, 3)
    return RoiFrame(message, pixels, np.frombuffer(mask, np.uint8).reshape(shape))
