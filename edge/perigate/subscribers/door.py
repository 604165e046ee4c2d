"""Pulses the relay for a fresh match, and lights lamps for the prompts."""

import logging
from contextlib import ExitStack
from typing import Self

from gpiozero import LED, DigitalOutputDevice
from gpiozero.exc import GPIOZeroError

from perigate.config import Door
from perigate.core.errors import SetupError
from perigate.core.vocabulary import Outcome, Prompt, Proof
from perigate.protocol.messages import PromptMessage, StatusMessage
from perigate.protocol.subscriber import Decided, Event, Trouble

log = logging.getLogger(__name__)
TOPICS = ("decision", "prompt", "status")
REFUSED_SECONDS = 1.5


class DoorDriver:
    """The relay is off from the start, on any trouble, and at the end."""

    def __init__(self, settings: Door) -> None:
        if settings.relay_pin is None:
            raise SetupError("set relay_pin under [door]")
        self._settings = settings
        try:
            with ExitStack() as stack:
                self._relay = stack.enter_context(
                    DigitalOutputDevice(settings.relay_pin, active_high=settings.active_high, initial_value=False)
                )
                stack.callback(self._relay.off)
                self._lamps = {name: stack.enter_context(LED(pin)) for name, pin in settings.lamps.items()}
                self._stack = stack.pop_all()
        except (GPIOZeroError, OSError) as error:
            raise SetupError(f"cannot drive the pins: {error}") from error

    def handle(self, event: Event) -> None:
        match event:
            case Decided(message) if event.opens(Proof(self._settings.require)):
                # gpiozero times the pulse in a thread, so a slow message cannot lengthen it.
                self._relay.blink(on_time=self._settings.pulse_seconds, off_time=0, n=1)
                log.info("visit %d: opened", message.visit)
            case Decided(message) if message.outcome is Outcome.MATCH:
                log.warning(
                    "visit %d: stayed shut: %s",
                    message.visit,
                    f"passed only '{message.liveness}'" if event.fresh else "too old",
                )
            case Decided() if event.fresh and "refused" in self._lamps:
                self._lamps["refused"].blink(on_time=REFUSED_SECONDS, off_time=0, n=1)
            case Trouble() | StatusMessage(state="fault" | "stopped" | "no_frames"):
                self._relay.off()
                self._show(Prompt.NONE)
            case PromptMessage(prompt=prompt) | StatusMessage(prompt=prompt):
                self._show(prompt)

    def _show(self, prompt: Prompt) -> None:
        for name, lamp in self._lamps.items():
            if name != "refused":
                lamp.value = name == prompt

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
