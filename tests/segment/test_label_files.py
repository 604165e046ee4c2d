import shutil

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import perigate
from in_process import invoke
from perigate.segment.labels import Label, may_overwrite, write_labels
from support import json_lines

LABELS = np.arange(48, dtype=np.uint8).reshape(6, 8) % 8


def save_from_an_editor(path, *, paint=True, mode="P", keep_notes=True):
    with Image.open(path) as picture:
        notes = PngInfo()
        for key, text in picture.text.items():
            notes.add_text(key, text)
        edited = picture.copy()
    if paint:
        edited.putpixel((0, 0), int(Label.HAIR))
    edited.convert(mode).save(path, pnginfo=notes if keep_notes else None)


def test_segmenting_again_renews_untouched_labels_and_keeps_corrected_ones(photos, tmp_path):
    words = ["segment", photos / "member.png", photos / "stranger.png", "--out", tmp_path, "--json"]
    invoke(*words)
    corrected, untouched = tmp_path / "member.labels.png", tmp_path / "stranger.labels.png"
    save_from_an_editor(corrected)
    work, guess = corrected.read_bytes(), untouched.read_bytes()
    write_labels(LABELS, untouched)  # as another bundle might have
    done = invoke(*words, status=1)
    assert (corrected.read_bytes(), untouched.read_bytes()) == (work, guess)
    assert "member.labels.png: may have been corrected" in done.stderr
    assert [(bool(line["eyes"]), bool(line["labels"])) for line in json_lines(done.stdout)] == [
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize("editor", [{}, {"keep_notes": False}, {"mode": "RGB"}])
def test_a_correction_is_noticed_however_it_was_saved(tmp_path, editor):
    write_labels(LABELS, tmp_path / "a.png")
    save_from_an_editor(tmp_path / "a.png", **editor)
    assert not may_overwrite(tmp_path / "a.png", LABELS)


def test_labels_without_a_checksum_are_overwritten_only_by_the_same(tmp_path):
    write_labels(LABELS, tmp_path / "a.png")
    save_from_an_editor(tmp_path / "a.png", paint=False, keep_notes=False)
    assert may_overwrite(tmp_path / "a.png", LABELS)
    assert not may_overwrite(tmp_path / "a.png", LABELS[:, ::-1])


def test_one_path_is_not_taken_for_its_letters(photos, tmp_path):
    (result,) = perigate.segment_pictures(str(photos / "member.png"), tmp_path)
    assert result.labels == tmp_path / "member.labels.png"


def test_scores_are_not_written_over_a_picture(photos, tmp_path):
    first = shutil.copy(photos / "member.png", tmp_path / "first.png")
    invoke("scores", "--out", first, photos / "stranger.png", status=2)
    assert first.read_bytes() == (photos / "member.png").read_bytes()
