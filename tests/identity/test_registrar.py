import numpy as np
import pytest

from perigate.core.errors import InputError
from perigate.identity.enrolment import Overrides, Registrar, TwoPeopleError
from support import made_up_look
from support_templates import axis, look, scoring


@pytest.fixture
def enrol(plain_bundle, gallery):
    registrar = Registrar(plain_bundle, gallery)
    return lambda person, looks, **overrides: registrar.enrol(person, None, looks, Overrides(**overrides))


def looks_of(person, count, first=100):
    return [look(scoring({person: 20}, own=first + number)) for number in range(count)]


def enrolled(gallery):
    return {person.id: person.looks for person in gallery.people()}


def test_varied_looks_are_kept_in_place_of_repeats(enrol, gallery):
    first, *others = looks_of(0, 3)
    assert enrol("a", [first] * 20 + others).added == 3
    assert enrol("a", others).added == 0
    assert enrolled(gallery) == {"a": 3}


def test_eight_looks_are_kept_at_once_and_forty_in_all(enrol, gallery):
    assert [enrol("a", looks_of(0, 9, 100 + 10 * n)).in_all for n in range(5)] == [8, 16, 24, 32, 40]
    with pytest.raises(InputError, match="more than 40"):
        enrol("a", looks_of(0, 1, 200))
    assert enrolled(gallery) == {"a": 40}


def test_an_enrolment_is_thin_until_it_has_three_looks(enrol):
    assert [enrol("a", [each]).thin for each in looks_of(0, 3)] == [True, True, False]


def test_no_look_is_no_enrolment(enrol):
    with pytest.raises(InputError, match="no usable picture"):
        enrol("a", [])


@pytest.mark.parametrize("counts", [(1, 1), (2, 2), (5, 1)])
def test_two_people_are_refused_whole_unless_vouched_for(enrol, gallery, counts):
    first, second = looks_of(0, counts[0]), looks_of(1, counts[1], 150)
    with pytest.raises(TwoPeopleError) as refusal:
        enrol("a", first + second)
    assert (refusal.value.odd, enrolled(gallery)) == (second, {})
    assert enrol("a", first + second, changed=True).added == sum(counts)


def test_a_doubtful_look_is_left_out_if_most_agree(enrol, gallery):
    doubtful = look(scoring({0: 2.6}, own=50))
    with pytest.raises(TwoPeopleError):
        enrol("a", [*looks_of(0, 1), doubtful])
    done = enrol("a", [doubtful, *looks_of(0, 2)])
    assert (done.added, done.doubtful) == (2, [doubtful])
    assert not any(each.template[50] for each in gallery.looks("a"))


def test_a_doubtful_look_does_not_excuse_a_strangers(enrol):
    with pytest.raises(TwoPeopleError):
        enrol("a", [*looks_of(0, 4), look(scoring({0: 2.6}, own=50)), look(axis(1))])


def test_someone_else_is_not_added_to_a_member_unless_vouched_for(enrol, gallery):
    enrol("a", looks_of(0, 2))
    with pytest.raises(InputError, match="someone else"):
        enrol("a", looks_of(1, 2, 150))
    assert enrolled(gallery) == {"a": 2}
    assert enrol("a", looks_of(1, 2, 150), changed=True).in_all == 4


def test_nor_on_a_camera_that_makes_people_alike(enrol, fill):
    camera = made_up_look(0).template
    fill(made_up_look(n, like=camera, distance=0.9) for n in range(1, 31))
    for seed in range(100, 130):
        with pytest.raises(InputError, match="someone else"):
            enrol("p3", [made_up_look(seed, like=camera, distance=0.9)])


def test_one_person_gets_no_second_id_also_within_one_batch(enrol, gallery):
    for number in range(3):
        enrol(f"p{number}", looks_of(number, 1, 100 + number))
    for number in range(3):
        with pytest.raises(InputError, match=f"as 'p{number}'"):
            enrol("again", looks_of(number, 1, 200))
    enrol("twin", looks_of(1, 1, 200), twin=True)
    assert len(enrolled(gallery)) == 4


def test_the_chance_of_a_false_duplicate_is_shared_among_the_members(enrol, fill):
    fill(look(axis(number)) for number in range(100))
    assert enrol("a", [look(scoring({5: 5.1}, own=150))]).added == 1
    with pytest.raises(InputError, match="as 'p6'"):
        enrol("b", [look(scoring({6: 5.4}, own=151))])


def test_the_most_typical_look_is_the_first_to_be_kept(plain_bundle, gallery):
    Registrar(plain_bundle, gallery).enrol("a", None, [*looks_of(0, 3), look(axis(0))], Overrides(), most=1)
    assert np.array_equal(gallery.looks("a")[0].template, axis(0))
