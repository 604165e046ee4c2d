import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from in_process import invoke, sizes, states_on_disk
from perigate.gallery.store import Gallery
from perigate.identity.looks import make_look
from support import made_up_look


@pytest.fixture(scope="module")
def looks(pipeline, embedding, member, stranger):
    return [make_look(embedding, pipeline.analyse(photograph)) for photograph in (member, stranger)]


def write_export(path, people):
    with Gallery(path, create=True) as export, export.enrolling_as_of(1e9), pytest.MonkeyPatch.context() as unchecked:
        unchecked.setattr(Gallery, "_require_distinct", lambda *_: None)
        for person, looks in people.items():
            export.add(person, None, looks)
    return path


def people(config):
    with Gallery(config.gallery_file) as gallery:
        return {person.id: person for person in gallery.people()}


def claiming_size(width, height):
    """A small JPEG whose header says that it is of this size."""
    file = io.BytesIO()
    Image.new("L", (8, 8)).save(file, "JPEG")
    header = b"\xff\xc0\x00\x0b\x08"
    return file.getvalue().replace(header + b"\0\x08\0\x08", header + height.to_bytes(2) + width.to_bytes(2))


def test_a_killed_export_leaves_all_of_it_or_nothing(config, tmp_path):
    write_export(config.gallery_file, {str(number): [made_up_look(number)] for number in range(3)})
    with states_on_disk(tmp_path) as states:
        invoke("export", tmp_path / "out.db")
    assert states == [{}, sizes(tmp_path)]
    assert len(invoke("list", "--gallery", tmp_path / "out.db").stdout.splitlines()) == 3


def test_the_time_of_enrolment_survives_export_and_import(config, tmp_path, looks):
    write_export(tmp_path / "old.db", {"17": looks[:1]})
    invoke("export", tmp_path / "out.db", "--gallery", tmp_path / "old.db")
    invoke("import", tmp_path / "out.db")
    assert people(config)["17"].enrolled_at == 1e9


def test_each_bad_look_is_named_and_the_rest_are_imported(config, tmp_path, looks):
    good = looks[0]
    bad_crops = [b"", b"junk", good.crop[:200], claiming_size(9000, 9000), claiming_size(65000, 65000)]
    points = good.landmarks
    bad_points = [points * np.nan, points * 1e30, points * 0, points[:, :1], points + np.inf]
    bad = [replace(good, crop=crop) for crop in bad_crops] + [replace(good, landmarks=each) for each in bad_points]
    export = write_export(tmp_path / "in.db", {"15": looks[:1], "16": bad[:1], "17": [*bad, good], "18": looks[1:]})
    with Gallery(export) as gallery:
        gallery._query("UPDATE looks SET landmarks = x'010203' WHERE person = '15'")
    done = invoke("import", export, status=1)
    assert done.stdout == "17: imported\n18: imported\n"
    assert done.stderr.count("'17': look") == len(bad)
    assert "'15' is damaged" in done.stderr
    assert "'16' was not enrolled" in done.stderr
    assert {person.id: person.looks for person in people(config).values()} == {"17": 1, "18": 1}


def test_an_id_is_imported_without_its_invisible_characters_but_never_joins_someone_else(config, tmp_path, looks):
    export = write_export(tmp_path / "in.db", {"17\u200b": looks[:1], "17\ufeff": looks[1:]})
    done = invoke("import", export, "--changed", status=1)
    assert (done.stdout, "17\\ufeff" in done.stderr) == ("17: imported\n", True)
    assert people(config)["17"].looks == 1


def test_a_file_that_is_no_export_is_called_that(config, tmp_path):
    (tmp_path / "staff.csv").write_text("id,name\n17,Ada\n")
    said = invoke("import", tmp_path / "staff.csv", status=2).stderr
    assert "what `perigate export` wrote" in said
    assert "backup" not in said
    assert not config.gallery_file.exists()
