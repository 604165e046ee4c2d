import pytest

from in_process import invoke
from perigate.upkeep import doctor
from support import free_ports, json_lines, serving


@pytest.fixture
def failures(monkeypatch):
    """The subjects that fail, less the two that take long and depend on the machine."""
    monkeypatch.setattr(doctor, "_models", lambda *_: "")
    monkeypatch.setattr(doctor, "_speed", lambda *_: "")
    return lambda *arguments: {finding.subject for finding in doctor.examine(*arguments) if finding.remedy}


def test_the_doctor_finds_each_fault_and_gives_a_remedy(enrolled):
    enrolled.gallery_file.chmod(0o644)
    findings = {line["subject"]: line["remedy"] for line in json_lines(invoke("doctor", "--json", status=1).stdout)}
    assert set(findings) == {"models", "gallery", "service", "socket", "camera", "liveness", "permissions", "speed"}
    assert {subject for subject in findings if findings[subject]} - {"speed"} == {"service", "camera", "permissions"}


def test_all_is_well_only_while_the_service_runs(enrolled, photos, failures, monkeypatch):
    config = enrolled.changed({"source": photos})
    assert failures(config) == {"service"}
    monkeypatch.setattr(doctor, "HEARTBEAT_SECONDS", 30)
    with serving(config):
        assert failures(config) == set()


def test_a_key_that_the_service_refuses_is_named(enrolled, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "HEARTBEAT_SECONDS", 30)
    for name in ("old", "new"):
        invoke("keys", "add", name, "--out", tmp_path / f"{name}.json")
    invoke("keys", "revoke", "old")
    endpoint = f"tcp://127.0.0.1:{free_ports()}"
    config = enrolled.changed({"publish.bind": endpoint, "publish.client_key": tmp_path / "old.json"})
    with serving(config):
        socket = next(finding for finding in doctor.examine(config) if finding.subject == "socket")
    assert (bool(socket.remedy), "key" in socket.text) == (True, True)


@pytest.mark.parametrize(
    ("liveness", "require", "relay_pin", "fails"),
    [
        ("blink", "challenge", 17, True),
        ("off", "blink", 0, True),
        ("blink", "blink", 17, False),
        ("challenge", "blink", 17, False),
        ("off", "none", 17, False),
        ("blink", "challenge", None, False),
    ],
)
def test_a_liveness_setting_that_can_never_open_the_door(config, failures, liveness, require, relay_pin, fails):
    changed = config.changed({"visits.liveness": liveness, "door.require": require, "door.relay_pin": relay_pin})
    assert ("liveness" in failures(changed)) == fails


@pytest.mark.parametrize(("mode", "fails"), [(0o644, True), (0o640, False)])
def test_a_configuration_with_a_stream_must_be_private(config, failures, monkeypatch, mode, fails):
    monkeypatch.setattr(doctor, "_camera", lambda *_: "")
    file = config.state_folder / "perigate.toml"
    file.chmod(mode)
    assert ("permissions" in failures(config.changed({"source": "rtsp://u:secret@127.0.0.1/"}), file)) == fails
