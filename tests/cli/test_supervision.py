"""A run ends with a verdict for each case, whatever the backend does."""

import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import PROGRAM, environment, module_path, read_records

MANY = ["--l=1,2,3,4", "--t=1,2,3,4,5", "--mb=" + ",".join(map(str, range(1, 26)))]


def start(*words, fault="chatter", **options):
    variables = environment(BENCHRNN_FAULT=fault, BENCHRNN_MUTANT_OF=module_path("emulated"))
    return subprocess.Popen([PROGRAM, *words], env=variables, text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def workers_of(process):
    return [
        int(pid)
        for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


@pytest.mark.parametrize(
    ("fault", "remarks"),
    [
        ("abort", "(crashed: SIGABRT) (in the backend, in the forward pass)"),
        ("kill", "(crashed: SIGKILL) (in the backend, in the forward pass, perhaps out of memory)"),
        ("exit", "(crashed: exit status"),
        ("segv", "(crashed: "),
        ("broken", "(backend: "),
    ],
)
def test_a_fault_fails_one_case_and_the_batch_goes_on(faulty, fault, remarks):
    run = faulty(fault, "sic4", "--backend=emulated", "sic4", "sic5", around="emulated")
    assert (run.statuses, run.status) == (["FAILED", "PASSED", "PASSED"], 1)
    assert run.cases[0].remarks.startswith(remarks)


def test_a_hang_fails_its_case_and_the_batch_goes_on(faulty):
    run = faulty("hang", "--timeout=0.2", "sic4", "sic5", around="emulated")
    assert (run.statuses, run.status) == (["FAILED"] * 2, 1)
    assert run.cases[1].remarks.startswith("(timed out: no progress for 0.2 s)")


def test_every_case_has_one_record_among_random_faults(faulty, tmp_path):
    problems = [f"sic{channels}" for channels in range(1, 21)]
    words = ["--jobs=3", f"--json={tmp_path}/run.json", *MANY, *problems]
    run = faulty("mixed", *words, around="emulated", BENCHRNN_FAULT_RATE=0.004)
    records = read_records(tmp_path / "run.json")
    assert [record["index"] for record in records] == list(range(10_000))
    faults = {record["faults"][0] for record in records if record["status"] != "PASSED"}
    assert faults == {"crash"}
    assert 10 < run.counts["failed"] < 100


def test_no_worker_outlives_a_killed_supervisor():
    with start("--backend=faulty", "--jobs=2", "sic4", "sic5", fault="hang") as process:
        workers = wait_for(lambda: len(workers_of(process)) == 2 and workers_of(process))
        process.kill()

    def is_gone(pid):
        try:
            return ") Z" in Path(f"/proc/{pid}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_for(lambda: all(map(is_gone, workers)))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_reports_and_resumes(faulty, tmp_path, interruption):
    report = tmp_path / "run.json"
    words = [
        f"--json={report}",
        f"--junit={tmp_path}/run.xml",
        "l2sic4slc5",
        "l3sic4slc5",
        "sic4",
        "sic5",
    ]
    with start(
        "--backend=faulty", *words, fault="hang", stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        wait_for(lambda: report.exists() and report.read_text().count("\n") == 3)
        os.killpg(process.pid, interruption)
        assert "tests:2 passed:0 skipped:2" in process.communicate()[0]
    assert process.returncode == 128 + interruption
    assert ElementTree.parse(tmp_path / "run.xml").find("testsuite").get("errors") == "1"
    assert not read_records(report, "end")

    with report.open("a") as file:
        file.write('{"type":"case","index":2,"sta')
    run = faulty("chatter", "--resume", *words, around="emulated")
    assert ([case.index for case in run.cases], run.counts["tests"], run.status) == ([2, 3], 4, 0)
    assert [record["index"] for record in read_records(report)] == [0, 1, 2, 3]
    assert ElementTree.parse(tmp_path / "run.xml").find("testsuite").get("tests") == "4"


def test_resume_keeps_earlier_failures_and_refuses_other_cases(benchrnn, tmp_path):
    report = f"--json={tmp_path}/run.json"
    assert benchrnn(report, "--activation=UNDEF", "sic4").status == 1
    assert benchrnn(report, "--resume", "--activation=UNDEF", "sic4").status == 1
    before = (tmp_path / "run.json").read_text()
    assert "holds a run of other cases" in benchrnn(report, "--resume", "sic5").errors
    assert (tmp_path / "run.json").read_text() == before


def test_jobs_keep_the_order_and_the_verdicts(benchrnn):
    words = ["--backend=emulated", "--random=150"]
    alone = benchrnn(*words).cases
    assert (len(alone), benchrnn("--jobs=4", *words).cases) == (150, alone)


def test_a_closed_pipe_ends_the_run_quietly():
    with start(
        "--mode=L", "--random=100000", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGPIPE


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_progress_and_colour(no_color, is_coloured):
    ours, theirs = pty.openpty()
    subprocess.run(
        [PROGRAM, "sic4"],
        stdout=theirs,
        env=environment(NO_COLOR=no_color, TERM="xterm"),
        check=True,
    )
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "] 0%, 0 failed" in shown
    assert ("\x1b[32mPASSED" in shown) == is_coloured


@pytest.mark.parametrize(
    "change",
    [
        "--fail-on-skip",
        "--fail-on-mistrust",
        "--start=1",
        "--known-failures=known_failures_onednn_3.13.4",
        "module",
        "data",
    ],
)
def test_resume_refuses_verdicts_that_may_no_longer_hold(benchrnn, tmp_path, change):
    shutil.copy(module_path("emulated"), tmp_path / "mine.so")
    np.save(tmp_path / "bias.npy", np.ones((1, 1, 1, 4)))
    words = ["--json=run.json", "--resume", "--backend=./mine.so", "--data=.", "sic4"]
    assert [benchrnn(*words, cwd=tmp_path).status for _ in range(2)] == [0, 0]
    if change == "module":
        (tmp_path / "mine.so").write_bytes(module_path("emulated").read_bytes() + b"\0")
    elif change == "data":
        np.save(tmp_path / "bias.npy", np.zeros((1, 1, 1, 4)))
    else:
        words.insert(0, change)
    assert "--resume needs the same" in benchrnn(*words, cwd=tmp_path).errors


def test_a_group_is_set_up_and_run_on_many_threads(benchrnn):
    # Repeats are compiled at once, so the helper threads run ahead of the one that creates them.
    words = ["--prop=FWD_I,BWD_DW", "--repeats-per-prb=100"]
    run = benchrnn(*words, "sic3", "sic9", OMP_NUM_THREADS=12)
    assert run.statuses == ["PASSED"] * 400
