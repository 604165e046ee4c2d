"""When a decision may be acted on, with a clock and replies that the test controls."""

from types import SimpleNamespace

import pytest

from perigate.core.vocabulary import Outcome, Proof
from perigate.protocol import subscriber as subscribing
from perigate.protocol.endpoints import Channel
from perigate.protocol.messages import decode, encode
from perigate.protocol.requests import AskClock, Reply
from perigate.protocol.subscriber import Decided, Subscriber
from support import decision_message


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=5000.0)
    monkeypatch.setattr(subscribing, "monotonic", lambda: clock.now)
    return clock


def judged(clock, reply, delay=0.0, expires_uptime=102.0):
    """A match of boot "one", when the service's clock gives this reply after this delay."""

    def ask(channel, request, _):
        assert (channel, request) == (Channel.REPLAY, AskClock())
        clock.now += delay
        return reply

    with Subscriber() as subscriber:
        subscriber.ask = ask
        subscriber._take(decode(encode(decision_message(boot="one", expires_uptime=expires_uptime))), [])
        return subscriber.receive(0)


@pytest.mark.parametrize("uptime", [0.5, 100.5])
def test_a_decision_is_fresh_for_what_was_left_of_its_life_when_the_clock_was_asked(clock, uptime):
    decided = judged(clock, Reply(boot="one", uptime=uptime), delay=0.25, expires_uptime=uptime + 1.5)
    for clock.now, fresh in ((5001.25, True), (5001.5, False), (5001.75, False)):
        assert (decided.fresh, decided.opens()) == (fresh, fresh)


@pytest.mark.parametrize(
    "reply",
    [
        None,
        Reply(error="refused"),
        Reply(boot="one"),
        Reply(boot="one", uptime=102.0),
        # After a reboot the uptime is small again, and would make any old decision look young.
        Reply(boot="two", uptime=100.5),
        Reply(boot="another", uptime=1.0),
        Reply(uptime=100.5),
    ],
)
def test_a_decision_that_its_own_boot_does_not_vouch_for_is_stale(clock, reply):
    decided = judged(clock, reply)
    assert (decided.fresh, decided.opens("none")) == (False, False)


def test_only_the_next_decision_is_handed_out_so_a_repeat_cannot_open_twice(clock):
    with Subscriber() as subscriber:
        # The clock answers, and replays do not.
        subscriber.ask = lambda *_: Reply(boot="a", uptime=100.5)
        for sequence in (6, 6, 5, 7, 9, 8):
            subscriber._take(decision_message(sequence=sequence), [])
        events = list(iter(lambda: subscriber.receive(0), None))
    assert [event.message.sequence if isinstance(event, Decided) else event.kind for event in events] == [
        6,
        7,
        "gap",
        8,
    ]


def test_a_decision_is_stale_unless_vouched_for_and_a_replayed_one_always(clock):
    assert not Decided(decision_message()).fresh
    assert not Decided(decision_message(replayed=True), clock.now + 1).fresh


@pytest.mark.parametrize(
    ("shown", "enough_for"),
    [
        (Proof.NONE, ["none"]),
        (Proof.BLINK, ["none", "blink"]),
        (Proof.CHALLENGE, ["none", "blink", "challenge"]),
    ],
)
def test_only_a_match_with_enough_liveness_opens(clock, shown, enough_for):
    for outcome in Outcome:
        decided = Decided(decision_message(outcome=outcome, liveness=shown), clock.now + 1)
        opened = [required for required in ("none", "blink", "challenge") if decided.opens(required)]
        assert opened == (enough_for if outcome is Outcome.MATCH else [])
        assert decided.opens() == ("challenge" in opened)
