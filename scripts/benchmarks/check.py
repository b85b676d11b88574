#!/usr/bin/env python3
"""Wall time and peak memory of checking batch files, beside benchdnn on the same library.

A driver's own time is its wall time less the time that benchdnn says the primitives ran.
"""

import argparse
import math
import re
import shlex
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from stored_run import PROGRAM

TARGETS = "small cases: time 1/3, memory 1. Model-sized cases: own time 1/8, memory 0.75"


@dataclass
class Usage:
    seconds: float
    megabytes: float
    output: bytes = b""


def resident_megabytes(pid: int) -> float:
    """The peak of the process and of each of its children, added up."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    except (OSError, IndexError):
        return 0
    return int(own) / 1024 + sum(resident_megabytes(int(child)) for child in children)


def measure(command: list[str], most_seconds: float = math.inf) -> Usage:
    """A run that takes longer than `most_seconds` is stopped, and counts as infinite."""
    start = time.perf_counter()
    peak = 0.0
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        ending = pool.submit(lambda: (process.communicate()[0], time.perf_counter()))
        while wait([ending], timeout=0.02).not_done:
            peak = max(peak, resident_megabytes(process.pid))
            if time.perf_counter() - start > most_seconds:
                process.kill()
                return Usage(math.inf, peak)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}")
    output, end = ending.result()
    return Usage(end - start, peak, output)


def primitive_seconds(benchdnn: Usage) -> float:
    return float(re.findall(rb"execute: ([\d.]+)s", benchdnn.output)[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchdnn", help="the path of a benchdnn binary")
    parser.add_argument("batches", nargs="+", type=Path)
    parser.add_argument(
        "--benchrnn",
        nargs="+",
        default=[shlex.quote(str(PROGRAM))],
        help="each a program, with any options",
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    commands = [[options.benchdnn], *map(shlex.split, options.benchrnn)]
    print("targets:", TARGETS)
    for batch in options.batches:
        rounds = [
            [measure([*command, "--rnn", f"--batch={batch}"]) for command in commands]
            for _ in range(options.rounds)
        ]
        medians = [
            Usage(
                statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
            )
            for runs in zip(*rounds, strict=True)
        ]
        peer = medians[0]
        floor = statistics.median(primitive_seconds(runs[0]) for runs in rounds)
        for command, usage in zip(commands, medians, strict=True):
            print(
                f"{batch.name:20}"
                f" {usage.seconds:6.2f} s {usage.seconds / peer.seconds:6.3f}"
                f"  own {usage.seconds - floor:6.2f} s"
                f" {(usage.seconds - floor) / (peer.seconds - floor):6.3f}"
                f" {usage.megabytes:7.0f} MB {usage.megabytes / peer.megabytes:5.2f}"
                f"  {shlex.join(command)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
