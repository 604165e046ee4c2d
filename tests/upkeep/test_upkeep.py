import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import perigate
from in_process import invoke, sizes, states_on_disk
from perigate.bundle import CALIBRATION, CARD, EMBEDDING, MATCHERS, Bundle, to_json
from perigate.core.errors import SetupError, StorageError
from perigate.gallery.store import Gallery
from perigate.identity.identifier import Identifier
from perigate.upkeep.upgrade import install_bundle, roll_back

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


def test_a_new_bundle_rebuilds_the_gallery_and_rolls_back(enrolled, photos, other_bundle, bundle):
    with Gallery(enrolled.gallery_file) as gallery:
        running = Identifier(bundle, gallery, enrolled.recognition)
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


def without_a_number(calibration):
    return {name: values | {"scale": float("nan")} for name, values in calibration.items()}


def without_the_last(settings):
    return dict(list(settings.items())[:-1])


@pytest.mark.parametrize(
    ("part", "spoil"),
    [
        (CALIBRATION, lambda _: {}),
        (CALIBRATION, without_a_number),
        (CALIBRATION, without_the_last),
        (MATCHERS, lambda _: {}),
    ],
)
def test_a_bundle_that_lacks_what_any_matcher_needs_is_not_installed(config, bundle, tmp_path, part, spoil):
    bundle.replacing({part: to_json(spoil(bundle.settings(part)))}).save(tmp_path / "bad", "")
    assert "cannot run" in invoke("bundle", "install", tmp_path / "bad", status=2).stderr
    assert config.bundle_folder is None


@pytest.fixture
def untried(monkeypatch):
    """For tests of the files alone."""
    monkeypatch.setattr("perigate.upkeep.upgrade.try_out", lambda _: None)


def test_the_bundle_in_use_is_whole_at_every_moment_of_installing_it_again(config, other_bundle, untried):
    installed = install_bundle(config, other_bundle)
    whole = sizes(config.bundles_folder / installed)
    with states_on_disk(config.bundles_folder / installed) as states:
        install_bundle(config, other_bundle)
    assert states == [whole]
    (config.bundle_folder / EMBEDDING).write_bytes(b"junk")
    install_bundle(config, other_bundle)
    assert Bundle.load(config.bundle_folder).id == installed
    assert roll_back(config) == "shipped"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_model_card_may_be_saved_by_any_editor(config, other_bundle, untried, encoding):
    (other_bundle / CARD).write_text("After Proença", encoding)
    invoke("bundle", "install", other_bundle)
    assert (config.bundle_folder / CARD).read_text(encoding) == "After Proença"


def test_a_backup_brings_the_installed_bundle_to_a_new_device(enrolled, photos, other_bundle, tmp_path):
    installed = install_bundle(enrolled, other_bundle)
    invoke("backup", tmp_path / "door.zip")
    (tmp_path / "new.toml").write_text(f'state = "{tmp_path}/new"')
    invoke("restore", tmp_path / "door.zip", "--config", tmp_path / "new.toml", "--replace")
    new = perigate.load_config(tmp_path / "new.toml")
    assert (new.state_folder, Bundle.load(new.bundle_folder).id) == (tmp_path / "new", installed)
    assert who(new, photos) == "17"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["perigate.service", "perigate-door.service"])
def test_the_units_are_valid_and_hardened(tmp_path, name):
    (tmp_path / name).write_text((SYSTEMD / name).read_text().replace("/opt/perigate/bin/perigate", "/bin/true"))
    for words in (["verify"], ["security", "--offline=true", "--threshold=29"]):
        done = subprocess.run(["systemd-analyze", *words, tmp_path / name], capture_output=True, text=True, check=False)
        assert (done.returncode, name in done.stderr) == (0, False), done.stdout + done.stderr
