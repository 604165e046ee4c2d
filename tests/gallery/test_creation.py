import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from in_process import invoke, sizes, states_on_disk
from perigate.gallery.store import Gallery
from support import made_up_look


@pytest.mark.parametrize("command", ["run", "enroll"])
def test_an_emptied_gallery_is_not_taken_for_a_new_one(config, photos, command):
    config.gallery_file.touch()
    words = ["--source", photos] if command == "run" else ["17", photos / "member.png"]
    assert "restore it from a backup" in invoke(command, *words, status=2).stderr
    assert config.gallery_file.stat().st_size == 0


def test_a_new_gallery_appears_whole(tmp_path):
    with states_on_disk(tmp_path) as states:
        Gallery(tmp_path / "gallery.db", create=True).close()
    assert [state.get("gallery.db") for state in states if "gallery.db" in state] == [sizes(tmp_path)["gallery.db"]]


def test_a_gallery_can_be_made_on_a_disk_without_unnamed_files(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with Gallery(tmp_path / "gallery.db", create=True) as gallery:
        assert gallery.people() == []
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("gallery.db", 0o600)]


def test_those_who_create_one_gallery_at_once_all_write_to_it(tmp_path):
    def enrol(number):
        with Gallery(tmp_path / "gallery.db", create=True) as gallery:
            gallery.add(str(number), None, [made_up_look(number)])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enrol, range(6)))
    with Gallery(tmp_path / "gallery.db") as gallery:
        assert len(gallery.people()) == 6


def test_the_journal_of_a_deleted_gallery_is_not_played_into_a_new_one(tmp_path):
    path, journal = tmp_path / "gallery.db", tmp_path / "gallery.db-journal"
    with Gallery(path, create=True) as gallery:
        gallery.add("17", None, [made_up_look(0)])
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("PRAGMA synchronous = OFF")  # so that the journal counts from its first page
        writer.execute("DELETE FROM people")
        left_by_a_kill = journal.read_bytes()
    path.unlink()
    journal.write_bytes(left_by_a_kill)
    with Gallery(path, create=True) as gallery:
        assert gallery.people() == []
