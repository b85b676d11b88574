"""--from-onnx: finding the nodes, their weights and their sizes, and refusing bad files."""

import shlex

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import (
    HIDDEN,
    WIDTH,
    graph_of,
    model_of,
    node,
    normal,
    recurrent,
    save,
    weights_of,
)

LSTM = weights_of("LSTM")
W = LSTM["W"]
EXTERNAL = {"save_as_external_data": True, "location": "data.bin", "size_threshold": 0}


def plain(**attributes):
    return model_of([recurrent("LSTM", **attributes)], LSTM)


@pytest.fixture
def listed(benchrnn, tmp_path):
    def repro_lines(model, *words):
        run = benchrnn("--mode=L", *words, save(model, tmp_path))
        assert run.status == 0, run.errors
        return [case.repro for case in run.cases]

    return repro_lines


@pytest.fixture
def dumped(benchrnn, tmp_path):
    def arrays(*words):
        folder = tmp_path / f"dump{len(list(tmp_path.glob('dump*')))}"
        run = benchrnn("--backend=emulated", f"--dump={folder}", *words)
        assert run.statuses == ["PASSED"], run.output + run.errors
        assert "generated" not in run.output
        return {file.stem: np.load(file) for file in folder.iterdir()}

    return arrays


def as_weights_layer(w):
    return w.reshape(4, HIDDEN, WIDTH)[[0, 2, 3, 1]].transpose(2, 0, 1)[None, None]


def ints(name, *values):
    return node("Constant", [], [name], value_ints=values)


def typed(values, kind):
    return helper.make_tensor("A", kind, values.shape, values.ravel())


