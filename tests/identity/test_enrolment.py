import sqlite3
import stat
import unicodedata
from contextlib import closing

import cv2
import numpy as np
import pytest

import perigate
from perigate.core.errors import InputError, StorageError
from perigate.gallery.names import clean_name
from perigate.gallery.store import Gallery
from perigate.identity.enrolment import Overrides
from perigate.offline.transfer import export_people, import_people
from support import cli, made_up_look


def people(config):
    with Gallery(str(config.gallery_file)) as gallery:
        return [(person.id, person.name, person.looks) for person in gallery.people()]


def test_the_gallery_is_private(enrolled):
    assert stat.S_IMODE(enrolled.gallery_file.stat().st_mode) == 0o600


def test_each_refused_picture_is_explained_and_the_rest_are_kept(config, photos, member, stranger, tmp_path):
    cv2.imwrite(str(tmp_path / "dark.png"), member // 14)
    cv2.imwrite(str(tmp_path / "two.png"), np.hstack([member[:300], cv2.resize(stranger, None, fx=0.5, fy=0.5)]))
    (tmp_path / "empty.jpg").touch()
    result = perigate.enroll("17", [tmp_path, photos / "wall.png", photos / "member.png"], config)
    assert (result.looks, result.error) == (1, None)
    for line, words in zip(
        result.refused,
        ("dark.png: too dark", "empty.jpg: empty", "two.png: shows more", "wall.png: no eyes"),
        strict=True,
    ):
        assert words in line


def test_the_picture_that_is_unlike_the_rest_is_named(config, photos):
    result = perigate.enroll("17", [photos / "stranger.png", photos / "member.png", photos / "member.png"], config)
    assert result.refused == [f"{photos / 'stranger.png'}: shows someone unlike the rest"]


def test_a_set_of_two_people_is_refused_whole(config, photos):
    assert "two people" in perigate.enroll("17", [photos / "member.png", photos / "stranger.png"], config).error
    assert people(config) == []


def test_someone_else_cannot_be_added_to_a_member(enrolled, photos):
    assert "someone else" in perigate.enroll("17", [photos / "stranger.png"], enrolled).error
    assert perigate.enroll("17", [photos / "stranger.png"], enrolled, changed=True).looks == 1


def test_a_second_id_for_one_person_needs_the_twin_override_and_neither_then_matches(enrolled, photos):
    assert "'17'" in perigate.enroll("18", [photos / "member.png"], enrolled).error
    assert perigate.enroll("18", [photos / "member.png"], enrolled, twin=True).looks == 1
    (answer,) = perigate.identify([photos / "member.png"], enrolled)
    assert (answer.decision.outcome, answer.decision.reason, answer.decision.person) == ("no_match", "ambiguous", None)


def test_enrolling_the_same_picture_again_changes_nothing(enrolled, photos):
    assert perigate.enroll("17", [photos / "member.png"], enrolled).looks == 0
    assert people(enrolled) == [("17", "Eileen", 1)]


def test_one_badge_photograph_is_called_thin(config, photos):
    assert "thin" in cli("enroll", "17", photos / "member.png").stdout


@pytest.mark.parametrize(
    "name", ["Robert'); DROP TABLE people;--", "<b>Zoë</b>", '=1+1,"x"', "../../etc", "007", "李 %s"]
)
def test_a_name_stays_text(config, photos, name):
    perigate.enroll(name, [photos / "member.png"], config)
    (answer,) = perigate.identify([photos / "member.png"], config)
    assert answer.decision.person == name
    with Gallery(config.gallery_file) as gallery:
        gallery.remove(unicodedata.normalize("NFD", name))
        assert gallery.people() == []


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "a\0", "\x1b[2J", "x" * 129, "\udcff"])
def test_a_name_that_is_not_one_line_of_text_is_refused(name):
    with pytest.raises(InputError):
        clean_name(name)


def test_a_removed_person_leaves_no_bytes(config):
    looks = {f"person-{number:04}": made_up_look(number) for number in range(150)}
    with Gallery(config.gallery_file, create=True) as gallery:
        with gallery.transaction():
            for person, look in looks.items():
                gallery.add(person, f"name of {person}", [look])
        gallery.remove("person-0042")
        left = b"".join(path.read_bytes() for path in config.state_folder.iterdir())
    for person, present in (("person-0042", False), ("person-0043", True)):
        crop, template = looks[person].crop, looks[person].template.tobytes()
        traces = [person.encode(), template[40:72], *(crop[start : start + 16] for start in range(0, len(crop), 1000))]
        assert any(trace in left for trace in traces) == present


def test_export_and_import(enrolled, photos, bundle, tmp_path):
    perigate.enroll("18", [photos / "stranger.png"], enrolled)
    with Gallery(enrolled.gallery_file) as gallery:
        assert export_people(gallery, tmp_path / "out.db", ["17"]) == 1
        gallery.remove("17")
        assert list(import_people(bundle, gallery, tmp_path / "out.db", Overrides())) == ["17"]
    assert people(enrolled) == [("17", "Eileen", 1), ("18", "18", 1)]
    assert next(perigate.identify([photos / "member.png"], enrolled)).decision.person == "17"


def test_a_newer_gallery_is_refused_untouched(enrolled, photos):
    with closing(sqlite3.connect(enrolled.gallery_file)) as database:
        database.execute("PRAGMA user_version = 2")
    before = enrolled.gallery_file.read_bytes()
    with pytest.raises(StorageError, match="newer"):
        perigate.enroll("18", [photos / "stranger.png"], enrolled)
    assert enrolled.gallery_file.read_bytes() == before


def test_another_programs_database_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    with pytest.raises(StorageError, match="not a perigate gallery"):
        Gallery(tmp_path / "other.db", create=True)


@pytest.mark.parametrize("damage", ["header", "cut", "empty", "template"])
def test_a_damaged_gallery_matches_nobody(enrolled, photos, damage):
    data = enrolled.gallery_file.read_bytes()
    with Gallery(enrolled.gallery_file) as gallery:
        piece = gallery.templates()[1].tobytes()[:8]
    spoilt = {
        "header": b"junk" * 9 + data[36:],
        "cut": data[:6000],
        "empty": b"",
        "template": data.replace(piece, bytes(8)),
    }
    enrolled.gallery_file.write_bytes(spoilt[damage])
    with pytest.raises(StorageError, match="damaged"):
        list(perigate.identify([photos / "member.png"], enrolled))
