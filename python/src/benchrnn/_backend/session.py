"""Answers one worker. backends/python is the other end.

Each request is a line of JSON whose `do` names a call of backend.h: describe, create, load,
forward, backward, store or destroy. All but the last get a line in reply. The reply to a call that
did not succeed has a `status` and a `reason`.
"""

import itertools
import json
import platform
import socket
import sys
import traceback
from pathlib import Path
from typing import Any, Protocol

from benchrnn._backend.loading import load_kernel
from benchrnn._backend.problem import KernelError, Problem
from benchrnn._kernel import Kernel

Message = dict[str, Any]
LONGEST_REASON = 1000


class Runner(Protocol):
    """One problem in one kernel. Making one raises NotImplementedError to skip the problem."""

    def load(self) -> None: ...
    def forward(self) -> float: ...
    def backward(self) -> float: ...
    def store(self) -> None: ...


class Session:
    def __init__(self, is_timed: bool) -> None:
        self.is_timed = is_timed
        self.kernels: dict[str, Kernel] = {}
        self.runners: dict[int, Runner] = {}
        self.numbers = itertools.count()
        self.threads = 0

    def serve(self, worker: socket.socket) -> None:
        for line in worker.makefile("rb"):
            request = json.loads(line)
            if request["do"] == "destroy":
                del self.runners[request["instance"]]
                continue
            try:
                reply = self.answer(request)
            except BaseException as error:  # pytest's skips and failures are no Exceptions.
                reply = {"status": status_of(error), "reason": reason_of(error)}
            sys.stdout.flush()
            worker.sendall(json.dumps(reply).encode() + b"\n")

    def answer(self, request: Message) -> Message:
        action = request["do"]
        if action == "describe":
            return self.describe(request["target"])
        if request["threads"] != self.threads and "torch" in sys.modules:
            self.threads = request["threads"]
            sys.modules["torch"].set_num_threads(self.threads)
        if action == "create":
            number = next(self.numbers)
            kernel = self.kernel(request["target"])
            self.runners[number] = kernel.runner(Problem.from_request(request))
            return {"instance": number}
        return {"seconds": getattr(self.runners[request["instance"]], action)()}

    def kernel(self, target: Message) -> Kernel:
        name = target["kernel"]
        if name not in self.kernels:
            self.flush_denormals()
            self.kernels[name] = load_kernel(name)
            self.flush_denormals()
        return self.kernels[name]

    def flush_denormals(self) -> None:
        """As the driver does while it times. Threads take the mode when they start."""
        if self.is_timed and "torch" in sys.modules:
            sys.modules["torch"].set_flush_denormal(True)

    def describe(self, target: Message) -> Message:
        kernel, device = self.kernel(target), target["device"]
        if kernel.is_module:
            from benchrnn._backend.module_runner import describe
        else:
            from benchrnn._backend.function_runner import describe
        return {
            "name": kernel.name,
            "library": f"{kernel.name} in Python {platform.python_version()}, {describe(device)}",
            "is_module": kernel.is_module,
        }


def status_of(error: BaseException) -> str:
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            return "broken"  # A sticky error fails every later call of this process.
        if isinstance(error, torch.cuda.OutOfMemoryError):
            return "out of memory"
    return "unsupported" if isinstance(error, NotImplementedError) else "failed"


def reason_of(error: BaseException) -> str:
    """One line, with the innermost place that is neither in PyTorch nor here."""
    cause = error
    # Triton's errors quote the source, and leave what is wrong with it to their cause.
    while type(cause).__name__ == "CompilationError" and cause.__cause__ is not None:
        cause = cause.__cause__
    text = " ".join(str(cause).split())[:LONGEST_REASON].encode(errors="replace").decode()
    if isinstance(error, KernelError | NotImplementedError):
        return text or type(error).__name__
    places = [
        f" (at {Path(frame.f_code.co_filename).name}:{line}, in {frame.f_code.co_name})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0]
        not in ("benchrnn", "torch", "triton", "importlib")
    ]
    return f"{type(error).__name__}: {text}{places[-1] if places else ''}"
