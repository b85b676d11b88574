"""A time belongs to correct runs, on a clock that is right."""

import os
import subprocess
import sys

import pytest
from conftest import PROGRAM, read_records

# Around the emulated kernel, which is slow, the work is far more than any copying.
LSTM = ["--fix-times-per-prb=6", "--alg=VANILLA_LSTM", "t20mb16sic64"]


def remarks(run):
    [case] = run.cases
    assert (case.status, run.status, "perf," in run.output) == ("FAILED", 1, False)
    return case.remarks


@pytest.mark.parametrize("copies", [0, 1])
def test_an_honest_kernel_passes_in_every_pass_and_layout(faulty, copies):
    words = ["--mode=CP", "--fix-times-per-prb=3", "--prop=FWD_I,BWD_DW", "--flags=,O"]
    words += ["--cfg=f32,bf16", "--lengths=equal,ragged", "--pad=none,dst+gradients"]
    words += ["--tag=tnc:any:ntc", "--alg=VANILLA_LSTM", "l2t4mb3sic9"]
    run = faulty("none", *words, around="emulated", BENCHRNN_FAULT_COPIES=copies)
    assert (run.statuses, "unchecked" in run.output) == (["PASSED"] * 32, False)


@pytest.mark.parametrize("prop", ["FWD_I", "BWD_DW"])
@pytest.mark.parametrize("honest_runs", [1, 5])
def test_a_kernel_that_stops_working_fails(faulty, prop, honest_runs):
    size = honest_runs + (prop == "BWD_DW")
    run = faulty("lazy", "--mode=CP", f"--prop={prop}", *LSTM, BENCHRNN_FAULT_SIZE=size)
    assert "a timed run did not write" in remarks(run)


@pytest.mark.parametrize(
    ("copies", "reason"), [(0, "another dst_layer than the first"), (1, "after the timed runs")]
)
def test_a_state_carried_only_in_later_runs_fails(faulty, copies, reason):
    variables = {"BENCHRNN_FAULT_SIZE": 3, "BENCHRNN_FAULT_COPIES": copies}
    assert faulty("carried_state", *LSTM, **variables).statuses == ["PASSED"]
    assert reason in remarks(faulty("carried_state", "--mode=CP", *LSTM, **variables))


def test_work_put_off_until_store_fails(faulty):
    words = ["--mode=CP", "--fix-times-per-prb=6", "--alg=VANILLA_LSTM", "t100mb8sic96"]
    run = faulty("deferred", *words, around="emulated", BENCHRNN_FAULT_SIZE=1e-4)
    assert "run() must finish the work" in remarks(run)


@pytest.mark.parametrize("mode", ["CP", "P"])
def test_a_time_below_the_machines_arithmetic_fails(faulty, mode):
    words = [f"--mode={mode}", "--fix-times-per-prb=50", "--alg=VANILLA_LSTM", "t20mb64sic256"]
    run = faulty("lazy", *words, BENCHRNN_FAULT_COPIES=1)
    assert "the machine's arithmetic needs" in remarks(run)


@pytest.mark.parametrize("factor", [1e-3, 0.1, 10, 1e3])
def test_a_clock_that_is_off_fails(faulty, factor):
    run = faulty("skewed_clock", "--mode=P", *LSTM, around="emulated", BENCHRNN_FAULT_SIZE=factor)
    assert "the backend's clock gives" in remarks(run)


def test_a_clock_that_is_right_passes_and_mode_p_says_it_is_unchecked(faulty):
    run = faulty("skewed_clock", "--mode=P", *LSTM, around="emulated", BENCHRNN_FAULT_SIZE=0.9)
    assert (run.status, "1 time is of unchecked runs" in run.output) == (0, True)


def test_a_busy_machine_is_marked_and_calls_no_regression(tmp_path):
    on_one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    words = ["--mode=P", "--backend=emulated", "--against=onednn", "--max-ms-per-prb=100"]
    with subprocess.Popen([*on_one_core, sys.executable, "-c", "while 1: pass"]) as rival:
        try:
            done = subprocess.run(
                [*on_one_core, PROGRAM, *words, "--json=run", *LSTM[1:]],
                cwd=tmp_path,
                capture_output=True,
                text=True,
                check=False,
            )
        finally:
            rival.kill()
    [record] = read_records(tmp_path / "run")
    assert (record["measured"]["time"]["busy"], record["ratio"]["verdict"]) == (True, "unclear")
    assert (done.returncode, "BUSY MACHINE" in done.stdout) == (0, True)
