import cv2
import numpy as np
import pytest

import perigate
from perigate.core.geometry import Side
from perigate.identity.looks import make_look, renew
from perigate.recognise.embedding import BAND, Embedding, cut_band
from perigate_training.augment import wear
from perigate_training.augment.canvas import Canvas


def test_a_score_is_the_stretched_cosine_less_the_mean_offset():
    def offsets(templates):
        return templates @ np.array([[0.2], [0.7]])

    offsets.input_shape = ["people", 2]
    matcher, first, second = Embedding(None, offsets), np.array([3.0, 0]), np.array([6.0, 8])
    expected = np.arctanh(0.6) - (0.2 + 0.68) / 2
    assert matcher.compare([first, second], [second, first]).diagonal() == pytest.approx([expected] * 2)
    assert matcher.index([[second / 2, second / 2]])([first]) == pytest.approx([expected])


def test_a_template_has_the_same_offset_in_a_large_gallery(embedding):
    templates = np.random.default_rng(0).standard_normal((600, embedding.size))
    assert embedding.prepare(templates)[[0, 599]] == pytest.approx(embedding.prepare(templates[[0, 599]]), abs=1e-5)


def test_a_released_gallerys_crop_gives_the_template_of_the_whole_picture(pipeline, embedding, member):
    look = make_look(embedding, pipeline.analyse(member))
    assert renew(pipeline, embedding, look).template @ look.template > 0.97


@pytest.mark.parametrize("garment", [wear.glasses, wear.goggles, lambda canvas: wear.hood(canvas, top=-0.58)])
def test_someone_is_still_themselves_in_a_mask_and_more(enrolled, pipeline, member, garment, tmp_path):
    canvas = Canvas(member.astype(np.float32), pipeline.locator.find(member).axis.from_face, np.random.default_rng(0))
    wear.dress(canvas, {wear.mask: 1, garment: 1})
    cv2.imwrite(str(tmp_path / "dressed.png"), canvas.image.clip(0, 255).astype(np.uint8))
    assert next(perigate.identify(tmp_path / "dressed.png", enrolled)).decision.person == "17"


@pytest.mark.parametrize("side", Side)
def test_one_eye_alone_is_paired_with_its_mirror_image(pipeline, member, side):
    rois = pipeline.analyse(member).rois
    own_half = np.s_[:, : BAND.width // 2] if side is Side.RIGHT else np.s_[:, BAND.width // 2 + 1 :]
    band = cut_band([rois[side]])
    assert np.array_equal(band, band[:, ::-1])
    assert np.abs(band[own_half].astype(int) - cut_band(rois)[own_half]).max() <= 1
