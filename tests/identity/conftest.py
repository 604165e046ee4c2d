"""A bundle under which made-up templates have known scores, so that thresholds can be checked to the digit."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from perigate.bundle import CALIBRATION, OFFSETS, to_json
from perigate.gallery.store import Gallery
from perigate.identity.migration import migrate
from perigate_training.graphs import serialise


@pytest.fixture(scope="session")
def plain_bundle(bundle, embedding):
    """No template has an offset, and strangers score as random directions do: about 0, give or take 1/16."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["templates", "zeros"], ["offsets"])],
        "no offsets",
        [helper.make_tensor_value_info("templates", TensorProto.FLOAT, ["people", embedding.size])],
        [helper.make_tensor_value_info("offsets", TensorProto.FLOAT, ["people", 1])],
        [numpy_helper.from_array(np.zeros((embedding.size, 1), np.float32), "zeros")],
    )
    offsets = serialise(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]))
    calibration = bundle.settings(CALIBRATION) | {embedding.name: {"location": 0, "scale": embedding.size**-0.5}}
    return bundle.replacing({OFFSETS: offsets, CALIBRATION: to_json(calibration)})


@pytest.fixture
def gallery(config, plain_bundle):
    with Gallery(config.gallery_file, create=True) as gallery:
        migrate(gallery, plain_bundle)
        yield gallery


@pytest.fixture
def fill(gallery):
    def fill(looks):
        with gallery.transaction():
            for number, look in enumerate(looks, len(gallery.people())):
                gallery.add(f"p{number}", f"Person {number}", [look])

    return fill
