"""Checks and times RNN kernels that are written in Python.

def test_my_lstm():
    benchrnn.check(MyLSTM)
"""

from benchrnn._cases import load_case
from benchrnn._check import Summary, check
from benchrnn._compare import Ratio, compare
from benchrnn._kernel import Kernel

__all__ = ["Kernel", "Ratio", "Summary", "check", "compare", "load_case"]
