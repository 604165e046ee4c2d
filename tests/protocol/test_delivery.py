import stat
import sys
import time
from subprocess import PIPE, Popen

import pytest
import zmq

from device import device, joined, over_tcp, story
from perigate.audit.log import AuditLog
from perigate.core.errors import SetupError, StorageError
from perigate.protocol import subscriber as subscribing
from perigate.protocol.client import Connection
from perigate.protocol.endpoints import Channel, address
from perigate.protocol.messages import PreviewMessage, StatusMessage
from perigate.protocol.requests import AskClock, ListPeople
from perigate.protocol.subscriber import Decided, Preview, Subscriber
from perigate.service.server import Server
from support import decision_message, eventually, wait_for


def test_a_fresh_match_opens_and_a_late_one_does_not(config):
    with device(config) as running, Subscriber() as subscriber:
        joined(subscriber)
        running.decide()
        running.decide(age=2.5)
        assert story(subscriber, 2) == [(1, False, True), (2, False, False)]


def test_freshness_ignores_wall_clocks(config, monkeypatch):
    with device(config) as running, Subscriber() as subscriber:
        joined(subscriber)
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: 86400.0)
            running.decide()
        event = wait_for(subscriber, Decided)
    assert event.message.expires_at < 1e6
    assert event.opens()


def test_a_match_that_waited_in_the_queue_has_expired(config):
    with device(config.changed({"publish.expiry_seconds": 0.1})) as running, Subscriber() as subscriber:
        joined(subscriber)
        running.decide()
        time.sleep(0.2)
        assert story(subscriber, 1) == [(1, False, False)]


def test_a_gap_is_replayed_in_order_and_a_repeat_is_dropped(config):
    with device(config) as running, Subscriber() as subscriber:
        joined(subscriber)
        running.decide_unheard()
        assert story(subscriber, 2) == ["gap", (1, True, False)]
        running.do(lambda: running.server.publish(Channel.EVENTS, decision_message(boot=subscriber.position[0])))
        running.decide()
        assert story(subscriber, 1) == [(2, False, True)]


def test_a_restart_is_noticed_and_what_came_before_it_is_fetched(config, monkeypatch):
    monkeypatch.setattr(subscribing, "SILENCE_SECONDS", 0.3)
    with Subscriber() as subscriber:
        with device(config) as running:
            joined(subscriber)
            running.do(lambda: setattr(running, "beating", False))
            running.decide_unheard()
        assert story(subscriber, 1) == ["silence"]
        monkeypatch.setattr(subscribing, "SILENCE_SECONDS", 30)
        with device(config) as running:
            assert story(subscriber, 2) == ["restart", (1, True, False)]
            running.decide()
            assert story(subscriber, 1) == [(1, False, True)]


def test_a_subscriber_goes_on_from_its_position_however_much_it_missed(config):
    with device(config) as running:
        with Subscriber() as first:
            position = joined(first).position
        for _ in range(120):
            running.decide()
        with Subscriber(position=position) as second:
            assert story(second, 121) == ["gap", *((number, True, False) for number in range(1, 121))]


def test_a_position_stored_in_the_middle_of_a_replay_skips_nothing(config):
    with device(config) as running:
        with Subscriber() as first:
            joined(first)
            running.do(lambda: setattr(running, "beating", False))
            running.decide_unheard()
            running.decide_unheard()
            running.do(lambda: setattr(running, "beating", True))
            assert story(first, 2) == ["gap", (1, True, False)]
        with Subscriber(position=first.position) as second:
            assert first.position[1] == 1
            assert story(second, 2) == ["gap", (2, True, False)]


def test_a_replay_that_gets_no_reply_is_tried_again(config, monkeypatch):
    with device(config) as running, Subscriber() as subscriber:
        with monkeypatch.context() as patch:
            patch.setattr(joined(subscriber), "ask", lambda *_: None)
            running.decide_unheard()
            assert story(subscriber, 1) == ["gap"]
        assert story(subscriber, 1) == [(1, True, False)]


def test_a_subscriber_that_lags_a_whole_boot_gets_each_decision_once(config):
    with Subscriber() as subscriber:
        with device(config) as running:
            joined(subscriber)
            running.decide_unheard()
            time.sleep(0.1)
        with device(config) as running:
            running.decide_unheard()
            assert story(subscriber, 4) == ["gap", (1, True, False), "restart", (1, True, False)]
            running.decide()
            assert story(subscriber, 1) == [(2, False, True)]


def test_what_the_log_has_forgotten_is_reported_lost(config):
    with device(config) as running, Subscriber() as subscriber:
        joined(subscriber)
        running.do(lambda: setattr(running, "beating", False))
        running.decide_unheard()
        running.do(lambda: running.audit.prune(0))
        running.decide()
        assert story(subscriber, 3) == ["gap", "lost", (2, False, True)]


def test_nothing_is_published_while_the_log_cannot_be_written(config):
    with device(config) as running, Subscriber(topics=("decision", "status")) as subscriber:
        joined(subscriber)
        running.do(lambda: running.audit._query("PRAGMA query_only = ON"))
        running.decide(age=3)
        status = wait_for(subscriber, Decided | StatusMessage, lambda event: isinstance(event, Decided) or event.fault)
        assert (status.state, status.sequence, "read-only" in status.fault) == ("fault", 0, True)
        running.do(lambda: running.audit._query("PRAGMA query_only = OFF"))
        assert story(subscriber, 1) == [(1, False, False)]
        assert wait_for(subscriber, StatusMessage).state == "running"


