"""One ONNX graph with one input and one output."""

import onnxruntime

from perigate.core.arrays import Floats


class Network:
    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The graphs are too small to share out, and idle worker threads would spin.
        options.intra_op_num_threads = 1
        # Each session would otherwise keep its own peak, 25 MB in all, for no gain in time.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self.input_shape = self._session.get_inputs()[0].shape

    def __call__(self, values: Floats) -> Floats:
        result: Floats = self._session.run(None, {self._input: values})[0]
        return result
