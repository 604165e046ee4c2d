"""Pulses the relay for a fresh match, and lights lamps for the prompts."""

import logging
from contextlib import ExitStack
from typing import Self

from perigate.config import Door
from perigate.core.errors import SetupError
from perigate.core.vocabulary import Outcome, Prompt, Proof
from perigate.protocol.messages import PromptMessage, StatusMessage
from perigate.protocol.subscriber import Decided, Event, Trouble
from perigate.subscribers.pins import open_output

log = logging.getLogger(__name__)
TOPICS = ("decision", "prompt", "status")
REFUSED_SECONDS = 1.5


class DoorDriver:
    """The relay is off from the start, on any trouble, and at the end."""

    def __init__(self, settings: Door) -> None:
        if settings.relay_pin is None:
            raise SetupError("set relay_pin under [door]")
        _require_distinct([settings.relay_pin, *settings.lamps.values()])
        self._settings = settings
        self._state = "running"
        with ExitStack() as stack:
            self._prompt_lamps = {}
            self._relay = stack.enter_context(open_output(settings.relay_pin, active_high=settings.active_high))
            for name, pin in settings.lamps.items():
                self._prompt_lamps[name] = stack.enter_context(open_output(pin))
            self._refused_lamp = self._prompt_lamps.pop("refused", None)
            self._stack = stack.pop_all()

    def handle(self, event: Event) -> None:
        match event:
            case Decided():
                self._take_decision(event)
            case StatusMessage():
                self._take_status(event)
            case PromptMessage():
                self._show(event.prompt)
            case Trouble():
                self._shut()
                if event.kind != "refused":  # which the subscriber logs
                    log.warning("%s", event.explanation)

    def _take_decision(self, decided: Decided) -> None:
        message = decided.message
        if decided.opens(Proof(self._settings.require)):
            self._relay.pulse(self._settings.pulse_seconds)
            log.info("visit %d: opened", message.visit)
        elif message.outcome is Outcome.MATCH:
            why = f"passed only '{message.liveness}'" if decided.fresh else "too old"
            log.warning("visit %d: stayed shut: %s", message.visit, why)
        elif decided.fresh and self._refused_lamp:
            self._refused_lamp.pulse(REFUSED_SECONDS)

    def _take_status(self, status: StatusMessage) -> None:
        if status.state == "running":
            self._show(status.prompt)
        else:
            self._shut()
        if status.state != self._state:
            log.warning("the service's state is now %s", status.state)
        self._state = status.state

    def _shut(self) -> None:
        self._relay.set(False)
        self._show(Prompt.NONE)

    def _show(self, prompt: Prompt) -> None:
        for name, lamp in self._prompt_lamps.items():
            lamp.set(name == prompt)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._relay.set(False)  # before the lamps, each of which takes a moment to release
        finally:
            self._stack.close()


def _require_distinct(pins: list[int]) -> None:
    for pin in pins:
        if pins.count(pin) > 1:
            raise SetupError(f"pin {pin} is already in use: under [door], give the relay and each lamp its own")
