"""The kernel that is checked is the one that the caller has, wherever it was defined."""

import functools
import subprocess
import sys
import threading

import pytest
import torch

import benchrnn

FEW = {"problems": 3, "hidden_size": 2, "input_size": 1, "seq_len": 1, "num_layers": 1}
OFFSET = 0


def shifted(state):
    return state + OFFSET


class InFile(torch.nn.RNN):
    scale = 1

    def __init__(self, *sizes, offset=0, **keywords):
        super().__init__(*sizes, **keywords)
        self.offset = offset

    def forward(self, input, hx=None):
        output, state = super().forward(input, hx)
        return output, self.scale * shifted(state) + self.offset


def test_a_class_of_the_test_file_passes():
    assert benchrnn.check(InFile, **FEW).passed == 3
    with pytest.raises(AssertionError, match="h_n"):
        benchrnn.check(functools.partial(InFile, offset=1), **FEW)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (sys.modules[__name__], "OFFSET", 1),
        (sys.modules[__name__], "shifted", lambda state: state + 1),
        (InFile, "scale", 2),
    ],
)
def test_a_patch_reaches_the_kernel(monkeypatch, owner, name, value):
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(AssertionError, match="h_n"):
        benchrnn.check(InFile, **FEW)


def test_what_cannot_be_sent_is_an_error():
    class Locked(torch.nn.RNN):
        lock = threading.Lock()

    with pytest.raises(TypeError, match="Locked cannot be sent"):
        benchrnn.check(Locked)


SCRIPT = f"""
import torch, benchrnn

@torch.jit.script
def negated(state):
    return -state

class InMain(torch.nn.RNN):
    def forward(self, input, hx=None):
        output, state = super().forward(input, hx)
        return output, negated(negated(state))

print("passed", benchrnn.check(InMain, **{FEW}).passed)
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, check=False
    )
    assert b"passed 3" in done.stdout, done.stderr.decode()


def test_a_class_without_a_file_passes():
    """As a notebook's."""
    cell = {"__name__": "__main__", "torch": torch}
    exec("class InCell(torch.nn.RNN):\n  forward = lambda *a: torch.nn.RNN.forward(*a)", cell)
    assert benchrnn.check(cell["InCell"], **FEW).passed == 3


def test_the_command_line_takes_a_class(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "import torch\n"
        "class Own(torch.nn.RNNBase):\n"
        "    def __init__(self, *sizes, **keywords):\n"
        "        super().__init__('GRU', *sizes, **keywords)\n"
        "    forward = torch.nn.GRU.forward\n"
    )
    words = ["--backend=kernel.py:Own", "--jobs=2", "--alg=LBR_GRU", "--random=200"]
    done = subprocess.run(
        ["benchrnn", *words], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(":PASSED") > 50
