"""The oneDNN backend: its threads, its limits, and how it fits into benchdnn's place."""

import ctypes.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, read_records

# Other builds of libdnnl, such as threadpool, TBB and older ones, separated by colons.
BUILDS = ["onednn", *filter(None, os.environ.get("ONEDNN_BUILDS", "").split(":"))]


@pytest.mark.parametrize("build", BUILDS)
def test_smoke_passes(benchrnn, build):
    known = "--known-failures=known_failures_onednn_3.13.4"
    run = benchrnn(f"--backend={build}", known, "--batch=smoke")
    assert run.status == 0
    assert run.counts["passed"] > 50


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    ("words", "threads"), [([], 6), (["--jobs=2"], 3), (["--ctx-init=5", "--ctx-exe=5"], 5)]
)
def test_the_report_has_the_threads_that_the_library_counts(
    benchrnn, tmp_path, build, words, threads
):
    words = [f"--backend={build}", f"--json={tmp_path}/run.json", *words, "sic4", "sic5"]
    run = benchrnn(*words, OMP_NUM_THREADS=6, ONEDNN_VERBOSE=1)
    assert set(re.findall(r"nthr:(\d+)", run.output)) == {str(threads)}
    records = read_records(tmp_path / "run.json")
    assert [record["measured"]["threads"] for record in records] == [threads] * 2


def test_a_kernel_that_the_cache_shares_between_layouts_gets_its_own_scratchpad(benchrnn):
    words = "--prop=BWD_DW --tag=tnc:any:ntc --stack=joined --attr-scratchpad=user"
    assert benchrnn(*words.split(), "l3t129mb1sic16slc38").statuses == ["PASSED"]


def test_a_crash_prints_the_librarys_functions(benchrnn, tmp_path):
    words = ["--alg=VANILLA_LSTM", "--prop=BWD_DW", "--tag=ntc:any:tnc", "l1t3mb4sic16"]
    run = benchrnn(f"--json={tmp_path}/run.json", *words)
    assert re.search(r"^\[backtrace\] .*dnnl::impl::.*\(libdnnl", run.output, re.MULTILINE)
    assert any("gemm" in line for line in read_records(tmp_path / "run.json")[0]["backtrace"])


def test_a_preloaded_allocator_serves_and_the_librarys_memory_stays_guarded(benchrnn):
    if b"__asan_init" in PROGRAM.read_bytes():
        pytest.skip("AddressSanitizer must be the only allocator")
    installed = Path(sys.prefix, "lib", "libjemalloc.so.2")
    jemalloc = installed if installed.exists() else ctypes.util.find_library("jemalloc")
    assert jemalloc, "jemalloc is not installed"
    words = ["--alg=VANILLA_GRU", "--prop=BWD_DW", "l2t3mb5sic17", "mb32sic8slc256"]
    run = benchrnn(*words, LD_PRELOAD=jemalloc)
    assert (run.statuses, run.errors) == (["PASSED", "FAILED"], "")
    assert "in the backend" in run.cases[1].remarks


@pytest.mark.parametrize(
    "words",
    [
        "--prop=BWD_DW --tag=tnc:ldigo:tnc",
        "--cfg=u8u8u8u8 --alg=VANILLA_LSTM --tag=tnc:any:tnc --pad=states",
    ],
)
def test_what_the_library_can_do_is_not_skipped(benchrnn, words):
    assert benchrnn(*words.split(), "t2mb3sic8").statuses == ["PASSED"]


def test_the_command_of_onednns_ctest_prints_each_verdict_after_a_run_line(benchrnn):
    words = ["--mode=C", "--mode-modifier=P", "-v1", "--engine=cpu", "--rnn"]
    defaults = ["--attr-acc-mode=strict", "--memory-kind=usm", "--num-streams=1"]
    run = benchrnn(*words, *defaults, "sic4", "l2sic4slc5", "--activation=UNDEF", "sic4")
    found = re.findall(r"^run: (--.*)\n\d+:([A-Z_]+)", run.output, re.MULTILINE)
    assert found == [(case.repro, case.status) for case in run.cases]
    assert len(found) == 3


def test_a_cold_tlb_is_timed_and_kept_in_the_repro_line(benchrnn):
    run = benchrnn("--mode=P", "--fix-times-per-prb=3", "--cold-cache=all+tlb:1M", "sic4")
    assert re.search(r"^perf,cpu,.* --cold-cache=all\+tlb:1M ", run.output, re.MULTILINE)
    assert "such as 64M" in benchrnn("--mode=P", "--cold-cache=all+tlb:1", "sic4").errors


def test_a_verbose_log_keeps_its_engine_unless_one_is_given(benchrnn, tmp_path):
    log = benchrnn("--mode=R", "sic4", ONEDNN_VERBOSE="profile").output
    (tmp_path / "log").write_text(log + log.replace(",exec,cpu,", ",exec,gpu:1,"))

    def engines(*words):
        cases = benchrnn("--mode=L", *words, f"--from-verbose={tmp_path}/log").cases
        return [re.findall(r"--engine=(\S+)", case.repro) for case in cases]

    assert engines() == [[], ["gpu:1"]]
    assert engines("--engine=gpu:2") == [["gpu:2"], ["gpu:2"]]


NEED_AVX512 = {"gru_misreads_16_bit_bias", "projection_in_16_bits_is_accepted"}


@pytest.mark.parametrize("name", sorted(p.stem for p in ROOT.glob("tests/onednn_bugs/*.cpp")))
def test_each_documented_bug_is_still_in_the_library(benchrnn, name):
    assert f"`{name}.cpp`" in (ROOT / "docs" / "onednn-bugs.md").read_text()
    if not (PROGRAM.parent / "onednn_bugs").exists():
        pytest.skip("a build with sanitizers leaves these programs out")
    if name in NEED_AVX512 and not re.search("avx512|avx10", benchrnn("--version").output):
        pytest.skip("needs AVX-512")
    program = PROGRAM.parent / "onednn_bugs" / name
    assert subprocess.run([program], capture_output=True, check=False).returncode == 1