HALF = W.astype(np.float16)
LEVELS = np.rint(W * 50).astype(np.int8)
SCALES = np.linspace(0.01, 0.02, 4 * HIDDEN, dtype=np.float32)
CHAINS = {
    "constant": ([node("Constant", [], ["W"], value=numpy_helper.from_array(W))], {}, W),
    "typed field": ([node("Identity", ["A"], ["W"])], {"A": typed(W, TensorProto.FLOAT)}, W),
    "cast": ([node("Cast", ["A"], ["W"], to=1)], {"A": typed(HALF, TensorProto.FLOAT16)}, HALF),
    "cast down": (
        [node("Cast", ["A"], ["h"], to=10), node("CastLike", ["h", "X"], ["W"])],
        {"A": np.float64(W)},
        HALF,
    ),
    "pytorch": (
        [
            *(ints(f"n{at}", at * HIDDEN) for at in range(5)),
            node("Slice", ["A", "n0", "n1"], ["i"]),
            node("Slice", ["A", "n3", "n4", "n0"], ["o"]),
            node("Slice", ["A"], ["fc"], starts=[HIDDEN], ends=[-HIDDEN], axes=[0]),
            node("Concat", ["i", "o", "fc"], ["all"], axis=0),
            node("Unsqueeze", ["all", "n0"], ["W"]),
        ],
        {"A": W.reshape(4, HIDDEN, WIDTH)[[0, 2, 3, 1]].reshape(-1, WIDTH)},
        W,
    ),
    "keras": (
        [
            node("Split", ["A"], ["a", "b"], axis=1, num_outputs=2),
            node("Concat", ["b", "a"], ["c"], axis=-1),
            node("Transpose", ["c"], ["t"]),
            node("Reshape", ["t", "shape"], ["W"]),
        ],
        {"A": np.roll(W[0].T, 2 * HIDDEN, 1), "shape": [1, -1, WIDTH]},
        W,
    ),
    "backwards": (
        [node("Slice", ["A", "from", "to", "axis", "axis"], ["W"])],
        {"A": W[..., ::-1], "from": [2**63 - 1], "to": [-(2**63)], "axis": [-1]},
        W,
    ),
    "gather": (
        [node("Gather", ["A", "order"], ["g"], axis=2), node("Squeeze", ["g"], ["W"], axes=[0])],
        {"A": W[None, :, ::-1], "order": -1 - np.arange(4 * HIDDEN)},
        W,
    ),
    "dequantised": (
        [node("DequantizeLinear", ["A", "scale", "zero"], ["W"])],
        {"A": LEVELS + np.int8(3), "scale": SCALES, "zero": np.full(4 * HIDDEN, 3, np.int8)},
        LEVELS * SCALES[:, None],
    ),
    "arithmetic": (
        [node("Mul", ["A", "row"], ["m"]), node("Sub", ["m", "A"], ["W"])],
        {"A": W, "row": normal(WIDTH)},
        W * normal(WIDTH) - W,
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_weights_are_followed_through_operators(dumped, tmp_path, name):
    nodes, constants, expected = CHAINS[name]
    model = model_of([*nodes, recurrent("LSTM", "XWR")], constants | {"R": LSTM["R"]})
    np.testing.assert_array_equal(
        dumped(save(model, tmp_path))["weights_layer"], as_weights_layer(expected)
    )


def test_subgraphs_see_outer_weights_unless_they_hide_them(dumped, tmp_path):
    branches = {
        "then_branch": graph_of([recurrent("LSTM", name="outer")]),
        "else_branch": graph_of([recurrent("LSTM", name="inner")], {"W": -W}),
    }
    loop = node("Loop", ["", ""], ["Z"], body=graph_of([node("If", ["c"], ["Y"], **branches)]))
    model = save(model_of([loop], LSTM), tmp_path)
    for name, expected in [("outer", W), ("inner", -W)]:
        found = dumped(f"--match=n{name}$", model)["weights_layer"]
        np.testing.assert_array_equal(found, as_weights_layer(expected))


def function(name, inputs, nodes, **more):
    outputs = nodes[-1].output
    return helper.make_function("local", name, inputs, outputs, nodes, [], **more)


def test_a_function_gives_a_case_for_each_call(listed, dumped, tmp_path):
    inner = recurrent("LSTM", name="cell")
    inner.attribute.add(name="direction", ref_attr_name="way", type=onnx.AttributeProto.STRING)
    way = helper.make_attribute("way", "forward")
    functions = [
        function("LSTM", list("XWRB"), [inner], attribute_protos=[way]),
        function("Twice", ["a"], [node("Add", ["a", "a"], ["b"])]),
    ]
    calls = [
        node("Twice", ["W"], ["V"], domain="local"),
        node("LSTM", list("XWRB"), ["Y"], "one", domain="local"),
        node("LSTM", list("XVR"), ["Z"], "two", domain="local", way="reverse"),
    ]
    model = model_of(calls, LSTM, functions=functions)
    one, two = listed(model)
    assert one.endswith("none/cell")
    assert "right2left" not in one
    assert "bias" not in one
    assert two.endswith("ntwo/cell")
    assert "right2left" in two
    assert "+bias" in two
    found = dumped("--match=two/cell", save(model, tmp_path))["weights_layer"]
    np.testing.assert_array_equal(found, as_weights_layer(2 * W))


@pytest.mark.parametrize(
    ("operator", "attributes", "words"),
    [
        ("LSTM", {"input_forget": 1, "clip": 0.1}, "--alg=COUPLED_LSTM --clip=0.1"),
        ("LSTM", {"activations": ["Sigmoid", "Tanh", "Tanh"]}, "--alg=VANILLA_LSTM"),
        ("RNN", {"activations": ["Tanh", "Tanh"]}, "--activation=TANH"),
        ("RNN", {"activations": ["relu"]}, "--alpha=0"),
        ("RNN", {"activations": ["LeakyRelu"]}, "--alpha=0.01"),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Tanh", "Elu"],
                "activation_alpha": [0.25, 2.0],
            },
            "--alg=VANILLA_LSTM --activations=hard_sigmoid:0.25:0.5+tanh+elu:2",
        ),
    ],
)
def test_the_node_sets_the_options_whatever_was_in_force(listed, operator, attributes, words):
    model = model_of([recurrent(operator, **attributes)], weights_of(operator))
    (line,) = listed(model, "--alg=LBR_GRU,VANILLA_GRU", "--clip=3", "--l=4", "--omit=bias")
    computed = {
        it for it in line.split()[:-1] if not it.startswith(("--mode", "--rnn", "--tag", "--onnx"))
    }
    assert computed == {*words.split(), "--omit=src_iter+dst_iter"}
    assert line.split()[-1].startswith("l1t32mb2sic3slc5dhc3")


def test_the_final_states_can_be_left_out(listed):
    model = plain(outputs=["Y", "Y_h"])
    assert "--omit=src_iter " in listed(model)[0]
    assert "--omit=src_iter+dst_iter " in listed(model, "--omit=dst_iter")[0]


