"""Runs benchrnn on a backend with one planted bug, and measures how large the bug is."""

import itertools
import math
import os
import re
import shlex
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# A bug is above rounding if it moves an output by this many roundings. tests/backends/effect.hpp
# defines them.
ABOVE_ROUNDING = 32
ABOVE_ROUNDING_IN_INT8 = 1.99

RESET = ["--reset", "--fill="]  # --reset alone leaves the fill
CASE_LINE = re.compile(r"^\d+:([A-Z_]+) (.*?) ?__REPRO: (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    status: str
    detail: str
    repro: str  # a whole shell command


@dataclass(frozen=True)
class Planted:
    bug: str
    type_name: str
    roundings: float  # infinite for a bug that is not a matter of rounding
    verdict: Verdict
    must_be_caught: bool

    @property
    def caught(self) -> bool:
        return self.verdict.status == "FAILED"


@dataclass(frozen=True)
class Planter(ABC):
    """benchrnn, running a backend that takes a bug's name from the environment."""

    binary: Path
    module: Path
    seed: int = 0
    options: Sequence[str] = ()

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def variables(self, bug: str, measure: bool = False) -> dict[str, str]: ...

    def threshold(self, type_name: str, problem: list[str]) -> float:
        """The size in roundings from which a bug must be caught."""
        return ABOVE_ROUNDING_IN_INT8 if type_name == "int8" else ABOVE_ROUNDING

    def repro(self, bug: str, words: Sequence[str]) -> str:
        settings = [f"{name}={value}" for name, value in self.variables(bug).items()]
        return shlex.join([*settings, *self.command(), *words])

    def execute(self, words: Sequence[str], variables: dict[str, str]) -> str:
        environment = os.environ | variables
        command = [*self.command(), *words]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{shlex.join(command)}\n{done.stdout}{done.stderr}")
        return done.stdout

    def bugs(self) -> list[str]:
        """They are the backend's description, which ends in the digest of its file."""
        version = self.execute([*self.options, "--version"], self.variables("list"))
        return version.splitlines()[1].split()[:-1]

    def run(self, bug: str, problems: Sequence[list[str]], measure: bool = False) -> list[Verdict]:
        if not problems:
            return []
        cases = [[f"--seed={self.seed}", *self.options, *problem] for problem in problems]
        words = ["--summary=no-failures", *(word for case in cases for word in [*RESET, *case])]
        if measure:  # on the real inputs, not on a decoy
            words.insert(0, "--rerun=never")
        output = self.execute(words, self.variables(bug, measure))
        return [
            Verdict(status, detail, self.repro(bug, case))
            for (status, detail, _), case in zip(CASE_LINE.findall(output), cases, strict=True)
        ]

    def applicable(self, bug: str, problems: Sequence[list[str]]) -> list[list[str]]:
        verdicts = self.run(bug, [["--mode=I", *problem] for problem in problems])
        pairs = zip(problems, verdicts, strict=True)
        return [problem for problem, verdict in pairs if verdict.status != "SKIPPED"]

    def plant(self, bug: str, type_name: str, problems: Sequence[list[str]]) -> list[Planted]:
        sizes = [size_of(verdict) for verdict in self.run(bug, problems, measure=True)]
        changed = [(problem, size) for problem, size in zip(problems, sizes, strict=True) if size]
        verdicts = self.run(bug, [problem for problem, _ in changed])
        return [
            Planted(bug, type_name, size, verdict, size >= self.threshold(type_name, problem))
            for (problem, size), verdict in zip(changed, verdicts, strict=True)
        ]

    def plant_where_it_acts(
        self, bug: str, type_name: str, problems: Sequence[list[str]], most: int
    ) -> list[Planted]:
        """Plants it in the first `most` problems that it changes."""
        planted: list[Planted] = []
        for batch in itertools.batched(self.applicable(bug, problems), most):
            planted += self.plant(bug, type_name, batch)
            if len(planted) >= most:
                break
        return planted[:most]

    def screen(self, problems: Sequence[list[str]]) -> tuple[list[list[str]], list[Verdict]]:
        """The problems that pass with no bug, and the verdicts of those that run and do not."""
        verdicts = self.run("none", problems)
        pairs = zip(problems, verdicts, strict=True)
        passing = [problem for problem, verdict in pairs if verdict.status == "PASSED"]
        return passing, [each for each in verdicts if each.status not in ("PASSED", "SKIPPED")]

    def first_catch(self, bug: str, words: Sequence[str]) -> str | None:
        """A command for the first case of `words` that fails, and does not with no bug."""
        command = [*self.command(), f"--seed={self.seed}", *self.options, *words]
        environment = os.environ | self.variables(bug)
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
        ) as process:
            try:
                for found in filter(None, map(CASE_LINE.match, process.stdout or ())):
                    case = shlex.split(found[3])
                    if found[1] == "FAILED" and self.run("none", [case])[0].status != "FAILED":
                        return self.repro(bug, case)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
        return None


class Mutant(Planter):
    """Spoils what `module` has stored, or its memory: tests/backends/mutant."""

    def command(self) -> list[str]:
        return [str(self.binary), f"--backend={module_path(self.binary, 'mutant')}"]

    def variables(self, bug: str, measure: bool = False) -> dict[str, str]:
        return {
            "BENCHRNN_MUTANT_OF": str(self.module),
            "BENCHRNN_MUTANT": bug,
            "BENCHRNN_MUTANT_SEED": str(self.seed),
        } | ({"BENCHRNN_MUTANT_MEASURE": "1"} if measure else {})

    def threshold(self, type_name: str, problem: list[str]) -> float:
        """On generated data in f32, every change counts."""
        generated = not any(word.startswith("--data=") for word in problem)
        return 0 if generated and type_name == "f32" else super().threshold(type_name, problem)


class WrongKernel(Planter):
    """Has the bug inside the recurrence, or across runs: `module` is tests/backends/emulated."""

    def command(self) -> list[str]:
        return [str(self.binary), f"--backend={self.module}"]

    def variables(self, bug: str, measure: bool = False) -> dict[str, str]:
        return {
            "BENCHRNN_EMULATED": "mixed",
            "BENCHRNN_EMULATED_BUG": bug,
            "BENCHRNN_EMULATED_SEED": str(self.seed),
        } | ({"BENCHRNN_EMULATED_MEASURE": "1"} if measure else {})


def module_path(binary: Path, name: str) -> Path:
    return Path(name) if "/" in name else binary.parent / "lib" / "benchrnn" / f"{name}.so"


def size_of(measured: Verdict) -> float:
    """In roundings, and 0 if the bug changes nothing."""
    if measured.status == "SKIPPED":
        return 0
    if "not a matter of rounding" in measured.detail:
        return math.inf
    if size := re.search(r"by (\S+) roundings", measured.detail):
        return float(size[1])
    raise RuntimeError(f"the measurement failed: {measured.detail}\n{measured.repro}")
