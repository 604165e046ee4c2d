"""`perigate door` itself, on mock pins."""

import signal
import sys

from click.testing import CliRunner
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from device import device, over_tcp
from perigate.cli import perigate
from perigate.protocol.endpoints import Channel
from perigate.protocol.keys import Keyring
from support import eventually, started

# The command, with a mock pin that prints each level that it is set to.
DOOR = """
from gpiozero.pins.mock import MockPin
from perigate.cli import main
change = MockPin._change_state
MockPin._change_state = lambda pin, level: change(pin, level) and not print(pin.info.name, level, flush=True)
main()
"""


def wire(config, settings):
    with (config.state_folder / "perigate.toml").open("a") as file:
        file.write(f"[door]\nrelay_pin = 17\n{settings}")


def test_a_match_pulses_the_relay_and_a_closed_terminal_ends_the_pulse(config, monkeypatch):
    wire(config, "pulse_seconds = 30")
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setenv("RUNTIME_DIRECTORY", config.state)
    as_in_a_terminal = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    with device(config) as running, started(sys.executable, "-c", as_in_a_terminal + DOOR, "door") as door:
        eventually(lambda: all(running.server.wanted(Channel.EVENTS, topic) for topic in (b"decision", b"status")))
        running.decide(age=-60)
        assert door.stderr.readline() == "perigate: visit 0: opened\n"
        assert door.stdout.readline() == "GPIO17 True\n"
        door.send_signal(signal.SIGHUP)
        assert (door.stdout.readline(), door.wait(30)) == ("GPIO17 False\n", 0)
    assert b'"relay_pin":17' in (config.state_folder / "door.json").read_bytes()


def test_a_door_with_a_revoked_key_says_so(config, monkeypatch, caplog):
    wire(config, "")
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    config = over_tcp(config, door=["decisions"], other=["decisions"])
    Keyring(config.keys_folder).revoke("door")
    with device(config):
        result = CliRunner().invoke(perigate, ["door", "--connect", config.endpoint, "--key", f"{config.state}/door"])
    assert (result.exit_code, "stays shut" in result.output, "revoked" in caplog.text) == (2, True, True)
