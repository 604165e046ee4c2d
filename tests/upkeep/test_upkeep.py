import json
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import perigate
from perigate.bundle import EMBEDDING, Bundle
from perigate.core.errors import SetupError, StorageError
from perigate.gallery.store import Gallery
from perigate.identity.identifier import Identifier
from perigate.upkeep.upgrade import install_bundle, roll_back
from support import cli, json_lines

SYSTEMD = Path(__file__).parents[2] / "systemd"


@pytest.fixture
def other_bundle(tmp_path):
    """The shipped one with its embedding negated: as good, but no old template is like a new one."""
    model = onnx.load_from_string(Bundle.load().parts[EMBEDDING])
    output = model.graph.output[0].name
    next(node for node in model.graph.node if output in node.output).output[0] = "plain"
    model.graph.initializer.append(numpy_helper.from_array(np.array(-1, np.float32), "minus"))
    model.graph.node.append(onnx.helper.make_node("Mul", ["plain", "minus"], [output]))
    Bundle.load().replacing({EMBEDDING: model.SerializeToString()}).save(tmp_path / "other", "card")
    return tmp_path / "other"


def who(config, photos):
    return next(perigate.identify([photos / "member.png"], config)).decision.person


def test_a_new_bundle_rebuilds_the_gallery_drops_the_calibration_and_rolls_back(enrolled, photos, other_bundle, bundle):
    with Gallery(enrolled.gallery_file) as gallery:
        running = Identifier(bundle, gallery, enrolled.recognition)
        gallery.set_setting("calibration fused", json.dumps({"tail": {"location": 9, "scale": 1}}))
        assert who(enrolled, photos) is None
        installed = install_bundle(enrolled, other_bundle)
        assert gallery.setting("bundle") == installed == Bundle.load(enrolled.bundle_folder).id
        with pytest.raises(StorageError, match="another bundle"):
            running.refresh()
    assert who(enrolled, photos) == "17"
    assert (roll_back(enrolled), enrolled.bundle_folder, who(enrolled, photos)) == ("shipped", None, "17")


def test_trying_a_bundle_out_leaves_the_gallery_as_it_is(enrolled, photos, other_bundle):
    before = enrolled.gallery_file.read_bytes()
    assert who(enrolled.changed({"bundle": other_bundle}), photos) == "17"
    assert enrolled.gallery_file.read_bytes() == before


def test_a_bundle_that_cannot_run_is_not_installed(enrolled, tmp_path):
    Bundle.load().replacing({EMBEDDING: b"junk"}).save(tmp_path / "bad", "")
    before = enrolled.gallery_file.read_bytes()
    with pytest.raises(SetupError, match="cannot run"):
        install_bundle(enrolled, tmp_path / "bad")
    assert (enrolled.bundle_folder, enrolled.gallery_file.read_bytes()) == (None, before)


@pytest.mark.parametrize("mishap", ["emptied", "damaged"])
def test_backup_and_restore(enrolled, photos, tmp_path, mishap):
    cli("keys", "add", "lock", "--out", tmp_path / "lock.json")
    cli("backup", tmp_path / "backup.zip")
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    settings = (enrolled.state_folder / "perigate.toml").read_text()
    shutil.rmtree(enrolled.keys_folder)
    (enrolled.state_folder / "perigate.toml").write_text(settings + "[audit]\ndays = 1\n")
    cli("remove", "17") if mishap == "emptied" else enrolled.gallery_file.write_bytes(b"junk" * 999)
    assert "--replace" in cli("restore", tmp_path / "backup.zip", status=1).stderr
    cli("restore", tmp_path / "backup.zip", "--replace")
    assert (who(enrolled, photos), cli("keys", "list").stdout) == ("17", "lock\tdecisions\n")
    assert (enrolled.state_folder / "perigate.toml").read_text() == settings


def test_the_doctor_finds_each_fault_and_gives_a_remedy(enrolled):
    enrolled.gallery_file.chmod(0o644)
    findings = {line["subject"]: line for line in json_lines(cli("doctor", "--json", status=1).stdout)}
    assert set(findings) == {"models", "gallery", "socket", "camera", "permissions", "speed"}
    assert {subject for subject, line in findings.items() if line["remedy"]} - {"speed"} == {"camera", "permissions"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["perigate.service", "perigate-door.service"])
def test_the_units_are_valid_and_hardened(tmp_path, name):
    (tmp_path / name).write_text((SYSTEMD / name).read_text().replace("/opt/perigate/bin/perigate", "/bin/true"))
    for words in (["verify"], ["security", "--offline=true", "--threshold=29"]):
        done = subprocess.run(["systemd-analyze", *words, tmp_path / name], capture_output=True, text=True, check=False)
        assert (done.returncode, name in done.stderr) == (0, False), done.stdout + done.stderr
