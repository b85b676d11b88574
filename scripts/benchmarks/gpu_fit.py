#!/usr/bin/env python3
"""Fits the constants of the native backend's estimates to times that the schedules backend wrote.

The constants are the literals in fitted(...) under backends/native. The estimates are worked out by
the very module that made the measurements, so build nothing in between. No GPU is needed.
"""

import argparse
import ctypes
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from stored_run import PROGRAM, Record

ROOT = Path(__file__).resolve().parents[2]
MOST_CONSTANTS = 1000
GRADIENTS = 2  # the purpose of a backward pass
INERTIA = 0.03  # keeps a constant that the measurements say little about
DOUBT = 0.03  # estimates that differ by this share count as almost tied
REGRET = 4  # the weight of a wrong choice, beside those of the errors
OUTLIER = 0.08  # a relative error beyond this counts linearly

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Place:
    file: Path
    line: int
    column: int


class Planner:
    def __init__(self, module: Path) -> None:
        self.library = ctypes.CDLL(str(module))
        self.library.constant_place.restype = ctypes.c_char_p

    def milliseconds(self, records: list[Record], logarithms: Floats) -> Floats:
        """The estimates of one problem's schedules, with each constant times e^logarithm."""
        factors = np.ones(MOST_CONSTANTS)
        factors[: len(logarithms)] = np.exp(logarithms)
        chosen = np.array([record["place"] for record in records], np.int64)
        nanoseconds = np.zeros(len(records))
        self.library.trial_estimates(
            *(bytes.fromhex(records[0][name]) for name in ("problem", "chip")),
            *(factors.ctypes, chosen.ctypes, ctypes.c_int64(len(chosen)), nanoseconds.ctypes),
        )
        return nanoseconds / 1e6

    def places(self) -> list[Place]:
        """Of the constants that have been used."""
        found: list[Place] = []
        line, column = ctypes.c_uint(), ctypes.c_uint()
        while name := self.library.constant_place(
            ctypes.c_size_t(len(found)), ctypes.byref(line), ctypes.byref(column)
        ):
            file = ROOT / "backends" / name.decode().rpartition("backends/")[2]
            found.append(Place(file, line.value, column.value))
        return found


def times_of(records: list[Record]) -> Floats:
    return np.array([record["ms"] for record in records])


def errors(records: list[Record], estimates: Floats) -> Floats:
    """Relative errors, weighted toward the fastest schedules.

    An error that a problem's schedules share does not change the choice, and counts less. In
    backward it does not count, since the estimates leave out the gradients' products.
    """
    times = times_of(records)
    families = Counter(record["family"] for record in records)
    weights = (times.min() / times) ** 1.5 / np.sqrt([families[r["family"]] for r in records])
    shared = np.average(estimates - times, weights=weights)
    ignored = 1 if records[0]["purpose"] == GRADIENTS else 0.6
    return np.asarray((estimates - times - ignored * shared) / times * weights)


def regret(records: list[Record], estimates: Floats) -> float:
    """How much slower than the fastest schedule the choice is, with near ties shared."""
    times = times_of(records)
    chances = np.exp((estimates.min() - estimates) / (DOUBT * times.min()))
    return float(np.average(np.log(times / times.min()), weights=chances))


def fit(planner: Planner, problems: list[list[Record]], rounds: int) -> Floats:
    """Gauss-Newton steps on the logarithms of the constants' factors."""

    def residuals(logarithms: Floats) -> Floats:
        pairs = [(each, planner.milliseconds(each, logarithms)) for each in problems]
        return np.concatenate([np.append(errors(*pair), REGRET * regret(*pair)) for pair in pairs])

    def loss(logarithms: Floats) -> float:
        softened = 2 * OUTLIER * np.hypot(residuals(logarithms), OUTLIER)
        return float(softened.sum() + np.square(INERTIA * logarithms).sum())

    residuals(np.zeros(0))
    identity = np.eye(len(planner.places()))
    logarithms = np.zeros(len(identity))
    for _ in range(rounds):
        now = residuals(logarithms)
        slopes = np.array([residuals(logarithms + 0.05 * axis) - now for axis in identity]) / 0.05
        weighted = slopes * OUTLIER / np.hypot(now, OUTLIER)
        curvature = weighted @ slopes.T + INERTIA**2 * identity
        gradient = weighted @ now + INERTIA**2 * logarithms
        steps = [np.linalg.solve(curvature + 10.0**n * identity, gradient) for n in range(-4, 2)]
        logarithms = min((logarithms - np.clip(step, -1, 1) for step in steps), key=loss)
    return logarithms


def print_regret(planner: Planner, problems: list[list[Record]], logarithms: Floats) -> None:
    ratios = [
        times_of(each)[planner.milliseconds(each, logarithms).argmin()] / times_of(each).min()
        for each in problems
    ]
    print(
        f"the chosen schedule takes {np.exp(np.log(ratios).mean()):.3f} times the fastest one's "
        f"time over {len(ratios)} problems, and at most {max(ratios):.2f} times"
    )


def rewrite(places: list[Place], logarithms: Floats) -> None:
    """Goes from right to left, so that the other columns stay true."""
    for place, logarithm in sorted(
        zip(places, logarithms, strict=True), key=lambda p: -p[0].column
    ):
        lines = place.file.read_text().split("\n")
        text = lines[place.line - 1]
        calls = re.finditer(r"fitted\(([\d.e-]+)\)", text)
        *_, call = (each for each in calls if each.start() < place.column)
        value = np.format_float_positional(
            float(call[1]) * np.exp(logarithm), precision=3, fractional=False, trim="-"
        )
        lines[place.line - 1] = text[: call.start(1)] + value + text[call.end(1) :]
        place.file.write_text("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("measurements", type=Path, help="the file that $SCHEDULES named")
    add("--module", type=Path, default=PROGRAM.parent / "lib/benchrnn/schedules.so", help="its own")
    add("--rounds", type=int, default=6, help="of fitting")
    add("--write", action="store_true", help="put the fitted constants in the source")
    arguments = parser.parse_args()
    by_problem = defaultdict(list)
    for record in map(json.loads, arguments.measurements.read_text().splitlines()):
        if "ms" in record:
            by_problem[record["problem"]].append(record)
    planner, problems = Planner(arguments.module.resolve()), list(by_problem.values())
    for records in problems:
        stated = [record["nanoseconds"] for record in records]
        if not np.allclose(1e6 * planner.milliseconds(records, np.zeros(0)), stated, atol=1):
            raise SystemExit(f"{arguments.module} did not make these measurements")
    print_regret(planner, problems, np.zeros(0))
    logarithms = fit(planner, problems, arguments.rounds)
    print_regret(planner, problems, logarithms)
    if arguments.write:
        rewrite(planner.places(), logarithms)


if __name__ == "__main__":
    main()
