"""Correct kernels pass on structured data: a quick subset of scripts/benchmarks/structured.py."""

import sys
from collections import Counter

import pytest
from conftest import PROGRAM, ROOT

sys.path.insert(0, str(ROOT / "scripts" / "benchmarks"))
from structured import Runner
from structured_cases import draw_cases

ACTIVATIONS = ["libm", "eigen", "mlas", "onnxruntime", "exp", "exp2"]
SATURATED = [
    "--fill=saturated",
    *["--alg=LBR_GRU", "t100mb16sic4slc1"],
    *["--alg=VANILLA_LSTM", "--prop=BWD_DW", "t300mb2sic8"],
]


def test_no_false_alarm_on_structured_data(tmp_path):
    runner = Runner(PROGRAM, keep=tmp_path)
    outcomes = runner.run(draw_cases(1, range(240)))
    assert [runner.describe(each) for each in outcomes if each.is_wrong] == []
    passed = Counter(
        (each.backend, each.case.type_name) for each in outcomes if each.status == "PASSED"
    )
    for name in ("f32", "f16", "bf16"):
        assert passed["emulated", name] >= 50
    assert passed["onednn", "f32"] >= 50


def test_one_layer_inference_on_chaotic_weights_is_judged(tmp_path):
    cases = draw_cases(1, range(6), ["f32"], chaos=True)
    outcomes = Runner(PROGRAM, keep=tmp_path).run(cases)
    assert [each.status for each in outcomes] == ["PASSED"] * 12


@pytest.mark.parametrize("activations", ACTIVATIONS)
def test_the_activations_of_real_libraries_pass_near_saturation(benchrnn, activations):
    run = benchrnn("--backend=emulated", *SATURATED, BENCHRNN_EMULATED=activations)
    assert run.statuses == ["PASSED"] * 2


def test_a_fast_tanh_passes_only_if_its_error_is_stated(benchrnn):
    def statuses(*options):
        words = ["--backend=emulated", *options, "--alg=VANILLA_LSTM,LBR_GRU", "t5mb3sic16"]
        return benchrnn(*words, BENCHRNN_EMULATED="fast").statuses

    assert statuses() == ["FAILED"] * 2
    assert statuses("--activation-error=8192") == ["PASSED"] * 2


def test_an_unknown_variant_is_refused(benchrnn):
    run = benchrnn("--backend=emulated", "sic4", BENCHRNN_EMULATED="eigen+typo")
    assert run.status == 2
    assert "'typo' names no variant" in run.errors
