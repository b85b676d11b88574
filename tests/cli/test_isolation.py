"""What a backend does to its process touches no other case."""

import re
import subprocess

import pytest
from conftest import PROGRAM, Run, environment, module_path


@pytest.mark.parametrize("mode", ["C", "CP"])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("rounding", "changed the rounding mode"),
        ("rounding_in_threads", "changed the rounding mode in another thread"),
        ("traps", "unmasked floating-point exceptions"),
        ("denormals", "changed the denormal mode"),
    ],
)
def test_a_changed_float_mode_fails_that_case_alone(faulty, mode, fault, reason):
    words = [f"--mode={mode}", "--fix-times-per-prb=2", "--alg=VANILLA_LSTM", "--t=1,2,3,4", "sic9"]
    run = faulty(fault, *words, BENCHRNN_FAULT_IF="t=2", OMP_NUM_THREADS=2)
    assert run.statuses == ["PASSED", "FAILED", "PASSED", "PASSED"]
    assert run.cases[1].remarks == f"(the backend {reason})"


def limited(kilobytes, *words, **variables):
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("AddressSanitizer cannot run under ulimit -v")
    done = subprocess.run(
        ["bash", "-c", f'ulimit -v {kilobytes}; exec "$@"', "-", PROGRAM, *words],
        env=environment(OMP_NUM_THREADS=1, **variables),
        capture_output=True,
        text=True,
        check=False,
    )
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("problem", ["sic4", "t64mb64sic16slc250"])
def test_a_worker_that_has_leaked_is_replaced(problem):
    variables = {"BENCHRNN_FAULT": "leak", "BENCHRNN_MUTANT_OF": module_path("emulated")}
    words = ["--backend=faulty", "--repeats-per-prb=4", problem, "--repeats-per-prb=1", "--mode=R"]
    run = limited(500_000, *words, "t1mb6000sic1slc10000", **variables, BENCHRNN_FAULT_SIZE=1e8)
    assert run.statuses == ["PASSED"] * 4 + ["EXECUTED"]


@pytest.mark.parametrize("checks", ["true", "false"])
def test_running_out_of_memory_is_a_skip_with_its_size(checks):
    words = [f"--mem-check={checks}", "--alg=VANILLA_LSTM", "--prop=BWD_DW"]
    run = limited(500_000, *words, "t1000000mb1sic8", "sic8")
    assert (run.statuses, run.status) == (["SKIPPED", "PASSED"], 0)
    assert re.match(r"\(Not enough RAM: needs \S+ GB", run.cases[0].remarks)


def test_a_librarys_caches_fail_no_case():
    channels = [f"sic{count}" for count in range(1, 81)]
    run = limited(300_000, "--alg=VANILLA_LSTM,LBR_GRU", *channels)
    assert (run.counts["passed"], run.status) == (160, 0)


def test_guards_fit_under_a_limit_on_address_space():
    run = limited(400_000, "--backend=emulated", "--prop=BWD_DW", "--repeats-per-prb=200", "sic4")
    assert (run.counts["passed"], "note:" in run.output) == (200, False)
