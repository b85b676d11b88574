"""The cudnn and native backends, through the command line. These tests need an NVIDIA GPU."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("BENCHRNN", ROOT / "build" / "benchrnn")).resolve()
SMOKE = f"--batch={ROOT / 'inputs' / 'gpu_smoke'}"
BACKENDS = ["cudnn", "native"]
LSTM = "--alg=VANILLA_LSTM"


def execute(*words, **variables):
    command = list(map(str, words))
    environment = os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def built(name):
    if not (PROGRAM.parent / name).exists():
        pytest.skip(f"{name} is not built: configure with -DBENCHRNN_TESTS=ON")
    return PROGRAM.parent / name


def read_cases(report):
    records = map(json.loads, report.read_text().splitlines())
    return [record for record in records if record["type"] == "case"]


@pytest.fixture(scope="module", autouse=True)
def require_gpu():
    """Skips only where the backends were not built or find no GPU. Any other error must show."""
    if not (PROGRAM.parent / "lib" / "benchrnn" / "native.so").exists():
        pytest.skip("the CUDA backends are not built: configure with -DBENCHRNN_CUDA=ON")
    probe = execute(PROGRAM, "--engine=gpu", "--backend=native", "--mode=I", "sic8")
    if "no usable NVIDIA GPU" in probe.stderr:
        pytest.skip(probe.stderr.strip())


@pytest.fixture
def cases(tmp_path):
    """Runs benchrnn on the GPU, and returns its case records."""

    def run(backend, *words, **variables):
        report = tmp_path / "report.json"
        options = ["--engine=gpu", f"--backend={backend}", f"--json={report}"]
        done = execute(PROGRAM, *options, *words, **variables)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr
        return read_cases(report)

    return run


def statuses(records):
    return Counter(record["status"] for record in records)


def implementation(record):
    return record["measured"]["implementation"]


def memory(record):
    return sum(record["measured"].get(part, 0) for part in ("workspace_bytes", "scratch_bytes"))


@pytest.mark.parametrize("mode", ["direct", "graph"])
def test_every_native_implementation_passes_the_smoke_set(cases, tmp_path, mode):
    records = cases("native", f"--execution-mode={mode}", "--pick-impl=all", "--jobs=4", SMOKE)
    assert set(statuses(records)) == {"PASSED"}
    notes = " ".join(record["note"] for record in records)
    names = ["persistent:grid", "vector", "single_step", "stepwise", "stepwise+recompute"]
    if "(sm_90," in (tmp_path / "report.json").read_text():
        names += ["cluster", "cluster+wavefront", "fused", "wide"]
    for name in names:
        assert f" {name} PASSED" in notes


def test_schedules_that_are_not_chosen_agree_with_stepwise(cases, tmp_path):
    built("lib/benchrnn/schedules.so")
    lines = tmp_path / "schedules.jsonl"
    options = ["--mode=R", "--flags=O", "--prop=FWD_I,BWD_DW", "--cfg=f32,f16", "--lengths=ragged"]
    problems = ["--alg=VANILLA_LSTM,LBR_GRU,VANILLA_GRU", "l2t7mb5sic200", "l3t5mb300sic96"]
    problems += ["l1t6mb100sic900"]
    cases("schedules", *options, *problems, SCHEDULES=str(lines), SCHEDULES_MOST="-12")
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    assert len(records) >= 48
    assert [each for each in records if each["error"] > (1e-5 if each["type"] == 0 else 4e-3)] == []


@pytest.mark.parametrize("mode", ["direct", "graph"])
def test_cudnn_passes_what_it_does_not_skip(cases, mode):
    records = cases("cudnn", f"--execution-mode={mode}", "--jobs=4", SMOKE)
    assert set(statuses(records)) == {"PASSED", "SKIPPED"}
    assert all("cuDNN" in record["reason"] for record in records if record["status"] == "SKIPPED")


@pytest.mark.parametrize(("backend", "fewest"), [("cudnn", 60), ("native", 230)])
def test_random_problems_pass(cases, backend, fewest):
    assert statuses(cases(backend, "--jobs=4", "--random=300"))["PASSED"] >= fewest


@pytest.mark.parametrize("mode", ["direct", "graph"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_joined_stacks_pass_ragged_and_in_backward(cases, backend, mode):
    options = ["--stack=joined", "--prop=FWD_I,BWD_DW", "--lengths=equal,ragged", "--cfg=f32,f16"]
    options += ["--activation=TANH", "--alg=VANILLA_RNN,VANILLA_LSTM,LBR_GRU"]
    options += ["--direction=concat,sum,right2left", f"--execution-mode={mode}", "--jobs=4"]
    narrow_input, wide_input = "l3t7mb5sic64slc40", ["--flags=O", "l2t4mb3sic19slc77"]
    records = cases(backend, *options, narrow_input, *wide_input)
    assert statuses(records) == {"PASSED": 144}
    if backend == "cudnn":
        names = {implementation(each) for each in records if "=concat" in each["repro"]}
        assert names == {"standard"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_network_without_biases_passes(cases, backend):
    options = ["--omit=bias", "--prop=FWD_I,BWD_DW", "--cfg=f32,f16", "--activation=TANH"]
    cells = "--alg=VANILLA_RNN,VANILLA_LSTM,LBR_GRU"
    records = cases(backend, *options, cells, "l2t5mb3sic24", "l1t1mb2sic40")
    assert statuses(records) == {"PASSED": 24}


@pytest.mark.parametrize(("cell", "gates"), [("VANILLA_LSTM", 4), ("LBR_GRU", 3)])
def test_cudnn_returns_the_gradients_of_both_biases(cases, cell, gates):
    words = ["--mode=CP", "--fix-times-per-prb=1", f"--alg={cell}", "--prop=BWD_DW"]
    both, neither = cases("cudnn", *words, "l1t5mb3sic8", "--omit=bias", "l1t5mb3sic8")
    assert (both["status"], neither["status"]) == ("PASSED", "PASSED")
    written = both["measured"]["output_bytes"] - neither["measured"]["output_bytes"]
    assert written == 2 * gates * 8 * 4


def test_native_repeats_bit_for_bit(cases):
    words = ["--mode=B", "--flags=O", "--pick-impl=all", "--random=100"]
    assert statuses(cases("native", *words))["PASSED"] >= 70


@pytest.mark.parametrize(
    "name", ["standard", "persist_static", "persist_small_h", "persist_dynamic"]
)
def test_cudnn_algorithm_is_selected_by_name(cases, name):
    (record,) = cases("cudnn", f"--impl={name}", LSTM, "--prop=BWD_DW", "--cfg=f16", "l1t5mb8sic64")
    assert (record["status"], implementation(record)) == ("PASSED", name)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (0, "--impl=persist_static --activation=TANH l1t1mb8sic64"),
        (1, f"--impl=persist_small_h {LSTM} --cfg=f16 l1t2mb64sic48"),
        (2, "--seed=12 --prop=BWD_DW --cfg=bf16 --alg=LBR_GRU --direction=sum l1t1mb4sic255"),
    ],
)
def test_cudnn_fails_just_where_a_standalone_program_shows_its_bug(line, problem):
    is_present = execute(built("cudnn_bugs")).stdout.splitlines()[line].startswith("present")
    done = execute(PROGRAM, "--engine=gpu", "--backend=cudnn", *problem.split())
    assert ("0:FAILED (wrong d" if is_present else "0:PASSED") in done.stdout


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_program_of_ones_own_uses_device_memory(backend):
    module = PROGRAM.parent / "lib" / "benchrnn" / f"{backend}.so"
    assert float(execute(built("own_program"), module).stdout) < 1e-5


def test_cudnn_names_its_compositions(cases):
    records = cases("cudnn", LSTM, "--prop=BWD_DW", "--direction=right2left,sum", "l2t5mb3sic8")
    names = [implementation(record) for record in records]
    assert names == ["standard+reversed", "standard+two_stacks+sum"]
    (joined,) = cases(
        "cudnn", LSTM, "--prop=BWD_DW", "--impl=one_stack", "--direction=concat", "l3t5mb3sic8"
    )
    assert (joined["status"], implementation(joined)) == ("PASSED", "standard+one_stack")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--alg=VANILLA_GRU", "only GRU is LBR_GRU"),
        ("--alpha=0.5", "--alpha=0"),
        (f"{LSTM} --with-projection=true", "dic below dhc"),
        (f"{LSTM} --cfg=bf16f32", "one type"),
        (f"{LSTM} --cfg=u8u8u8u8", "no int8"),
    ],
)
def test_cudnn_skips_with_the_reason(cases, options, reason):
    (record,) = cases("cudnn", *options.split(), "sic8")
    assert record["status"] == "SKIPPED"
    assert reason in record["reason"]


def test_recomputing_shrinks_the_workspace(cases):
    problem = [LSTM, "--prop=BWD_DW", "l4t20mb16sic64"]
    kept, recomputed = cases("native", *problem, "--impl=recompute", *problem)
    assert 4 * recomputed["measured"]["workspace_bytes"] < kept["measured"]["workspace_bytes"]


def test_native_takes_less_memory_than_cudnn(cases):
    batches = [f"--batch={ROOT / 'inputs' / name}" for name in ("gpu_table", "gpu_models")]
    table = ["--mode=I", *batches, "--reset", LSTM, "--prop=FWD_I,BWD_DW", "--cfg=f32,bf16"]
    table += ["--direction=left2right,concat", "l4t3000mb16sic256", "l1t500mb150sic111"]
    table += ["--prop=FWD_I", "l1t300mb200sic100slc700"]
    limits = [memory(record) for record in cases("cudnn", *table)]
    for mode in ("direct", "graph"):
        records = cases("native", f"--execution-mode={mode}", *table)
        for native, limit in zip(records, limits, strict=True):
            assert memory(native) <= limit, native["repro"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_problem_too_large_for_the_gpu_is_skipped(cases, backend):
    huge, small = cases(backend, "--mode=I", LSTM, "--prop=FWD_D", "l1t60000mb4096sic1024", "sic8")
    assert (huge["status"], small["status"]) == ("SKIPPED", "INITIALIZED")
    assert "on the GPU" in huge["reason"]


def test_stray_writes_and_a_lost_context_fail_only_their_own_cases(tmp_path):
    report = tmp_path / "report.json"
    options = ["--engine=gpu", "--backend=stray", "--mode=R", f"--json={report}"]
    assert execute(PROGRAM, *options, "--t=1,2,3,4,5", "sic8").returncode == 1
    inside, after, before, wild, later = read_cases(report)
    assert (inside["status"], later["status"]) == ("EXECUTED", "EXECUTED")
    assert "past the end of the scratch" in after["reason"]
    assert "before the start of the scratch" in before["reason"]
    assert wild["status"] == "FAILED"
    assert "the CUDA context is lost" in wild["reason"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_missing_gpu_is_one_error(backend):
    done = execute(PROGRAM, "--engine=gpu:99", f"--backend={backend}", "sic8", "sic16")
    assert done.returncode == 2
    assert done.stderr.count("no NVIDIA GPU 99") == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_time_grows_with_the_steps(cases, backend):
    words = ["--mode=CP", "--fix-times-per-prb=5", "--cold-cache=all", LSTM, "--t=20,200", "sic256"]
    short, long = (each["measured"]["time"]["median_ms"] for each in cases(backend, *words))
    assert 2 * short < long < 15 * short


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_native_is_clean_under_the_sanitizer(tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on the PATH")
    words = ["--engine=gpu", "--backend=native", "--timeout=600", "--mode=R"]
    batch = f"--batch={ROOT / 'inputs' / 'gpu_sanitize'}"
    done = execute("compute-sanitizer", f"--tool={tool}", PROGRAM, *words, batch)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count(":EXECUTED") >= 3  # the Hopper kernels are skipped elsewhere
    if tool == "memcheck":
        assert "ERROR SUMMARY: 0 errors" in done.stdout, done.stdout
    else:
        # It reports hazards inside cuBLASLt, and crashes there if told to leave those kernels out.
        assert "RACECHECK SUMMARY" in done.stdout
        assert "benchrnn::" not in done.stdout, done.stdout


def test_the_benchmark_compares_both_purposes(tmp_path):
    batch = tmp_path / "batch"
    batch.write_text(f"{LSTM} --cfg=f16 --prop=FWD_I,FWD_D,BWD_DW l1t30mb8sic128")
    script = ROOT / "scripts" / "benchmarks" / "gpu.py"
    options = ["--skip=dynamic", f"--keep={tmp_path}"]
    done = execute(sys.executable, script, "--binary", PROGRAM, "--batch", batch, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| f16 | inference |" in done.stdout
    assert "over 2 entries" in done.stdout
    choices = f"--choices={tmp_path}"
    again = execute(sys.executable, script, "--binary", PROGRAM, "--batch", batch, choices)
    assert again.returncode == 0, again.stdout + again.stderr
    assert "over 2 entries" in again.stdout


def test_the_fit_reproduces_the_estimates_that_were_measured(cases, tmp_path):
    module, lines = built("lib/benchrnn/schedules.so"), tmp_path / "schedules.jsonl"
    words = ["--mode=R", "--prop=FWD_I,BWD_DW", LSTM, "l1t20mb8sic128"]
    cases("schedules", *words, SCHEDULES=str(lines), SCHEDULES_MOST="3")
    script = ROOT / "scripts" / "benchmarks" / "gpu_fit.py"
    done = execute(sys.executable, script, lines, f"--module={module}", "--rounds=1")
    assert done.stdout.count("over 2 problems") == 2, done.stdout + done.stderr
