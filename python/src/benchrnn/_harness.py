"""Runs the program on a kernel that this process has defined."""

import contextlib
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchrnn._kernel import Kernel
from benchrnn._program import Progress, Record, Server, run, server_for


@dataclass
class Harness:
    kernel: Kernel
    device: str
    server: Server
    words: list[str]

    def run(
        self, words: Iterable[str], cases: Iterable[str], progress: Progress | None = None
    ) -> list[Record]:
        return run([*self.words, *words], cases, self.server, progress)


@contextlib.contextmanager
def harness_for(
    kernel: Kernel, device: object, against: Kernel | str | None = None
) -> Iterator[Harness]:
    """With `against`, the server is set up for timing."""
    # Imported here, so that --backend=FILE.py:NAME works without cloudpickle.
    from benchrnn._pickling import pack

    name = device_name(device, kernel)
    with tempfile.TemporaryDirectory(prefix="benchrnn-") as folder:
        file = Path(folder, "benchrnn_kernels.py")
        kernels = [kernel, against] if isinstance(against, Kernel) else [kernel]
        for each in kernels:
            # So that a failure shows a gradient, not its sum with an initial value.
            each.allows_added_gradients = False
        file.with_suffix(".pickle").write_bytes(pack(kernels))
        file.write_text(
            ("import torch\n" if "torch" in sys.modules else "")
            + "from benchrnn._pickling import unpack\n"
            + "kernel, against = (unpack(__file__[:-3] + '.pickle') * 2)[:2]\n"
        )
        words = [f"--backend={file}:kernel", f"--engine={name.replace('cuda', 'gpu')}"]
        if against is not None:
            words.append(f"--against={against if isinstance(against, str) else f'{file}:against'}")
        yield Harness(kernel, name, server_for("check" if against is None else "time", file), words)


def device_name(device: object, kernel: Kernel) -> str:
    torch = sys.modules.get("torch")
    if device is None:
        device = "cuda" if kernel.is_module and torch and torch.cuda.is_available() else "cpu"
    name = f"cuda:{device}" if isinstance(device, int) else str(device)
    if name == "cuda" and torch and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    if name != "cpu" and name.partition(":")[0] != "cuda":
        raise ValueError(f"device={device!r}: expected 'cpu', 'cuda' or 'cuda:N'")
    return name


def case_of(record: Record) -> str:
    """Its repro line, without the words that say where and how it ran."""
    dropped = ("--backend=", "--engine=", "--mode=", "--rerun=", "--rnn", "--tag=any:any:any")
    return shlex.join(word for word in shlex.split(record["repro"]) if not word.startswith(dropped))
