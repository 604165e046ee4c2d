"""The pins on a stand-in for lgpio, which records every level that a pin is driven to."""

import sys
from collections import defaultdict

import pytest
from click.testing import CliRunner
from gpiozero import Device

from perigate.cli import perigate
from perigate.config import Door
from perigate.core.errors import SetupError
from perigate.subscribers import shutting
from perigate.subscribers.door import DoorDriver
from perigate.subscribers.pins import open_output
from support import eventually


class RecordingLgpio:
    """It cannot make a pin an input, so nothing that runs on it leaves one floating."""

    SET_PULL_UP, SET_PULL_DOWN = 32, 64

    class error(Exception):  # noqa: N801, N818  lgpio's name
        pass

    def __init__(self):
        self.chips = {0: "pinctrl-bcm2711"}
        self.busy = set()
        self.open_chips = []
        self.levels = defaultdict(list)
        self.claims = {}

    def gpiochip_open(self, number):
        if number not in self.chips:
            raise self.error("can not open gpiochip")
        self.open_chips.append(number)
        return number

    def gpiochip_close(self, chip):
        self.open_chips.remove(chip)

    def gpio_get_chip_info(self, chip):
        return [0, 54, f"gpiochip{chip}", self.chips[chip]]

    def gpio_claim_output(self, chip, pin, level=0, flags=0):
        if pin in self.busy:
            raise self.error("GPIO busy")
        self.claims[pin] = (chip, flags)
        self.gpio_write(chip, pin, level)

    def gpio_write(self, chip, pin, level):
        assert chip in self.open_chips
        if self.levels[pin][-1:] != [level]:
            self.levels[pin].append(level)


@pytest.fixture(autouse=True)
def lgpio(monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", RecordingLgpio())
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    monkeypatch.delenv("RUNTIME_DIRECTORY", raising=False)
    return sys.modules["lgpio"]


def shut(config, text):
    (config.state_folder / "perigate.toml").write_text(text)
    return CliRunner().invoke(perigate, ["door", "--shut"])


@pytest.mark.parametrize(("active_high", "off", "pull"), [(True, 0, 64), (False, 1, 32)])
def test_the_relay_is_never_on_at_a_start_or_a_stop(lgpio, active_high, off, pull):
    with DoorDriver(Door(relay_pin=17, active_high=active_high, lamps={"blink": 22})):
        pass
    assert (lgpio.levels, lgpio.claims[17], lgpio.open_chips) == ({17: [off], 22: [0]}, (0, pull), [])


def test_a_lamp_on_the_relays_pin_is_refused_before_any_pin_is_touched(lgpio):
    with pytest.raises(SetupError, match="pin 17 is already in use"):
        DoorDriver(Door(relay_pin=17, active_high=False, lamps={"blink": 17}))
    assert not lgpio.levels


def test_a_pulse_ends_by_itself_or_with_the_program(lgpio):
    with open_output(17, active_high=False) as relay:
        relay.pulse(0.01)
        eventually(lambda: lgpio.levels[17] == [1, 0, 1], 5)
        relay.pulse(30)
    assert lgpio.levels[17] == [1, 0, 1, 0, 1]


@pytest.mark.parametrize("factory", [None, "lgpio"])
@pytest.mark.parametrize("chips", [{0: "gpio-brcmstb@107d508500", 4: "pinctrl-rp1"}, {11: "other", 15: "pinctrl-rp1"}])
def test_the_header_is_found_by_its_label(lgpio, monkeypatch, chips, factory):
    if factory:
        monkeypatch.setenv("GPIOZERO_PIN_FACTORY", factory)
    lgpio.chips = chips
    with open_output(17):
        assert lgpio.open_chips == [max(chips)]


def test_what_stops_the_pins_is_named(lgpio, monkeypatch):
    lgpio.busy = {22}
    with pytest.raises(SetupError, match="pin 22: GPIO busy"):
        DoorDriver(Door(relay_pin=17, active_high=False, lamps={"blink": 22}))
    assert (lgpio.levels, lgpio.open_chips) == ({17: [1]}, [])
    lgpio.chips = {0: "other"}
    with pytest.raises(SetupError, match="group gpio"):
        DoorDriver(Door(relay_pin=17))
    monkeypatch.setitem(sys.modules, "lgpio", None)
    with pytest.raises(SetupError, match="python3-lgpio"):
        DoorDriver(Door(relay_pin=17))
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mcok")
    with pytest.raises(SetupError, match="mcok"):
        DoorDriver(Door(relay_pin=17))


def test_a_working_directory_that_lgpio_cannot_write_is_named(monkeypatch, tmp_path):
    (tmp_path / "lgpio.py").write_text("raise FileNotFoundError('.lgd-nfy-3')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lgpio")
    with pytest.raises(SetupError, match="working directory"):
        DoorDriver(Door(relay_pin=17))


def test_shut_switches_the_relay_and_the_lamps_off(config, lgpio):
    result = shut(config, "[door]\nrelay_pin = 17\nactive_high = false\nlamps = {blink = 22, refused = 17}")
    assert (result.exit_code, lgpio.levels) == (0, {17: [1], 22: [0]})


def test_shut_needs_a_relay_and_says_when_it_is_busy(config, lgpio):
    assert "set relay_pin" in shut(config, "").output
    lgpio.busy = {17}
    result = shut(config, "[door]\nrelay_pin = 17")
    assert (result.exit_code, "GPIO busy" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("text", "off"),
    [
        ('sorce = "usb:0"\n[door]\nrelay_pin = 17\nactive_high = false', 1),
        ("source = usb:0\n[door]\nrelay_pin = 17\nactive_high = false  # a comment\n[view]\nrelay_pin = 4", 1),
        ("[door]\npulse_secnds = 3\nrelay_pin = 17\nactive_high = false", 1),
        ("[door]\nrelay_pin = 17\nrelay_pin = 17\nactive_high = true\npulse_seconds = 3s", 0),
        ("[camera\nrelay_pin = 4\n[door]\n# active_high = false\nrelay_pin = 17", 0),
    ],
)
def test_shut_shuts_in_spite_of_a_typo_and_then_names_it(config, lgpio, text, off):
    result = shut(config, text)
    assert (lgpio.levels, result.exit_code, "perigate.toml" in result.output) == ({17: [off]}, 2, True)


@pytest.mark.parametrize(
    "text",
    [
        "[door]\nrelay_pin = 17\nactiv_high = false",
        "[door]\nrelay_pin = 17\nactive_high = False",
        "active_high = false\n[door]\nrelay_pin = 17",
        "[door]\nrelay_pin = 17\nactive_high = false\nactive_high = true",
        "[door]\nrelay_pin = 17\nactive_high = true\nactive_high = false",
        "[dor]\nrelay_pin = 17",
    ],
)
def test_shut_never_guesses_the_polarity(config, lgpio, text):
    result = shut(config, text)
    assert (lgpio.levels, result.exit_code, "NOT SWITCHED OFF" in result.output) == ({}, 2, True)


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("?", {17: [1]}),
        ("", {17: [1]}),
        ("[door]\nrelay_pin = 18", {17: [1], 18: [0]}),
        ("[door]\nrelay_pin = 17\nactive_high = true", {17: [0]}),
    ],
)
def test_under_systemd_shut_knows_the_pin_that_was_in_use(config, lgpio, monkeypatch, text, levels):
    monkeypatch.setenv("RUNTIME_DIRECTORY", config.state)
    shutting.remember(Door(relay_pin=17, active_high=False))
    shut(config, text)
    assert lgpio.levels == levels
