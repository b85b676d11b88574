"""--backend=onnxruntime and --backend=openvino."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import read_records
from onnx_models import model_of, recurrent, save, weights_of

sys.path.insert(0, str(Path(__file__).parents[1] / "onnx_bugs"))
from models import BUGS

RUNTIMES = ["onnxruntime", "openvino"]
KNOWN = "--known-failures=known_failures_onnx"
ONE_NODE = [
    "--prop=FWD_I",
    "--l=1",
    "--cfg=f32",
    "--with-projection=false",
    "--direction=left2right,right2left,concat",
    "--alg=VANILLA_RNN,VANILLA_LSTM,COUPLED_LSTM,VANILLA_GRU,LBR_GRU",
]


@pytest.mark.parametrize(("backend", "count"), [("onnxruntime", 400), ("openvino", 30)])
def test_random_problems_pass_but_for_the_known_bugs(benchrnn, backend, count):
    run = benchrnn(f"--backend={backend}", KNOWN, *ONE_NODE, f"--random={count}")
    assert run.status == 0, run.output
    assert run.counts["passed"] > count / 3


@pytest.mark.parametrize("backend", RUNTIMES)
def test_each_cell_passes_in_both_types(benchrnn, backend):
    cells = "--alg=VANILLA_RNN,VANILLA_LSTM,VANILLA_GRU,LBR_GRU"
    words = [cells, "--activation=TANH", "--cfg=f32,f16", "--direction=concat", "t3mb3sic7slc4"]
    assert benchrnn(f"--backend={backend}", "--rerun=never", *words).statuses == 8 * ["PASSED"]


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_each_standalone_model_shows_its_bug_here_too(benchrnn, tmp_path, bug):
    model = save(bug.model(), tmp_path)
    x = bug.feeds()["X"]
    arrays = {"src_layer": x.swapaxes(0, 1) if "layout" in bug.attributes else x}
    np.savez(tmp_path / "in.npz", **arrays | ({"lengths": bug.lengths} if bug.lengths else {}))
    data = f"--data={tmp_path}/in.npz"
    assert benchrnn("--backend=emulated", data, f"--dump={tmp_path}/out", model).status == 0
    y = np.load(tmp_path / "out/dst_layer.expected.npy")
    y = y.swapaxes(0, 1) if "layout" in bug.attributes else y
    np.testing.assert_allclose(y.ravel(), bug.y, atol=1e-6)
    assert benchrnn(f"--backend={bug.runtime}", KNOWN, data, model).statuses == ["KNOWN_FAILURE"]


@pytest.mark.parametrize(("function", "alpha"), [("ThresholdedRelu", 1.0), ("LeakyRelu", 0.01)])
def test_a_model_that_states_a_default_alpha_escapes_the_bug(benchrnn, tmp_path, function, alpha):
    def status_with(**attributes):
        node = recurrent("RNN", activations=[function], **attributes)
        model = save(model_of([node], weights_of("RNN")), tmp_path)
        return benchrnn("--backend=onnxruntime", model).statuses

    assert status_with() == ["FAILED"]
    assert status_with(activation_alpha=[alpha]) == ["PASSED"]


def test_a_dropped_error_does_not_fail_the_next_case(benchrnn):
    words = ["--backend=openvino", "--impl=dynamic", "--rerun=never", "--alg=VANILLA_GRU"]
    words += ["--tag=ntc:any:ntc", "--omit=dst_iter", "--lengths=ragged", "t1mb8sic5"]
    run = benchrnn(*words, "--reset", "--alpha=0", "sic4", OMP_NUM_THREADS=1)
    assert run.statuses == ["FAILED", "PASSED"]
    assert "wrote no output" in run.cases[0].remarks


def test_openvino_tries_both_kinds_of_shapes_unless_told(benchrnn):
    words = ["--alg=LBR_GRU", "--lengths=ragged", "t6mb5sic4"]
    assert benchrnn("--backend=openvino", *words).statuses == ["FAILED"]
    assert benchrnn("--backend=openvino", "--impl=static", *words).statuses == ["PASSED"]
    assert (
        "ov:dynamic PASSED, ov:static PASSED"
        in benchrnn("--backend=openvino", "--alpha=0", "sic4").output
    )
    assert (
        "tried"
        not in benchrnn("--backend=openvino", "--pick-impl=first", "--alpha=0", "sic4").output
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--backend=onnxruntime --tag=ntc:any:ntc t2sic4", "refuses the node: Batchwise"),
        ("--backend=openvino --activations=elu sic4", "node: Unknown activation function: elu)"),
        ("--backend=onnxruntime --prop=BWD_DW sic4", "needs --prop=FWD_I"),
        ("--backend=onnxruntime l2sic4", "has one layer"),
        ("--backend=onnxruntime --cfg=f16f32 sic4", "has one type"),
        ("--backend=onnxruntime --mode=P --cold-cache=wei sic4", "--cold-cache"),
    ],
)
def test_a_skip_gives_its_reason(benchrnn, words, reason):
    (case,) = benchrnn(*words.split()).cases
    assert case.status == "SKIPPED"
    assert reason in case.remarks


def test_the_libraries_share_a_process_and_are_timed(benchrnn, tmp_path):
    words = ["--mode=CP", "--fix-times-per-prb=5", "--max-slowdown=1000000", "--against=onednn"]
    words += [f"--json={tmp_path}/run.json", "--backend=onnxruntime,openvino", "--ctx-exe=1,2"]
    run = benchrnn(*words, "--alg=VANILLA_LSTM", "t4sic16")
    assert run.statuses == 4 * ["PASSED"], run.output + run.errors
    assert len(re.findall("^ratio: ", run.output, re.MULTILINE)) == 4
    assert len(read_records(tmp_path / "run.json")) == 4


def test_another_release_is_taken_by_its_path(benchrnn, tmp_path):
    library = tmp_path / "libonnxruntime.so.9"
    shutil.copy(Path(sys.prefix) / "lib/libonnxruntime.so.1", library)
    run = benchrnn(f"--backend=onnxruntime,{library}", "sic4", LD_DEBUG="files")
    assert run.statuses == ["PASSED", "PASSED"]
    assert f"calling init: {library}" in run.errors
    library.write_text("no library")
    run = benchrnn(f"--backend={library}", "sic4")
    assert run.status == 2
    assert str(library) in run.errors
