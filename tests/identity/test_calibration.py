import numpy as np
import pytest

from perigate.bundle import CALIBRATION, to_json
from perigate.config import Recognition
from perigate.core.errors import InputError, SetupError
from perigate.identity.calibration import (
    Calibration,
    ImpostorDistribution,
    shipped_distribution,
    store_site_distribution,
)
from perigate.identity.identifier import Identifier
from perigate.identity.site import calibrate_site
from support import made_up_look
from support_templates import DEVIATION, axis, look

STANDARD = ImpostorDistribution(0, 1)


@pytest.fixture
def identifier(plain_bundle, gallery):
    return Identifier(plain_bundle, gallery, Recognition())


def test_the_fit_reaches_rates_beyond_its_sample():
    fitted = ImpostorDistribution.fit(np.random.default_rng(0).normal(0.2, 0.1, 20000))
    assert fitted.threshold(1e-6) == pytest.approx(0.2 + 0.4753, abs=0.02)


def test_the_fit_follows_the_upper_tail_and_not_the_bulk():
    scores = np.random.default_rng(0).normal(0, 1, 50000)
    assert ImpostorDistribution.fit(np.where(scores < 0, 9 * scores, scores)).scale == pytest.approx(1, abs=0.05)


def test_the_stricter_of_the_bundle_and_the_site_applies():
    for site, expected in ((ImpostorDistribution(-1, 1), STANDARD), (ImpostorDistribution(0, 2),) * 2):
        calibration = Calibration(STANDARD, site)
        assert (calibration.threshold(1e-4), calibration.deviation) == (expected.threshold(1e-4), expected.scale)


@pytest.mark.parametrize("shift", [-3, 0, 1.5, 4])
def test_the_threshold_rises_with_the_runners_up_and_never_falls(shift):
    rng, calibration = np.random.default_rng(0), Calibration(STANDARD)
    rises = [
        calibration.threshold(1e-5, rng.normal(shift, 1, 60), stills=True) - STANDARD.threshold(1e-5)
        for _ in range(200)
    ]
    assert min(rises) >= 0
    assert np.mean(rises) == pytest.approx(max(shift, 0), abs=0.4)


def test_the_members_own_score_does_not_raise_the_threshold():
    scores, calibration = np.random.default_rng(0).normal(1, 1, 30), Calibration(STANDARD)
    assert calibration.threshold(1e-5, np.append(scores, 9)) == calibration.threshold(1e-5, np.append(scores, 99))


@pytest.mark.parametrize("people", [0, 1, 2, 8])
def test_with_too_few_people_to_judge_the_camera_it_is_taken_to_be_a_poor_one(people):
    assert Calibration(STANDARD).threshold(1e-3, np.full(people, -9.0), stills=True) == STANDARD.threshold(1e-3) + 1


@pytest.mark.parametrize(
    "entry",
    [
        None,
        [],
        {},
        {"location": "0", "scale": 1},
        *({"location": 0, "scale": s} for s in (0, -1, np.inf)),
        {"location": np.nan, "scale": 1},
    ],
)
def test_a_calibration_that_could_open_for_anyone_is_refused(bundle, embedding, entry):
    spoilt = bundle.replacing({CALIBRATION: to_json({} if entry is None else {embedding.name: entry})})
    with pytest.raises(SetupError, match="no sound calibration"):
        shipped_distribution(spoilt, embedding)


def test_a_site_whose_camera_makes_people_alike_is_tightened_by_as_much(identifier, fill):
    camera = made_up_look(0).template
    fill(made_up_look(n, like=camera, distance=2) for n in range(1, 31))
    result = calibrate_site(identifier)
    assert (result.people, result.pairs) == (30, 435)
    assert result.threshold_after - result.threshold_before == pytest.approx(np.arctanh(1 / 5), abs=DEVIATION / 2)


def test_a_few_people_who_are_as_alike_as_usual_raise_it_little(identifier, gallery, fill):
    rises = []
    for site in range(12):
        for person in gallery.people():
            gallery.remove(person.id)
        fill(made_up_look(8 * site + n) for n in range(8))
        rises.append(calibrate_site(identifier).threshold_after / DEVIATION - STANDARD.threshold(1e-3 / 8))
    assert max(rises) < 0.8


def test_a_site_keeps_the_bundles_distribution_unless_it_says_otherwise(gallery, plain_bundle, embedding):
    store_site_distribution(gallery, embedding, STANDARD)
    assert Calibration.load(plain_bundle, embedding, gallery).shipped
    store_site_distribution(gallery, embedding, None)
    assert Calibration.load(plain_bundle, embedding, gallery).site is None


def test_a_rise_that_is_no_more_than_noise_is_passed_over():
    usual = np.array([STANDARD.threshold((rank - 0.375) / 60.25) for rank in range(1, 61)])
    calibration = Calibration(STANDARD)
    rises = [calibration.threshold(1e-4, usual + rise, stills=True) - STANDARD.threshold(1e-4) for rise in (0.1, 2)]
    assert rises == pytest.approx([0, 1.99], abs=0.002)


def test_a_visit_to_a_camera_always_allows_for_it_and_for_what_is_seen_besides():
    usual = np.array([STANDARD.threshold((rank - 0.375) / 60.25) for rank in range(1, 61)])
    rises = [Calibration(STANDARD).threshold(1e-4, usual + rise) - STANDARD.threshold(1e-4) for rise in (-2, 0, 2)]
    assert rises == pytest.approx([1, 1, np.hypot(1, 1.99)], abs=0.002)


def test_three_runners_up_outweigh_what_was_assumed():
    assert Calibration(STANDARD).threshold(1e-3, np.full(4, 9.0)) > STANDARD.threshold(1e-3) + 9


def test_a_site_is_loosened_only_on_request_and_with_enough_people(identifier, fill):
    fill(look(axis(number)) for number in range(7))
    with pytest.raises(InputError, match="needs 8"):
        calibrate_site(identifier)
    fill(look(axis(number)) for number in range(7, 99))
    result = calibrate_site(identifier)
    assert result.threshold_after == result.threshold_before
    with pytest.raises(InputError, match="needs 100"):
        calibrate_site(identifier, may_loosen=True)
    fill([look(axis(99))])
    result = calibrate_site(identifier, may_loosen=True)
    assert result.threshold_after < result.threshold_before
