"""What oneDNN and the emulated kernel are found to be."""

import re

import pytest

KNOWN = "--known-failures=known_failures_onednn_3.13.4"


def test_the_ci_batch_passes_with_no_invalid_case(benchrnn):
    run = benchrnn(KNOWN, "--batch=smoke", "--batch=ci")
    assert run.status == 0
    assert run.counts["mistrusted"] == 0
    assert run.counts["passed"] > 1000
    assert "Invalid case" not in run.output


@pytest.mark.parametrize("implementation", ["wide", "narrow"])
def test_a_correct_low_precision_kernel_raises_no_alarm(benchrnn, implementation):
    types = "bf16,f16,bf16f32" + (",f32,u8u8u8u8,f32s8f32f32" if implementation == "wide" else "")
    words = f"--impl={implementation} --cfg={types} --lengths=equal,ragged --fill=factored"
    run = benchrnn("--jobs=2", "--backend=emulated", *words.split(), "--random=400")
    assert run.counts["failed"] == 0
    # In bf16, a gradient whose terms happen to cancel may be too noisy to judge.
    assert run.counts["mistrusted"] <= 1
    assert run.counts["passed"] > 350


@pytest.mark.parametrize(
    ("mode", "status"), [("C", "PASSED"), ("B", "PASSED"), ("R", "EXECUTED"), ("I", "INITIALIZED")]
)
def test_modes(benchrnn, mode, status):
    run = benchrnn(f"--mode={mode}", "--alg=VANILLA_LSTM", "--prop=FWD_I,BWD_DW", "l2t3sic8")
    assert (run.statuses, run.status, run.counts["passed"]) == ([status] * 2, 0, 2)


def test_a_skip_says_why_and_is_counted_by_reason(benchrnn):
    run = benchrnn(
        "l2sic4slc5", "l2sic4slc6", "--cfg=u8u8u8u8", "sic4", "--reset", "--impl=none", "sic4"
    )
    assert [case.remarks for case in run.cases] == [
        "(Invalid case: l>1 needs slc == dic, or --stack=joined)",
        "(Invalid case: l>1 needs slc == dic, or --stack=joined)",
        "(Case not supported: int8 needs LSTM or GRU inference)",
        "(Skip-impl option hit)",
    ]
    assert re.search(
        r"^ +2  Invalid case: l>1 needs slc == dic, or --stack=joined$", run.output, re.MULTILINE
    )
    assert run.status == 0


def test_fail_on_skip_spares_only_invalid_cases(benchrnn):
    run = benchrnn("l2sic4slc5", "--cfg=u8u8u8u8", "sic4", "--fail-on-skip")
    assert (run.statuses, run.status) == (["SKIPPED", "FAILED"], 1)


def test_an_undefined_activation_is_an_error_on_a_vanilla_rnn_only(benchrnn):
    run = benchrnn("--activation=UNDEF", "--alg=VANILLA_RNN,LBR_GRU", "sic4")
    assert (run.statuses, run.status) == (["INVALID_ARGUMENTS", "PASSED"], 1)


@pytest.mark.parametrize(
    "problem", ["t100000mb100000sic1024", "l2147483647t2147483647mb2147483647sic2147483647"]
)
def test_a_problem_too_large_for_memory_is_skipped_with_its_size(benchrnn, problem):
    assert re.match(r"\(Not enough RAM: needs \S+ GB", benchrnn(problem).cases[0].remarks)


def test_implementations_can_be_chosen(benchrnn):
    run = benchrnn("-v1", "--backend=emulated", "--cfg=bf16", "--skip-impl=wide", "sic4")
    assert "ran on emulated:narrow" in run.output
    run = benchrnn("--backend=emulated", "--cfg=bf16", "--pick-impl=all", "sic4")
    assert "tried emulated:wide PASSED, emulated:narrow PASSED" in run.output


def test_a_missing_gpu_is_one_clear_error(benchrnn):
    run = benchrnn("--engine=gpu:999", "sic4")
    assert (run.status, run.output, run.errors.count("\n")) == (2, "", 1)
