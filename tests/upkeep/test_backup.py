import json
import shutil
import sqlite3
import stat
import struct
import tempfile
import zipfile
from contextlib import closing

import pytest

from in_process import invoke, states_on_disk
from perigate.audit.log import AuditLog
from perigate.config import load_config
from perigate.gallery.store import Gallery
from support import decision_message, json_lines, made_up_look


def enrol(config, *people):
    with Gallery(config.gallery_file, create=True) as gallery:
        for person in people:
            gallery.add(person, f"Name {person}", [made_up_look(int(person)), made_up_look(100 + int(person))])


def log_decision(config, boot):
    with AuditLog(config.audit_file, create=True) as audit:
        audit.begin(boot)
        audit.record(decision_message(boot=boot))


def listed(*options):
    return [line["id"] for line in json_lines(invoke("list", "--json", *options).stdout)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def members_of(backup):
    with zipfile.ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(backup, members):
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.fixture(autouse=True)
def default_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "perigate"


@pytest.fixture
def backup(config, tmp_path):
    """Of a door with the people 1 and 2, the key `lock`, and one decision."""
    enrol(config, "1", "2")
    log_decision(config, "first")
    with (config.state_folder / "perigate.toml").open("a") as file:
        file.write(f'[publish]\nbind = "ipc://{config.state_folder}/events"\n[audit]\ndays = 7  # as agreed\n')
    invoke("keys", "add", "lock", "--out", tmp_path / "lock.json")
    invoke("backup", tmp_path / "door.zip")
    return tmp_path / "door.zip"


@pytest.mark.parametrize("mishap", ["emptied", "deleted", "junk", "zero bytes"])
def test_backup_and_restore(config, backup, mishap):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    settings = config.state_folder / "perigate.toml"
    saved = settings.read_text()
    shutil.rmtree(config.keys_folder)
    settings.write_text(saved.replace("days = 7", "days = 1"))
    settings.chmod(0o640)
    if mishap == "emptied":
        invoke("remove", "1", "2")
    elif mishap == "deleted":
        config.gallery_file.unlink()
    else:
        config.gallery_file.write_bytes(b"junk" * 999 if mishap == "junk" else b"")
    assert "--replace" in invoke("restore", backup, status=1).stderr
    invoke("restore", backup, "--replace")
    assert (listed(), invoke("keys", "list").stdout) == (["1", "2"], "lock\tdecisions\n")
    assert (settings.read_text(), stat.S_IMODE(settings.stat().st_mode)) == (saved, 0o640)
    if mishap == "junk":
        (kept,) = config.state_folder.glob("before-restore-*.zip")
        assert members_of(kept)["gallery.db"] == b"junk" * 999


def test_a_restore_touches_no_path_that_the_backup_names(config, backup, tmp_path):
    invoke("remove", "2")
    (tmp_path / "notes.txt").write_text("mine")
    members = members_of(backup)
    members["perigate.toml"] = f'gallery = "{tmp_path}/notes.txt"\n'.encode() + members["perigate.toml"]
    rewrite(backup, members | {"../notes.txt": b"", "bundle/../../../notes.txt": b""})
    other = tmp_path / "other.toml"
    other.write_text(f'state = "{tmp_path}/other"\n')
    before = contents(config.state_folder)
    invoke("restore", backup, "--config", other, "--replace")
    assert (contents(config.state_folder), (tmp_path / "notes.txt").read_text()) == (before, "mine")
    assert listed("--config", other) == ["1", "2"]
    restored = load_config(other)
    assert restored.gallery_file == tmp_path / "other" / "gallery.db"
    assert restored.endpoint == f"ipc://{tmp_path}/other/run/events"
    assert "days = 7  # as agreed" in other.read_text()


def test_a_restore_says_who_comes_back_and_can_be_undone(config, backup, tmp_path):
    invoke("remove", "2")
    invoke("keys", "revoke", "lock")
    enrol(config, "3")
    changes = ["comes back: 2 (Name 2)", "goes: 3 (Name 3)", "comes back: the key of lock (decisions)"]
    before = contents(config.state_folder)
    assert [line.strip() for line in invoke("restore", backup, status=1).stderr.splitlines()[1:]] == changes
    assert contents(config.state_folder) == before
    said = invoke("restore", backup, "--replace").stdout.splitlines()
    (kept,) = config.state_folder.glob("before-restore-*.zip")
    assert (said[-4:-1], str(kept) in said[-1], stat.S_IMODE(kept.stat().st_mode)) == (changes, True, 0o600)
    invoke("restore", kept, "--replace")
    assert (listed(), invoke("keys", "list").stdout) == (["1", "3"], "")
    assert str(kept) in invoke("remove", "3").stderr


def test_another_door_keeps_its_wiring_and_camera_and_is_told_what_changes(config, backup, tmp_path):
    (other := tmp_path / "back.toml").write_text(
        f'state = "{tmp_path}/back"\nsource = "usb:1"\n[door]\nrelay_pin = 4\nactive_high = false\n'
        "[recognition]\nfalse_accept_rate = 1e-5\n"
    )
    enrol(load_config(other), "3")
    with Gallery(load_config(other).gallery_file) as gallery:
        gallery.set_setting("calibration fused", "{}")
    said = invoke("restore", backup, "--config", other, "--replace").output
    back = load_config(other)
    assert (back.source, back.door.relay_pin, back.door.active_high, back.audit.days) == ("usb:1", 4, False, 7)
    assert "recognition.false_accept_rate, from 1e-05 to 0.001" in said
    assert "the site's calibration" in said
    (kept,) = back.state_folder.glob("before-restore-*.zip")
    invoke("restore", kept, "--config", other, "--replace")
    assert invoke("keys", "list", "--config", other).stdout == ""


def test_an_open_gallery_sees_the_restore(config, backup):
    with Gallery(config.gallery_file) as running:
        running.remove("2")
        revision = running.revision
        invoke("restore", backup, "--replace")
        assert running.revision != revision
        assert running.templates()[0] == ["1", "2"]
    assert not list(config.state_folder.glob("*-journal"))


def test_a_device_without_a_configuration_yet(config, backup, tmp_path, default_state):
    new = tmp_path / "etc" / "perigate.toml"
    invoke("restore", backup, "--config", new)
    assert (load_config(new).state_folder, load_config(new).audit.days) == (default_state, 7)
    assert listed("--config", new) == ["1", "2"]
    assert len(invoke("audit", "--config", new).stdout.splitlines()) == 1
    mistyped = invoke("restore", backup, "--config", tmp_path / "typo.toml", "--replace", status=2)
    assert "does not exist" in mistyped.stderr


def test_a_configuration_that_may_not_be_written_is_left_in_the_state_folder(backup, tmp_path, monkeypatch):
    system, state = tmp_path / "system.toml", tmp_path / "state"
    system.write_text(f'state = "{state}"')
    monkeypatch.setattr("os.access", lambda *_: False)  # as for the service's user on a Pi
    assert f"copy {state}/perigate.toml to {system}" in invoke("restore", backup, "--config", system).stderr
    assert (load_config(system).audit.days, load_config(state / "perigate.toml").audit.days) == (30, 7)
    assert listed("--config", state / "perigate.toml") == ["1", "2"]
    assert load_config(state / "perigate.toml").state_folder == state


def test_the_audit_log_comes_back_and_loses_nothing_newer(config, backup):
    config.audit_file.unlink()
    log_decision(config, "second")
    for _ in range(2):
        invoke("restore", backup, "--replace")
        assert [line["boot"] for line in json_lines(invoke("audit", "--json").stdout)] == ["first", "second"]


def test_a_backup_without_an_audit_log_or_a_bundle_restores(config, backup):
    """As perigate 0.1 wrote them."""
    members = members_of(backup)
    names = ("gallery.db", "perigate.toml", "keys/server.json", "keys/clients.json")
    rewrite(backup, {name: members[name] for name in names})
    config.gallery_file.unlink()
    invoke("restore", backup)
    assert listed() == ["1", "2"]


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
@pytest.mark.parametrize("options", [[], ["--replace"]])
def test_a_locked_gallery_is_not_taken_for_a_damaged_one(config, backup, monkeypatch, lock, options):
    monkeypatch.setattr("perigate.core.database.LOCK_SECONDS", 0.01)
    enrol(config, "3")
    with closing(sqlite3.connect(config.gallery_file, isolation_level=None)) as other:
        other.execute(f"BEGIN {lock}")
        assert "locked" in invoke("restore", backup, *options, status=2).stderr
    assert listed() == ["1", "2", "3"]


def test_a_killed_restore_leaves_no_pictures_in_a_stray_file(config, backup, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(config.state_folder))
    with states_on_disk(config.state_folder) as states:
        invoke("restore", backup, "--replace")
    size_of_a_picture = len(made_up_look(0).crop)
    large = {name for state in states for name, size in state.items() if size > size_of_a_picture}
    assert {name.removesuffix("-journal") for name in large} <= set(states[-1])


def spoil_template(members, seed):
    """A look's own template, or with no seed the sum that is matched against."""
    first, second = made_up_look(1).template, made_up_look(101).template
    piece = (first + second if seed is None else first).tobytes()[:8]
    assert piece in members["gallery.db"]
    return {"gallery.db": members["gallery.db"].replace(piece, bytes(8))}


def mismatched_pair(members):
    pair = json.loads(members["keys/server.json"])
    return {"keys/server.json": json.dumps(pair | {"public": pair["secret"]})}


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda members: spoil_template(members, None), "'1' is damaged"),
        (lambda members: spoil_template(members, 1), "'1' is damaged"),
        (lambda members: {"gallery.db": members["gallery.db"][:9000]}, "gallery.db: damaged"),
        (lambda members: {"gallery.db": members["gallery.db"].replace(b"value", b"valve")}, "gallery.db: damaged"),
        (lambda _: {"gallery.db": b""}, "gallery.db is damaged"),
        (lambda members: {"gallery.audit.db": members["gallery.db"]}, "not a perigate audit log"),
        (lambda _: {"keys/clients.json": b"junk"}, "clients.json is damaged"),
        (lambda _: {"keys/server.json": b"{}"}, "server.json is damaged"),
        (mismatched_pair, "server.json is damaged"),
        (lambda _: {"perigate.toml": b"\xff"}, "perigate.toml is damaged"),
        (lambda _: {"perigate.toml": b"colour = 1"}, "colour"),
        (lambda _: {"bundle/manifest.json": b"junk"}, "door.zip: bundle/manifest.json"),
    ],
)
def test_a_backup_with_an_unsound_member_changes_nothing(config, backup, spoil, said):
    rewrite(backup, members_of(backup) | spoil(members_of(backup)))
    before = contents(config.state_folder)
    assert said in invoke("restore", backup, "--replace", status=1).stderr
    assert contents(config.state_folder) == before


