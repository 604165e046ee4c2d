import numpy as np
import pytest

from perigate.config import Recognition
from perigate.core.errors import InputError
from perigate.core.vocabulary import Reason
from perigate.gallery.store import Gallery
from perigate.identity.calibration import ImpostorDistribution
from perigate.identity.identifier import Identifier, Probe, Recognised, Rejected
from perigate.identity.migration import migrate
from perigate.identity.site import calibrate_site
from support import made_up_look


@pytest.fixture
def identifier(config, bundle):
    with Gallery(config.gallery_file, create=True) as gallery:
        migrate(gallery, bundle)
        yield Identifier(bundle, gallery, Recognition())


def fill(identifier, looks):
    with identifier.index.gallery.transaction():
        for number, look in enumerate(looks):
            identifier.index.gallery.add(f"p{number}", None, [look])
    identifier.refresh()


def ask(identifier, look):
    return identifier.identify([Probe(look.template, look.template)], checks=1)


def test_the_tail_reaches_rates_beyond_its_sample():
    tail = ImpostorDistribution.fit(np.random.default_rng(0).normal(0.2, 0.1, 20000))
    assert tail.threshold(1e-6) == pytest.approx(0.2 + 0.4753, abs=0.02)


def test_the_threshold_rises_with_people_checks_and_strictness(identifier, bundle):
    fill(identifier, map(made_up_look, range(2)))
    few = identifier.threshold()
    fill(identifier, map(made_up_look, range(50)))
    strict = Identifier(bundle, identifier.index.gallery, Recognition(false_accept_rate=1e-6))
    assert few < identifier.threshold() < identifier.threshold(checks=4) < strict.threshold()


def test_members_strangers_and_close_candidates(identifier):
    assert ask(identifier, made_up_look(0)) == Rejected(Reason.UNKNOWN)
    first, twin = made_up_look(1), made_up_look(2).template
    fill(identifier, [first, made_up_look(3, like=twin, distance=0.3), made_up_look(4, like=twin, distance=0.3)])
    assert ask(identifier, made_up_look(5, like=first.template, distance=0.3)) == Recognised("p0", "p0")
    assert ask(identifier, made_up_look(6)) == Rejected(Reason.UNKNOWN)
    assert ask(identifier, made_up_look(7, like=twin, distance=0.3)) == Rejected(Reason.AMBIGUOUS)
    assert identifier.identify([Probe(twin * np.nan, twin * np.nan)], checks=1) == Rejected(Reason.UNKNOWN)


def test_on_a_camera_that_makes_people_alike_strangers_stay_out_without_calibration(identifier):
    camera = made_up_look(0).template
    members = [made_up_look(n, like=camera, distance=0.7) for n in range(1, 9)]
    fill(identifier, members)
    strangers = [made_up_look(n, like=camera, distance=0.7) for n in range(100, 200)]
    assert all(identifier.index.scores([look.template]).max() > identifier.threshold() for look in strangers)
    assert {ask(identifier, look) for look in strangers} == {Rejected(Reason.UNKNOWN)}
    assert ask(identifier, made_up_look(9, like=members[3].template, distance=0.3)) == Recognised("p3", "p3")


def test_a_site_whose_camera_makes_people_alike_is_tightened(identifier):
    camera = made_up_look(0).template
    fill(identifier, [made_up_look(n, like=camera, distance=0.5) for n in range(1, 30)])
    result = calibrate_site(identifier)
    assert result.threshold_after > result.threshold_before


def test_a_site_is_loosened_only_on_request_and_with_enough_people(identifier):
    fill(identifier, map(made_up_look, range(30)))
    result = calibrate_site(identifier)
    assert result.threshold_after == result.threshold_before
    with pytest.raises(InputError, match="needs 100"):
        calibrate_site(identifier, may_loosen=True)
    fill(identifier, map(made_up_look, range(100)))
    result = calibrate_site(identifier, may_loosen=True)
    assert result.threshold_after < result.threshold_before
