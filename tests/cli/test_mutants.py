"""The checker catches planted bugs. This is a quick subset of scripts/benchmarks/mutants.py."""

import sys

import pytest
from conftest import PROGRAM, ROOT, module_path

sys.path.insert(0, str(ROOT / "scripts" / "benchmarks"))
from mutants import choose_bugs, describe_miss
from planting import Mutant

LSTM = "--alg=VANILLA_LSTM --with-peephole=true --with-projection=true"
PADDED = "--tag=tnc:any:tnc --pad=src+dst+states+gradients"

# Between them they have every tensor, and two or more of everything.
FLOATING = [
    f"{LSTM} --prop=BWD_DW --direction=concat {PADDED} l2t3mb3sic9slc9dhc17dic9",
    "--alg=VANILLA_RNN --prop=BWD_DW --flags=O l2t4mb2sic13",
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

KNOWN_MISSES = {
    "read_after:src_layer": "a padded tensor's buffer ends with padding, which can be read",
}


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


def one_bug_of_each_kind(mutant, key):
    bugs = choose_bugs(mutant, "", 1, key)
    return [bug for bug in bugs if not bug.startswith("read_after:")]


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


@pytest.mark.parametrize(
    "bug",
    [
        pytest.param(bug, marks=pytest.mark.xfail(reason=reason, strict=True))
        for bug, reason in KNOWN_MISSES.items()
    ],
)
def test_known_misses(bug):
    mutant = mutant_of("onednn")
    assert misses(mutant.plant(bug, "f32", passing_problems(mutant, "f32"))) == []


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


def test_an_unknown_bug_is_refused(benchrnn):
    run = benchrnn(
        "--backend=mutant", "sic4", BENCHRNN_MUTANT="typo", BENCHRNN_MUTANT_OF=module_path("onednn")
    )
    assert run.status == 2
    assert "'typo' names no bug" in run.errors
