"""The real server, announcer and audit log, with no camera behind them."""

import queue
import stat
import threading
import time
from contextlib import contextmanager

import pytest
import zmq

from perigate.audit.log import AuditLog
from perigate.core.errors import SetupError, StorageError
from perigate.core.vocabulary import Outcome, Proof
from perigate.decide.decision import Decision
from perigate.protocol import subscriber as subscribing
from perigate.protocol.client import Connection
from perigate.protocol.endpoints import Channel, address
from perigate.protocol.keys import Keyring
from perigate.protocol.messages import PreviewMessage, StatusMessage
from perigate.protocol.requests import AskClock, Command, ListPeople, Question, Reply
from perigate.protocol.subscriber import Decided, Preview, Subscriber, Trouble
from perigate.service.announcer import Announcer
from perigate.service.server import Server
from support import decision_message, eventually, free_ports, wait_for

MATCH = Decision(Outcome.MATCH, "17", "Eileen", liveness=Proof.CHALLENGE)


class Device:
    """Sockets belong to one thread, so a test hands its steps over."""

    def __init__(self, config, server, audit):
        self.server, self.audit, self.announcer = server, audit, Announcer(config, server, audit, lambda _: None)
        self.steps, self.beating = queue.Queue(), True

    def serve(self):
        handlers = {
            Channel.REPLAY: (Question, self.announcer.answer),
            Channel.CONTROL: (Command, lambda _: Reply(people=[])),
        }
        while True:
            self.server.attend(handlers, 0.02)
            if self.beating:
                self.announcer.status("running", 30, 1, "bundle")
            while not self.steps.empty():
                if (step := self.steps.get()) is None:
                    return
                step()
                self.steps.task_done()

    def do(self, step):
        self.steps.put(step)
        self.steps.join()

    def decide(self, age=0.0):
        self.do(lambda: self.announcer.decision(MATCH, time.monotonic() - age))

    def decide_unheard(self):
        def step():
            self.server.publish = lambda *_: None
            self.announcer.decision(MATCH, time.monotonic())
            del self.server.publish

        self.do(step)


@contextmanager
def device(config):
    with Server(config) as server, AuditLog(config.audit_file, create=True) as audit:
        running = Device(config, server, audit)
        thread = threading.Thread(target=running.serve)
        thread.start()
        try:
            yield running
        finally:
            running.steps.put(None)
            thread.join()


def joined(subscriber):
    eventually(lambda: subscriber.receive(0.05) or subscriber.position)
    return subscriber


def story(subscriber, count):
    events = [wait_for(subscriber, Decided | Trouble) for _ in range(count)]
    return [e.kind if isinstance(e, Trouble) else (e.message.sequence, e.message.replayed, e.opens()) for e in events]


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
        running.do(lambda: running.audit.prune(-1))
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


def test_pictures_that_nobody_reads_hold_up_neither_the_loop_nor_decisions(config):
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
    with device(config), Connection() as client, client.connect(Channel.REPLAY, zmq.REQ) as socket:
        socket.send(body)
        assert socket.poll(5000)
        assert "bad request" in socket.recv_json()["error"]
        assert client.ask(Channel.REPLAY, AskClock(), 5).boot


def test_an_oversized_request_is_dropped(config):
    with device(config), Connection() as client, client.connect(Channel.CONTROL, zmq.REQ) as socket:
        socket.send(b'{"op": "people"}' + b" " * 5000)
        assert not socket.poll(300)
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


def test_each_right_is_enforced_over_tcp(config, tmp_path):
    config, keyring = config.changed({"publish.bind": f"tcp://127.0.0.1:{free_ports()}"}), Keyring(config.keys_folder)
    for name in ("decisions", "rois", "control", "revoked"):
        keyring.add(name, ["decisions", "rois", "control"] if name == "revoked" else [name], tmp_path / name)
    keyring.revoke("revoked")
    header = PreviewMessage(version=1, device="d", boot="b", frame=0, captured_at=0)

    def rights(name):
        with Subscriber(config.endpoint, ("status", "preview"), tmp_path / name) as client:
            replay, control = (
                client.ask(Channel.REPLAY, AskClock(), 0.5),
                client.ask(Channel.CONTROL, ListPeople(), 0.5),
            )
            running.do(lambda: running.server.publish(Channel.ROIS, header, b"picture"))
            time.sleep(0.1)
            kinds = {type(client.receive(0)) for _ in range(500)}
        return [StatusMessage in kinds, replay is not None, Preview in kinds, control is not None]

    with device(config) as running:
        assert rights("decisions") == [True, True, False, False]
        assert rights("rois") == [False, False, True, False]
        assert rights("control") == [False, False, False, True]
        assert rights("revoked") == [False] * 4
        with zmq.Context() as context, context.socket(zmq.SUB) as keyless:
            keyless.linger = 0
            keyless.subscribe("")
            keyless.connect(config.endpoint)
            assert not keyless.poll(400)
