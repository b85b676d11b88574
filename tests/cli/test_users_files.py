"""Nothing of the user's is lost or ignored: reports, and text as people paste it."""

import csv
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import PROGRAM, environment, module_path

SIC4 = "l1t1mb2sic4slc4dhc4dic4"
LISTED = "--mode=L --rnn --tag=any:any:any "


@pytest.fixture
def listed(benchrnn, tmp_path):
    def repros(text, *words):
        (tmp_path / "batch").write_text(text)
        run = benchrnn("--mode=L", *words, "--batch=batch", cwd=tmp_path)
        assert run.status == 0, run.errors
        return [case.repro for case in run.cases]

    return repros


@pytest.mark.parametrize("option", ["--json", "--junit"])
@pytest.mark.parametrize(
    "content", [b"\x93NUMPY", b"\n", b'{"type": "notes"}', b'<?xml version="1.0"?><testsuites/>']
)
def test_a_report_replaces_no_other_file(benchrnn, tmp_path, option, content):
    (tmp_path / "mine").write_bytes(content)
    run = benchrnn(f"{option}=mine", "sic4", cwd=tmp_path)
    assert (run.status, "mine is not a report" in run.errors) == (2, True)
    assert (tmp_path / "mine").read_bytes() == content


def test_a_report_replaces_an_empty_file_and_its_own_kind(benchrnn, tmp_path):
    (tmp_path / "a").touch()
    assert [benchrnn("--json=a", "--junit=b", "sic4", cwd=tmp_path).status for _ in "12"] == [0, 0]
    before = (tmp_path / "a").read_text()
    assert benchrnn("--json=a", "--junit=batch/none", "sic5", cwd=tmp_path).status == 2
    assert benchrnn("--junit=a", "sic5", cwd=tmp_path).status == 2
    assert (tmp_path / "a").read_text() == before


@pytest.mark.parametrize("option", ["--json", "--junit"])
def test_a_second_run_on_one_report_refuses(benchrnn, tmp_path, option):
    report = f"{option}={tmp_path}/report"
    variables = environment(BENCHRNN_FAULT="hang", BENCHRNN_MUTANT_OF=module_path("emulated"))
    words = [PROGRAM, report, "--backend=faulty", "l2sic4slc5", "sic4"]
    with subprocess.Popen(words, env=variables, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        second = benchrnn(report, "sic5")
        first.kill()
    assert (second.status, "another run is writing" in second.errors) == (2, True)
    assert benchrnn(report, "sic5").status == 0


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000"])
def test_unusual_spaces_split_words(listed, space):
    assert listed(f'sic4n"a"{space}sic4') == [f'{LISTED}{SIC4}n"a"', LISTED + SIC4]


def test_quotes_keep_spaces(listed):
    repros = listed("""sic4n"my # net" 'sic4nit'\\''s one' sic4n"open sic4""")
    names = [repro.split("dic4")[1] for repro in repros]
    assert names == ["""n"my # net"'""", "nit'\\''s one'", """n"open'""", ""]


def test_a_pasted_line_means_exactly_its_case(benchrnn, listed):
    words = ["--mode=L", "--seed=3", "--alg=LBR_GRU", "--impl=a b", "sic4nit's", 'sic5n"a:b"']
    run = benchrnn(*words, "--reset", "--seed=", "sic6")
    lines = [line for line in run.output.splitlines() if "__REPRO" in line]
    found = listed("\n".join(["--mb=7 --fill=random --seed=9", *lines, "sic4"]))
    assert (len(lines), found[:3]) == (3, [case.repro for case in run.cases])
    assert (
        found[3]
        == "--mode=L --rnn --seed=9 --fill=random --tag=any:any:any l1t1mb7sic4slc4dhc4dic4"
    )


def test_a_pasted_command_stands_by_itself(listed):
    text = "$ ./build/benchdnn --rnn --t=2 \\\n  sic4\n./benchdnn --rnn sic4 # __REPRO: sic9\nsic4"
    assert listed(text) == [LISTED + SIC4.replace("t1", "t2"), LISTED + SIC4, LISTED + SIC4]


def test_known_failures_take_pasted_lines_and_names_with_spaces(faulty, tmp_path):
    line = faulty("wrong", "sic4").output.split("\n====")[0].splitlines()[-1]
    text = (
        f'{line}\n{line.replace("mb2", "mb3")} : mine\nname="my net"\u00a0:\u00a0see __REPRO: x\n'
    )
    (tmp_path / "known").write_text(text)
    words = ["sic4", "mb3sic4", 'sic9n"my net"', "mb4sic4", "--alg=LBR_GRU", "sic4"]
    words += ["--alg=", "--seed=1", "sic4"]
    run = faulty("wrong", f"--known-failures={tmp_path}/known", *words)
    assert run.statuses == ["KNOWN_FAILURE"] * 3 + ["FAILED"] * 3


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("\u2013alg=LBR_GRU", "is a typographic dash"),
        ("\u2014alg=LBR_GRU", "is a typographic dash"),
        ('sic8n"a"\u00a0sic16', "no-break"),
        ("--json=-", "standard output has the case lines"),
        ("--from-verbose=marked", "is UTF-16"),
        ("--from-verbose=unmarked", "is UTF-16"),
        ("--known-failures=dashed", "dashed:1: \u2013alg=LBR_GRU: \u2013 is a typographic dash"),
    ],
)
def test_a_message_names_the_cause(benchrnn, tmp_path, word, advice):
    (tmp_path / "marked").write_text("onednn_verbose,v1\n", encoding="utf-16")
    (tmp_path / "unmarked").write_text("onednn_verbose,v1\n", encoding="utf-16-le")
    (tmp_path / "dashed").write_text("\u2013alg=LBR_GRU : why")
    run = benchrnn(word, "sic4", cwd=tmp_path)
    assert (run.status, advice in run.errors) == (2, True)


