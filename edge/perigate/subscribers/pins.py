"""Output pins that are never on unless they were switched on, not even for a moment at the start or the end."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

from gpiozero import Device, OutputDevice
from gpiozero.exc import GPIOZeroError

from perigate.core.errors import SetupError

# The chip behind the header on a Pi 5, a Pi 4 and older boards. Its number differs from kernel to kernel.
HEADER_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
CHIP_NUMBERS = range(64)

Switch: TypeAlias = Callable[[bool], None]


class Output:
    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._timer: threading.Timer | None = None

    def set(self, on: bool) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
            self._timer = None
        self._switch(on)

    def pulse(self, seconds: float) -> None:
        """A thread ends the pulse, so a slow message cannot lengthen it."""
        self.set(True)
        timer = threading.Timer(seconds, self._switch, [False])
        timer.daemon = True
        timer.start()
        self._timer = timer


@contextmanager
def open_output(pin: int, *, active_high: bool = True) -> Iterator[Output]:
    """`pin` is a BCM number. A pin factory that the user chose for gpiozero, such as `mock`, is honoured."""
    chosen = Device.pin_factory is not None or os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio").lower() != "lgpio"
    open_switch = _gpiozero_switch if chosen else _lgpio_switch
    with open_switch(pin, active_high) as switch:
        output = Output(switch)
        try:
            yield output
        finally:
            output.set(False)


@contextmanager
def _gpiozero_switch(pin: int, active_high: bool) -> Iterator[Switch]:
    try:
        device = OutputDevice(pin, active_high=active_high, initial_value=False)
    except (GPIOZeroError, OSError) as error:
        raise SetupError(f"cannot drive pin {pin}: {error}") from error
    with device:
        yield lambda on: device.on() if on else device.off()


@contextmanager
def _lgpio_switch(pin: int, active_high: bool) -> Iterator[Switch]:
    """Not through gpiozero, which claims an output at 0 V before it sets the level, and leaves it floating."""
    lgpio = _import_lgpio()

    def level(on: bool) -> int:
        return int(on == active_high)

    def switch(on: bool) -> None:
        with _explained(lgpio, pin):
            lgpio.gpio_write(chip, pin, level(on))

    # Raspberry Pi's kernels keep driving a released output. On one that makes it an input, the pull holds it off.
    pull = lgpio.SET_PULL_DOWN if active_high else lgpio.SET_PULL_UP
    with ExitStack() as stack:
        chip = _open_header_chip(lgpio)
        stack.callback(lgpio.gpiochip_close, chip)
        with _explained(lgpio, pin):
            lgpio.gpio_claim_output(chip, pin, level(False), pull)
        yield switch


def _import_lgpio() -> Any:
    try:
        import lgpio
    except ImportError as error:
        raise SetupError(
            "the pins need lgpio: run `sudo apt install python3-lgpio`, in a venv with --system-site-packages. "
            "To try the door without pins, set GPIOZERO_PIN_FACTORY=mock"
        ) from error
    except OSError as error:
        raise SetupError("lgpio makes a pipe in the working directory: start from one that you can write") from error
    return lgpio


def _open_header_chip(lgpio: Any) -> int:
    for number in CHIP_NUMBERS:
        try:
            chip: int = lgpio.gpiochip_open(number)
        except lgpio.error:
            continue
        _status, _lines, _name, label = lgpio.gpio_get_chip_info(chip)
        if label in HEADER_CHIPS:
            return chip
        lgpio.gpiochip_close(chip)
    raise SetupError("cannot open the pins: is this a Raspberry Pi, and is this user in the group gpio?")


@contextmanager
def _explained(lgpio: Any, pin: int) -> Iterator[None]:
    try:
        yield
    except lgpio.error as error:
        raise SetupError(
            f"cannot drive pin {pin}: {error}; does another `perigate door`, or an overlay, hold it?"
        ) from error
