import numpy as np
import pytest

from perigate.identity import sameness
from perigate.identity.index import TemplateIndex
from perigate.identity.sameness import Verifier
from support import made_up_look
from support_templates import axis, scoring

RATES = [sameness.AMONG_PICTURES, sameness.SOON_AFTER, sameness.WHILE_FOLLOWED, sameness.ACROSS_A_CUT]


@pytest.mark.parametrize("rate", RATES)
def test_on_a_camera_that_makes_people_alike_a_stranger_is_not_taken_for_the_member(plain_bundle, gallery, fill, rate):
    camera = made_up_look(0).template
    fill(made_up_look(n, like=camera, distance=0.9) for n in range(1, 31))
    verifier = Verifier.at_site(TemplateIndex(plain_bundle, gallery))
    member, *strangers = (made_up_look(n, like=camera, distance=0.9).template for n in range(100, 201))
    assert all(Verifier.without_gallery(plain_bundle).same_person(member, each, 1e-2) for each in strangers)
    assert sum(verifier.same_person(member, each, rate) for each in strangers) <= 100 * rate
    assert verifier.same_person(member, made_up_look(7, like=member, distance=0.3).template, rate)


def test_the_order_of_two_templates_does_not_matter(plain_bundle, gallery, fill):
    camera = made_up_look(0).template
    fill(made_up_look(n, like=camera, distance=0.9) for n in range(1, 31))
    verifier, unusual = Verifier.at_site(TemplateIndex(plain_bundle, gallery)), made_up_look(99).template
    common = camera + 0.5 * unusual
    assert Verifier.without_gallery(plain_bundle).same_person(common, unusual, 1e-2)
    assert not verifier.same_person(common, unusual, 1e-2)
    assert not verifier.same_person(unusual, common, 1e-2)


def test_a_stricter_rate_needs_a_higher_score(plain_bundle):
    verifier, other = Verifier.without_gallery(plain_bundle), scoring({0: 4.5}, own=1)
    assert [verifier.same_person(axis(0), other, rate) for rate in (1e-2, 1e-8)] == [True, False]


def test_looks_are_grouped_by_person_with_the_largest_group_first(plain_bundle):
    owners = [0, 1, 1, 2, 1, 0]
    templates = np.array([scoring({owner: 14}, own=10 + number) for number, owner in enumerate(owners)])
    groups = Verifier.without_gallery(plain_bundle).group_by_person(templates)
    assert [sorted(group) for group in groups] == [[1, 2, 4], [0, 5], [3]]


def test_a_look_that_is_like_no_single_one_joins_their_sum(plain_bundle):
    verifier = Verifier.without_gallery(plain_bundle)
    several = [scoring({0: 9}, own=10 + number) for number in range(8)]
    poor = scoring({0: 4.8}, own=9)
    assert not verifier.same_person(poor, several[0], sameness.AMONG_PICTURES)
    assert len(verifier.group_by_person(np.array([poor, *several]))) == 1
