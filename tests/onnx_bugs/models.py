"""The smallest model for each bug of docs/onnx-bugs.md, with its answer in closed form.

    pip install onnx onnxruntime && pip install --no-deps openvino
    python models.py [FOLDER]    # runs each on both runtimes; saves the models in FOLDER

It needs nothing of benchrnn. Every model has one channel, W = 1 and, unless it says so, R = 0.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

GATES = {"RNN": 1, "LSTM": 4}
INPUTS = ["X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@dataclass
class Bug:
    runtime: str
    name: str
    operator: str
    attributes: dict
    x: list  # by step and row, or with layout=1 by row and step
    y: list  # flat
    r: float = 0
    constants: dict = field(default_factory=dict)
    lengths: list | None = None  # if given, the model's shapes are dynamic

    def feeds(self):
        feeds = {"X": np.float32(self.x)[..., None]}
        return feeds | ({"sequence_lens": np.int32(self.lengths)} if self.lengths else {})

    def model(self):
        directions = 2 if self.attributes.get("direction") == "bidirectional" else 1
        ones = np.ones((directions, GATES[self.operator], 1))
        constants = {"W": ones, "R": self.r * ones} | self.constants
        names = [name if name in constants | self.feeds() else "" for name in INPUTS]
        while not names[-1]:
            names.pop()
        shape = ["T", "N", 1] if self.lengths else self.feeds()["X"].shape
        inputs = [helper.make_tensor_value_info("X", onnx.TensorProto.FLOAT, shape)]
        if self.lengths:
            inputs += [
                helper.make_tensor_value_info("sequence_lens", onnx.TensorProto.INT32, ["N"])
            ]
        graph = helper.make_graph(
            [helper.make_node(self.operator, names, ["Y"], hidden_size=1, **self.attributes)],
            self.name,
            inputs,
            [helper.make_tensor_value_info("Y", onnx.TensorProto.FLOAT, [None] * 4)],
            [numpy_helper.from_array(np.float32(it), name) for name, it in constants.items()],
        )
        model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 14)])
        onnx.checker.check_model(model, full_check=True)
        return model


BOTH = {"direction": "bidirectional"}
CELL = {"initial_c": [[[2]]]}
BUGS = [
    Bug(
        "onnxruntime", "thresholded_relu", "RNN", {"activations": ["ThresholdedRelu"]}, [[0.5]], [0]
    ),
    Bug("onnxruntime", "softplus", "RNN", {"activations": ["Softplus"]}, [[100]], [100]),
    Bug("onnxruntime", "default_alpha", "RNN", {"activations": ["Elu"]}, [[-1]], [np.expm1(-1)]),
    Bug(
        "onnxruntime",
        "alpha_by_direction",
        "RNN",
        BOTH | {"activations": ["Relu", "LeakyRelu"], "activation_alpha": [0.5]},
        [[-1]],
        [0, -0.5],
    ),
    # With x = 0, the cell state becomes sigmoid(0) * 2 = 1, and the output gate's peephole sees it.
    Bug(
        "openvino",
        "peephole",
        "LSTM",
        {},
        [[0]],
        [sigmoid(4) * np.tanh(1)],
        0,
        CELL | {"P": [[0, 4, 0]]},
    ),
    Bug(
        "openvino",
        "input_forget",
        "LSTM",
        {"input_forget": 1},
        [[1]],
        [sigmoid(1) * np.tanh((1 - sigmoid(1)) * 2 + sigmoid(1) * np.tanh(1))],
        0,
        CELL,
    ),
    Bug("openvino", "sequence_lens", "RNN", {}, [[1], [1]], [np.tanh(1), 0], lengths=[1]),
    Bug(
        "openvino",
        "reverse_activations",
        "RNN",
        BOTH | {"activations": ["Relu", "Tanh"]},
        [[2]],
        [2, np.tanh(2)],
    ),
    # Two rows of two steps: the second step adds the first one's output.
    Bug(
        "openvino",
        "layout",
        "RNN",
        {"layout": 1, "activations": ["Relu"]},
        [[1, 2], [10, 20]],
        [1, 3, 10, 30],
        r=1,
    ),
]


def on_onnxruntime(model, feeds):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    return onnxruntime.InferenceSession(model).run(None, feeds)[0]


def on_openvino(model, feeds):
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    return core.compile_model(core.read_model(model), "CPU", settings)(feeds)[0]


def main():
    np.set_printoptions(precision=4)
    for bug in BUGS:
        print(f"{bug.name}, a bug of {bug.runtime}: expected {np.float32(bug.y)}")
        if len(sys.argv) > 1:
            onnx.save(bug.model(), Path(sys.argv[1]) / f"{bug.name}.onnx")
        for run in (on_onnxruntime, on_openvino):
            try:
                # In a process of its own, since a runtime may abort.
                with ProcessPoolExecutor(1) as pool:
                    y = (
                        pool.submit(run, bug.model().SerializeToString(), bug.feeds())
                        .result()
                        .ravel()
                    )
                print(f"  {run.__name__}: {y}", "" if np.allclose(y, bug.y, atol=1e-5) else "WRONG")
            except Exception as error:
                print(f"  {run.__name__}: {type(error).__name__}")


if __name__ == "__main__":
    main()
