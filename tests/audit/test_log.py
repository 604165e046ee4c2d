from types import SimpleNamespace

import pytest

from device import device, joined, story
from perigate.audit import log as auditing
from perigate.audit.log import DAY, AuditLog
from perigate.protocol.messages import StatusMessage
from perigate.protocol.subscriber import Subscriber
from support import decision_message, wait_for

YEAR = 365 * DAY


class Clock:
    def __init__(self):
        self.wall = 1.8e9
        self.uptime = 100.0

    def wait(self, seconds):
        self.wall += seconds
        self.uptime += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(auditing, "time", SimpleNamespace(time=lambda: clock.wall, monotonic=lambda: clock.uptime))
    return clock


def kept(log):
    log.prune(30)
    return [message.sequence for message in log.after(None, 0)]


def restarted(config, boot):
    with AuditLog(config.audit_file, create=True) as log:
        log.begin(boot)
        return kept(log)


@pytest.mark.parametrize("jump", [0, 10 * YEAR, -10 * YEAR])
def test_a_jump_of_the_clock_erases_nothing_recent_and_everything_still_ages(config, clock, jump):
    with AuditLog(config.audit_file, create=True) as log:
        log.record(decision_message(sequence=1))
        clock.wait(DAY)
        clock.wall += jump
        log.record(decision_message(sequence=2))
        assert kept(log) == [1, 2]
        clock.wait(20 * DAY)
        log.record(decision_message(sequence=3))
        assert kept(log) == [1, 2, 3]
        clock.wait(11 * DAY)
        assert kept(log) == [3]


def test_nor_does_a_jump_while_the_service_is_off_however_often_it_starts(config, clock):
    with AuditLog(config.audit_file, create=True) as log:
        log.record(decision_message())
    clock.wall += YEAR
    assert [restarted(config, f"boot {number}") for number in range(12)] == [[1]] * 12


def test_a_service_that_runs_for_a_moment_each_day_still_forgets_on_time(config, clock):
    with AuditLog(config.audit_file, create=True) as log:
        log.record(decision_message())
    history = []
    for day in range(32):
        clock.wall += DAY - 1
        history.append(restarted(config, f"day {day}"))
    assert history == [[1]] * 30 + [[]] * 2


def delete(path):
    path.unlink()


def empty(path):
    path.write_bytes(b"")


def scribble(path):
    path.write_bytes(b"junk" * 9999)


def replace(path):
    with AuditLog(path.with_name("other"), create=True) as other:
        other.begin("elsewhere")
    other.path.replace(path)


@pytest.mark.parametrize("mishap", [delete, empty, scribble, replace])
def test_decisions_go_on_and_are_logged_whatever_becomes_of_the_file(config, mishap):
    with device(config) as running, Subscriber() as subscriber:
        joined(subscriber)
        running.do(lambda: mishap(config.audit_file))
        running.decide(age=-60)
        assert story(subscriber, 1) == [(1, False, True)]
    with AuditLog(config.audit_file) as log:
        assert [message.person for message in log.after(None, 0)] == ["17"]


def test_a_log_that_cannot_be_reopened_is_a_fault_until_it_can(config):
    with device(config) as running, Subscriber(topics=["status"]) as subscriber:
        running.do(lambda: (config.audit_file.unlink(), config.audit_file.mkdir()))
        running.decide()
        assert wait_for(subscriber, StatusMessage, lambda status: status.state == "fault").sequence == 0
        running.do(config.audit_file.rmdir)
        assert wait_for(subscriber, StatusMessage, lambda status: status.state == "running").sequence == 1