@pytest.mark.parametrize(
    ("offset", "value", "said"),
    [
        (8, b"\1", "encrypted"),
        (10, b"\x08", "damaged"),  # deflated, which it is not
        (10, b"\x63", "compressed in an unusual way"),
        (6, b"\xff", "damaged"),  # needs a version of zip that there is not
        (16, b"junk", "damaged"),  # the checksum
        (24, struct.pack("<I", 2_500_000_000), "too large"),
    ],
)
def test_a_zip_that_cannot_be_read_gets_a_message(backup, offset, value, said):
    data = bytearray(backup.read_bytes())
    start = data.index(b"PK\1\2") + offset  # in the directory's entry for the gallery
    data[start : start + len(value)] = value
    backup.write_bytes(data)
    assert said in invoke("restore", backup, "--replace", status=1).stderr


def test_a_member_whose_name_is_damaged_is_not_passed_over(backup):
    start, _, end = backup.read_bytes().rpartition(b"clients.json")
    backup.write_bytes(start + b"cliXnts.json" + end)
    assert "damaged" in invoke("restore", backup, "--replace", status=1).stderr


def test_a_backup_saves_what_is_sound_and_names_the_rest(config, backup, tmp_path):
    (config.keys_folder / "clients.json").write_text("junk")
    config.audit_file.write_text("junk")
    said = invoke("backup", tmp_path / "second.zip", status=1).stderr
    assert ("clients.json was left out" in said, "audit.db was left out" in said) == (True, True)
    assert set(members_of(tmp_path / "second.zip")) == {"gallery.db", "perigate.toml", "keys/server.json"}
    config.gallery_file.write_bytes(spoil_template(members_of(backup), None)["gallery.db"])
    assert "'1' is damaged" in invoke("backup", tmp_path / "third.zip", status=2).stderr
