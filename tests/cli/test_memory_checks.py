"""The checks of docs/memory-checks.md."""

import platform

import pytest
from conftest import read_records

SMALL, LARGE = "t3mb5sic17", "t64mb65sic16slc250"
LARGEST_BYTES = 64 * 65 * 250 * 4
# The cases that have a decoy. The last two have one set of buffers.
SIZES = {
    "small": [SMALL],
    "large and rerun": ["--rerun=always", LARGE],
    "large": [LARGE],
    "large and timed": ["--mode=CP", "--fix-times-per-prb=1", LARGE],
}
DISTANCES = [sign * size for size in (1, 600, 5000, LARGEST_BYTES) for sign in (1, -1)]


@pytest.mark.parametrize("problem", [SMALL, LARGE])
@pytest.mark.parametrize("access", ["stray_read", "stray_write"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_a_stray_access_is_caught_at_any_distance(faulty, problem, access, distance):
    words = [problem, "--backend=emulated", "--mb=1,2,3", "sic4"]
    run = faulty(access, *words, BENCHRNN_FAULT_SIZE=distance)
    assert run.statuses == ["FAILED", "PASSED", "PASSED", "PASSED"]
    assert "src_layer" in run.cases[0].remarks


@pytest.mark.parametrize("distance", [-1, -600, -3000])
def test_a_single_run_catches_a_write_at_the_unguarded_end(faulty, distance):
    run = faulty("stray_write", "--rerun=never", SMALL, BENCHRNN_FAULT_SIZE=distance)
    assert [case.remarks for case in run.cases] == ["(src_layer was written out of bounds)"]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("copies", [0, 1])
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("none", "PASSED"),
        ("cached_weights", "FAILED"),
        ("packed_weights", "FAILED"),
        ("carried_state", "FAILED"),
        ("first_run_wrong", "FAILED"),
    ],
)
def test_what_is_kept_from_a_load_or_a_run_shows(faulty, size, copies, fault, status):
    words = ["--prop=FWD_I,BWD_DW", "--alg=LBR_GRU", *SIZES[size]]
    assert faulty(fault, *words, BENCHRNN_FAULT_COPIES=copies).statuses == [status] * 2


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("copies", "flags"), [(0, ""), (0, "O"), (1, "O")])
def test_a_gradient_carried_between_runs_shows(faulty, size, copies, flags):
    words = ["--prop=BWD_DW", f"--flags={flags}", *SIZES[size]]
    run = faulty("carried_gradient", *words, BENCHRNN_FAULT_COPIES=copies)
    assert (run.statuses, "diff_src_layer" in run.cases[0].remarks) == (["FAILED"], True)


def test_a_stateless_backend_runs_a_large_case_once(benchrnn, faulty):
    def runs(run):
        return run.output.count(",exec,cpu,rnn,")

    assert runs(benchrnn(LARGE, ONEDNN_VERBOSE=1)) == (1 if platform.machine() == "x86_64" else 3)
    assert runs(faulty("none", LARGE, ONEDNN_VERBOSE=1)) == 3


def test_a_failure_says_if_a_new_primitive_is_right(faulty):
    hint = "is right when a new primitive runs it once"
    assert faulty("cached_weights", "t3sic8", "t4sic8").output.count(hint) == 2
    run = faulty("wrong", "t3sic8")
    assert (run.statuses, hint in run.output) == (["FAILED"], False)


def test_the_decoy_is_gone_before_the_checked_run(benchrnn, tmp_path):
    words = ["--backend=emulated", "--cfg=f32,bf16,u8u8u8u8", "--alg=VANILLA_LSTM", "t3mb3sic5"]
    benchrnn("--rerun=never", *words, "--rerun=small", *words, "--json=run", cwd=tmp_path)
    ratios = [record.get("error_ratio") for record in read_records(tmp_path / "run")]
    assert (len(ratios), ratios[:3]) == (6, ratios[3:])


@pytest.mark.parametrize("problems", ["--mb=5", "--mb=1,2,3"])
@pytest.mark.parametrize(("threads", "status"), [(3, "FAILED"), (1, "PASSED")])
def test_only_results_on_all_the_threads_are_judged(faulty, problems, threads, status):
    words = ["--prop=FWD_I,BWD_DW", problems, SMALL]
    run = faulty("wrong_on_threads", *words, OMP_NUM_THREADS=3, BENCHRNN_FAULT_SIZE=threads)
    assert set(run.statuses) == {status}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN is reentrant only on x86")
@pytest.mark.parametrize(("rerun", "runs"), [("small", 6), ("always", 4)])
def test_load_3_is_made_again_if_one_thread_gives_other_bits(faulty, rerun, runs):
    variables = {"OMP_NUM_THREADS": 2, "BENCHRNN_FAULT_SIZE": 1, "ONEDNN_VERBOSE": 1}
    run = faulty("wrong_on_threads", f"--rerun={rerun}", SMALL, **variables)
    assert run.output.count(",exec,cpu,rnn,") == runs
