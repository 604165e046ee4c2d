"""Who may use which socket, and what they are told when they may not."""

import os
import time
from unittest.mock import Mock

import pytest
import zmq
from click.testing import CliRunner

from device import device, joined, over_tcp
from perigate.cli import perigate
from perigate.core.errors import SetupError
from perigate.protocol.client import Connection, Control
from perigate.protocol.endpoints import Channel
from perigate.protocol.keys import Keyring
from perigate.protocol.messages import encode
from perigate.protocol.requests import AskClock, ListPeople
from perigate.protocol.subscriber import Decided, Subscriber, Trouble
from perigate.subscribers import view
from perigate.subscribers.page_state import PageState
from support import eventually, wait_for

EVERYTHING = ["decisions", "rois", "control"]
REQUESTS = {Channel.REPLAY: AskClock(), Channel.CONTROL: ListPeople()}


def open_link(client, channel):
    link = client.connect(channel, zmq.DEALER if channel in REQUESTS else zmq.SUB)
    if channel not in REQUESTS:
        link.socket.subscribe("")
    return link


def is_served(running, link, channel):
    """Waits until the link is either served or refused."""

    def settled():
        while link.socket.poll(0):
            link.socket.recv_multipart()
        if link.refusal():
            return "refused"
        if channel in REQUESTS and link.socket.poll(0, zmq.POLLOUT):
            link.socket.send_multipart([b"", encode(REQUESTS[channel])], zmq.NOBLOCK)
        running.do(lambda: running.show(0))
        return link.socket.poll(100) and "served"

    return eventually(settled) == "served"


def test_each_right_is_enforced_over_tcp(config):
    config = over_tcp(config, decisions=["decisions"], rois=["rois"], control=["control"], revoked=EVERYTHING)
    Keyring(config.keys_folder).revoke("revoked")

    def rights(name):
        with Connection(config.endpoint, config.state_folder / name) as client:
            for channel in Channel:
                with open_link(client, channel) as link:
                    if is_served(running, link, channel):
                        yield channel

    with device(config) as running:
        assert list(rights("decisions")) == [Channel.EVENTS, Channel.REPLAY]
        assert list(rights("rois")) == [Channel.ROIS]
        assert list(rights("control")) == [Channel.CONTROL]
        assert list(rights("revoked")) == []
        with zmq.Context() as context, context.socket(zmq.SUB) as keyless:
            keyless.linger = 0
            keyless.subscribe("")
            keyless.connect(config.endpoint)
            assert not keyless.poll(400)


@pytest.mark.parametrize("channel", Channel)
def test_a_revoked_key_loses_an_open_connection_and_others_keep_theirs(config, channel):
    config = over_tcp(config, leaver=EVERYTHING, stayer=EVERYTHING)
    with (
        device(config) as running,
        Connection(config.endpoint, config.state_folder / "leaver") as leaver,
        Connection(config.endpoint, config.state_folder / "stayer") as stayer,
        open_link(leaver, channel) as cut,
        open_link(stayer, channel) as kept,
    ):
        assert is_served(running, cut, channel)
        assert is_served(running, kept, channel)

        def revoke_and_go_straight_on():
            Keyring(config.keys_folder).revoke("leaver")
            running.show(1, b"secret")
            if channel in REQUESTS:
                cut.socket.send_multipart([b"secret", encode(REQUESTS[channel])])

        running.do(revoke_and_go_straight_on)
        running.decide()
        eventually(cut.refusal, 10)
        while cut.socket.poll(0):
            assert not {b"secret", b"decision"} & set(cut.socket.recv_multipart())
        assert is_served(running, kept, channel)


def test_a_subscriber_misses_no_decision_when_another_key_is_revoked(config):
    config = over_tcp(config, leaver=["decisions"], stayer=["decisions"])
    with (
        device(config) as running,
        Subscriber(config.endpoint, key=config.state_folder / "leaver") as leaver,
        Subscriber(config.endpoint, key=config.state_folder / "stayer") as stayer,
    ):
        joined(leaver)
        joined(stayer)
        Keyring(config.keys_folder).revoke("leaver")
        running.decide()
        assert wait_for(stayer, Decided).message.sequence == 1
        assert "revoked" in wait_for(leaver, Trouble, lambda trouble: trouble.kind == "refused").explanation
        assert (leaver.shut_out, stayer.shut_out) == (True, False)


def test_a_damaged_list_of_keys_admits_nobody(config):
    config = over_tcp(config, key=["decisions"])
    with device(config), Subscriber(config.endpoint, key=config.state_folder / "key") as subscriber:
        joined(subscriber)
        (config.keys_folder / "clients.json").write_text("{")
        assert wait_for(subscriber, Trouble, lambda trouble: trouble.kind == "refused")


def test_a_client_without_the_right_is_told_so_at_once(config, caplog):
    config = over_tcp(config, key=["decisions"])
    key = config.state_folder / "key"
    with device(config), Control(config.endpoint, key) as control:
        began = time.monotonic()
        with pytest.raises(SetupError, match="lacks the right `control`"):
            control.send(ListPeople())
        assert time.monotonic() - began < 9
        result = CliRunner().invoke(perigate, ["listen", "--topic", "roi", "--connect", config.endpoint, "--key", key])
        assert (result.exit_code, "lacks the right `rois`" in caplog.text) == (2, True)
        with Subscriber(config.endpoint, ["decision", "roi"], key) as subscriber:
            assert "`rois`" in wait_for(subscriber, Trouble, lambda trouble: trouble.kind == "refused").explanation
            assert not joined(subscriber).shut_out


def test_view_says_that_its_key_is_refused(config, caplog, monkeypatch):
    def interrupt_once_refused(_, event):
        if event == Trouble("refused"):
            raise KeyboardInterrupt

    monkeypatch.setattr(PageState, "note", interrupt_once_refused)
    monkeypatch.setattr(view, "create_server", Mock())
    config = over_tcp(config, key=["control"])
    with device(config):
        result = CliRunner().invoke(perigate, ["view", "--connect", config.endpoint, "--key", f"{config.state}/key"])
    assert (result.exit_code, "refused this key" in caplog.text) == (0, True)


def test_a_user_without_the_right_is_told_so_over_ipc(config, monkeypatch):
    with device(config), Subscriber(topics=["roi"]) as subscriber:
        monkeypatch.setattr(os, "access", lambda *_: False)  # the tests may run as root
        assert "group_rights" in wait_for(subscriber, Trouble).explanation


@pytest.mark.parametrize("host", ["*", "0.0.0.0"])
def test_a_service_bound_to_every_address_is_sought_on_loopback(config, host):
    over_tcp(config, key=["decisions"])
    with Connection(f"tcp://{host}:5550", config.state_folder / "key") as client:
        assert client.endpoint == "tcp://127.0.0.1:5550"
