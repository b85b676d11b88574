"""benchrnn against what benchdnn prints for its own batch files."""

import lzma
import re

import pytest

CHECKED = [
    f"test_{cell}_{size}" for cell in ("augru", "gru", "lstm", "rnn") for size in ("ci", "all")
]
LISTED = [*CHECKED, "perf_rnn_cpu", "test_lstm_bfloat16_ymm", "test_rnn_gpu"]


def expected_lines(folder, name):
    with lzma.open(folder / "expected" / f"{name}.xz", "rt") as file:
        return file.read().splitlines()


@pytest.mark.parametrize("batch", LISTED)
def test_listing_is_benchdnns(benchrnn, benchdnn_files, batch):
    run = benchrnn("--mode=L", "--rnn", f"--batch={benchdnn_files}/inputs/{batch}")
    lines = [re.sub(r" \(\d+ ms\)", "", line) for line in run.output.splitlines()]
    assert lines[:-2] == expected_lines(benchdnn_files, f"{batch}.listing")
    assert run.status == 0


@pytest.mark.parametrize("batch", CHECKED)
def test_what_benchdnn_passes_is_passed_but_for_library_bugs(benchrnn, benchdnn_files, batch):
    run = benchrnn(f"--batch={benchdnn_files}/inputs/{batch}", ONEDNN_MAX_CPU_ISA="AVX2")
    expected = expected_lines(benchdnn_files, f"{batch}.verdicts")
    for theirs, ours in zip(expected, run.cases, strict=True):
        is_bug = re.search(r"--cfg=\S*s8(?!.*skip-nonlinear)|BWD_DW.*AUGRU", ours.repro)
        if "Invalid case" in theirs:
            assert ours.remarks.startswith("(Invalid case: "), ours
        elif "SKIPPED" not in theirs or ours.status != "SKIPPED":
            assert ours.status == ("FAILED" if is_bug else "PASSED"), ours


def test_shipped_known_failures_cover_test_lstm_all(benchrnn, benchdnn_files):
    run = benchrnn(
        "--known-failures=known_failures_onednn_3.13.4",
        "--match=--cfg=[^ ]*s8",
        f"--batch={benchdnn_files}/inputs/test_lstm_all",
        ONEDNN_MAX_CPU_ISA="AVX2",
    )
    assert run.status == 0
    assert run.counts["known_failures"] > 1000
    assert "now pass" not in run.output
