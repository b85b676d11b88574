"""Small ONNX models for the tests."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
INPUTS = ["X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"]
HIDDEN, WIDTH = 3, 5
node = helper.make_node


def normal(*shape):
    return np.random.default_rng(shape).normal(0, 0.5, shape).astype(np.float32)


def weights_of(operator, directions=1):
    rows = GATES[operator] * HIDDEN
    return {
        "W": normal(directions, rows, WIDTH),
        "R": normal(directions, rows, HIDDEN),
        "B": normal(directions, 2 * rows),
    }


def recurrent(operator, given="XWRB", outputs=("Y",), **attributes):
    """`given` holds the names of its inputs."""
    inputs = [name if name in given else "" for name in INPUTS]
    while not inputs[-1]:
        inputs.pop()
    return node(operator, inputs, outputs, **{"hidden_size": HIDDEN} | attributes)


def declared(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def tensors(arrays):
    return [
        it if isinstance(it, TensorProto) else numpy_helper.from_array(np.asarray(it), name)
        for name, it in arrays.items()
    ]


def graph_of(nodes, constants=None, inputs=()):
    outputs = [declared(name, None) for name in nodes[-1].output if name]
    return helper.make_graph(nodes, "graph", inputs, outputs, tensors(constants or {}))


def model_of(nodes, constants, inputs=None, functions=()):
    """`inputs` has each one's shape, and X has open steps and rows unless it says otherwise."""
    shapes = {"X": ["T", "N", WIDTH]} | (inputs or {})
    graph = graph_of(nodes, constants, [declared(*it) for it in shapes.items()])
    sets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=sets, functions=functions)


def save(model, folder, **options):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **options)
    return f"--from-onnx={folder / 'model.onnx'}"


def as_benchrnn_has_it(name, values, layout=0):
    """The name and the array of an ONNX node's input or output."""
    if name in ("X", "Y"):
        values = np.swapaxes(values, 0, 1) if layout else values
        values = np.swapaxes(values, 1, 2) if name == "Y" and not layout else values
        return {"X": "src_layer", "Y": "dst_layer"}[name], values.reshape(*values.shape[:2], -1)
    states = {
        "initial_h": "src_iter",
        "initial_c": "src_iter_c",
        "Y_h": "dst_iter",
        "Y_c": "dst_iter_c",
    }
    return states[name], (np.swapaxes(values, 0, 1) if layout else values)[None]
