"""The real server, announcer and audit log, with no camera behind them."""

import queue
import threading
import time
from contextlib import contextmanager

from perigate.audit.log import AuditLog
from perigate.core.vocabulary import Outcome, Proof
from perigate.decide.decision import Decision
from perigate.protocol.endpoints import Channel
from perigate.protocol.keys import Keyring
from perigate.protocol.messages import PreviewMessage
from perigate.protocol.requests import Command, Question, Reply
from perigate.protocol.subscriber import Decided, Trouble
from perigate.service.announcer import Announcer
from perigate.service.server import Server
from support import eventually, free_ports, wait_for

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

    def show(self, frame, picture=b"picture"):
        header = PreviewMessage(version=1, device="d", boot="b", frame=frame, captured_at=0)
        self.server.publish(Channel.ROIS, header, picture)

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


def over_tcp(config, **rights):
    """A configuration for loopback, with a key file in the state folder for each client."""
    for name, granted in rights.items():
        Keyring(config.keys_folder).add(name, granted, config.state_folder / name)
    return config.changed({"publish.bind": f"tcp://127.0.0.1:{free_ports()}"})
