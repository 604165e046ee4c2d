import time

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from perigate.config import Door
from perigate.core.vocabulary import Outcome, Prompt, Proof
from perigate.protocol.messages import PromptMessage, StatusMessage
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


def status(state, prompt=Prompt.BLINK):
    header = {"version": 1, "device": "d", "boot": "b", "sequence": 0, "uptime": 1.0}
    return StatusMessage(**header, state=state, fault=None, prompt=prompt, frame_rate=30, people=1, bundle="b")


@pytest.mark.parametrize("active_high", [True, False])
def test_a_fresh_match_gives_one_pulse_of_the_set_polarity(pins, active_high):
    with DoorDriver(Door(relay_pin=17, active_high=active_high, pulse_seconds=0.1)) as driver:
        relay = pins.pin(17)
        assert relay.state != active_high
        assert not any(change.state == active_high for change in relay.states[1:])
        relay.clear_states()
        driver.handle(decided())
        eventually(lambda: len(relay.states) == 3, 5)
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
        assert not any(change.state for change in pins.pin(17).states)


@pytest.mark.parametrize(
    "event",
    [status(state) for state in ("fault", "stopped", "no_frames")]
    + [Trouble(kind) for kind in ("silence", "refused", "restart", "gap", "lost")],
)
def test_any_trouble_cuts_a_pulse_short_and_puts_the_lamps_out(pins, event):
    with DoorDriver(Door(relay_pin=17, pulse_seconds=30, lamps={"blink": 22})) as driver:
        driver.handle(decided())
        driver.handle(status("running"))
        assert (pins.pin(17).state, pins.pin(22).state) == (True, True)
        driver.handle(event)
        assert (pins.pin(17).state, pins.pin(22).state) == (False, False)


def test_a_crash_cuts_a_pulse_short_and_the_relay_goes_off_first(pins):
    settings = Door(relay_pin=17, require="blink", pulse_seconds=30, lamps={"blink": 22})
    relay_when_lamp_closed = []
    with pytest.raises(ZeroDivisionError), DoorDriver(settings) as driver:
        pins.pin(22).close = lambda: relay_when_lamp_closed.append(pins.pin(17).state)
        driver.handle(decided(liveness=Proof.BLINK))
        assert pins.pin(17).state
        raise ZeroDivisionError
    assert (relay_when_lamp_closed, pins.pin(17).state) == ([False], False)


def test_the_journal_says_why_the_door_stayed_shut_and_each_change_of_state_once(caplog):
    with DoorDriver(Door(relay_pin=17)) as driver:
        for event in (decided(life=-1), decided(liveness=Proof.BLINK), decided(outcome=Outcome.NO_MATCH)):
            driver.handle(event)
        for state in ("running", "fault", "fault", "running"):
            driver.handle(status(state))
        driver.handle(Trouble("silence", "nothing is heard"))
    assert caplog.messages == [
        "visit 1: stayed shut: too old",
        "visit 1: stayed shut: passed only 'blink'",
        "the service's state is now fault",
        "the service's state is now running",
        "nothing is heard",
    ]


@pytest.mark.parametrize("outcome", [outcome for outcome in Outcome if outcome is not Outcome.MATCH])
def test_only_a_fresh_refusal_lights_the_refused_lamp(pins, outcome):
    with DoorDriver(Door(relay_pin=17, lamps={"refused": 27})) as driver:
        driver.handle(decided())
        driver.handle(decided(outcome=outcome, life=-1))
        assert not pins.pin(27).state
        driver.handle(decided(outcome=outcome))
        driver.handle(status("running"))
        assert pins.pin(27).state


def test_lamps_follow_the_prompt(pins):
    with DoorDriver(Door(relay_pin=17, lamps={"look_left": 22, "blink": 23})) as driver:
        for prompt, lit in ((Prompt.LOOK_LEFT, (1, 0)), (Prompt.BLINK, (0, 1)), (Prompt.NONE, (0, 0))):
            driver.handle(PromptMessage(version=1, device="d", boot="b", visit=1, prompt=prompt))
            assert (pins.pin(22).state, pins.pin(23).state) == lit