def test_a_full_disk_is_named_and_loses_nothing(config):
    with AuditLog(config.audit_file, create=True) as log:
        log.begin("a")
        log._query("PRAGMA max_page_count = 9")
        written = []
        with pytest.raises(StorageError, match="disk is full"):
            written.extend(log.record(decision_message(sequence=number)) for number in range(1, 999))
        assert len(log.after(None, 0, 999)) == len(written) > 0
    assert b"Eileen" not in config.audit_file.read_bytes()


def test_pictures_that_nobody_reads_hold_up_neither_the_loop_nor_decisions(config, monkeypatch):
    monkeypatch.setattr(subscribing, "PICTURE_SECONDS", 600)
    header = PreviewMessage(version=1, device="d", boot="b", frame=0, captured_at=0)
    with device(config) as running, Subscriber(topics=("decision", "preview")) as subscriber:
        eventually(lambda: running.server.wanted(Channel.ROIS, b"preview") and joined(subscriber))
        running.do(lambda: [running.server.publish(Channel.ROIS, header, bytes(65536)) for _ in range(3000)])
        running.decide()
        time.sleep(0.2)
        assert isinstance(subscriber.receive(1), Decided)
        assert 0 < sum(isinstance(subscriber.receive(0), Preview) for _ in range(3000)) < 200


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[" * 4000, b'{"op": "remove", "person": "17"}', b'{"op": "replay", "sequence": 1e99}']
)
def test_a_bad_question_gets_an_error_and_the_service_goes_on(config, body):
    with device(config), Connection() as client, client.connect(Channel.REPLAY, zmq.REQ) as link:
        link.socket.send(body)
        assert link.socket.poll(5000)
        assert "bad request" in link.socket.recv_json()["error"]
        assert client.ask(Channel.REPLAY, AskClock(), 5).boot


def test_an_oversized_request_is_dropped(config):
    with device(config), Connection() as client, client.connect(Channel.CONTROL, zmq.REQ) as link:
        link.socket.send(b'{"op": "people"}' + b" " * 5000)
        assert not link.socket.poll(300)
        assert client.ask(Channel.CONTROL, ListPeople(), 5).people == []


def test_sockets_are_private_unless_a_right_is_shared_with_the_group(config):
    def modes():
        return [stat.S_IMODE((config.state_folder / address(config.endpoint, c)[6:]).stat().st_mode) for c in Channel]

    with Server(config):
        assert modes() == [0o600] * 4
    with Server(config.changed({"publish.group_rights": ["decisions"]})):
        assert modes() == [0o660, 0o600, 0o660, 0o600]


def test_a_second_instance_cannot_steal_the_socket(config):
    with device(config), Connection() as client:
        with pytest.raises(SetupError, match="another perigate"):
            Server(config)
        assert client.ask(Channel.REPLAY, AskClock(), 5).boot


@pytest.mark.parametrize(
    ("endpoint", "words"),
    [
        ("ipc://@door", "abstract"),
        ("door", "not an endpoint"),
        ("tcp://127.0.0.1:21000", "keys add"),
        ("FILE", "in the way"),
    ],
)
def test_an_unsafe_or_wrong_endpoint_is_refused(config, endpoint, words):
    with pytest.raises(SetupError, match=words):
        Server(config.changed({"publish.bind": endpoint.replace("FILE", f"ipc://{config.state}/perigate.toml")}))


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_a_slow_reader_gets_no_old_pictures(config, monkeypatch, transport):
    monkeypatch.setattr(subscribing, "PICTURE_SECONDS", 0.3)
    config = over_tcp(config, key=["rois"]) if transport == "tcp" else config
    with device(config) as running, Subscriber(config.endpoint, ["preview"], config.state_folder / "key") as reader:
        eventually(lambda: running.server.wanted(Channel.ROIS, b"preview"))
        running.do(lambda: [running.show(0, bytes(65536)) for _ in range(200)])
        time.sleep(0.35)
        first = eventually(lambda: running.do(lambda: running.show(1)) or reader.receive(0.05))
        assert first.message.frame == 1


def test_a_tcp_reader_whose_queue_is_full_lives_on(config):
    config = over_tcp(config, key=["rois"])
    reader = f"""
import sys, zmq
from perigate.protocol.client import Connection, Channel
client = Connection({config.endpoint!r}, {config.state + "/key"!r})
with client, client.connect(Channel.ROIS, zmq.SUB) as link:
    link.socket.subscribe("")
    sys.stdin.read()
    print(sum(bool(link.socket.poll(5000) and link.socket.recv_multipart()) for _ in range(40)))
    print(link.socket.tcp_keepalive, link.socket.heartbeat_ivl)
"""
    with device(config) as running, Popen([sys.executable, "-c", reader], stdin=PIPE, stdout=PIPE) as process:
        eventually(lambda: running.server.wanted(Channel.ROIS, b"preview"))
        for frame in range(100):
            running.do(lambda frame=frame: [running.show(frame, bytes(65536)) for _ in range(2)])
        assert (process.communicate(timeout=60)[0].split(), process.returncode) == ([b"40", b"1", b"0"], 0)
