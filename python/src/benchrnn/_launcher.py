"""The wheel's benchrnn command. Kernels then run in the Python that it was installed for."""

import os
import sys

from benchrnn._program import PACKAGE


def main() -> None:
    os.environ["BENCHRNN_PYTHON"] = sys.executable
    os.execv(PACKAGE / "bin/benchrnn", ["benchrnn", *sys.argv[1:]])
