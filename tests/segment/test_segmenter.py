import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perigate.bundle import CLASSIFIERS, SEGMENTER
from perigate.core.geometry import Side
from perigate.core.vocabulary import EyeState, Reason
from perigate.locate.eyes import Eyes
from perigate.segment.classifiers import UNIT_COST, PixelClassifiers
from perigate.segment.features import FeatureSet
from perigate.segment.labels import UNLABELLED, Label
from perigate.segment.mrf import Field, Weights
from perigate.segment.propagation import best_labels
from perigate.segment.strip import cut_strip
from perigate.service.warmup import RIGHT_EYE
from perigate.simulation.eyelids import close_eye
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas, oval
from perigate_training.augment.gaze import shift_gaze


@pytest.fixture(scope="module")
def portrait(member):
    return cv2.resize(member[20:220, 120:330], None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def seen(pipeline, portrait):
    return pipeline.analyse(portrait)


def painted(pipeline, seen, paint):
    paint(canvas := Canvas(seen.image.astype(np.float32), seen.eyes.axis.from_face, np.random.default_rng(0)))
    return pipeline.analyse(canvas.image.clip(0, 255).astype(np.uint8))


def test_open_eyes_have_an_iris_in_a_cornea_under_a_brow(seen):
    labels = seen.segmentation.labels_in_frame(seen.image.shape)
    right, left = seen.segmentation.parts
    assert right.centre[0] < left.centre[0]
    for eye in (right, left):
        assert eye.state is EyeState.OPEN
        assert eye.iris.half_major < eye.cornea.half_major
        assert eye.brow.y < eye.cornea.y
        assert labels[round(eye.centre[1]), round(eye.centre[0])] == Label.IRIS
    assert (labels[0, 0], seen.fault) == (UNLABELLED, None)


def test_closed_eyes_are_named_and_get_no_ellipse(pipeline, seen):
    image = seen.image.copy()
    for landmarks in seen.eyes.landmarks.copy():
        close_eye(image, landmarks, np.random.default_rng(0))
    shut = pipeline.analyse(image)
    assert [(eye.state, eye.iris, eye.cornea) for eye in shut.segmentation.parts] == [(EyeState.CLOSED, None, None)] * 2
    assert shut.fault is Reason.EYES_CLOSED


def test_one_hidden_eye_is_named(pipeline, seen):
    patched = painted(pipeline, seen, lambda canvas: canvas.paint(canvas.area(oval((0.55, 0), 0.42, 0.3)), 30.0))
    assert [(eye.state, bool(eye.cornea)) for eye in patched.segmentation.parts] == [
        (EyeState.OPEN, True),
        (EyeState.HIDDEN, False),
    ]
    assert patched.fault is Reason.COVERED


def test_a_cap_hides_the_brows_and_is_masked_out(pipeline, seen):
    capped = painted(pipeline, seen, lambda canvas: wear.cap(canvas, rim=-0.15))
    assert [eye.brow for eye in capped.segmentation.parts] == [None, None]
    assert [roi.mask[:35].mean() < 15 for roi in capped.rois] == [True, True]


def test_rois_are_centred_on_the_cornea_and_masked_below_the_strip(seen):
    for roi, eye in zip(seen.rois, seen.segmentation.parts, strict=True):
        assert (roi.axis.middle, roi.image.shape) == (eye.centre, (128, 128, 3))
        assert roi.mask[50:80, 40:88].all()
        assert not roi.mask[102:].any()


@pytest.mark.parametrize("degrees", [-25, 25])
def test_gaze_follows_the_iris_while_the_cornea_centre_stays(pipeline, seen, degrees):
    glancing = pipeline.analyse(shift_gaze(seen.image, seen.eyes, degrees))
    for side in Side:
        assert 0.5 < (glancing.pose.eyes[side].gaze[0] - seen.pose.eyes[side].gaze[0]) / degrees < 1.3
        assert (
            np.hypot(*np.subtract(glancing.rois[side].axis.middle, seen.rois[side].axis.middle))
            < 0.035 * seen.eyes.axis.length
        )


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [(lambda image: image // 16, Reason.DARK), (lambda image: cv2.GaussianBlur(image, (0, 0), 5), Reason.BLURRED)],
)
def test_a_poor_frame_has_a_named_fault(pipeline, seen, spoil, fault):
    assert pipeline.observe(spoil(seen.image), seen.eyes).fault is fault


def test_coarse_to_fine_agrees_with_classifying_every_pixel(bundle, pipeline, seen):
    strip, network = cut_strip(seen.image, seen.eyes), bundle.network(CLASSIFIERS)
    every = PixelClassifiers(network, FeatureSet.EXTENDED, sure=2.0).costs(strip)
    assert (best_labels(every) == best_labels(pipeline.segmenter.classifiers.costs(strip))).mean() > 0.99
    assert (UNIT_COST - every).sum(axis=1) == pytest.approx(UNIT_COST, abs=4)


def test_a_component_overrules_pixels_far_from_its_ellipse(bundle):
    labels = cv2.ellipse(np.zeros((75, 200), np.uint8), ((56, 48), (36, 14), 0), int(Label.SCLERA), -1)
    unary = np.ascontiguousarray(UNIT_COST * (labels[:, None] != np.arange(8)[:, None]), np.int16)
    unary[35:38, Label.SKIN, 80:83], unary[35:38, Label.SCLERA, 80:83] = 140, 116
    weights = Weights(**bundle.settings(SEGMENTER)["weights"] | {"smoothness": (0, 0, 0)})
    solution = Field(weights).solve(unary, np.ones(6, bool))
    assert (best_labels(solution.beliefs) == labels).all()
    assert solution.ellipses[1][:4] == pytest.approx((56, 48, 18, 7), abs=1.2)
    assert [ellipse is None for ellipse in solution.ellipses] == [True, False, True, True, True, True]


@given(
    st.tuples(st.integers(1, 130), st.integers(1, 260)),
    st.sampled_from([(0, 1), (255, 256), (90, 91), (0, 256)]),
    st.floats(0.05, 8),
    st.sampled_from([0, 2, 60]),
    st.integers(0, 999),
)
def test_flat_black_saturated_and_tiny_pictures_stay_in_bounds(
    pipeline, embedding, shape, levels, scale, scatter, seed
):
    rng = np.random.default_rng(seed)
    image = rng.integers(*levels, (*shape, 3), np.uint8)
    landmarks = np.array([RIGHT_EYE, RIGHT_EYE * (-1, 1) + (320, 0)]) + rng.normal(0, scatter, (2, 5, 2))
    assert pipeline.locator.find(image) is None
    seen = pipeline.observe(image, Eyes(scale * landmarks))
    assert seen.segmentation.labels_in_frame(image.shape).shape == shape
    assert np.isfinite([*embedding.describe(seen.rois), seen.pose.yaw, *seen.rois[0].axis.middle]).all()
