"""scikit-build-core, with the compiler and libraries of scripts/environment.yml.

They are installed for each build, so `pip install` needs nothing but Python.
"""

# mypy: disable-error-code="import-not-found"

import os
import subprocess
import sys
import tempfile
from typing import Any

from scikit_build_core import build

build_sdist = build.build_sdist

# Each runtime is opened by these names unless its Python package is installed: see _program.py.
ONNX_RUNTIMES = [
    "-DBENCHRNN_ONNXRUNTIME=ON",
    "-DONNXRUNTIME_LIBRARY=libonnxruntime.so.1",
    "-DBENCHRNN_OPENVINO=ON",
    "-DOPENVINO_LIBRARY=libopenvino_c.so",
]


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    with tempfile.TemporaryDirectory(prefix="benchrnn-") as prefix:
        installer = ["scripts/install_packages.py", prefix, "scripts/environment.yml"]
        subprocess.run([sys.executable, *installer], check=True)
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", *ONNX_RUNTIMES, os.getenv("CMAKE_ARGS", "")]
        compiler = f"{prefix}/bin/x86_64-conda-linux-gnu-g++"
        os.environ.update(
            PATH=f"{prefix}/bin:{os.environ['PATH']}",
            CXX=compiler,
            CUDAHOSTCXX=compiler,
            CMAKE_ARGS=" ".join(options),
        )
        return str(build.build_wheel(*arguments, **keywords))
