#!/usr/bin/env python3
"""How far benchrnn's times and verdicts can be trusted: beside benchdnn, and against itself."""

import argparse
import os
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from stored_run import PROGRAM, run_cases

CELLS = "--alg=VANILLA_LSTM,LBR_GRU --prop=FWD_I,BWD_DW"
BESIDE_BENCHDNN = f"{CELLS} t3mb2sic16 t10mb16sic100 l2t25mb8sic256 t25mb64sic512".split()
# A hundred problems, from microseconds to tens of milliseconds.
AGAINST_ITSELF = f"{CELLS} --mb=1,3,8,20,32 t2sic16 t5sic40 t10sic100 l2t10sic200 t20sic320".split()


def beside_benchdnn(benchdnn: str, program: Path) -> None:
    start = time.perf_counter()
    command = [benchdnn, "--mode=P", "--rnn", "--perf-template=min,%-time%", *BESIDE_BENCHDNN]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    theirs = [float(line[4:]) for line in lines if line.startswith("min,") and line[4].isdigit()]
    middle = time.perf_counter()
    cases = run_cases(program, ["--mode=P", *BESIDE_BENCHDNN])
    wall = (time.perf_counter() - middle) / (middle - start)
    ratios = [
        case["measured"]["time"]["min_ms"] / peer for case, peer in zip(cases, theirs, strict=True)
    ]
    print("minimum over benchdnn's:", " ".join(f"{ratio:.3f}" for ratio in ratios))
    print(f"  median {statistics.median(ratios):.3f}, median distance from 1", end=" ")
    print(f"{statistics.median(abs(ratio - 1) for ratio in ratios):.1%} (target: 3%)")
    print(
        f"  wall time over benchdnn's {middle - start:.0f} s: {wall:.3f} (target: 0.2)", flush=True
    )


def against_itself(program: Path, percent: int, target: str) -> None:
    # The tests' wrapper adds the time.
    slowed = ["--backend=faulty"] if percent else []
    variables = os.environ | {
        "BENCHRNN_FAULT": "slow",
        "BENCHRNN_FAULT_PERCENT": str(percent),
        "BENCHRNN_MUTANT_OF": str(program.parent / "lib" / "benchrnn" / "onednn.so"),
    }
    start = time.perf_counter()
    cases = run_cases(
        program, ["--mode=P", "--against=onednn", *slowed, *AGAINST_ITSELF], variables
    )
    verdicts = Counter(case["ratio"]["verdict"] for case in cases)
    seconds = time.perf_counter() - start
    print(
        f"{percent}% added: {dict(verdicts)} in {seconds:.0f} s (target: {target})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--benchdnn", help="the path of a benchdnn binary; without it, that part is left out"
    )
    parser.add_argument("--benchrnn", type=Path, default=PROGRAM, help="built with the tests")
    options = parser.parse_args()
    if options.benchdnn:
        beside_benchdnn(options.benchdnn, options.benchrnn)
    against_itself(options.benchrnn, 0, "at most 1 faster or slower")
    against_itself(options.benchrnn, 5, "at least 90 slower")


if __name__ == "__main__":
    main()
