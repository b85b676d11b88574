#!/usr/bin/env python3
"""How far benchrnn's times and verdicts can be trusted: beside benchdnn, and against itself."""

import argparse
import itertools
import os
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from stored_run import PROGRAM, run_cases

CELLS = ["--alg=VANILLA_LSTM", "--alg=LBR_GRU"]
PURPOSES = ["--prop=FWD_I", "--prop=BWD_DW"]
SHAPES = ["t3mb2sic16", "t10mb16sic100", "l2t25mb8sic256", "t25mb64sic512"]
# A hundred problems, from microseconds to tens of milliseconds.
AGAINST_ITSELF = [
    *("--alg=VANILLA_LSTM,LBR_GRU", "--prop=FWD_I,BWD_DW", "--mb=1,3,8,20,32"),
    *("t2sic16", "t5sic40", "t10sic100", "l2t10sic200", "t20sic320"),
]


def beside_benchdnn(benchdnn: str, program: Path, rounds: int) -> None:
    """By turns: a virtual machine's speed can change between two runs."""
    ratios, their_seconds, our_seconds = [], 0.0, 0.0
    for cell, purpose, shape in itertools.product(CELLS, PURPOSES, SHAPES):
        words = ["--mode=P", "--rnn", "--perf-template=%-time%", cell, purpose, shape]
        turns = []
        for _ in range(rounds):
            start = time.perf_counter()
            theirs = subprocess.check_output([benchdnn, *words], text=True)
            middle = time.perf_counter()
            [case] = run_cases(program, words)
            their_seconds += middle - start
            our_seconds += time.perf_counter() - middle
            turns.append(case["measured"]["time"]["min_ms"] / float(theirs.splitlines()[2]))
        ratios.append(statistics.median(turns))
    wall = our_seconds / their_seconds
    print("minimum over benchdnn's:", " ".join(f"{ratio:.3f}" for ratio in ratios))
    print(f"  median {statistics.median(ratios):.3f}, median distance from 1", end=" ")
    print(f"{statistics.median(abs(ratio - 1) for ratio in ratios):.1%} (target: 3%)")
    print(
        f"  wall time over benchdnn's {their_seconds:.0f} s: {wall:.3f} (target: 0.2)", flush=True
    )


def against_itself(program: Path, percent: int, target: str) -> None:
    # The tests' wrapper adds the time.
    slowed = ["--backend=faulty"] if percent else []
    variables = os.environ | {
        "BENCHRNN_FAULT": "slow",
        "BENCHRNN_FAULT_SIZE": str(percent),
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
    parser.add_argument("--rounds", type=int, default=3, help="beside benchdnn")
    options = parser.parse_args()
    if options.benchdnn:
        beside_benchdnn(options.benchdnn, options.benchrnn, options.rounds)
    against_itself(options.benchrnn, 0, "at most 1 faster or slower")
    against_itself(options.benchrnn, 5, "at least 90 slower")


if __name__ == "__main__":
    main()
