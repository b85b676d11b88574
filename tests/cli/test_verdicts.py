"""What oneDNN and the emulated kernel are found to be."""

import re

import numpy as np
import pytest
from conftest import module_path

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
    assert (run.counts["failed"], run.counts["mistrusted"]) == (0, 0)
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
        "(Invalid case: l>1 needs slc == dic)",
        "(Invalid case: l>1 needs slc == dic)",
        "(Case not supported: int8 needs LSTM or GRU inference)",
        "(Skip-impl option hit)",
    ]
    assert re.search(r"^ +2  Invalid case: l>1 needs slc == dic$", run.output, re.MULTILINE)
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


def test_a_failure_names_the_tensor_and_its_worst_elements(benchrnn):
    run = benchrnn(
        "--alg=VANILLA_RNN", "--activation=TANH", "--prop=BWD_DW", "--omit=src_iter", "l1t4mb3sic8"
    )
    assert run.status == 1
    assert run.cases[0].remarks == "(wrong diff_weights_iter) (errors:64 total:64)"
    place = r"layer 0, direction 0, input \d, gate 0, channel \d"
    assert re.search(rf"{place}: expected \S+, got \S+, allowed error \S+", run.output)


def test_a_read_past_a_tensor_is_a_crash_that_names_it(benchrnn):
    run = benchrnn("--alg=VANILLA_LSTM", "--prop=BWD_DW", "--tag=ntc:any:tnc", "l1t3mb4sic16")
    assert run.cases[0].remarks.endswith("in the backward pass, past the end of src_layer)")


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_an_overrun_of_the_librarys_own_scratch_is_caught(benchrnn, threads):
    words = ["--alg=VANILLA_GRU", "--prop=BWD_DW", "--mb=32,64", "l1t1sic8slc256"]
    assert benchrnn(*words, OMP_NUM_THREADS=threads).statuses == ["FAILED"] * 2


def test_random_problems_shrink_to_the_known_bugs(benchrnn):
    output = benchrnn("--jobs=2", "--random=600", "--shrink").output
    smallest = re.findall(r"x (\S+) \(case .*__SHRUNK: --rnn (.*)", output)
    assert len(smallest) < 12
    for fault, options in [
        ("dst_layer", "--cfg=s8s8s8s8 --tag=any:any:any --alg=VANILLA_LSTM l1t1mb1sic1"),
        ("diff_weights_iter", "--prop=BWD_DW --tag=any:any:any --omit=src_iter l1t1mb1sic1"),
        ("overrun:src_layer", "--prop=BWD_DW --tag=ntc:any:any l1t2mb1sic1"),
    ]:
        assert (fault, options + "slc1dhc1dic1") in smallest


@pytest.mark.parametrize(("config", "seeds"), [("f16", [0, 15, 20, 36]), ("bf16", [9, 21, 22, 37])])
def test_the_long_tails_near_chaos_are_no_failure(benchrnn, tmp_path, config, seeds):
    weights = np.random.default_rng(1).normal(size=(1, 1, 64, 1, 64)) * 1.5 / 8
    np.save(tmp_path / "weights_iter.npy", weights)
    words = [f"--data={tmp_path}", f"--cfg={config}", "--alpha=0", "t200mb32sic64"]
    for seed in seeds:
        run = benchrnn("--backend=emulated", f"--seed={seed}", *words)
        assert run.statuses in (["PASSED"], ["MISTRUSTED"])
    bug = {"BENCHRNN_MUTANT": "scale_10%:dst_layer", "BENCHRNN_MUTANT_OF": module_path("emulated")}
    assert benchrnn("--backend=mutant", *words, **bug).statuses == ["FAILED"]
