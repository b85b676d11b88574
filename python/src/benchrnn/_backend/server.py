"""Imports PyTorch once, and forks a process for each worker that asks.

A crash then costs a fork, and not an import. The server itself never runs a kernel or imports the
user's code, since neither OpenMP nor CUDA survives a fork once it has started.
"""

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchrnn._backend.session import Session

# PyTorch imports the second at its first backward pass, which takes as long as many problems.
PRELOADED = ("benchrnn._backend.module_runner", "torch.fx.experimental.symbolic_shapes")


def main() -> None:
    """Standard input is the socket. The arguments are `check` or `time`, and the kernels' files."""
    purpose, *files = sys.argv[1:]
    del sys.argv[1:]
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Ctrl-C is for the supervisor, whose end closes the socket.
    os.setsid()
    if purpose == "check" and "GOMP_SPINCOUNT" not in os.environ:
        # Spinning threads would take the cores from the reference.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # A missing file or a missing PyTorch is reported when the kernel is loaded.
    with contextlib.suppress(OSError, ImportError):
        if any(b"torch" in Path(file).read_bytes() for file in files):
            for module in PRELOADED:
                importlib.import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        worker, output = descriptors
        fork(partial(supervise, requests, worker, output, purpose == "time"))
        os.close(worker)
        os.close(output)
    os._exit(0)


def fork(work: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def supervise(requests: socket.socket, descriptor: int, output: int, is_timed: bool) -> None:
    """Tells the worker how its Python ended, or kills that Python when the worker has gone."""
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.close(output)
    worker = socket.socket(fileno=descriptor)

    def serve() -> None:
        faulthandler.enable(all_threads=False)
        # The worker may be stopped at any time, as by --fail-fast.
        with contextlib.suppress(ConnectionError):
            Session(is_timed).serve(worker)

    def kill_at_hang_up() -> None:
        poll = select.poll()
        poll.register(worker, 0)
        poll.poll()
        os.killpg(0, signal.SIGKILL)

    pid = fork(serve)
    threading.Thread(target=kill_at_hang_up).start()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    names = {-number: number.name for number in signal.Signals}
    reason = f"Python crashed: {names.get(code, f'exit status {code}')}"
    with contextlib.suppress(OSError):
        worker.sendall(json.dumps({"status": "broken", "reason": reason}).encode() + b"\n")
    os.killpg(0, signal.SIGKILL)
