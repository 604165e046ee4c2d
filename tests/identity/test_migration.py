import json
from dataclasses import replace

import numpy as np
import pytest

import perigate
from in_process import invoke
from perigate.bundle import MANIFEST, PARTS_BY_FORMAT, SEGMENTER, Bundle, to_json
from perigate.config import Recognition
from perigate.core.errors import SetupError
from perigate.gallery.store import Gallery
from perigate.identity import migration
from perigate.identity.calibration import Calibration
from perigate.identity.identifier import Identifier
from perigate.identity.looks import make_look
from perigate.upkeep.upgrade import install_bundle
from support import made_up_look

# What the first release's `calibrate --may-loosen` stored.
LOOSENED = json.dumps({"tail": {"location": -9.0, "scale": 0.1}, "alone": True})


@pytest.fixture
def released(config, pipeline, embedding, member, stranger):
    """A gallery as the first release wrote it: the same tables and crops, and templates of another kind and size."""
    with Gallery(config.gallery_file, create=True) as gallery:
        gallery.set_setting("bundle", "0123456789ab")
        for number, image in enumerate((member, stranger)):
            look = make_look(embedding, pipeline.analyse(image))
            gallery.add(str(number), f"Person {number}", [replace(look, template=made_up_look(number, 416).template)])
        yield gallery


@pytest.fixture
def other_bundle(bundle, tmp_path):
    bundle.replacing({SEGMENTER: bundle.parts[SEGMENTER] + b"\n"}).save(tmp_path / "other", "")
    return tmp_path / "other"


def who(config, picture):
    return next(perigate.identify(picture, config)).decision.person


def test_a_released_gallery_is_upgraded_from_its_crops(released, config, photos, bundle):
    before = released.people(), [look.crop for look in released.looks("0")]
    assert [who(config, photos / name) for name in ("member.png", "stranger.png")] == ["0", "1"]
    assert (released.people(), [look.crop for look in released.looks("0")]) == before
    assert (released.setting("bundle"), released.setting("calibration fused")) == (bundle.id, None)


def test_also_when_it_is_named_and_lies_outside_the_state_folder(released, photos, bundle, tmp_path):
    assert who(perigate.Config(state=str(tmp_path), gallery=str(released.path)), photos / "member.png") == "0"
    assert released.setting("bundle") == bundle.id


def test_calibrating_makes_no_gallery(config):
    invoke("calibrate", status=2)
    assert not config.gallery_file.exists()


def test_a_damaged_crop_is_kept_and_keeps_nobody_else_out(released, config, photos, caplog):
    released.add("0", None, [made_up_look(5, 416)])
    released.add("2", None, [replace(released.looks("1")[0], landmarks=np.full((2, 5, 2), np.nan))])
    assert who(config, photos / "member.png") == "0"
    assert [person.looks for person in released.people()] == [2, 1, 1]
    assert "all pictures of '2' are damaged" in caplog.text
    assert perigate.enroll("2", photos / "stranger.png", config, twin=True).looks == 1


@pytest.mark.parametrize(("name", "matcher"), [("fused", "fused"), ("embedding", "embedding"), ("park-1", "park")])
def test_a_calibrated_site_with_few_people_left_is_made_stricter(released, bundle, name, matcher):
    released.set_setting(f"calibration {name}", LOOSENED)
    migration.migrate(released, bundle)
    calibration = Identifier(bundle, released, Recognition(matcher=matcher)).index.calibration
    assert calibration.threshold(1e-4) == pytest.approx(calibration.shipped.threshold(1e-4) + calibration.deviation)


def test_a_calibrated_site_is_calibrated_again_and_never_loosened(gallery, fill, plain_bundle, embedding, monkeypatch):
    camera = made_up_look(0).template
    fill(made_up_look(n, like=camera, distance=1) for n in range(1, 13))
    gallery.set_setting("bundle", "0123456789ab")
    gallery.set_setting("calibration fused", LOOSENED)
    monkeypatch.setattr(migration, "renew", lambda pipeline, embedding, look: look)
    migration.migrate(gallery, plain_bundle)
    calibration = Calibration.load(plain_bundle, embedding, gallery)
    assert calibration.shipped
    assert calibration.site.location == pytest.approx(np.arctanh(0.5), abs=0.05)


def test_a_migration_that_is_cut_short_changes_nothing(released, bundle, monkeypatch):
    released.set_setting("calibration fused", LOOSENED)
    before = released.path.read_bytes()
    monkeypatch.setattr(migration, "calibrate_site", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        migration.migrate(released, bundle)
    assert released.path.read_bytes() == before


def test_a_bundle_on_trial_never_rewrites_the_gallery(enrolled, photos, other_bundle):
    before, trial = enrolled.gallery_file.read_bytes(), enrolled.changed({"bundle": other_bundle})
    assert who(trial, photos / "member.png") == "17"
    for picture in ("wall.png", "stranger.png"):
        with pytest.raises(SetupError, match="bundle install"):
            perigate.enroll("18", photos / picture, trial)
    assert "bundle install" in invoke("run", "--bundle", other_bundle, status=2).stderr
    assert enrolled.gallery_file.read_bytes() == before


def test_the_service_moves_the_gallery_to_the_bundle_that_its_configuration_names(enrolled, other_bundle):
    with perigate.Service(enrolled.changed({"bundle": other_bundle})), Gallery(enrolled.gallery_file) as gallery:
        assert gallery.setting("bundle") == Bundle.load(other_bundle).id


def test_another_doors_gallery_stays_with_the_bundle_that_is_installed_there(enrolled, photos, other_bundle, tmp_path):
    install_bundle(enrolled, other_bundle)
    before = enrolled.gallery_file.read_bytes()
    elsewhere = perigate.Config(state=str(tmp_path), gallery=str(enrolled.gallery_file))
    assert who(elsewhere, photos / "member.png") == "17"
    with pytest.raises(SetupError, match="another bundle"):
        perigate.enroll("18", photos / "stranger.png", elsewhere)
    assert enrolled.gallery_file.read_bytes() == before


def test_a_named_bundle_may_start_a_gallery_and_go_on_with_it(gallery, config, photos, other_bundle):
    named = config.changed({"bundle": other_bundle})
    assert [perigate.enroll(name, photos / f"{name}.png", named).looks for name in ("member", "stranger")] == [1, 1]
    assert gallery.setting("bundle") == Bundle.load(other_bundle).id


def test_a_bundle_of_the_first_format_keeps_its_own_parts_and_its_gallery(released, config, bundle, photos, tmp_path):
    parts = {name: bundle.parts.get(name, b"of the old design") for name in PARTS_BY_FORMAT[1]}
    old = Bundle(parts | {SEGMENTER: bundle.parts[SEGMENTER] + b"\n", "embedding.onnx": b"of the old design"})
    (folder := tmp_path / "old").mkdir()
    for name, content in (old.parts | {MANIFEST: to_json({"format": 1, "sha256": old.checksums})}).items():
        (folder / name).write_bytes(content)
    released.set_setting("bundle", old.id)
    assert Bundle.load(folder).parts[SEGMENTER] == old.parts[SEGMENTER]
    named = config.changed({"bundle": folder})
    assert perigate.enroll("0", photos / "member.png", named).error is None
    assert who(named, photos / "stranger.png") == "1"