def test_a_tilde_is_the_home_folder(benchrnn, tmp_path):
    (tmp_path / "batch").write_text("--dump=~/case sic4")
    assert benchrnn("--json=~/run", "--batch=~/batch", HOME=tmp_path).statuses == ["PASSED"]
    assert {path.name for path in tmp_path.iterdir()} == {"batch", "run", "case"}


@pytest.mark.parametrize("template", ["csv", "def"])
def test_every_field_of_a_csv_line_stays_one_cell_of_text(faulty, template):
    words = ["--mode=P", "--fix-times-per-prb=2", f"--perf-template={template}", "--skip-impl=q,z"]
    words += ["--summary=impl-csv", "--attr-fpmath=tf32", 'sic4n"net"']
    lines = faulty("none", *words, BENCHRNN_FAULT_NAME='=a,"b"\nc').output.splitlines()
    header, row = csv.reader((line for line in lines if line.startswith("perf,")), strict=True)
    cells = dict(zip(header, row, strict=True))
    assert (cells["impl"], cells["name"]) == ("""'=a,"b" c""", "net")
    assert not any(cell.startswith(tuple("=+-@")) for cell in row)
    [summary] = csv.reader(line for line in lines if line.startswith("benchdnn_summary"))
    assert summary[2:] == ["""'=a,"b" c:1"""]


def test_junit_is_well_formed_for_any_name_and_names_repeats_apart(faulty, tmp_path):
    words = [f"--junit={tmp_path}/run.xml", "--repeats-per-prb=3", "sic4n\uffff]]>&\ufffe"]
    faulty("wrong", *words)
    names = [case.get("name") for case in ElementTree.parse(tmp_path / "run.xml").iter("testcase")]
    assert len(set(names)) == 3


def test_a_log_with_carriage_returns_alone_keeps_every_problem(benchrnn, tmp_path):
    log = benchrnn("--mode=R", "sic4", "sic5", ONEDNN_VERBOSE="profile").output
    (tmp_path / "log").write_bytes(log.replace("\n", "\r").encode())
    assert benchrnn("--mode=L", f"--from-verbose={tmp_path}/log").counts["listed"] == 2
