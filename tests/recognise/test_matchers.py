from dataclasses import replace

import cv2
import numpy as np
import pytest

from perigate.config import Recognition
from perigate.core.geometry import Side
from perigate.recognise import msift, pdm
from perigate.recognise.matchers import build_matcher
from perigate.recognise.roi import unmasked_roi
from perigate.recognise.sift import Keypoints, matches
from perigate_training.augment.canvas import Canvas
from perigate_training.matchers.classical import fit_deformation

NAMES = ["fused", "embedding", "park", "msift", "pdm"]


@pytest.fixture(scope="module")
def looks(pipeline, member, stranger):
    again = cv2.warpAffine(member, cv2.getRotationMatrix2D((220, 100), 7, 1.4), (512, 512)) // 2
    return [pipeline.analyse(image).rois for image in (member, again, stranger)]


def matcher_for(bundle, name, region=None):
    return build_matcher(bundle, Recognition(matcher=name, region=region))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("region", [1, 3])
def test_one_person_scores_above_two_and_a_score_ignores_other_pictures(bundle, looks, name, region):
    matcher = matcher_for(bundle, name, region)
    templates = list(map(matcher.describe, looks))
    scores = matcher.all_against_all([*templates, None])
    assert scores[0, 1] > max(scores[0, 2], scores[1, 2])
    assert np.isnan(scores[3]).all()
    assert matcher.all_against_all(templates[1:]) == pytest.approx(scores[1:3, 1:3], abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_picture_scores_low_and_finite(bundle, looks, name, level):
    matcher, corners = matcher_for(bundle, name), np.array([(1.0, 2), (3, 2)])
    flat = [
        replace(
            unmasked_roi(np.full((4, 4, 3), level, np.uint8), side, corners), mask=np.full((128, 128), level, np.uint8)
        )
        for side in Side
    ]
    scores = matcher.all_against_all([matcher.describe(look) for look in (looks[0], looks[1], flat)])
    assert np.isfinite(scores).all()
    assert scores[0, 2] < scores[0, 1]


def test_the_embedding_sees_nothing_that_a_mask_covers(pipeline, embedding, member):
    member = cv2.resize(member, None, fx=1.9, fy=1.9)  # so that the drawn edge is sharp
    seen = pipeline.analyse(member)
    canvas = Canvas(member.astype(np.float32), seen.eyes.axis.from_face, np.random.default_rng(0))
    canvas.paint(canvas.area(np.array([(-2, 0.32), (2, 0.32), (2, 3), (-2, 3)])), 255.0)
    covered = [unmasked_roi(canvas.image.astype(np.uint8), roi.side, roi.corners, roi.axis) for roi in seen.rois]
    assert embedding.describe(covered) == pytest.approx(embedding.describe(seen.rois), abs=1e-6)


def test_parks_histograms_ignore_what_is_masked(bundle, looks):
    park, roi = matcher_for(bundle, "park"), looks[0][0]
    far_from_mask = cv2.dilate(roi.mask, np.ones((17, 17), np.uint8)) == 0
    altered = replace(roi, image=np.where(far_from_mask[..., None], 255 - roi.image, roi.image))
    assert far_from_mask.any()
    assert park.describe_eye(altered).hog == pytest.approx(park.describe_eye(roi).hog)


def test_the_spectrum_picks_the_region():
    assert [
        Recognition(**keys).chosen_region for keys in ({}, {"spectrum": "nir"}, {"spectrum": "nir", "region": 2})
    ] == [1, 3, 2]


def test_region_4_has_the_corners_at_its_edges():
    frame = cv2.rectangle(np.zeros((300, 300, 3), np.uint8), (100, 0), (199, 299), (200, 200, 200), -1)
    roi = unmasked_roi(frame, Side.RIGHT, np.array([(99.5, 150), (199.5, 150)]))
    assert (roi.region(4)[:, 1:-1] == 255).all()
    assert [(roi.region(n) > 200).mean() for n in (1, 2, 3)] == pytest.approx([1 / 2.5, 1 / 2, 1 / 1.5], abs=0.02)


@pytest.mark.parametrize(("move", "turn", "kept"), [(44, 19, True), (45, 0, False), (0, 21, False), (0, 345, True)])
def test_sift_matches_obey_35_percent_and_20_degrees(move, turn, kept):
    places, descriptors = np.array([(10, 10, 5), (10, 90, 5)], np.float32), np.eye(2, 128, dtype=np.float32)
    moved = Keypoints(places + np.array([move, 0, turn], np.float32), descriptors)
    assert (next(matches([Keypoints(places, descriptors)], [moved]))[2] >= 0).all() == kept


def test_the_msift_score_is_minus_the_mode_over_the_count():
    distances = np.array([[0.31, 0.38, 0.05, -1, 0.9], [-1] * 5], np.float32)
    assert msift.score(distances) == pytest.approx([-0.35 / 4, msift.NO_MATCHES])


def test_pdm_peaks_at_the_true_shift_and_forgives_a_smooth_deformation(bundle):
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8), (0, 0), 1)
    shifted = np.roll(texture, (-2, 4), (0, 1))
    peaks = next(pdm.correlations([shifted], [texture]))[2].argmax(axis=2)
    assert (set(pdm.SHIFT_X[peaks].ravel()), set(pdm.SHIFT_Y[peaks].ravel())) == ({4}, {-2})
    stretched = cv2.warpAffine(
        texture, cv2.getRotationMatrix2D((64, 64), 2, 1.06), (128, 128), borderMode=cv2.BORDER_REFLECT
    )
    scores = matcher_for(bundle, "pdm").compare_eyes([stretched, texture[::-1].copy()], [texture])
    assert scores[0, 0] > 1.5 * scores[1, 0]


def test_the_deformation_model_learns_that_neighbours_move_together():
    rng = np.random.default_rng(0)
    model = fit_deformation(rng.normal(0, 4, 2000) + rng.normal(0, 1, (pdm.PATCHES, 2000)))
    assert model.weights.sum(axis=1) == pytest.approx(1, abs=0.06)
    assert model.variances == pytest.approx(1.45, abs=0.35)
