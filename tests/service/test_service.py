import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from unittest.mock import Mock

import jsonschema
import pytest

import perigate
from perigate.audit.log import AuditLog
from perigate.capture.source import Frame, Playback
from perigate.core.errors import InputError, StorageError
from perigate.protocol.client import Control
from perigate.protocol.messages import StatusMessage
from perigate.protocol.requests import AskEnrolment, ListPeople, Remove, Rename, StartEnrolment
from perigate.protocol.subscriber import Decided, RoiFrame, Subscriber
from perigate.service import enrolling
from support import (
    BLINK,
    COMMAND,
    cli,
    decide,
    eventually,
    filmed,
    json_lines,
    outcomes,
    serving,
    started,
    together,
    wait_for,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine, an operator who is there may be silent for seconds."""
    monkeypatch.setattr(enrolling, "SILENCE_SECONDS", 60)
    monkeypatch.setattr(enrolling, "SILENCE_WITHOUT_TICKET", 60)


def test_a_subscriber_in_another_process_gets_the_rois_and_decisions_of_a_clip(
    enrolled, clip, member, stranger, tmp_path
):
    video = clip.add(member, 20, BLINK).pause(20).add(stranger, 10).save(tmp_path / "door.avi")
    with started(
        *COMMAND,
        "run",
        "--source",
        video,
        "--json",
        "--roi-rate",
        10,
        "--wait-for",
        "roi",
        "--wait-for",
        "decision",
        "--wait-for",
        "status",
    ) as service:
        events = []
        with Subscriber(topics=("decision", "roi", "status")) as subscriber:
            wait_for(
                subscriber,
                object,
                lambda event: events.append(event) or getattr(event, "state", None) == "stopped",
                120,
            )
        *printed, summary = json_lines(service.stdout.read())
        assert service.wait() == 0
    decisions = [event.message for event in events if isinstance(event, Decided)]
    assert (
        [(d.outcome, d.person) for d in decisions]
        == [(d["outcome"], d["person"]) for d in printed]
        == [("match", "17"), ("no_match", None)]
    )
    assert (summary["frames"], summary["frames_with_roi"]) == (50, 30)
    rois = [event for event in events if isinstance(event, RoiFrame)]
    assert 20 <= len(rois) <= 24
    assert (rois[0].image.shape, rois[0].mask[64, 64], rois[0].message.side, rois[1].message.side) == (
        (128, 128, 3),
        255,
        "right",
        "left",
    )
    jsonschema.validate(printed[0], json.loads(files("perigate.protocol").joinpath("schema.json").read_text()))
    assert [line["person"] for line in json_lines(cli("audit", "--json").stdout)] == ["17", None]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([sys.executable, EXAMPLES / "plain_subscriber.py", "ENDPOINT", "blink"], "OPEN for 17"),
        ([sys.executable, EXAMPLES / "plain_subscriber.py", "ENDPOINT"], "shut"),
        ([sys.executable, EXAMPLES / "subscriber.py"], "match 17 shut"),
        ([*COMMAND, "listen", "--count", "1"], "visit 1: match 17 (Eileen)"),
    ],
)
def test_the_examples_and_listen(enrolled, clip, member, words, expected):
    with (
        perigate.Service(enrolled) as service,
        started(*(enrolled.endpoint if w == "ENDPOINT" else w for w in words)) as client,
    ):
        service.wait_for_subscriber("decision")
        service.run(clip.add(member, 45, BLINK))
        assert client.stdout.readline().strip() == expected


@pytest.mark.usefixtures("patient")
def test_live_enrolment_renaming_and_removal_take_effect_at_once(config, clip, member):
    visit = list(clip.add(member, 20).pause(20))
    with serving(config.changed({"visits.liveness": "off"})) as stage, Subscriber() as subscriber, Control() as control:
        stage.show(visit[:20])
        assert "looks: " in cli("enroll", "17", "--live", "--name", "Eileen").stderr
        control.send(Rename("17", "Commander"))
        assert [(person.id, person.name) for person in control.send(ListPeople()).people] == [("17", "Commander")]
        stage.show(visit)
        assert wait_for(subscriber, Decided, lambda event: event.message.name == "Commander").message.person == "17"
        control.send(Remove("17"))
        assert wait_for(subscriber, Decided, lambda event: not event.message.person).message.reason == "unknown"
        with pytest.raises(InputError, match="not enrolled"):
            control.send(Remove("17"))


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize(("answer", "people"), [(b"y\n", ["17"]), (b"\n", [])])
def test_at_a_terminal_a_live_enrolment_shows_the_person_and_asks(config, clip, member, answer, people):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")  # typed too early to count
    with serving(config) as stage, Control() as control:
        stage.show(clip.add(member, 20))
        with subprocess.Popen([*COMMAND, "enroll", "17", "--live"], stdin=terminal, stderr=subprocess.PIPE) as process:
            said = b""
            while not said.endswith(b"[y/N] "):
                said += process.stderr.read1() or pytest.fail(said.decode())
            assert ("▀" in said.decode(), control.send(ListPeople()).people) == (True, [])
            os.write(keyboard, answer)
            process.communicate()
        assert [person.id for person in control.send(ListPeople()).people] == people
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.usefixtures("patient")
def test_live_enrolment_stops_when_someone_else_steps_in(config, clip, member, stranger):
    with serving(config) as stage, Control() as control:
        stage.show(clip.add(member, 25).add(stranger, 25))
        control.send(StartEnrolment("17"))
        eventually(lambda: control.send(AskEnrolment()).enrolment.finished)
        assert "someone else" in control.send(AskEnrolment()).enrolment.error
        assert control.send(ListPeople()).people == []


@pytest.mark.usefixtures("patient")
def test_live_enrolment_takes_the_newcomer_and_not_a_bystander(config, pipeline, photos, member, stranger):
    behind, newcomer = (stranger, 200, 48), (member, 700, 120)
    alone, both = (together(pipeline.locator, *people, size=(1280, 480)) for people in ([behind], [behind, newcomer]))

    def frames():
        yield from filmed((both, 1))
        starting = pool.submit(control.send, StartEnrolment("17"))
        while not starting.done():
            yield None
        yield from filmed((alone, 14), (both, 16), rate=2.5)
        asked = pool.submit(control.send, AskEnrolment())
        while not asked.done():
            yield None

        yield Frame(both, 12)

    decisions, strict = [], config.changed({"visits.liveness": "off", "visits.tries_per_minute": 1})
    with perigate.Service(strict, decisions.append) as service, Control() as control, ThreadPoolExecutor(1) as pool:
        service.run(Playback(frames()))
    assert outcomes(decisions) == [("no_match", None), ("match", "17")]
    answers = perigate.identify([photos / "member.png", photos / "stranger.png"], config)
    assert [answer.decision.person for answer in answers] == ["17", None]


@pytest.mark.usefixtures("patient")
def test_a_killed_terminal_ends_its_enrolment(config, monkeypatch):
    with serving(config), Control() as control:
        with started(*COMMAND, "enroll", "17", "--live") as terminal:
            assert "no eyes found" in terminal.stderr.readline()
        monkeypatch.setattr(enrolling, "SILENCE_SECONDS", 0.2)
        assert "operator" in eventually(lambda: control.send(AskEnrolment()).enrolment.error)


def test_the_gallery_is_made_on_entering_the_service_and_not_by_its_constructor(config):
    service = perigate.Service(config)
    assert not config.gallery_file.exists()
    with service, perigate.Gallery(config.gallery_file) as gallery:
        assert gallery.people() == []


def test_a_bad_set_up_fails_on_entering_and_frees_the_endpoint(config):
    config.gallery_file.write_bytes(b"junk" * 999)
    with pytest.raises(perigate.PerigateError, match="gallery"), perigate.Service(config):
        pytest.fail("the camera would be opened here")
    config.gallery_file.unlink()
    assert decide(config, Playback([])) == []


def test_systemd_hears_from_the_loop_and_sigterm_ends_the_open_visit(enrolled, clip, member, tmp_path, monkeypatch):
    video = clip.add(member, 170).save(tmp_path / "long.avi")
    monkeypatch.setenv("NOTIFY_SOCKET", f"{enrolled.state}/notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, Subscriber(topics=["status"]) as subscriber:
        systemd.bind(f"{enrolled.state}/notify")
        systemd.settimeout(60)
        with started(*COMMAND, "run", "--source", video, "--realtime", "--json") as service:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            assert wait_for(subscriber, StatusMessage).people == 1
            service.send_signal(signal.SIGTERM)
            output, errors = service.communicate(timeout=20)
    assert (service.returncode, json_lines(output)[0]["outcome"]) == (0, "not_live")
    assert "SIGTERM" in errors


def test_a_second_instance_says_so(enrolled, photos):
    with serving(enrolled):
        assert "another perigate" in cli("run", "--source", photos, status=2).stderr


def test_a_damaged_audit_log_is_set_aside(enrolled, clip, member, caplog):
    enrolled.audit_file.write_bytes(b"junk" * 999)
    assert outcomes(decide(enrolled, clip.add(member, 1), liveness="off")) == [("match", "17")]
    assert "was damaged" in caplog.text


def test_decisions_that_could_never_be_logged_end_in_an_error(enrolled, clip, member, monkeypatch):
    monkeypatch.setattr(AuditLog, "record", Mock(side_effect=StorageError("the disk is full")))
    with pytest.raises(StorageError, match="full; decisions that were neither logged nor published: 1"):
        decide(enrolled, clip.add(member, 1))
