"""Reads the service's messages, with every decision once, in order, and marked if it is too old to act on."""

import logging
import math
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, TypeAlias

import zmq

from perigate.core.errors import SetupError
from perigate.core.vocabulary import Outcome, Proof
from perigate.protocol.client import Connection
from perigate.protocol.endpoints import TOPICS, Channel
from perigate.protocol.messages import DecisionMessage, PreviewMessage, PromptMessage, RoiMessage, StatusMessage, decode
from perigate.protocol.requests import AskClock, AskReplay

if TYPE_CHECKING:
    from perigate.core.arrays import Pixels

log = logging.getLogger(__name__)
SILENCE_SECONDS = 3.5
REPLY_SECONDS = 1.0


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
        strength = list(Proof).index
        return (
            self.message.outcome is Outcome.MATCH
            and strength(self.message.liveness) >= strength(require)
            and self.fresh
        )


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
    """`kind` is `silence`, `restart`, `gap` (a replay follows) or `lost` (the replay did not fill a gap)."""

    kind: str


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
        self.position = position
        self._topics, self._events, self._poller = set(topics), deque[Event](), zmq.Poller()
        self._heard, self._silent, self._behind = monotonic(), False, False
        self._sockets = {
            channel: self.connect(channel, zmq.SUB) for channel in Channel if channel in map(TOPICS.get, topics)
        }
        # Heartbeats are how a gap or a silence is noticed.
        for topic in self._topics | ({"status"} if Channel.EVENTS in self._sockets else set()):
            self._sockets[TOPICS[topic]].subscribe(topic)
        for socket in self._sockets.values():
            self._poller.register(socket, zmq.POLLIN)
        self._past_boots = deque[str](maxlen=100)

    def __iter__(self) -> Iterator[Event]:
        while True:
            if event := self.receive(SILENCE_SECONDS):
                yield event

    def receive(self, seconds: float) -> Event | None:
        """The next event, or None if there is none in this time. Decisions go before ROIs."""
        deadline = monotonic() + seconds
        while not self._events:
            ready = dict(self._poller.poll(math.ceil(1000 * min(max(deadline - monotonic(), 0), 0.5))))
            if socket := next((socket for socket in self._sockets.values() if socket in ready), None):
                self._heard, self._silent = monotonic(), False
                self._take(socket.recv_multipart())
            elif Channel.EVENTS in self._sockets and not self._silent and monotonic() - self._heard > SILENCE_SECONDS:
                self._silent = True
                self._events.append(Trouble("silence"))
            elif monotonic() >= deadline:
                return None
        return self._events.popleft()

    def _take(self, parts: list[bytes]) -> None:
        try:
            message = decode(parts[1])
            match message:
                case RoiMessage():
                    self._events.append(_roi_frame(message, *parts[2:4]))
                case PreviewMessage():
                    self._events.append(Preview(message, parts[2]))
                case DecisionMessage():
                    self._take_decision(message)
                case _:
                    if isinstance(message, StatusMessage) and "decision" in self._topics:
                        self._catch_up(message.boot, message.sequence)
                    if message.topic.decode() in self._topics:
                        self._events.append(message)
        except (ValueError, IndexError, TypeError) as error:
            log.warning("passed over a message: %s", error)

    def _take_decision(self, message: DecisionMessage) -> None:
        self._catch_up(message.boot, message.sequence - 1)
        if self.position == (message.boot, message.sequence - 1):
            self.position = (message.boot, message.sequence)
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
        known_boot, known = self.position = self.position or (boot, sequence)
        if boot in self._past_boots or (boot == known_boot and sequence <= known):
            return
        if not self._behind:
            self._events.append(Trouble("gap" if boot == known_boot else "restart"))
        self._behind = True
        while self.position != (boot, sequence):
            reply = self.ask(Channel.REPLAY, AskReplay(*self.position, until=boot), REPLY_SECONDS)
            if reply is None or reply.decisions is None:
                return
            missed = [old for old in reply.decisions if old.boot != boot or old.sequence <= sequence]
            for old in missed:
                self._step_to(old.boot, old.sequence - 1)
                self.position = (old.boot, old.sequence)
                self._events.append(Decided(old))
            if not missed:
                self._step_to(boot, sequence)
        self._behind = False

    def _step_to(self, boot: str, sequence: int) -> None:
        """Move on without decisions, and say so if that passes over any."""
        known_boot, known = self.position or (boot, sequence)
        if boot != known_boot:
            self._past_boots.append(known_boot)
        if sequence != (known if boot == known_boot else 0):
            self._events.append(Trouble("lost"))
        self.position = (boot, sequence)


def _roi_frame(message: RoiMessage, image: bytes, mask: bytes) -> RoiFrame:
    import numpy as np  # only readers of ROIs wait for it

    shape = (message.height, message.width)
    return RoiFrame(
        message, np.frombuffer(image, np.uint8).reshape(*shape, 3), np.frombuffer(mask, np.uint8).reshape(shape)
    )
