"""Options, descriptors and batch files."""

import subprocess

import pytest
from conftest import PROGRAM
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture(scope="session")
def listed(benchrnn):
    def repros(*words, **keywords):
        run = benchrnn("--mode=L", *words, **keywords)
        assert run.status == 0, run.errors
        lines = [case.repro for case in run.cases]
        return [
            line.replace("--mode=L --rnn ", "").replace("--tag=any:any:any ", "") for line in lines
        ]

    return repros


SIC4 = "l1t1mb2sic4slc4dhc4dic4"


def test_an_option_holds_until_it_is_set_again_or_reset(listed):
    words = "--seed=3 --alg=lbr_gru sic4 --alg= sic4 --with-peephole=1 --mb=7 sic4 --reset sic4"
    assert listed(*words.split()) == [
        f"--seed=3 --alg=LBR_GRU {SIC4}",
        f"--seed=3 {SIC4}",
        "--seed=3 --with-peephole=true l1t1mb7sic4slc4dhc4dic4",
        f"--seed=3 {SIC4}",
    ]


def test_match_start_and_repeats(benchrnn):
    run = benchrnn(
        "--match=GRU", "--start=1", "--repeats-per-prb=2", "--alg=VANILLA_RNN,LBR_GRU", "sic4"
    )
    assert [(case.status, "LBR_GRU" in case.repro) for case in run.cases] == [
        ("SKIPPED", True),
        ("PASSED", True),
    ]


CLEAN = "# comment\n--alg=VANILLA_LSTM,\\\n   LBR_GRU # why\n--mb=3 sic4\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\t"),
        CLEAN.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "tabs", "no final newline"],
)
def test_a_batch_file_as_editors_save_it(listed, tmp_path, text):
    (tmp_path / "batch").write_bytes(text.encode())
    assert listed(f"--batch={tmp_path}/batch") == [
        f"--alg={cell} l1t1mb3sic4slc4dhc4dic4" for cell in ("VANILLA_LSTM", "LBR_GRU")
    ]


def test_a_nested_batch_is_found_beside_its_caller_and_shares_its_state(listed, tmp_path):
    (tmp_path / "outer").write_text("--mb=5 --batch=inner sic4")
    (tmp_path / "inner").write_text("--t=2")
    assert listed(f"--batch={tmp_path}/outer") == ["l1t2mb5sic4slc4dhc4dic4"]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--alg=LSTM sic4", "'LSTM' is not one of VANILLA_RNN, VANILLA_LSTM"),
        ("--direction=bidir sic4", "left2right, right2left, concat, sum"),
        ("--l=abc sic4", "'abc' is not a whole number"),
        ("l0sic4", "l: '0' is not a whole number from 1"),
        ("t0sic4", "t: '0' is not a whole number from 1"),
        ("mb0sic4", "mb: '0' is not a whole number from 1"),
        ("sic99999999999999999999", "from 1 to 2147483647"),
        ("--mb=4294967297 sic4", "from 0 to 2147483647"),
        ("l1t2", "sic is missing"),
        ("sic4sic5", "sic is given twice"),
        ("sic4x2", "no field starts at 'x2'"),
        ("--rnn", "no problem was given"),
        ("sic4 --alg=LBR_GRU", "--alg=LBR_GRU: an option applies to the problems after it"),
        ("--directoin=sum sic4", "did you mean --direction?"),
        ("--alg VANILLA_LSTM sic4", "needs a value"),
        ("--tag=ntc sic4", "such as tnc:any:tnc"),
        ("--buffer-prefix=x sic4", "use --data=DIR"),
        ("--perf-template=%tim% sic4", "%tim% is no field"),
        ("--match=( sic4", "not a POSIX extended regular expression"),
        ("--match=GRU sic4", "--match matches no case"),
        ("--batch=nowhere", "no such file"),
        ("--shard=3/2 sic4", "from 1 to 2"),
        ("--backend=nowhere sic4", "recorded, FILE.py:NAME or the path"),
        ("--alg=LBR_AUGRU --l=2 --random=1", "AUGRU needs l == 1"),
        ("--repeats-per-prb=2000000000 sic4", "limited to 100,000,000 cases"),
    ],
)
def test_a_mistake_exits_2_before_anything_runs(benchrnn, words, advice):
    first = [] if "no problem" in advice or "--match" in words else ["sic2"]
    run = benchrnn(*first, *words.split())
    assert (run.status, run.output) == (2, "")
    assert advice in run.errors


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"sic4\n\n--alg=LSTM sic4\n", "batch:3: --alg=LSTM: "),
        (b"sic4\r\n--batch=batch\r\n", "batch:2: --batch=batch: the file includes itself"),
        ("sic4".encode("utf-16"), "is UTF-16; save it as UTF-8"),
        (b"sic4ncaf\xe9", "expected UTF-8"),
    ],
)
def test_a_mistake_in_a_batch_file_names_its_place(benchrnn, tmp_path, content, advice):
    (tmp_path / "batch").write_bytes(content)
    run = benchrnn("--batch=batch", cwd=tmp_path)
    assert (run.status, run.output) == (2, "")
    assert advice in run.errors


@pytest.mark.parametrize(("depth", "fan", "advice"), [(40, 1, "32 deep"), (30, 9, "100,000 times")])
def test_runaway_nesting_is_refused(benchrnn, tmp_path, depth, fan, advice):
    for level in range(depth):
        (tmp_path / str(level)).write_text(f"--batch={level + 1} " * fan)
    (tmp_path / str(depth)).write_text("--mb=1")
    run = benchrnn("--batch=0", "sic4", cwd=tmp_path)
    assert run.status == 2
    assert advice in run.errors


@pytest.mark.parametrize(("name", "option"), [("net.onnx", "--from-onnx"), ("cases", "--batch")])
def test_a_bare_file_name_is_told_its_option(benchrnn, tmp_path, name, option):
    (tmp_path / name).touch()
    assert f"as in {option}=FILE" in benchrnn(name, cwd=tmp_path).errors


def test_a_command_of_the_readme_can_be_pasted_into_a_batch(listed, tmp_path):
    (tmp_path / "batch").write_text("$ scripts/run --alg=LBR_GRU sic4\nsic4\n")
    assert listed(f"--batch={tmp_path}/batch") == [f"--alg=LBR_GRU {SIC4}", SIC4]


def test_an_endless_file_is_refused(benchrnn):
    assert "over the limit of 64 MiB" in benchrnn("--batch=/dev/zero").errors


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.text("ab \"'`$;&|<>(){}*?!#~\\,=é", min_size=1, max_size=12))
def test_a_name_stays_text_in_a_shell(benchrnn, name):
    repro = benchrnn("--mode=L", f"sic4n{name}").cases[0].repro
    again = subprocess.run(
        ["bash", "-c", f"{PROGRAM} {repro}"], capture_output=True, text=True, check=True
    )
    # The shell takes the double quotes off an ordinary name, as it does for benchdnn.
    assert repro.replace('"', "").split("dic4")[1].strip("n'") in again.stdout.replace('"', "")
    assert "listed:1" in again.stdout


def test_help_and_version(benchrnn):
    assert "--alg=VANILLA_RNN|VANILLA_LSTM" in benchrnn("--help").output
    assert "oneDNN 3." in benchrnn("--version").output
    assert "emulated" in benchrnn("--backend=emulated", "--version").output


@pytest.mark.parametrize("batch", ["smoke", "ci", "nightly", "models"])
def test_shipped_batches_are_found_from_anywhere(listed, tmp_path, batch):
    assert len(listed(f"--batch={batch}", cwd=tmp_path)) > 20