def test_t_and_mb_set_only_what_the_model_leaves_open(benchrnn, listed, tmp_path):
    assert "l1t7mb9" in listed(plain(), "--t=7", "--mb=9")[0]
    nodes = [
        node("Transpose", ["rows"], ["X1"], perm=[1, 0, 2]),
        node("LSTM", ["X1", "W", "R"], ["Y1"], hidden_size=HIDDEN),
        node("Squeeze", ["Y1"], ["X2"], axes=[1]),
        node("LSTM", ["X2", "R", "R"], ["Y2"], hidden_size=HIDDEN),
    ]
    model = model_of(nodes, LSTM, {"rows": [4, "T", WIDTH]})
    run = benchrnn("--t=7", "--mb=9", save(model, tmp_path))
    assert ["l1t7mb4" in case.repro for case in run.cases] == [True, True]
    assert "is fixed at mb4 by the model" in run.output


def test_constant_states_and_lengths_are_used(dumped, tmp_path):
    nodes = [
        node("Shape", ["X"], ["shape"]),
        node("ConstantOfShape", ["shape"], ["zeros"]),
        node("Unsqueeze", ["zeros"], ["initial_h"], axes=[0]),
        node("Expand", ["learnt", "shape"], ["initial_c"]),
        recurrent("LSTM", [*"XWR", "sequence_lens", "initial_h", "initial_c"]),
    ]
    constants = {"learnt": normal(1, 1, HIDDEN), "sequence_lens": np.int32([4, 1, 2])}
    arrays = dumped(save(model_of(nodes, LSTM | constants), tmp_path))
    assert arrays["src_layer"].shape == (4, 3, WIDTH)
    assert list(arrays["lengths"]) == [4, 1, 2]
    assert not arrays["src_iter"].any()
    np.testing.assert_array_equal(
        arrays["src_iter_c"][0, 0], np.tile(normal(1, 1, HIDDEN)[0], (3, 1))
    )


def test_an_f16_model_runs_in_f16(benchrnn, tmp_path):
    model = model_of([recurrent("LSTM")], {name: np.float16(it) for name, it in LSTM.items()})
    (case,) = benchrnn("--backend=onnxruntime", save(model, tmp_path)).cases
    assert case.status == "PASSED"
    assert "--cfg=f16" in case.repro


def test_weights_that_are_not_constants_are_generated_and_named(benchrnn, tmp_path):
    model = model_of([recurrent("LSTM")], {"R": LSTM["R"]}, {"W": W.shape, "B": None})
    run = benchrnn(save(model, tmp_path))
    assert run.statuses == ["PASSED"]
    assert "has generated values for weights_layer, bias:" in run.output


def test_each_node_can_have_captured_inputs(benchrnn, dumped, tmp_path):
    model = save(model_of([recurrent("LSTM", outputs=[name]) for name in "ab"], LSTM), tmp_path)
    (tmp_path / "data/1").mkdir(parents=True)
    np.save(tmp_path / "data/1/src_layer.npy", normal(9, 4, WIDTH))
    first, second = benchrnn(f"--data={tmp_path}/data", model).cases
    assert "t32mb2" in first.repro
    assert "--data" not in first.repro
    np.testing.assert_array_equal(
        dumped(*shlex.split(second.repro))["src_layer"], normal(9, 4, WIDTH)
    )


@pytest.mark.parametrize(
    "name",
    ["a b", "$(touch x); 'q' \"", "=1+1", "two\nlines\x1b[0m", "é\u00a0 -x", "# \\", 30000 * "n"],
    ids=lambda name: ascii(name[:20]),
)
def test_a_repro_line_reproduces_the_node_whatever_its_name(benchrnn, tmp_path, name):
    run = benchrnn(save(plain(name=name), tmp_path / "it's: a, folder"))
    assert run.statuses == ["PASSED"]
    assert "\x1b" not in run.output
    (tmp_path / "pasted").write_text(run.output.splitlines()[0])
    for words in (shlex.split(run.cases[0].repro), [f"--batch={tmp_path}/pasted"]):
        again = benchrnn(*words)
        assert [(it.status, it.repro) for it in again.cases] == [("PASSED", run.cases[0].repro)]


