"""Runs the benchrnn program, and reads its JSON report."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]
PACKAGE = Path(__file__).parent
SERVER_VARIABLE = "BENCHRNN_PYTHON_SERVER"
# Workers use the lowest descriptors for themselves.
LOWEST_DESCRIPTOR = 10


def find_program() -> str:
    """The wheel's own, or else that of this environment or on PATH."""
    folders = [str(PACKAGE / "bin"), f"{sys.prefix}/bin", *os.get_exec_path()]
    for folder in folders:
        program = shutil.which("benchrnn", path=folder)
        if program is not None:
            return program
    raise FileNotFoundError("the benchrnn program is neither in this package nor on PATH")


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
    words: Iterable[str], cases: Iterable[str] = (), server: Server | None = None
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
            status = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=error_file,
                env=os.environ | ({SERVER_VARIABLE: str(server.descriptor)} if server else {}),
                pass_fds=descriptors,
                check=False,
            ).returncode
        printed = errors.read_text(errors="replace")
        if status not in (0, 1) or not report.exists():
            raise RuntimeError(printed.strip() or f"benchrnn ended with status {status}")
        sys.stderr.write(printed)
        return [json.loads(line) for line in report.read_bytes().splitlines()]


def of_type(kind: str, records: list[Record]) -> list[Record]:
    return [record for record in records if record["type"] == kind]
