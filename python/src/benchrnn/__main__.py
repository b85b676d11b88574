"""The benchrnn command of the wheel. Kernels then run in the Python that it was installed for."""

import os
import sys

from benchrnn._program import find_program


def main() -> None:
    os.environ["BENCHRNN_PYTHON"] = sys.executable
    os.execv(find_program(), ["benchrnn", *sys.argv[1:]])


if __name__ == "__main__":
    main()
