"""JSON, JUnit and shards."""

import csv
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from conftest import PROGRAM, ROOT, read_records

WRONG = ["--prop=BWD_DW", "--activation=TANH", "--omit=src_iter", "t4mb3sic8"]
NAME = "=1+1,\"<script>&'é"


def test_json_has_a_header_and_a_record_for_each_case(benchrnn, tmp_path):
    benchrnn("--seed=7", "sic4", "l2sic4slc5", *WRONG, f"--json={tmp_path}/run.json")
    [header] = read_records(tmp_path / "run.json", "header")
    assert (header["schema"], header["seed"], header["cases"]) == (1, 7, 3)
    assert header["libraries"][0].startswith("oneDNN 3.")
    passed, skipped, failed = read_records(tmp_path / "run.json")
    assert (passed["status"], skipped["status"], failed["status"]) == (
        "PASSED",
        "SKIPPED",
        "FAILED",
    )
    assert 0 < passed["error_ratio"] < 1 < failed["error_ratio"]
    assert failed["wrong_tensors"][0]["tensor"] == "diff_weights_iter"


def test_junit_counts_and_explains(benchrnn, tmp_path):
    benchrnn("sic4", "l2sic4slc5", *WRONG, f"--junit={tmp_path}/run.xml")
    suite = ElementTree.parse(tmp_path / "run.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "allowed error" in suite.find("testcase/failure").text


def test_a_name_stays_text_in_every_report(benchrnn, tmp_path):
    reports = [f"--json={tmp_path}/run.json", f"--junit={tmp_path}/run.xml"]
    run = benchrnn(
        *reports, "--mode=CP", "--fix-times-per-prb=2", "--perf-template=csv", f"sic4n{NAME}"
    )
    assert read_records(tmp_path / "run.json")[0]["name"] == NAME
    assert '"<script>&' in ElementTree.parse(tmp_path / "run.xml").find(".//testcase").get("name")
    header, row = csv.reader(line for line in run.output.splitlines() if line.startswith("perf,"))
    assert dict(zip(header, row, strict=True))["name"] == "'" + NAME
    page = tmp_path / "run.html"
    subprocess.run(
        [sys.executable, ROOT / "scripts/report.py", tmp_path / "run.json", "-o", page], check=True
    )
    assert "&lt;script&gt;" in page.read_text()
    assert "<script" not in page.read_text()


@pytest.mark.parametrize("option", ["--json", "--junit"])
@pytest.mark.parametrize("path", ["/dev/full", "/no/such/folder/report"])
def test_a_report_that_cannot_be_written_stops_the_run_before_it_starts(benchrnn, option, path):
    run = benchrnn(f"{option}={path}", "sic4")
    assert (run.status, run.output) == (2, "")
    assert f"cannot write {path}" in run.errors


@pytest.mark.parametrize(
    "sink", ["--json=report >/dev/null", "--junit=report >/dev/null", ">report"]
)
def test_a_disk_that_fills_is_never_a_success(tmp_path, sink):
    command = f"ulimit -f 64; {PROGRAM} --backend=emulated --repeats-per-prb=1500 sic1 {sink}"
    done = subprocess.run(
        ["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)


def test_a_report_does_not_replace_an_input(benchrnn, tmp_path):
    (tmp_path / "batch").write_text("sic4")
    assert benchrnn("--batch=batch", "--json=./batch", cwd=tmp_path).status == 2
    assert (tmp_path / "batch").read_text() == "sic4"


@pytest.mark.parametrize("count", [1, 3, 7])
def test_shards_partition_the_batch(benchrnn, count):
    words = ["--mode=I", "--backend=emulated", "--batch=smoke", "--batch=models"]
    shards = [benchrnn(f"--shard={number}/{count}", *words).cases for number in range(1, count + 1)]
    joined = sorted((case for shard in shards for case in shard), key=lambda case: case.index)
    assert joined == benchrnn(*words).cases


def test_merge_gives_one_verdict_and_notices_what_is_missing(benchrnn, tmp_path):
    for number in (1, 2, 3):
        benchrnn(
            f"--shard={number}/3", f"--json={number}.json", "--mb=1,2,3,4,5,6", "sic4", cwd=tmp_path
        )
    benchrnn("--shard=2/3", "--json=other.json", "--mb=1,2,3,4,5,6", "sic5", cwd=tmp_path)

    def merge(*files):
        return benchrnn("--merge", *files, cwd=tmp_path)

    whole = merge("3.json", "1.json", "2.json", "--json=all.json")
    assert (whole.status, whole.counts["passed"]) == (0, 6)
    assert merge("all.json").status == 0
    partial = merge("1.json", "3.json")
    assert (partial.status, "shard 2 of 3 is missing" in partial.output) == (1, True)
    assert "a second time" in merge("1.json", "1.json").errors
    assert "not shards of one run" in merge("1.json", "other.json").errors
    lines = (tmp_path / "2.json").read_text().splitlines(keepends=True)
    (tmp_path / "2.json").write_text("".join(lines[:2]))
    assert "2.json did not finish" in merge("1.json", "2.json", "3.json").output
