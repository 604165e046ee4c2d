import cv2
import numpy as np
import pytest

import perigate
from perigate.core.geometry import Window, cut, transform

VIEW = Window(400, 400, unit=90, origin=(200, 180))


def grainy(image, deviation):
    return (image + np.random.default_rng(0).normal(0, deviation, image.shape)).clip(0, 255).astype(np.uint8)


def in_sunglasses(image):
    for centre in transform(VIEW.from_face, np.array([(-0.5, 0.03), (0.5, 0.03)])).astype(int):
        cv2.ellipse(image, centre.tolist(), (36, 22), 0, 0, 360, (20, 20, 20), -1)
    return image


def hooded_to_the_lids(image):
    image[:168] = (225, 215, 205)
    return image


POOR = {
    "sunglasses": (in_sunglasses, "covered"),
    "a hood over the brows": (hooded_to_the_lids, "covered"),
    "blur, and noise that passes for detail": (lambda image: grainy(cv2.GaussianBlur(image, (0, 0), 5), 14), "blurred"),
    "over-exposed": (lambda image: cv2.convertScaleAbs(image, alpha=4), "blurred"),
    "backlit": (lambda image: grainy(image * 0.04 + 25, 2), "dark"),
}


@pytest.fixture(params=["member", "stranger"])
def portrait(request, pipeline):
    image = request.getfixturevalue(request.param)
    return cut(image, pipeline.locator.find(image).axis.place(VIEW), VIEW.size)


@pytest.mark.parametrize("name", POOR)
def test_a_picture_that_says_little_is_refused_by_name(pipeline, portrait, name):
    spoil, fault = POOR[name]
    eyes = pipeline.locator.find(portrait)
    assert pipeline.observe(spoil(portrait.copy()), eyes).fault == fault


@pytest.mark.parametrize("change", [lambda image: image // 2, lambda image: grainy(image, 4)])
def test_an_ordinary_picture_is_not(pipeline, portrait, change):
    assert pipeline.analyse(change(portrait)).fault is None


def test_nobody_is_enrolled_or_identified_in_sunglasses(enrolled, portrait, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "sunglasses.png"), in_sunglasses(portrait))
    result = perigate.enroll("18", picture, enrolled)
    assert (result.looks, "sunglasses" in result.refused[0].rpartition(": ")[2]) == (0, True)
    assert next(perigate.identify(picture, enrolled)).decision.reason == "covered"
