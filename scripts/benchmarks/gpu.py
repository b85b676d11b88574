#!/usr/bin/env python3
"""Times the native backend's default implementation against cuDNN's fastest, in one run.

An entry is a problem, a type, and inference or training (FWD_D plus BWD_DW). The exit status is 1
if a case fails, or lacks either time.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stored_run import PROGRAM, Record, cases_of, read_run

ROOT = Path(__file__).resolve().parents[2]
TYPES = ["f32", "tf32", "f16", "bf16"]
PURPOSES = {"FWD_I": "inference", "FWD_D": "training", "BWD_DW": "training"}


@dataclass
class Side:
    """One backend's share of an entry."""

    milliseconds: float = 0
    memory_bytes: int = 0
    implementations: list[str] = field(default_factory=list)

    def add(self, measured: Record) -> None:
        self.milliseconds += measured["time"]["median_ms"]
        memory = measured.get("workspace_bytes", 0) + measured.get("scratch_bytes", 0)
        self.memory_bytes = max(self.memory_bytes, memory)
        if measured["implementation"] not in self.implementations:
            self.implementations.append(measured["implementation"])


@dataclass
class Entry:
    native: Side = field(default_factory=Side)
    cudnn: Side = field(default_factory=Side)

    @property
    def speedup(self) -> float:
        return self.cudnn.milliseconds / self.native.milliseconds

    @property
    def memory_share(self) -> float:
        return self.native.memory_bytes / max(self.cudnn.memory_bytes, 1)


@dataclass(frozen=True)
class Key:
    problem: str
    type_name: str
    purpose: str


def key_of(case: Record) -> Key:
    repro = case["repro"]
    direction = re.search(r"--direction=(\w+)", repro)
    words = [case["alg"], *(direction.groups() if direction else ()), repro.split()[-1]]
    type_name = "tf32" if "--attr-fpmath=tf32" in repro else case["cfg"]
    return Key(" ".join(words), type_name, PURPOSES[case["prop"]])


def is_compared(case: Record) -> bool:
    return case["status"] in ("PASSED", "EXECUTED") and "time" in case.get("baseline", {})


def collect(cases: Sequence[Record]) -> dict[Key, Entry]:
    """Leaves out an entry of which any case has no times."""
    incomplete = {key_of(case) for case in cases if not is_compared(case)}
    entries: dict[Key, Entry] = defaultdict(Entry)
    for case in cases:
        if (key := key_of(case)) not in incomplete:
            entries[key].native.add(case["measured"])
            entries[key].cudnn.add(case["baseline"])
    return entries


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_entries(entries: dict[Key, Entry]) -> None:
    titles = ["Problem", "Type", "Purpose", "cuDNN ms", "Native ms", "Speed-up"]
    titles += ["cuDNN MB", "Native MB", "cuDNN", "Native"]
    print_row(titles)
    print_row("---" for _ in titles)
    problems = list(dict.fromkeys(key.problem for key in entries))
    for key in sorted(entries, key=lambda key: problems.index(key.problem)):
        sides = [entries[key].cudnn, entries[key].native]
        print_row(
            [
                *(key.problem, key.type_name, key.purpose),
                *(f"{side.milliseconds:.3f}" for side in sides),
                f"{entries[key].speedup:.2f}",
                *(f"{side.memory_bytes / 1e6:.1f}" for side in sides),
                *(", ".join(side.implementations) for side in sides),
            ]
        )


def print_means(entries: dict[Key, Entry]) -> None:
    groups = {name: [e for key, e in entries.items() if key.type_name == name] for name in TYPES}
    for name, group in (groups | {"all": list(entries.values())}).items():
        if speedups := [entry.speedup for entry in group]:
            print(
                f"{name}: geometric mean {statistics.geometric_mean(speedups):.2f}x over "
                f"{len(group)} entries, lowest {min(speedups):.2f}x; workspace plus scratch at "
                f"most {max(entry.memory_share for entry in group):.2f} of cuDNN's"
            )


def read_cases(reports: Iterable[Path]) -> list[Record]:
    return [case for report in reports for case in cases_of(read_run(report))]


def run(binary: Path, words: Sequence[str], report: Path) -> None:
    command = [str(binary), "--engine=gpu", "--backend=native", f"--json={report}", *words]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode not in (0, 1):
        sys.exit(2)


def pinned(case: Record, skipped: Sequence[str]) -> list[str]:
    """The case, held to the implementation that native chose, so that only cuDNN gets a choice."""
    *options, shape = (word for word in case["repro"].split() if not word.startswith("--mode="))
    if "measured" in case:
        options.append(f"--impl={case['measured']['implementation']}")
    options.append("--skip-impl=" + ",".join(["recompute", "sgemm", *skipped]))
    return ["--reset", *options, shape]


def measure(arguments: argparse.Namespace, report: Path) -> None:
    run(arguments.binary, ["--mode=I", f"--batch={arguments.batch}"], report)
    words = ["--against=cudnn", "--mode=P", "--pick-impl=fastest", "--fix-times-per-prb=7"]
    words += arguments.options.split()
    words += [word for case in read_cases([report]) for word in pinned(case, arguments.skip)]
    run(arguments.binary, words, report)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--binary", type=Path, default=PROGRAM, help="benchrnn")
    add("--batch", type=Path, default=ROOT / "inputs" / "gpu_table", help="the problems")
    add("--options", default="", help="more for benchrnn, as in --options=--mode=CP")
    add("--skip", nargs="+", default=[], help="cuDNN algorithms not to try")
    add("--json", type=Path, help="keep benchrnn's report there")
    add("--read", type=Path, nargs="+", help="summarise these reports, and run nothing")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        reports = arguments.read or [arguments.json or Path(folder) / "report.json"]
        if not arguments.read:
            measure(arguments, reports[0])
        cases = read_cases(reports)
    entries = collect(cases)
    print_entries(entries)
    print()
    print_means(entries)
    left_out = [case for case in cases if not is_compared(case)]
    for case in left_out:
        print(
            f"left out: {case['status']} {case.get('reason', case.get('note', ''))} {case['repro']}"
        )
    return 1 if left_out or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
