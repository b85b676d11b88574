"""The checker catches planted bugs. This is a quick subset of scripts/benchmarks/mutants.py."""

import itertools
import sys
from dataclasses import replace

import pytest
from conftest import PROGRAM, ROOT, module_path

sys.path.insert(0, str(ROOT / "scripts" / "benchmarks"))
from mutants import choose_bugs, describe_miss
from planting import Mutant, WrongKernel
from structured_cases import draw_cases

LSTM = "--alg=VANILLA_LSTM --with-peephole=true --with-projection=true"
PADDED = "--tag=tnc:any:tnc --pad=src+dst+states+gradients"

# Between them they have every tensor, and two or more of everything.
FLOATING = [
    f"{LSTM} --prop=BWD_DW --direction=concat {PADDED} l2t3mb3sic9slc9dhc17dic9",
    "--alg=VANILLA_RNN --alpha=0.5 --prop=BWD_DW --flags=O l2t4mb2sic13",
    "--alg=LBR_GRU --prop=BWD_DW --direction=sum l1t40mb2sic16",
    "--alg=LBR_AUGRU l1t3mb5sic8slc5",
]
INT8 = [
    f"{LSTM} --cfg=u8u8u8u8 --scaling=per_oc --direction=concat l2t3mb3sic9slc9dhc17dic9",
    "--alg=VANILLA_LSTM --cfg=s8s8s8f32 l1t4mb2sic16",
    "--alg=VANILLA_GRU --cfg=f32u8f32f32 l2t4mb3sic13",
]
PROBLEMS = {
    "f32": FLOATING,
    "bf16": [f"--cfg=bf16 {problem}" for problem in FLOATING],
    "f16": [f"--cfg=f16 {problem}" for problem in FLOATING],
    "int8": INT8,
}

# From tests/backends/emulated/bugs.cpp.
BUGS_INSIDE = {
    "f32": """tanh_off_3e-6 tanh_11_bits_in_tail gate_off_1% hidden_layer_gate_off_0.1%
        cell_off_0.1% stale_state_element state_reset_every_32 peephole_sees_old_cell
        sum_drops_tail_in_last_row tf32_in_first_layer saved_gate_off_0.1% gates_saved_in_f16
        diff_gate_off_0.1% truncated_bptt_16 gradient_misses_one_term nan_between_layers
        first_layer_skipped cached_weights cached_backward_weights cached_bias
        state_carried_between_runs cell_carried_between_runs gradients_cleared_once""",
    "bf16": """stale_state sum_drops_last_term relu_mask_of_other_row first_layer_skipped
        nan_in_gradient_term cached_weights state_carried_between_runs""",
    "f16": "gate_off_30% backward_reads_new_cell gradient_misses_last_row cached_bias",
    "int8": "int8_wraps int8_fixed_scale int8_fixed_shift stale_state cached_weights",
}
BUGS_THAT_NEED_HARD_CASES = """cell_clipped_at_10 cell_clipped_at_50 naive_tanh_of_cell
    tanh_nan_at_0 logistic_nan_at_0 chunks_warm_up_for_64 16_bit_index reverse_starts_in_padding
    truncating_bf16_stores relu_mask_of_other_row_below_f32 first_layer_skipped_if_deep
    absent_state_zeroed_once tanh_ripple_3e-6"""


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On a busy machine, threads that wait for each other take far longer than these problems."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def mutant_of(backend):
    return Mutant(PROGRAM, module_path(backend), seed=1)


def passing_problems(mutant, type_name):
    problems = [problem.split() for problem in PROBLEMS[type_name]]
    assert mutant.screen(problems) == (problems, [])
    return problems


def one_bug_of_each_kind(mutant, type_name):
    forward_only = "^(?!.*(diff_|backward))"  # int8 has no backward pass
    return choose_bugs(mutant, forward_only if type_name == "int8" else "", 1, type_name)


def misses(planted):
    return [describe_miss(each) for each in planted if each.must_be_caught and not each.caught]


