"""--known-failures, --fail-on-fixed, and the list that is shipped for oneDNN."""

import pytest

SHIPPED = "--known-failures=known_failures_onednn_3.13.4"
WRONG = ["--prop=BWD_DW", "--activation=TANH", "--omit=src_iter", "t4mb3sic8"]


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        ("--omit=src_iter --prop=bwd_dw t>1", "KNOWN_FAILURE"),
        ("--alg=*RNN,LBR_GRU fails=diff_weights_*", "KNOWN_FAILURE"),
        ("--omit=src_iter t>4", "FAILED"),
        ("sic>2*mb", "KNOWN_FAILURE"),
        ("sic>3*mb", "FAILED"),
        ("--omit=src_iter fails=dst_layer", "FAILED"),
        ("sic%5=3", "KNOWN_FAILURE"),
        ("sic%4>0", "FAILED"),
        ("library=oneDNN*cpu* impl=ref*", "KNOWN_FAILURE"),
        ("library=oneDNN*gpu*", "FAILED"),
        ("--backend=,onednn,*libdnnl* --omit=src_iter*", "KNOWN_FAILURE"),
    ],
)
def test_a_known_failure_must_match_the_case_and_its_fault(benchrnn, tmp_path, pattern, status):
    (tmp_path / "known").write_bytes(f"\ufeff# comment\r\n{pattern} : see #12\r\n".encode())
    run = benchrnn(f"--known-failures={tmp_path}/known", *WRONG)
    assert (run.statuses, run.status) == ([status], int(status == "FAILED"))
    assert ("(see #12)" in run.output) == (status == "KNOWN_FAILURE")


def test_a_known_failure_that_passes_is_reported(benchrnn, tmp_path):
    (tmp_path / "known").write_text("sic=4 : fixed long ago")
    run = benchrnn(f"--known-failures={tmp_path}/known", "sic4", "sic5")
    assert run.output.count("passes, though listed as a known failure: fixed long ago") == 1
    assert run.status == 0
    (tmp_path / "known").write_text("sic=4 sometimes : depends on the threads")
    assert "known" not in benchrnn(f"--known-failures={tmp_path}/known", "sic4").output


@pytest.mark.parametrize(
    "line",
    ["--alg=LSTM : why", "--alg=LBR_GRU", "--algo=x : why", "t>1 fails=dst_layr : why", ": why"],
)
def test_a_bad_known_failure_names_its_line(benchrnn, tmp_path, line):
    (tmp_path / "known").write_text(f"\n{line}\n")
    run = benchrnn(f"--known-failures={tmp_path}/known", "sic4")
    assert (run.status, "known:2: " in run.errors) == (2, True)


def test_fail_on_fixed_fails_only_what_should_always_fail(benchrnn, tmp_path):
    (tmp_path / "known").write_text("sic=4 : fixed long ago\nsic=5 sometimes : rare\nt=4 : still")
    words = [f"--known-failures={tmp_path}/known", "--fail-on-fixed", "sic4", "sic5", "sic6"]
    run = benchrnn(*words, *WRONG)
    assert (run.statuses, run.status) == (["FAILED", "PASSED", "PASSED", "KNOWN_FAILURE"], 1)
    assert "fixed long ago" in run.cases[0].remarks
    assert "needs --known-failures" in benchrnn("--fail-on-fixed", "sic4").errors


def test_a_shipped_bug_still_fails_and_says_what_excuses_it(benchrnn):
    run = benchrnn(*WRONG)
    assert (run.statuses, run.status) == (["FAILED"], 1)
    assert f"(omitting src_iter gives a wrong diff_weights_iter), which {SHIPPED}" in run.output
    assert benchrnn(SHIPPED, *WRONG).statuses == ["KNOWN_FAILURE"]


def test_onednns_bugs_excuse_no_other_library(faulty):
    words = ["--alg=VANILLA_GRU", "--prop=BWD_DW", "mb32sic8slc256"]
    assert faulty("abort", SHIPPED, *words).statuses == ["KNOWN_FAILURE"]
    run = faulty("abort", SHIPPED, *words, around="emulated")
    assert run.statuses == ["FAILED"]
    assert "known bug" not in run.output


@pytest.mark.parametrize(("name", "status"), [("ref*", "KNOWN_FAILURE"), ("brgemm*", "FAILED")])
def test_a_crash_is_matched_by_its_implementation(faulty, tmp_path, name, status):
    (tmp_path / "known").write_text(f"impl={name} fails=crash : why")
    run = faulty("abort", f"--known-failures={tmp_path}/known", "--prop=BWD_DW", "sic4")
    assert run.statuses == [status]
