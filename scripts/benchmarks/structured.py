#!/usr/bin/env python3
"""Runs correct kernels on structured data, and prints the verdicts that are not PASSED.

structured_cases.py draws the cases. The exit status is 1 if one failed, or was MISTRUSTED in f32.
"""

import argparse
import itertools
import os
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from stored_run import PROGRAM, Record, run_cases
from structured_cases import CONFIGS, FLOATING_TYPES, Case, draw_cases

KNOWN_FAILURES = "known_failures_onednn_3.13.4"
CASES_PER_PROCESS = 250
KEPT_DATA = PROGRAM.parent / "structured"


@dataclass(frozen=True)
class Outcome:
    case: Case
    backend: str
    record: Record

    @property
    def status(self) -> str:
        return str(self.record["status"])

    @property
    def is_wrong(self) -> bool:
        """Whether a correct kernel must never get this verdict."""
        in_doubt = self.status == "MISTRUSTED" and self.case.type_name == "f32"
        return in_doubt or self.status in ("FAILED", "UNIMPLEMENTED", "INVALID_ARGUMENTS")

    @property
    def is_notable(self) -> bool:
        return self.is_wrong or self.status == "MISTRUSTED"


@dataclass(frozen=True)
class Runner:
    binary: Path = PROGRAM
    backends: Sequence[str] = ("onednn", "emulated")
    variant: str = "mixed"  # of the emulated kernel
    options: Sequence[str] = ()
    keep: Path = KEPT_DATA  # where the folders of notable cases go

    def run(self, cases: Sequence[Case]) -> list[Outcome]:
        """Runs every case on every backend, in one benchrnn."""
        variables = {"BENCHRNN_EMULATED": self.variant, "OMP_NUM_THREADS": "1"}
        pairs = list(itertools.product(self.backends, cases))
        words = [f"--known-failures={KNOWN_FAILURES}", *self.options]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for case in cases:
                case.write(folder)
            for backend, case in pairs:
                words += ["--reset", f"--backend={backend}", *case.words(folder)]
            records = run_cases(self.binary, words, os.environ | variables)
            outcomes = [
                Outcome(case, backend, record)
                for (backend, case), record in zip(pairs, records, strict=True)
            ]
            for kept in {each.case.name for each in outcomes if each.is_notable}:
                shutil.copytree(folder / kept, self.keep / kept, dirs_exist_ok=True)
        return outcomes

    def describe(self, outcome: Outcome) -> str:
        """The verdict, and a command that repeats it."""
        case, record = outcome.case, outcome.record
        remarks = [record.get("reason", ""), *record.get("faults", [])]
        remarks += [f"{record['error_ratio']} of the bound"] if "error_ratio" in record else []
        command = [str(self.binary), f"--backend={outcome.backend}", *self.options]
        if outcome.backend == "emulated":
            choices = record.get("measured", {}).get("implementation", "").partition("+")[2]
            command.insert(0, f"BENCHRNN_EMULATED={choices or self.variant}")
        return (
            f"{outcome.status} case {case.number}, {outcome.backend} {case.type_name}, "
            f"{case.structure} ({'; '.join(filter(None, remarks))})\n"
            f"    {shlex.join([*command, *case.words(self.keep)])}"
        )


def run_all(runner: Runner, cases: Sequence[Case], jobs: int) -> Iterator[Outcome]:
    with ProcessPoolExecutor(jobs) as pool:
        for outcomes in pool.map(runner.run, itertools.batched(cases, CASES_PER_PROCESS)):
            yield from outcomes


def print_counts(counts: Counter[tuple[str, str, str]]) -> None:
    statuses = sorted({status for _, _, status in counts} | {"PASSED", "FAILED", "MISTRUSTED"})
    print(" " * 16 + "".join(f"{status:>14}" for status in statuses))
    for backend, type_name in sorted({key[:2] for key in counts}):
        row = "".join(f"{counts[backend, type_name, status]:>14}" for status in statuses)
        print(f"{backend:<11}{type_name:<5}{row}")
    judged = sum(count for key, count in counts.items() if key[2] in ("PASSED", "FAILED"))
    ran = sum(count for key, count in counts.items() if key[2] != "SKIPPED")
    print(f"judged: {judged} of the {ran} that ran")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--binary", type=Path, default=PROGRAM, help="benchrnn")
    add("--cases", type=int, default=20000, help="how many; each runs on every backend")
    add("--only", nargs="+", type=int, help="run just the cases with these numbers")
    add("--seed", type=int, default=1, help="of problems and data")
    add("--types", nargs="+", choices=CONFIGS, default=FLOATING_TYPES, help="they take turns")
    add("--backends", nargs="+", default=Runner.backends, help="names or paths of modules")
    add("--variant", default=Runner.variant, help="of the emulated kernel: BENCHRNN_EMULATED")
    add("--chaos", action="store_true", help="one-layer inference on chaotic weights instead")
    add("--keep", type=Path, default=KEPT_DATA, help="for the data of failed and mistrusted cases")
    add("--jobs", type=int, default=1, help="benchrnn processes at once")
    add("--options", default="", help="more for benchrnn, as in --options=--fail-on-skip")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    options = shlex.split(arguments.options)
    runner = Runner(
        arguments.binary, arguments.backends, arguments.variant, options, arguments.keep
    )
    numbers = arguments.only or range(arguments.cases)
    cases = draw_cases(arguments.seed, numbers, arguments.types, arguments.chaos)
    counts: Counter[tuple[str, str, str]] = Counter()
    wrong = False
    for outcome in run_all(runner, cases, arguments.jobs):
        counts[outcome.backend, outcome.case.type_name, outcome.status] += 1
        wrong |= outcome.is_wrong
        if outcome.is_notable:
            print(runner.describe(outcome), flush=True)
    print_counts(counts)
    return 1 if wrong or not any(status == "PASSED" for _, _, status in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
