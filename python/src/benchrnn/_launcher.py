"""The wheel's benchrnn command. Kernels then run in the Python that it was installed for."""

import os
import sys

from benchrnn._program import PACKAGE, environment


def main() -> None:
    os.execve(PACKAGE / "bin/benchrnn", ["benchrnn", *sys.argv[1:]], environment())
