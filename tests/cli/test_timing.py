"""Timing, with a backend whose clock reports what it is told to."""

import json
import re

import pytest
from conftest import module_path, read_records

LSTM = ["--alg=VANILLA_LSTM", 't10mb10sic100n"net"']


@pytest.fixture
def clocked(faulty):
    def run(seconds, *words):
        return faulty(
            "clock",
            "--fix-times-per-prb=20",
            *words,
            around="emulated",
            BENCHRNN_FAULT_SIZE=seconds,
        )

    return run


def test_the_default_perf_line_is_benchdnns(clocked):
    lines = clocked(0.002, "--mode=P", *LSTM).output.splitlines()
    assert (
        lines[1]
        == "perf,engine,impl,name,prb,Gops,max_ctime,min_time,min_Gflops,avg_time,avg_Gflops"
    )
    assert re.fullmatch(
        r'perf,cpu,emulated:wide,"net",--mode=P .*n"net",0.016,[\d.e-]+,2,8,2,8', lines[2]
    )
    assert lines[3].startswith("time: case 0 median 2 ms (95%: 2 to 2), spread 0.0%, 20 runs")
    assert "total perf: min(ms):2 avg(ms):2" in lines


def test_fields_and_modifiers(clocked):
    template = (
        "--perf-template=%idx%|%prop%|%stag%|%attr%|%Mops%|%+Ktime%|%0Mflops%|%median%|%obytes%"
    )
    run = clocked(0.004, "--mode=P", "--prop=BWD_DW", "--attr-fpmath=tf32", template, *LSTM)
    assert "0|BWD_DW|any:any:any|--attr-fpmath=tf32 |32|0.004|8000|4|369600" in run.output


def test_a_case_that_fails_its_check_is_not_timed(faulty):
    run = faulty(
        "wrong", "--mode=CP", "--max-ms-per-prb=10", "sic4", "t2sic4", BENCHRNN_FAULT_IF="t=2"
    )
    assert (run.statuses, run.output.count("\nperf,cpu,")) == (["PASSED", "FAILED"], 1)


@pytest.mark.parametrize(
    "words", ["--mode=F", "--mode=F --cold-cache=wei", "--mode=F --cold-cache=all --jobs=2"]
)
def test_onednn_is_timed_and_its_samples_kept(benchrnn, tmp_path, words):
    benchrnn(
        *words.split(),
        f"--json={tmp_path}/run.json",
        "--prop=FWD_I,BWD_DW",
        "--alg=LBR_GRU",
        "t3sic32",
    )
    records = read_records(tmp_path / "run.json")
    assert len(records) == 2
    for time in (record["measured"]["time"] for record in records):
        assert (
            0
            < time["min_ms"]
            <= time["low_ms"]
            <= time["median_ms"]
            <= time["high_ms"]
            <= time["max_ms"]
        )
        assert 3 <= len(time["samples_ms"]) <= time["runs"]
    assert records[1]["measured"]["workspace_bytes"] > 0


def test_against_exits_1_on_a_slowdown(clocked):
    # On a busy machine no change is called.
    slow = clocked(0.02, "--mode=P", "--against=emulated", "sic4")
    expected = (0, False) if "BUSY" in slow.output else (1, True)
    assert (slow.status, "ratio: case 0 slower" in slow.output) == expected
    fast = clocked(0.02, "--mode=P", "--against=faulty", "--backend=emulated", "sic4")
    assert (fast.status, "compared:1 faster:1" in fast.output) == (0, "BUSY" not in fast.output)


def test_against_with_nothing_to_compare_is_no_success(benchrnn):
    run = benchrnn(
        "--mode=F", "--backend=emulated", "--against=onednn", "--lengths=ragged", "t2sic4"
    )
    assert (run.status, "has no baseline" in run.output) == (1, True)