@pytest.mark.parametrize(
    ("backend", "type_name"),
    [("onednn", "f32"), ("emulated", "bf16"), ("emulated", "f16"), ("emulated", "int8")],
)
def test_planted_bugs_are_caught(backend, type_name):
    mutant = mutant_of(backend)
    problems = passing_problems(mutant, type_name)
    bugs = one_bug_of_each_kind(mutant, type_name)
    planted = [each for bug in bugs for each in mutant.plant(bug, type_name, problems)]
    assert misses(planted) == []
    assert len({each.bug for each in planted if each.must_be_caught}) >= len(bugs) // 4


def test_relus_kink_hides_no_bug_in_bf16():
    cell = ["--alpha=0", "--cfg=bf16", "--prop=BWD_DW"]
    problems = [[*cell, f"t{steps}mb9sic48slc100"] for steps in range(2, 22)]
    mutant = mutant_of("emulated")
    assert mutant.screen(problems) == (problems, [])
    for kind in ("stray_row", "stray_step", "pair_off_100%"):
        assert misses(mutant.plant(f"{kind}:diff_src_layer", "bf16", problems)) == []


def test_one_draw_of_dense_weights_hides_no_bug():
    dense = ["--fill=random", "--alg=LBR_GRU", "--prop=BWD_DW"]
    problems = [[*dense, f"t4mb{rows}sic130"] for rows in (1, 2, 7, 11)]
    mutant = mutant_of("onednn")
    assert mutant.screen(problems) == (problems, [])
    for bug in ("off_0.1%:dst_layer", "round_tf32:weights_iter", "off_0.1%:diff_weights_layer"):
        assert [each.caught for each in mutant.plant(bug, "f32", problems)] == [True] * 4


@pytest.fixture
def kernel():
    return WrongKernel(PROGRAM, module_path("emulated"), seed=1)


def assert_caught(kernel, bugs, type_name, problems):
    """Each bug is above rounding in one of the problems, and is caught wherever it is."""
    assert kernel.screen(problems) == (problems, [])
    planted = [each for bug in bugs for each in kernel.plant(bug, type_name, problems)]
    assert misses(planted) == []
    assert {each.bug for each in planted if each.must_be_caught} == set(bugs)


@pytest.mark.parametrize("type_name", BUGS_INSIDE)
def test_bugs_inside_the_recurrence_and_across_runs_are_caught(kernel, type_name):
    problems = [problem.split() for problem in PROBLEMS[type_name]]
    assert_caught(kernel, BUGS_INSIDE[type_name].split(), type_name, problems)


def test_a_tanh_whose_error_of_3e_6_has_both_signs_is_caught(kernel):
    problem = ["--alg=VANILLA_LSTM", "--omit=src_iter", "t3mb3sic13"]
    assert_caught(kernel, ["tanh_ripple_3e-6"], "f32", [problem])


@pytest.mark.parametrize(("type_name", "size"), [("f32", "0.1%"), ("bf16", "50%")])
def test_loud_rows_hide_no_bug_in_a_quiet_one(kernel, tmp_path, type_name, size):
    cases = [
        replace(case, loudness=loudness, number=number)
        for number, (case, loudness) in enumerate(
            itertools.product(small_backward_cases(type_name), ["loud_rows", "quiet_row"])
        )
    ]
    for case in cases:
        case.write(tmp_path)
    bugs = [f"last_row_off_{size}", f"last_row_diff_off_{size}", "nan_in_gradient_term"]
    assert_caught(kernel, bugs, type_name, [case.words(tmp_path) for case in cases])


def small_backward_cases(type_name):
    cases = draw_cases(1, range(100), [type_name])
    plain = [case for case in cases if case.loss and case.scale == 1 and case.weights == "pytorch"]
    return [case for case in plain if case.shape.rows in range(2, 8) and case.shape.steps < 9][:3]


@pytest.mark.parametrize("bug", BUGS_THAT_NEED_HARD_CASES.split())
def test_the_ci_batch_reaches(kernel, bug):
    assert kernel.first_catch(bug, ["--batch=ci"])


def test_an_unknown_bug_is_refused(benchrnn):
    run = benchrnn(
        "--backend=mutant", "sic4", BENCHRNN_MUTANT="typo", BENCHRNN_MUTANT_OF=module_path("onednn")
    )
    assert run.status == 2
    assert "'typo' names no bug" in run.errors
