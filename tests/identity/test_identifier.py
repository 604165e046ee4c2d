from statistics import NormalDist

import numpy as np
import pytest

from perigate.config import Recognition
from perigate.core.errors import StorageError
from perigate.core.vocabulary import Reason
from perigate.gallery.store import Gallery
from perigate.identity.identifier import Identifier, Probe, Recognised, Rejected
from support import made_up_look
from support_templates import DEVIATION, axis, look, scoring

UNKNOWN, AMBIGUOUS = Rejected(Reason.UNKNOWN), Rejected(Reason.AMBIGUOUS)


@pytest.fixture
def identifier(plain_bundle, gallery):
    return Identifier(plain_bundle, gallery, Recognition())


def ask(identifier, *templates, checks=1):
    return identifier.identify([Probe(template, template) for template in templates], checks)


@pytest.mark.parametrize(("people", "checks", "rate"), [(0, 1, 1e-3), (1, 1, 1e-3), (50, 4, 1e-3), (50, 1, 1e-6)])
def test_the_rate_is_shared_among_people_and_checks(plain_bundle, gallery, fill, people, checks, rate):
    fill(look(axis(number)) for number in range(people))
    identifier = Identifier(plain_bundle, gallery, Recognition(false_accept_rate=rate))
    passing = 1 - NormalDist(0, DEVIATION).cdf(identifier.threshold(checks))
    assert passing * checks * max(people, 1) == pytest.approx(rate, rel=1e-3)


def test_one_still_needs_the_lowest_score_then_several_looks_then_a_visit_of_four_checks(identifier, fill):
    fill(look(axis(number)) for number in range(100))

    def answers(deviations):
        probe = scoring({7: deviations}, own=200)
        asked = [ask(identifier, probe), ask(identifier, probe, probe), ask(identifier, probe, checks=4)]
        return [answer == Recognised("p7", "Person 7") for answer in asked]

    assert [answers(each).count(True) for each in (4.2, 4.3, 5.2, 5.3, 5.5, 5.6)] == [0, 1, 1, 2, 2, 3]


def test_an_empty_gallery_and_a_template_that_is_no_number_match_nobody(identifier, fill):
    assert ask(identifier, axis(0)) == UNKNOWN
    fill([look(axis(0))])
    assert ask(identifier, axis(0)) == Recognised("p0", "Person 0")
    assert ask(identifier, axis(0) * np.nan) == UNKNOWN


@pytest.mark.parametrize(
    ("best", "second", "answer"), [(4.7, 4.0, AMBIGUOUS), (4.8, 4.0, "p3"), (7.9, 6.0, AMBIGUOUS), (8.1, 6.0, "p3")]
)
def test_the_best_must_lead_and_by_more_if_the_second_would_pass(identifier, fill, best, second, answer):
    fill(look(axis(number)) for number in range(100))
    expected = Recognised("p3", "Person 3") if answer == "p3" else answer
    assert ask(identifier, scoring({3: best, 5: second}, own=200)) == expected


def test_a_visits_probes_are_pooled(identifier, fill):
    fill(look(axis(number)) for number in range(100))
    weak = [scoring({3: 3}, own=200 + number) for number in range(4)]
    assert ask(identifier, weak[0]) == UNKNOWN
    assert ask(identifier, *weak) == Recognised("p3", "Person 3")


def test_on_a_camera_that_makes_people_alike_strangers_stay_out_without_calibration(identifier, fill):
    camera = made_up_look(0).template
    members = [made_up_look(n, like=camera, distance=0.7) for n in range(1, 9)]
    fill(members)
    identifier.refresh()
    strangers = [made_up_look(n, like=camera, distance=0.7).template for n in range(100, 200)]
    assert all(identifier.index.scores([each]).max() > identifier.threshold() for each in strangers)
    assert {ask(identifier, each) for each in strangers} == {UNKNOWN}
    assert ask(identifier, made_up_look(9, like=members[3].template, distance=0.2).template).person == "p3"


def test_a_removal_counts_at_once(identifier, gallery, fill):
    fill([look(axis(0)), look(axis(1))])
    assert ask(identifier, axis(1)).person == "p1"
    gallery.remove("p1")
    assert ask(identifier, axis(1)) == UNKNOWN


def test_a_gallery_that_is_deleted_or_switched_under_a_reader_matches_nobody(identifier, gallery, fill):
    fill([look(axis(0))])
    gallery.set_setting("bundle", "another")
    with pytest.raises(StorageError, match="another bundle"):
        ask(identifier, axis(0))
    gallery.path.unlink()
    with pytest.raises(StorageError, match="deleted"):
        ask(identifier, axis(0))


def test_another_matcher_identifies_by_its_own_templates(enrolled, bundle, pipeline, embedding, member):
    with Gallery(enrolled.gallery_file) as gallery:
        identifier, seen = Identifier(bundle, gallery, Recognition(matcher="park")), pipeline.analyse(member)
        probe = identifier.describe(seen)
        assert np.array_equal(probe.vector, embedding.describe(seen.rois))
        assert identifier.identify([probe], checks=1) == Recognised("17", "Eileen")