def test_compare_stored_runs(benchrnn, clocked, tmp_path):
    for name, seconds in [("old", 0.002), ("same", 0.00201), ("slow", 0.0021)]:
        clocked(seconds, "--mode=P", f"--json={tmp_path}/{name}", "sic4", "sic5")
        text = (tmp_path / name).read_text().replace('"busy":true,', "")
        (tmp_path / name).write_text(text)
    (tmp_path / "busy").write_text(text.replace('"settled"', '"busy":true,"settled"'))

    def compare(*words):
        return benchrnn("--compare", *words, cwd=tmp_path)

    assert (compare("old", "same").status, "same:2" in compare("old", "same").output) == (0, True)
    assert (
        "slower:2 same:0 unclear:0 over_max_slowdown:2 geometric_mean_ratio:1.0500"
        in compare("old", "slow").output
    )
    assert [compare("old", "slow", f"--max-slowdown={limit}").status for limit in (4, 6)] == [1, 0]
    busy = compare("old", "busy")
    assert (busy.status, "slower:0 same:0 unclear:2" in busy.output) == (0, True)
    header, *rest = (tmp_path / "same").read_text().splitlines()
    (tmp_path / "same").write_text(
        "\n".join([json.dumps(json.loads(header) | {"threads": 99}), *rest])
    )
    assert "warning: the threads differ" in compare("old", "same").output


def test_a_verbose_log_gives_back_its_problems(benchrnn, tmp_path):
    problems = [
        "--tag=bac:any:abc --alg=VANILLA_LSTM --direction=concat --with-peephole=true "
        "--with-projection=true --pad=src --omit=dst_iter --attr-fpmath=bf16 "
        "l2t3mb4sic5slc5dhc6dic5",
        "--cfg=f32u8f32u8 --tag=any:any:any --alg=VANILLA_GRU l1t1mb2sic4slc4dhc4dic4",
        "--prop=BWD_DW --tag=abc:any:abc --activation=TANH --flags=O --omit=src_iter+dst_iter "
        "l1t1mb2sic4slc4dhc4dic4",
    ]
    words = [word for problem in [*problems, problems[1]] for word in ["--reset", *problem.split()]]
    log = benchrnn("--mode=R", *words, ONEDNN_VERBOSE="profile", ONEDNN_VERBOSE_TIMESTAMP=1).output
    (tmp_path / "log").write_text(
        "the application's own line, about an rnn\r\n" + log.replace("\n", "\r\n")
    )
    found = [case.repro for case in benchrnn("--mode=L", f"--from-verbose={tmp_path}/log").cases]
    served = problems[2].replace("BWD_DW", "FWD_D").replace(" --flags=O", "")
    served = served.replace(" l1", " --attr-scratchpad=user l1")
    expected = [(problems[0], 1), (problems[1], 2), (served, 1), (problems[2], 1)]
    assert found == [f'--mode=L --rnn {problem}n"calls*{calls}"' for problem, calls in expected]


def test_compare_fails_a_new_run_that_crashed_or_is_cut_short(benchrnn, clocked, faulty, tmp_path):
    clocked(0.001, "--mode=P", f"--json={tmp_path}/old", "sic4")
    faulty("abort", "--mode=P", f"--json={tmp_path}/crashed", "sic4")
    (tmp_path / "cut").write_text("".join((tmp_path / "old").read_text().splitlines(True)[:-1]))
    assert [
        benchrnn("--compare", "old", new, cwd=tmp_path).status for new in ("old", "crashed", "cut")
    ] == [0, 1, 1]


def test_merging_shards_that_compared_nothing_is_no_success(benchrnn, tmp_path):
    words = [
        "--mode=F",
        "--backend=emulated",
        "--against=onednn",
        "--lengths=ragged",
        "sic4",
        "sic5",
    ]
    for number in (1, 2):
        benchrnn(f"--shard={number}/2", f"--json={number}", *words, cwd=tmp_path)
    assert "--against compared no problem" in benchrnn("--merge", "1", "2", cwd=tmp_path).output
    assert benchrnn("--merge", "1", "2", "--fail-on-skip", cwd=tmp_path).status == 2


def test_a_crash_of_the_baseline_is_called_that(faulty):
    run = faulty("abort", "--backend=emulated", "--mode=F", "--against=faulty", "sic4")
    assert (
        run.cases[0].remarks
        == "(crashed: SIGABRT) (in the baseline of --against, in the forward pass)"
    )


def test_a_backend_that_does_not_know_graphs_is_skipped(benchrnn):
    output = benchrnn(
        "--execution-mode=graph", f"--backend={module_path('emulated')}", "sic8"
    ).output
    assert "0:SKIPPED (Case not supported: the backend lacks this --execution-mode)" in output
