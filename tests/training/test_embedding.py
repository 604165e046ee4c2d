import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from perigate.bundle import CALIBRATION, CARD, EMBEDDING, OFFSETS, QUALITY
from perigate.core.errors import SetupError
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate_training import build
from perigate_training.data.photographs import all_photographs
from perigate_training.plan import Plan

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")  # the exporters' own


@pytest.fixture
def teacher():
    pytest.importorskip("torch", reason="the torch extra is not installed")
    if "PERIGATE_TEACHER" not in os.environ:
        pytest.skip("dlib's network is not here; set PERIGATE_TEACHER")
    return Path(os.environ["PERIGATE_TEACHER"])


def write_set(folder, rows):
    folder.mkdir()
    (folder / "a.jpg").touch()
    (folder / "index.csv").write_text("file,person,session,split\n" + "".join(f"a.jpg,{row}\n" for row in rows))


def test_only_train_rows_teach_and_nobody_counts_twice(tmp_path):
    write_set(tmp_path / "first", ["ann,1,train", "ann,2,train", "bob,,train", "cy,1,tune", "di,1,test"])
    write_set(tmp_path / "second", ["ann,,train", "bob,,train"])
    assert [each.person for each in all_photographs(tmp_path, "train")] == ["ann", "ann", "bob"]
    assert [each.person for each in all_photographs(tmp_path, "tune")] == ["cy"]


def test_a_missing_wrong_or_needless_teacher_is_refused_at_once(tmp_path):
    write_set(tmp_path / "set", ["ann,1,train"])
    other = tmp_path / "set" / "index.csv"
    for changes, words in (
        ({}, "--teacher"),
        ({"teacher": other}, "SHA-256"),
        ({"teacher": other, "fine_tune": True}, "only for"),
    ):
        with pytest.raises(SetupError, match=words):
            build.train(Plan(tmp_path, tmp_path / "out", **changes))


def test_the_teacher_tells_people_apart_at_dlibs_own_tolerance(teacher, pipeline, member, stranger):
    from perigate_training.embedding.teacher import load_teacher, teach

    turned = cv2.warpAffine(member, cv2.getRotationMatrix2D((220, 100), 9, 1.5), (512, 512))
    network = load_teacher(teacher)
    first, again, other = (teach(network, image, pipeline.locator.find(image)) for image in (member, turned, stranger))
    assert np.linalg.norm(first - again) < 0.2 < 0.6 < np.linalg.norm(first - other)
    assert teach(network, member[:130], pipeline.locator.find(member)) is None


def test_an_offset_is_the_score_of_the_nearest_others_in_the_likest_cohort():
    pytest.importorskip("torch", reason="the torch extra is not installed")
    from perigate_training.embedding.offsets import Faces, offsets_against

    faces = Faces(np.eye(2, dtype=np.float32), np.array([0, 1]))
    with_the_first = Faces(np.array([(1, 0), (0.6, 0.8)], np.float32), np.array([0, 2]))
    another = Faces(np.array([(0.8, 0.6)], np.float32), np.array([3]))
    assert offsets_against([with_the_first], faces) == pytest.approx(np.arctanh([0.6, 0.8]))
    assert offsets_against([with_the_first, another], faces) == pytest.approx(np.arctanh([0.8, 0.8]))


def test_one_run_trains_and_calibrates_an_embedding(teacher, data, bundle, member, stranger, tmp_path, monkeypatch):
    from perigate_training import networks

    monkeypatch.setitem(networks.SETTINGS, QUALITY, (150_000, 16, 4e-3, 0.05))
    for name, rows in (("london", 130), ("fairface", 150)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "images").symlink_to(data / name / "images")
        lines = (data / name / "index.csv").read_text().splitlines()
        (tmp_path / name / "index.csv").write_text("\n".join(lines[:rows]))
    new = build.train(Plan(tmp_path, tmp_path / "out", ("embedding",), teacher=teacher, effort=0.001)).bundle
    changed = {name for name, part in new.parts.items() if part != bundle.parts[name]}
    assert changed == {EMBEDDING, OFFSETS, QUALITY, CALIBRATION}
    assert "7,485 people" in (tmp_path / "out" / CARD).read_text()
    matcher = default_matcher(new)
    first, again, other = (
        matcher.describe(Pipeline(new).analyse(each).rois) for each in (member, member[9:], stranger)
    )
    assert first @ again > first @ other + 0.1
