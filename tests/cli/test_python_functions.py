"""--backend=FILE.py:NAME with functions on NumPy arrays. python/tests has the rest."""

import pytest
from conftest import ROOT, read_records

EXAMPLE = ROOT / "python/examples/numpy_lstm.py"
LSTM = ("--alg=VANILLA_LSTM", "--cfg=f32")
# One step of a tanh RNN, with both passes.
RNN = """
import ctypes, os, time
import numpy as np

def refuse():
    raise NotImplementedError("refused")

def rnn(src_layer, weights_layer, weights_iter, bias, activation, diff_dst_layer=None):
    if activation != "TANH":
        refuse()
    rows = src_layer.shape[1]
    y = np.tanh(src_layer @ weights_layer[0, 0, :, 0] + bias[0, 0, 0])
    FAULT
    if diff_dst_layer is None:
        return y
    d = (diff_dst_layer * (1 - y * y))[0]
    return {
        "dst_layer": y,
        "diff_src_layer": d[None] @ weights_layer[0, 0, :, 0].T,
        "diff_weights_layer": (src_layer[0].T @ d)[None, None, :, None],
        "diff_weights_iter": np.zeros_like(weights_iter),
        "diff_bias": d.sum(0)[None, None, None],
    }
"""


@pytest.fixture
def rnn(benchrnn, tmp_path):
    def run(fault, *words):
        (tmp_path / "kernel.py").write_text(RNN.replace("FAULT", fault))
        options = ["--backend=kernel.py:rnn", "--activation=TANH", "--omit=src_iter+dst_iter"]
        return benchrnn(*options, *words, cwd=tmp_path)

    return run


def test_the_example_passes_what_it_takes_and_skips_the_rest(benchrnn):
    run = benchrnn(f"--backend={EXAMPLE}:lstm", *LSTM, "--jobs=2", "--random=400")
    assert run.status == 0
    assert run.counts["passed"] >= 10
    assert "the function takes no direction" in run.output
    assert "the function needs src_iter" in run.output


def test_a_function_gives_gradients(rnn):
    assert rnn("pass", "--prop=BWD_DW", "--flags=,O", "mb3sic5slc4").statuses == ["PASSED"] * 2


@pytest.mark.parametrize(
    ("fault", "remark"),
    [
        ("y[0, 1, 2] += 1e-3", "wrong dst_layer"),
        ("y = y.astype(np.float64)", "dst_layer is float64 of shape (1, 2, 4), and should be"),
        ("y = y[:, :1]", "dst_layer is float32 of shape (1, 1, 4)"),
        ("y = None", "the function returned no array for dst_layer"),
        ("src_layer[0, 0, 0] = 7", "src_layer"),
        ("[][0]", "IndexError: list index out of range (at kernel.py:13, in rnn)"),
        ("ctypes.string_at(0)", "Python crashed: SIGSEGV"),
        ("os._exit(0)", "Python crashed: exit status 0"),
        ("raise SystemExit", "SystemExit"),
        ("time.sleep(1000)", "timed out"),
        ("y.any() and refuse()", "refused"),
    ],
)
def test_a_fault_fails_its_case_alone(rnn, fault, remark):
    timeout = ["--timeout=5"] if "sleep" in fault else []
    run = rnn(f"if rows == 2: {fault}", *timeout, "--mb=1,2,3", "sic4")
    assert run.statuses == ["PASSED", "FAILED", "PASSED"]
    assert remark in run.cases[1].remarks


def test_not_implemented_is_a_skip(rnn):
    run = rnn("if rows == 2: refuse()", "--mb=1,2", "sic4")
    assert run.statuses == ["PASSED", "SKIPPED"]
    assert "refused" in run.cases[1].remarks


def test_fail_fast_stops_and_still_shrinks(rnn, tmp_path):
    words = ["--fail-fast", "--shrink", "--json=run.json", "--repeats-per-prb=500", "mb9sic8"]
    run = rnn("y[0, 2:] += 1", *words)
    assert (run.status, run.counts["tests"]) == (1, 1)
    [group] = read_records(tmp_path / "run.json", "shrunk")
    assert group["repro"].endswith("l1t1mb3sic1slc1dhc1dic1")
    [wrong] = group["wrong_tensors"]
    assert wrong["first_index"] == wrong["worst"][0]["index"] == [0, 2, 0]
    assert not read_records(tmp_path / "run.json", "end")


def test_it_is_timed_against_another_backend(benchrnn, tmp_path):
    words = ["--mode=CP", "--fix-times-per-prb=10", "--against=onednn", "t20mb4sic32"]
    benchrnn(f"--backend={EXAMPLE}:lstm", f"--json={tmp_path}/run.json", *LSTM, *words)
    [case] = read_records(tmp_path / "run.json")
    assert case["status"] == "PASSED"
    assert case["ratio"]["median"] > 0


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (str(EXAMPLE), "name the class or function"),
        ("missing.py:lstm", "there is no file 'missing.py'"),
        (f"{EXAMPLE}:gru", "defines no 'gru'"),
        (f"{EXAMPLE}:np", "is no class or function"),
        ("python", "--backend=FILE.py:NAME"),
    ],
)
def test_a_wrong_name_is_a_usage_error(benchrnn, backend, message):
    run = benchrnn(f"--backend={backend}", "sic4")
    assert run.status == 2
    assert message in run.errors
