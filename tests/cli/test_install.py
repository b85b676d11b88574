"""An installation, and a user's own kernel built against it."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT

CACHE = (PROGRAM.parent / "CMakeCache.txt").read_text()


def cached(name):
    return re.search(rf"^{name}:\w+=(.*)", CACHE, re.MULTILINE)[1]


def cmake(*words):
    subprocess.run([cached("CMAKE_COMMAND"), *words], check=True, capture_output=True)


def build(source, prefix):
    paths = f"-DCMAKE_PREFIX_PATH={prefix};{cached('CMAKE_PREFIX_PATH')}"
    tools = [f"-D{name}={cached(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")]
    cmake("-S", source, "-B", source / "out", "-G", cached("CMAKE_GENERATOR"), paths, *tools)
    cmake("--build", source / "out")
    return source / "out"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    cmake("--install", PROGRAM.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def installed(prefix, *words):
    command = [prefix / "bin/benchrnn", *words]
    return subprocess.run(command, cwd="/", capture_output=True, text=True, check=False)


def example(prefix, folder, old="", new="", original="backends/example"):
    source = shutil.copytree(ROOT / original, folder / "example")
    text = (source / "plain_lstm.cpp").read_text()
    assert old in text
    (source / "plain_lstm.cpp").write_text(text.replace(old, new))
    return f"--backend={build(source, prefix)}/plain_lstm.so"


def test_it_finds_its_backends_and_batches(prefix):
    assert installed(prefix, "--batch=smoke").returncode == 0
    assert str(prefix) in installed(prefix, "--batch=nowhere").stderr


ONE_LAYER = ["--alg=VANILLA_LSTM", "--l=1", "--direction=left2right", "--cfg=f32"]


def test_the_example_is_checked_and_timed(prefix, tmp_path):
    words = [example(prefix, tmp_path), *ONE_LAYER, "--t=1,3", "--mb=2", "--random=60"]
    run = installed(prefix, *words, "--mode=CP", "--max-ms-per-prb=10", "t3sic8")
    assert run.returncode == 0
    assert run.stdout.count(":PASSED") > 15
    assert len(re.findall(":PASSED.*--prop=BWD_DW", run.stdout)) > 3
    assert "perf,cpu,plain," in run.stdout


def test_the_example_of_release_0_1_0_still_builds_and_passes(prefix, tmp_path):
    backend = example(prefix, tmp_path, original="tests/example_0.1.0")
    run = installed(prefix, backend, *ONE_LAYER, "--prop=FWD_I", "--t=1,3", "--random=60")
    assert run.returncode == 0
    assert run.stdout.count(":PASSED") > 15


def test_a_bug_in_the_example_is_shrunk(prefix, tmp_path):
    backend = example(prefix, tmp_path, "{step, row, input}", "{step, row % 4, input}")
    words = [*ONE_LAYER, "--prop=FWD_I", "--t=2", "--mb=3,9", "--random=20", "--shrink"]
    run = installed(prefix, backend, *words)
    assert re.findall(r"__SHRUNK: .* (\S+)", run.stdout) == ["l1t1mb5sic1slc1dhc1dic1"]


def test_a_clamped_gradient_in_the_example_shows_only_under_a_loss_scale(prefix, tmp_path):
    backend = example(prefix, tmp_path, "= dx[input];", "= std::clamp(dx[input], -1e3F, 1e3F);")
    words = [backend, *ONE_LAYER, "--prop=BWD_DW", "--t=2", "--mb=2", "--random=60"]
    assert "--loss-scale=65536" in installed(prefix, *words, "--shrink").stdout.split("__SHRUNK")[1]
    assert installed(prefix, "--loss-scale=1", *words).returncode == 0


def test_a_module_of_another_interface_version_is_refused_by_name(prefix, tmp_path):
    header = "#include <benchrnn/module.hpp>"
    newer = "#include <benchrnn/backend.h>\n#define BENCHRNN_INTERFACE_VERSION 99\n"
    run = installed(prefix, example(prefix, tmp_path, header, newer + header), "sic4")
    assert run.returncode == 2
    assert "plain_lstm.so was built for version 99 of the backend interface" in run.stderr


def test_the_reference_is_a_library(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n"
        "find_package(benchrnn REQUIRED COMPONENTS reference)\nadd_executable(user user.cpp)\n"
        "target_link_libraries(user benchrnn::reference)\n"
    )
    (tmp_path / "user.cpp").write_text(
        "#include <ref/sweep.hpp>\nusing namespace benchrnn::ref;\n"
        "int main() { Problem p{{1, 1, 1, 1, 1, 1, 1}}; PerTensor<View> views; float two = 2;\n"
        "  for (Tensor t : kTensors) { views[t] = View::dense(t, p, Type::f32);\n"
        "    if (!is_output(t)) views[t].data = reinterpret_cast<std::byte*>(&two); }\n"
        "  return evaluate(Model(p, views))[Tensor::dst_layer][0]; }\n"
    )
    assert (
        subprocess.run([build(tmp_path, prefix) / "user"], check=False).returncode
        == 2 * 2 + 2 * 2 + 2
    )


def test_it_runs_a_kernel_in_python(prefix):
    kernel = f"--backend={ROOT}/python/examples/numpy_lstm.py:lstm"
    assert "0:PASSED" in installed(prefix, kernel, "--alg=VANILLA_LSTM", "t2sic4").stdout


def test_the_wheels_files_need_nothing_of_the_build(tmp_path):
    package = shutil.copytree(ROOT / "python/src/benchrnn", tmp_path / "benchrnn")
    cmake("--install", PROGRAM.parent, "--component", "wheel", "--prefix", package)
    files = [package / "bin/benchrnn", *package.glob("lib/benchrnn/*")]
    libraries = subprocess.check_output(["ldd", *files], text=True)
    assert f"{package}/lib/benchrnn/../libdnnl" in libraries
    assert cached("CMAKE_PREFIX_PATH") not in libraries
    launch = [sys.executable, "-c", "from benchrnn._launcher import main; main()"]
    kernel = f"--backend=onednn,{ROOT}/python/examples/numpy_lstm.py:lstm"
    words = [kernel, "--alg=VANILLA_LSTM", "t2sic4"]
    output = subprocess.check_output([*launch, *words], env={"PYTHONPATH": tmp_path}, text=True)
    assert output.count(":PASSED") == 2

    library = tmp_path / "onnxruntime/capi/libonnxruntime.so.9"
    library.parent.mkdir(parents=True)
    library.write_text("no library")
    (tmp_path / "onnxruntime/__init__.py").touch()
    command = [*launch, "--backend=onnxruntime", "sic4"]
    run = subprocess.run(
        command, env={"PYTHONPATH": tmp_path}, capture_output=True, text=True, check=False
    )
    assert str(library) in run.stderr