def test_a_repro_line_must_fit_its_node(benchrnn, tmp_path):
    save(plain(), tmp_path)
    for number, problem, advice in [(0, "sic4", "its weights_layer is"), (1, "sic3", "no node 1")]:
        run = benchrnn(f"--onnx-node={tmp_path}/model.onnx:{number}", problem)
        assert run.status == 2
        assert advice in run.errors


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (model_of([recurrent("DynamicQuantizeLSTM", domain="com.microsoft")], LSTM), "int8"),
        (model_of([recurrent("AttnLSTM", domain="com.microsoft")], LSTM), "no standard operator"),
        (model_of([recurrent("LSTM")], LSTM | {"W": np.float64(W)}), "f64"),
        (model_of([recurrent("LSTM")], {}, {"X": None}), "does not state their shapes"),
        (plain(activations=["Sigmoid", "Gelu", "Tanh"]), 'no activation "Gelu"'),
        (plain(activations=["Sigmoid", "Affine", "Tanh"]), "no default"),
        (plain(clip=0.0), "its clip is 0"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_node_that_cannot_be_expressed_is_skipped(benchrnn, tmp_path, model, reason):
    (case,) = benchrnn(save(model, tmp_path)).cases
    assert case.status == "SKIPPED"
    assert reason in case.remarks
    assert [it.remarks for it in benchrnn(*shlex.split(case.repro)).cases] == [case.remarks]


def test_external_data_is_read_through_a_caches_links(dumped, tmp_path):
    save(plain(), tmp_path / "blobs", **EXTERNAL)
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "data.bin"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    for folder in ("blobs", "snapshot"):
        found = dumped(f"--from-onnx={tmp_path}/{folder}/model.onnx")["weights_layer"]
        np.testing.assert_array_equal(found, as_weights_layer(W))


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("location", "../outside.bin", "outside the model's folder"),
        ("location", "{outside}", "outside the model's folder"),
        ("location", "link.bin", "outside the model's folder"),
        ("location", "gone.bin", "No such file"),
        ("offset", "99999", "is truncated"),
        ("offset", "-1", "is no number"),
        ("length", "8", "has 8 bytes of data"),
    ],
)
def test_bad_external_data_is_refused(benchrnn, tmp_path, key, value, advice):
    folder, outside = tmp_path / "model", tmp_path / "outside.bin"
    word = save(plain(), folder, **EXTERNAL)
    outside.write_bytes((folder / "data.bin").read_bytes())
    (folder / "link.bin").symlink_to(outside)
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    (entry,) = [it for it in model.graph.initializer[0].external_data if it.key == key]
    entry.value = value.format(outside=outside)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    run = benchrnn(word)
    assert run.status == 2
    assert advice in run.errors


def doubling_functions(count):
    calls = [node(f"F{at}", list("XWRB"), ["Y"], domain="local") for at in range(count + 1)]
    functions = [function(f"F{at}", list("XWRB"), 2 * [calls[at + 1]]) for at in range(count)]
    functions.append(function(f"F{count}", list("XWRB"), [recurrent("LSTM")]))
    return model_of(calls[:1], LSTM, functions=functions)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"", "no ONNX model"),
        (b"PK\x03\x04 a zip archive", "no ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (plain().SerializeToString()[:300], "truncated"),
        (model_of([node("Relu", ["X"], ["Y"])], {}), "no LSTM, GRU or RNN node"),
        (plain(hidden_size=4), "its W has the shape (1, 12, 5), and needs (1, 16, 5)"),
        (plain(direction="up"), 'its direction is "up"'),
        (doubling_functions(40), "too large"),
        (doubling_functions(70), "nest over 64 deep"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_bad_file_gets_a_clear_error(benchrnn, tmp_path, content, advice):
    path = tmp_path / "bad.onnx"
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    run = benchrnn(f"--from-onnx={path}")
    assert run.status == 2
    assert "bad.onnx" in run.errors
    assert advice in run.errors


def test_an_oversized_file_is_refused(benchrnn, tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(2**31)
    assert "save the weights as external data" in benchrnn(f"--from-onnx={file.name}").errors


def test_a_report_never_replaces_the_model(benchrnn, tmp_path):
    word = save(plain(), tmp_path)
    assert benchrnn(f"--json={tmp_path}/model.onnx", word).status == 2
    assert benchrnn(word).statuses == ["PASSED"]


def test_no_damaged_byte_crashes_the_reader(benchrnn, tmp_path):
    nodes, constants, _ = CHAINS["pytorch"]
    whole = model_of([*nodes, recurrent("LSTM")], constants | {"R": LSTM["R"]}).SerializeToString()
    random = np.random.default_rng(0)
    statuses = set()
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.integers(500)] = random.integers(256)
        (tmp_path / "model.onnx").write_bytes(damaged)
        run = benchrnn("--backend=emulated", "--t=2", f"--from-onnx={tmp_path}/model.onnx")
        assert "crashed" not in run.output
        statuses.add(run.status)
    assert {0, 2} <= statuses <= {0, 1, 2}
