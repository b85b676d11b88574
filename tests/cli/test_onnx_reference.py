"""The reference, and the reading of a node, against the onnx package's own answers."""

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_tests
from onnx.backend.test.case.node import gru, lstm, rnn  # noqa: F401 - each registers its tests
from onnx.reference import ReferenceEvaluator
from onnx_models import (
    HIDDEN,
    WIDTH,
    as_benchrnn_has_it,
    model_of,
    normal,
    recurrent,
    save,
    tensors,
    weights_of,
)

# The public collect_testcases() would first work out the tests of every other operator.
NODE_TESTS = [it for it in node_tests._NodeTestCases if not it.name.endswith("_expanded")]


def test_there_are_18_node_tests():
    assert len(NODE_TESTS) == 18


@pytest.mark.parametrize("test", NODE_TESTS, ids=lambda test: test.name)
def test_the_reference_passes_onnxs_node_test(benchrnn, tmp_path, test):
    model = onnx.ModelProto.FromString(test.model.SerializeToString())
    ((inputs, outputs),) = test.data_sets
    layout = sum(it.i for it in model.graph.node[0].attribute if it.name == "layout")
    given = {it.name: values for it, values in zip(model.graph.input, inputs, strict=True)}
    np.savez(tmp_path / "x.npz", src_layer=as_benchrnn_has_it("X", given.pop("X"), layout)[1])
    model.graph.initializer.extend(tensors(given))
    words = ["--backend=emulated", f"--data={tmp_path}/x.npz", f"--dump={tmp_path}/out"]
    run = benchrnn(*words, save(model, tmp_path))
    assert run.statuses == ["PASSED"], run.output + run.errors
    assert "generated" not in run.output
    assert outputs
    for output, values in zip(model.graph.output, outputs, strict=True):
        name, expected = as_benchrnn_has_it(output.name, values, layout)
        ours = np.load(tmp_path / "out" / f"{name}.expected.npy")
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-6)


# The node tests' weights are nearly all equal, so they cannot show a wrong order of gates.
@pytest.mark.parametrize("layout", [0, 1])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [("LSTM", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("RNN", {})],
)
def test_onnxs_outputs_pass_on_random_weights(
    benchrnn, tmp_path, operator, attributes, direction, layout
):
    directions = 2 if direction == "bidirectional" else 1
    state = normal(4, directions, HIDDEN) if layout else normal(directions, 4, HIDDEN)
    constants = weights_of(operator, directions) | {"initial_h": state}
    names = ["Y", "Y_h"]
    if operator == "LSTM":
        constants |= {"initial_c": state[..., ::-1], "P": normal(directions, 3 * HIDDEN)}
        names.append("Y_c")
    it = recurrent(
        operator, ["X", *constants], names, direction=direction, layout=layout, **attributes
    )
    model = model_of([it], constants)
    x = normal(4, 6, WIDTH) if layout else normal(6, 4, WIDTH)
    arrays = dict([as_benchrnn_has_it("X", x, layout)])
    for output, values in zip(names, ReferenceEvaluator(model).run(None, {"X": x}), strict=True):
        name, array = as_benchrnn_has_it(output, values, layout)
        arrays[f"{name}.actual"] = array
    np.savez(tmp_path / "run.npz", **arrays)
    run = benchrnn("--backend=recorded", f"--data={tmp_path}/run.npz", save(model, tmp_path))
    assert run.statuses == ["PASSED"], run.output + run.errors
