"""Fixtures for the tests that go through the command line."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("BENCHRNN", ROOT / "build" / "benchrnn")).resolve()
CASE_LINE = re.compile(r"^(\d+):([A-Z_]+)(.*?) \(\d+ ms\) __REPRO: (.*)$")


@dataclass
class CaseLine:
    index: int
    status: str
    remarks: str
    repro: str


@dataclass
class Run:
    status: int
    output: str
    errors: str

    @property
    def cases(self):
        """The case lines, without the summary's repetition of the failures."""
        found = map(CASE_LINE.match, self.output.split("\n====")[0].splitlines())
        return [CaseLine(int(m[1]), m[2], m[3].strip(), m[4]) for m in found if m]

    @property
    def statuses(self):
        return [case.status for case in self.cases]

    @property
    def counts(self):
        line = re.search(r"^tests:.*", self.output, re.MULTILINE)[0]
        return {name: int(count) for name, count in re.findall(r"(\w+):(\d+)", line)}


def environment(**variables):
    return os.environ | {name: str(value) for name, value in variables.items()}


def run_program(*words, cwd=None, timeout=300, **variables):
    """Runs benchrnn. Keywords in capitals are environment variables."""
    done = subprocess.run(
        [PROGRAM, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        cwd=cwd,
        timeout=timeout,
        env=environment(**variables),
        check=False,
    )
    return Run(done.returncode, done.stdout, done.stderr)


def module_path(name):
    return PROGRAM.parent / "lib" / "benchrnn" / f"{name}.so"


def read_records(path, kind="case"):
    records = [json.loads(line) for line in Path(path).read_text().splitlines()]
    return [record for record in records if record["type"] == kind]


@pytest.fixture(scope="session")
def benchrnn():
    return run_program


@pytest.fixture(scope="session")
def faulty():
    """Runs benchrnn on oneDNN, or another backend, with a fault of tests/backends/faulty."""

    def run(fault, *words, around="onednn", **variables):
        variables |= {"BENCHRNN_FAULT": fault, "BENCHRNN_MUTANT_OF": module_path(around)}
        return run_program("--backend=faulty", *words, **variables)

    return run


@pytest.fixture(scope="session")
def benchdnn_files():
    """benchdnn's batch files (inputs/) and what it prints for them (expected/)."""
    folder = os.environ.get("BENCHDNN_FILES")
    if not folder:
        pytest.skip("BENCHDNN_FILES does not name a folder with benchdnn's inputs/ and expected/")
    return Path(folder).resolve()
