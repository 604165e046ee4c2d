import time

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from perigate.config import Door
from perigate.core.errors import SetupError
from perigate.core.vocabulary import Outcome, Prompt, Proof
from perigate.protocol.messages import PromptMessage
from perigate.protocol.subscriber import Decided, Trouble
from perigate.subscribers.door import DoorDriver
from support import decision_message, eventually


@pytest.fixture(autouse=True)
def pins(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", factory := MockFactory())
    yield factory
    factory.reset()


def decided(life=60, **changes):
    return Decided(decision_message(**changes), time.monotonic() + life)


@pytest.mark.parametrize("active_high", [True, False])
def test_a_fresh_match_gives_one_pulse_of_the_set_polarity(pins, active_high):
    with DoorDriver(Door(relay_pin=17, active_high=active_high, pulse_seconds=0.1)) as driver:
        relay = pins.pin(17)
        assert relay.state != active_high
        relay.clear_states()
        driver.handle(decided())
        eventually(lambda: len(relay.states) == 3)
        assert [change.state for change in relay.states] == [not active_high, active_high, not active_high]
        assert relay.states[2].timestamp >= 0.09


@pytest.mark.parametrize(
    "changes",
    [{"life": -1}, {"replayed": True}, {"liveness": Proof.BLINK}, {"liveness": Proof.NONE}]
    + [{"outcome": outcome} for outcome in Outcome if outcome is not Outcome.MATCH],
)
def test_anything_less_leaves_it_shut(pins, changes):
    with DoorDriver(Door(relay_pin=17)) as driver:
        driver.handle(decided(**changes))
        time.sleep(0.05)
        assert not any(change.state for change in pins.pin(17).states)


def test_trouble_or_a_crash_cuts_a_pulse_short(pins):
    with pytest.raises(ZeroDivisionError), DoorDriver(Door(relay_pin=17, require="blink", pulse_seconds=30)) as driver:
        driver.handle(decided(liveness=Proof.BLINK))
        eventually(lambda: pins.pin(17).state)
        driver.handle(Trouble("silence"))
        assert not pins.pin(17).state
        driver.handle(decided())
        eventually(lambda: pins.pin(17).state)
        raise ZeroDivisionError
    assert not pins.pin(17).state


def test_lamps_follow_the_prompt(pins):
    with DoorDriver(Door(relay_pin=17, lamps={"look_left": 22, "blink": 23})) as driver:
        for prompt, lit in ((Prompt.LOOK_LEFT, (1, 0)), (Prompt.BLINK, (0, 1)), (Prompt.NONE, (0, 0))):
            driver.handle(PromptMessage(version=1, device="d", boot="b", visit=1, prompt=prompt))
            assert (pins.pin(22).state, pins.pin(23).state) == lit


def test_a_lamp_cannot_share_the_relays_pin():
    with pytest.raises(SetupError, match="already in use"):
        DoorDriver(Door(relay_pin=17, lamps={"blink": 17}))
