"""JSON, JUnit and shards."""

import csv
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import PROGRAM, ROOT, read_records

THREE = ["sic4", "l2sic4slc5", "t4sic8"]  # with the fault at t=4: passed, skipped and failed
NAME = "=1+1,\"<script>&'é"


def test_json_has_a_header_and_a_record_for_each_case(faulty, tmp_path):
    faulty("wrong", "--seed=7", *THREE, f"--json={tmp_path}/run.json", BENCHRNN_FAULT_IF="t=4")
    [header] = read_records(tmp_path / "run.json", "header")
    assert (header["schema"], header["seed"], header["cases"]) == (1, 7, 3)
    assert "oneDNN 3." in header["libraries"][0]
    passed, skipped, failed = read_records(tmp_path / "run.json")
    assert (passed["status"], skipped["status"], failed["status"]) == (
        "PASSED",
        "SKIPPED",
        "FAILED",
    )
    assert 0 < passed["error_ratio"] < 1 < failed["error_ratio"]
    assert failed["wrong_tensors"][0]["tensor"] == "dst_layer"


def test_junit_counts_and_explains(faulty, tmp_path):
    faulty("wrong", *THREE, f"--junit={tmp_path}/run.xml", BENCHRNN_FAULT_IF="t=4")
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
    assert len(joined) > 20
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


def test_a_run_that_checked_nothing_says_so_and_fails_under_fail_on_skip(benchrnn, tmp_path):
    invalid = ["l2sic4slc5", "l2sic4slc6"]
    run = benchrnn(*invalid)
    assert (run.status, "nothing was checked" in run.output) == (0, True)
    assert benchrnn("--fail-on-skip", *invalid).status == 1
    run = benchrnn("--fail-on-skip", *invalid, "sic4")
    assert (run.status, "nothing was checked" in run.output) == (0, False)
    for part in (1, 2):
        shard = [f"--shard={part}/2", f"--json={part}", "--fail-on-skip"]
        assert benchrnn(*shard, *invalid, cwd=tmp_path).status == 0
    assert benchrnn("--merge", "1", "2", cwd=tmp_path).status == 1


def test_fail_on_mistrust(benchrnn, tmp_path):
    # The hidden layer's states overflow f16.
    np.save(tmp_path / "weights_iter.npy", np.full((2, 1, 8, 1, 8), 100.0))
    words = ["--backend=emulated", f"--data={tmp_path}", "--cfg=f16", "l2t20sic8"]
    assert (benchrnn(*words).statuses, benchrnn(*words).status) == (["MISTRUSTED"], 0)
    run = benchrnn(*words, "--fail-on-mistrust")
    assert (run.statuses, run.status) == (["FAILED"], 1)
    assert run.cases[0].remarks.startswith("(mistrusted: ")


def test_only_the_first_few_failures_of_a_kind_are_detailed(faulty):
    words = ["--alg=VANILLA_RNN,LBR_GRU", "--repeats-per-prb=50", "sic4"]
    run = faulty("wrong", *words)
    assert (run.counts["failed"], run.output.count("elements are off")) == (100, 6)
    assert run.output.count("no more detail is printed") == 2
    assert faulty("wrong", "-v1", *words).output.count("elements are off") == 100


def test_a_report_of_the_first_release_still_opens(benchrnn, tmp_path):
    old = ROOT / "tests/cli/report_0.1.0.json"
    merged = benchrnn("--merge", old, "--json=merged", cwd=tmp_path)
    assert (merged.status, merged.counts["tests"]) == (0, 3)
    assert re.search(r"^ +1  Not enough RAM$", merged.output, re.MULTILINE)
    assert "1 known failure now passes" in merged.output
    benchrnn("--mode=F", "--seed=5", "--json=new", "sic4", "sic8nit's a b", cwd=tmp_path)
    for earlier in (old, "merged"):
        assert "compared:2 " in benchrnn("--compare", earlier, "new", cwd=tmp_path).output


def test_the_page_explains_each_verdict_and_labels_its_axes(faulty, tmp_path):
    def page_of(*words):
        faulty("wrong", *words, "--json=run", cwd=tmp_path, BENCHRNN_FAULT_IF="t>3")
        assert make_page("page") == 0
        return (tmp_path / "page").read_text()

    def make_page(name):
        command = [sys.executable, ROOT / "scripts/report.py", "run", "-o", name]
        return subprocess.run(command, cwd=tmp_path, check=False).returncode

    (tmp_path / "known").write_text("t=4 : see <bug> 12")
    page = page_of("--known-failures=known", *THREE)
    assert ("see &lt;bug&gt; 12" in page, 'class="bad"' in page) == (True, False)
    assert "Invalid case: l&gt;1" in page
    assert re.findall(r"<text[^>]*>([^<]*)", page) == ["0.001", "0.01", "0.1", "1"]
    page = page_of("--shrink", "--mode=CP", "--fix-times-per-prb=9", "--against=onednn", *THREE)
    assert re.search(r"l1t4mb1sic1.*dst_layer, step 0, row 0, channel 0: expected", page)
    assert page.count('class="axis"') == 3
    assert (make_page("known"), (tmp_path / "known").read_text()) == (2, "t=4 : see <bug> 12")
