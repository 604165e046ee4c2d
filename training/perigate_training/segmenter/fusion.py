"""Exports each network with skl2onnx, and fuses the exports into one graph that ends in eq. 4."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import block_diag
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

from perigate.core.arrays import Floats
from perigate_training.graphs import serialise

OPSET = 17


def export_network(network: MLPClassifier) -> onnx.ModelProto:
    example = np.zeros((1, network.n_features_in_), np.float32)
    model: onnx.ModelProto = to_onnx(network, example, options={"zipmap": False}, target_opset=OPSET)
    return model


def _layers(model: onnx.ModelProto) -> list[Floats]:
    """Hidden weights and biases, then output weights and bias."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return [constants[node.input[1]] for node in model.graph.node if node.op_type in ("MatMul", "Add")]


def fuse(models: list[onnx.ModelProto], slopes: Floats, offsets: Floats) -> bytes:
    """A graph from uint8 (pixel, feature) to posteriors (label, pixel). Side by side, the layers are two products."""
    first, first_bias, second, second_bias = zip(*map(_layers, models), strict=True)
    activation = next(node.op_type for node in models[0].graph.node if node.op_type in ("Relu", "Tanh"))
    constants = {
        "first": np.hstack(first),
        "first_bias": np.hstack(first_bias).ravel(),
        "second": (block_diag(*second) * slopes).T,
        "second_bias": (np.hstack(second_bias).ravel() * slopes + offsets)[:, None],
        # Within these, exp() neither overflows nor gives slow denormal numbers.
        "lowest": np.array(-40),
        "highest": np.array(40),
        "ones": np.ones((1, len(models))),
    }
    nodes = [
        helper.make_node("Cast", ["features"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Gemm", ["floats", "first", "first_bias"], ["sums"]),
        helper.make_node(activation, ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["second", "hidden", "second_bias"], ["responses"], transB=1),
        helper.make_node("Clip", ["responses", "lowest", "highest"], ["bounded"]),
        helper.make_node("Exp", ["bounded"], ["likelihoods"]),
        helper.make_node("MatMul", ["ones", "likelihoods"], ["total"]),
        helper.make_node("Div", ["likelihoods", "total"], ["posteriors"]),
    ]
    graph = helper.make_graph(
        nodes,
        "pixel_classifiers",
        [helper.make_tensor_value_info("features", TensorProto.UINT8, ["pixel", len(first[0])])],
        [helper.make_tensor_value_info("posteriors", TensorProto.FLOAT, [len(models), "pixel"])],
        [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()],
    )
    return serialise(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)]))
