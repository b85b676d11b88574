"""Runs the benchrnn program, and reads its JSON report."""

import fcntl
import importlib.util
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Progress = Callable[[int], None]  # gets the number of cases that have finished
PROGRESS_SECONDS = 5
PACKAGE = Path(__file__).parent
SERVER_VARIABLE = "BENCHRNN_PYTHON_SERVER"
# Workers use the lowest descriptors for themselves.
LOWEST_DESCRIPTOR = 10
# Where each ONNX runtime's package from PyPI keeps its library.
RUNTIME_LIBRARIES = {"onnxruntime": "capi/libonnxruntime.so*", "openvino": "libs/libopenvino_c.so*"}


def find_program() -> str:
    """The wheel's own, or else that of this environment or on PATH."""
    folders = [str(PACKAGE / "bin"), f"{sys.prefix}/bin", *os.get_exec_path()]
    for folder in folders:
        program = shutil.which("benchrnn", path=folder)
        if program is not None:
            return program
    raise FileNotFoundError("the benchrnn program is neither in this package nor on PATH")


def environment() -> dict[str, str]:
    """Makes the program use this Python, and the ONNX runtimes that are installed in it."""
    libraries = {}
    for name, pattern in RUNTIME_LIBRARIES.items():
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and (found := sorted(Path(spec.origin).parent.glob(pattern))):
            libraries[f"BENCHRNN_{name.upper()}_LIBRARY"] = str(found[0])
    return libraries | dict(os.environ) | {"BENCHRNN_PYTHON": sys.executable}


class Server:
    """See _backend/server.py. It ends when this object or this process does."""

    def __init__(self, purpose: str, file: Path) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        start = "import sys; sys.path[:] = __import__('json').loads(sys.argv.pop(1)); "
        start += "from benchrnn._backend.server import main; main()"
        with ours, theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", start, json.dumps(import_path()), purpose, str(file)],
                stdin=theirs.fileno(),
            )
            self.descriptor = fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR)
        weakref.finalize(self, Server.stop, self.descriptor, process)
        self.process = process

    @staticmethod
    def stop(descriptor: int, process: "subprocess.Popen[bytes]") -> None:
        os.close(descriptor)
        process.kill()
        process.wait()


def import_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


_servers: dict[str, tuple[object, Server]] = {}


def server_for(purpose: str, file: Path) -> Server:
    """Calls share a server, and so PyTorch's import, while the environment stays the same."""
    variables = {name: it for name, it in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    setting = (variables, os.getcwd(), os.getpid(), os.sched_getaffinity(0), "torch" in sys.modules)
    known, server = _servers.get(purpose, (None, None))
    if server is None or known != setting or server.process.poll() is not None:
        server = Server(purpose, file)
        _servers[purpose] = setting, server
    return server


def run(
    words: Iterable[str],
    cases: Iterable[str] = (),
    server: Server | None = None,
    progress: Progress | None = None,
) -> list[Record]:
    """Returns the report's records. What the kernel prints goes to this process's error output."""
    with tempfile.TemporaryDirectory(prefix="benchrnn-") as name:
        batch, report, errors = (Path(name, file) for file in ("batch", "report", "errors"))
        command = [find_program(), f"--json={report}", *words]
        if text := "".join(f"--reset --seed= --fill= {case}\n" for case in cases):
            batch.write_text(text)
            command.append(f"--batch={batch}")
        descriptors = [server.descriptor] if server else []
        with errors.open("a") as error_file:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=error_file,
                env=environment() | ({SERVER_VARIABLE: str(server.descriptor)} if server else {}),
                pass_fds=descriptors,
            )
        status = wait_for(process, report, progress)
        printed = errors.read_text(errors="replace")
        if status not in (0, 1) or not report.exists():
            raise RuntimeError(printed.strip() or f"benchrnn ended with status {status}")
        sys.stderr.write(printed)
        return [json.loads(line) for line in report.read_bytes().splitlines()]


def wait_for(process: "subprocess.Popen[bytes]", report: Path, progress: Progress | None) -> int:
    # Popen.wait with a timeout polls, and so returns up to 50 ms late.
    waiter = threading.Thread(target=process.wait, daemon=True)
    try:
        waiter.start()
        while True:
            waiter.join(PROGRESS_SECONDS)
            if process.returncode is not None:
                return process.returncode
            if progress is not None and report.exists():
                progress(report.read_bytes().count(b'{"type":"case"'))
    finally:
        process.kill()
        process.wait()


def of_type(kind: str, records: list[Record]) -> list[Record]:
    return [record for record in records if record["type"] == kind]
