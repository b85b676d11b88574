"""Joined stacks, no bias, and ONNX's clip, coupled gates and functions."""

import numpy as np
import pytest
from conftest import read_records

CELLS = "--alg=VANILLA_RNN,VANILLA_LSTM,VANILLA_GRU,LBR_GRU"
FUNCTIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "Tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "affine:0.5:0.25": lambda x: 0.5 * x + 0.25,
    "leaky_relu:0.25": lambda x: np.where(x < 0, 0.25 * x, x),
    "ThresholdedRelu": lambda x: np.where(x > 1, x, 0),
    "scaled_tanh:1.5:0.75": lambda x: 1.5 * np.tanh(0.75 * x),
    "hard_sigmoid:0.75": lambda x: np.clip(0.75 * x + 0.5, 0, 1),
    "elu:0.5": lambda x: np.where(x < 0, 0.5 * np.expm1(x), x),
    "softsign": lambda x: x / (1 + abs(x)),
    "softplus": lambda x: np.log1p(np.exp(x)),
}


def test_onednn_runs_a_joined_stack_one_layer_at_a_time(benchrnn, tmp_path):
    words = "--stack=joined --prop=FWD_I,BWD_DW --direction=right2left,concat,sum --flags=,O"
    shapes = ["--omit=none,bias", "l3t4mb3sic8slc5", "l2t2mb9sic7slc20"]
    run = benchrnn(f"--json={tmp_path}/run.json", CELLS, *words.split(), *shapes)
    assert run.statuses == ["PASSED"] * 192
    names = [case["measured"]["implementation"] for case in read_records(tmp_path / "run.json")]
    assert all(name.startswith("per_layer:") for name in names)


def test_a_backend_is_offered_only_what_it_declares(faulty):
    new = ["--omit=bias", "--clip=1", "--activations=relu", "--alg=COUPLED_LSTM", "--stack=joined"]
    words = [word for option in new for word in ("--reset", option, "--direction=sum", "l2sic4")]
    run = faulty("wrong", *words, "--direction=left2right", "l2sic4", around="emulated")
    assert run.statuses == ["SKIPPED"] * 5 + ["FAILED"]
    assert all("does not declare" in case.remarks for case in run.cases[:5])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_its_documented_values(benchrnn, tmp_path, name):
    words = f"--backend=emulated --activations={name} --clip=1.25 --omit=src_iter+bias t1mb9sic9"
    assert benchrnn(f"--dump={tmp_path}", *words.split()).statuses == ["PASSED"]
    source = np.load(tmp_path / "src_layer.npy").astype(float)
    sums = source @ np.load(tmp_path / "weights_layer.npy")[0, 0, :, 0].astype(float)
    expected = FUNCTIONS[name](np.clip(sums, -1.25, 1.25))
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(np.load(tmp_path / "dst_layer.expected.npy"), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--clip=1 --prop=BWD_DW", "need --prop=FWD_I"),
        ("--alg=COUPLED_LSTM --prop=FWD_D", "needs --prop=FWD_I"),
        ("--alg=VANILLA_LSTM --activations=sigmoid+tanh", "3 for an LSTM"),
        ("--alg=VANILLA_LSTM --cfg=u8u8u8u8 --stack=joined --direction=sum", "cannot sum"),
    ],
)
def test_an_invalid_network_is_skipped_with_the_reason(benchrnn, words, reason):
    assert reason in benchrnn(*words.split(), "l2sic4").cases[0].remarks


@pytest.mark.parametrize("value", ["gelu", "tanh:1", "elu:1:2", "elu:x", "tanh+"])
def test_a_mistyped_function_is_an_error(benchrnn, value):
    run = benchrnn(f"--activations={value}", "sic4")
    assert (run.status, "--activations" in run.errors) == (2, True)


def test_a_dumped_joined_stack_reads_back_whole(benchrnn, tmp_path):
    words = ["--alg=LBR_GRU", "--stack=joined", "--direction=concat", "--prop=BWD_DW"]
    first = benchrnn(f"--dump={tmp_path}/a", *words, "l2t3mb2sic4slc3")
    again = benchrnn(f"--data={tmp_path}/a", f"--dump={tmp_path}/b", *words)
    assert first.statuses == again.statuses == ["PASSED"]
    for name in ("dst_layer", "diff_weights_layer"):
        expected = [np.load(tmp_path / folder / f"{name}.expected.npy") for folder in "ab"]
        np.testing.assert_allclose(*expected, atol=1e-12)


def test_random_problems_have_each_of_them(benchrnn):
    output = benchrnn("--mode=L", "--random=300").output
    for word in ("--stack=joined", "--omit=bias", "--clip=", "--activations=", "COUPLED_LSTM"):
        assert word in output


def test_shrinking_removes_those_that_a_bug_does_not_need(benchrnn):
    words = "--alg=VANILLA_LSTM --stack=joined --direction=concat --clip=3 --omit=bias"
    words += " --activations=sigmoid+softsign+tanh l3t40mb3sic8slc5"
    run = benchrnn(
        "--backend=emulated", "--shrink", *words.split(), BENCHRNN_EMULATED_BUG="stale_state"
    )
    shrunk = run.output.split("__SHRUNK: ")[1].splitlines()[0]
    assert not any(word in shrunk for word in ("--stack", "--clip", "--activations", "--omit"))
