import pytest

from in_process import invoke
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.gallery.store import Gallery
from support import made_up_look

PERSIAN = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"


@pytest.mark.parametrize(
    "name",
    [
        *("17\u200b", "\ufeff17", "1\u00ad7", "1\u200d7", "\u200c17", "17\ufe0f", "17\U000e0041", "\u3164", "\u2800"),
        *("Ada \u202egnik", "\u2067Ada\u2069", f"{PERSIAN}\u202e", "Ada\u200f"),
    ],
)
def test_invisible_characters_and_direction_controls_are_refused_by_name(name):
    with pytest.raises(InputError, match=r"invisible character U\+[0-9A-F]+") as refusal:
        clean_name(name)
    assert "\u202e" not in str(refusal.value)


@pytest.mark.parametrize(
    "name", [PERSIAN, "\u0dc1\u0dca\u200d\u0dbb\u0dd3", "\u845b\U000e0100\u57ce", "\U0001f469\u200d\u2695\ufe0f"]
)
def test_joiners_and_selectors_that_shape_a_letter_stay(name):
    assert clean_name(name) == name


@pytest.mark.parametrize("pair", [(PERSIAN, PERSIAN.replace("\u200c", "")), ("A 1", "A\u00a01"), ("A 1", "A  1")])
@pytest.mark.parametrize("order", [1, -1])
def test_two_ids_cannot_differ_only_by_what_cannot_be_seen(config, pair, order):
    first, second = pair[::order]
    with Gallery(config.gallery_file, create=True) as gallery:
        gallery.add(first, None, [made_up_look(0)])
        gallery.add(first, None, [made_up_look(1)])
        with pytest.raises(InputError, match="cannot be seen"):
            gallery.add(second, None, [made_up_look(2)])
        assert [(person.id, person.looks) for person in gallery.people()] == [(first, 2)]


@pytest.mark.parametrize("typed", ["17\u200b", "17\\u200b"])
def test_someone_stored_under_such_an_id_can_be_listed_exported_renamed_and_removed(config, tmp_path, typed):
    with Gallery(config.gallery_file, create=True) as gallery, pytest.MonkeyPatch.context() as unchecked:
        unchecked.setattr("perigate.gallery.store.clean_name", str)
        unchecked.setattr(Gallery, "_require_distinct", lambda *_: None)
        gallery.add("17", "Ada", [made_up_look(0)])
        gallery.add("17\u200b", "Eve\u202e", [made_up_look(1)])
    assert invoke("list").stdout == "17\tAda\t1\n17\\u200b\tEve\\u202e\t1\n"
    invoke("export", tmp_path / "out.db", typed)
    assert invoke("list", "--gallery", tmp_path / "out.db").stdout == "17\\u200b\tEve\\u202e\t1\n"
    invoke("rename", typed, "Eve")
    assert invoke("list").stdout == "17\tAda\t1\n17\\u200b\tEve\t1\n"
    invoke("remove", typed)
    invoke("remove", typed, status=1)
    assert invoke("list").stdout == "17\tAda\t1\n"
