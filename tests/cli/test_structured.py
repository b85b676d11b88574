"""Correct kernels pass on structured data: a quick subset of scripts/benchmarks/structured.py."""

import sys
from collections import Counter

import pytest
from conftest import PROGRAM, ROOT

sys.path.insert(0, str(ROOT / "scripts" / "benchmarks"))
from structured import Runner
from structured_cases import draw_cases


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


RARE_PATTERNS = {
    "underflow": (1, 4733),
    "cancelled start": (1, 5607),
    "equal rows": (1, 8193),
    "equal channels": (1, 18647),
    "equal gates": (2, 2561),
    "peephole": (4, 3047),
    "stored product": (77, 1183),
    "swallowed terms": (501, 1743),
    "kinks with equal effects": (501, 10880),
    "a product of errors": (502, 13092),
}


@pytest.mark.parametrize(("seed", "number"), RARE_PATTERNS.values(), ids=RARE_PATTERNS)
def test_no_false_alarm_on_a_rare_rounding_pattern(tmp_path, seed, number):
    runner = Runner(PROGRAM, ["emulated"], keep=tmp_path)
    [outcome] = runner.run(draw_cases(seed, [number]))
    assert outcome.status in ("PASSED", "MISTRUSTED")


def test_one_error_that_all_channels_share_is_no_bias(tmp_path):
    variant = "blocked+bias_last+rounded_gates+stored_input+f32_state"
    runner = Runner(PROGRAM, ["emulated"], variant, keep=tmp_path)
    assert [each.status for each in runner.run(draw_cases(7, [106], ["f16"]))] == ["PASSED"]


def test_equal_channels_may_round_apart_in_a_vectors_tail(tmp_path):
    runner = Runner(PROGRAM, ["onednn"], keep=tmp_path)
    assert [each.status for each in runner.run(draw_cases(502, [5358]))] == ["PASSED"]


def test_one_layer_inference_on_chaotic_weights_is_judged(tmp_path):
    cases = draw_cases(1, range(6), ["f32"], chaos=True)
    outcomes = Runner(PROGRAM, keep=tmp_path).run(cases)
    assert [each.status for each in outcomes] == ["PASSED"] * 12


def test_an_unknown_variant_is_refused(benchrnn):
    run = benchrnn("--backend=emulated", "sic4", BENCHRNN_EMULATED="eigen+typo")
    assert run.status == 2
    assert "'typo' names no variant" in run.errors
