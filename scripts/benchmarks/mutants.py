#!/usr/bin/env python3
"""Plants one bug at a time in a backend, and prints the share that benchrnn catches.

A problem counts only if it is PASSED with no bug, and a bug only where it changes something. The
exit status is 1 if a bug above rounding was missed. With --reach it is 1 if no case caught a bug.
"""

import argparse
import itertools
import math
import random
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutant_problems import SIZES, TYPES, draw_problems, extreme_problems, structured_problems
from planting import Mutant, Planted, Planter, WrongKernel, module_path
from stored_run import PROGRAM


def share(planted: Iterable[Planted]) -> str:
    outcomes = [each.caught for each in planted]
    if not outcomes:
        return "-"
    return (
        f"{sum(outcomes)}/{len(outcomes)} {math.floor(1000 * sum(outcomes) / len(outcomes)) / 10}%"
    )


def print_table(planted: Sequence[Planted], types: Sequence[str]) -> None:
    rows: dict[str, list[Planted]] = defaultdict(list)
    for each in planted:
        rows[each.bug.split(":")[0]].append(each)
    rows["all"] = list(planted)
    rows["all above rounding"] = [each for each in planted if each.must_be_caught]
    print(f"{'caught':<36}" + "".join(f"{name:>22}" for name in types))
    for kind, row in rows.items():
        shares = (share(each for each in row if each.type_name == name) for name in types)
        print(f"{kind:<36}" + "".join(f"{text:>22}" for text in shares))


def describe_miss(miss: Planted) -> str:
    label = "MISSED" if miss.must_be_caught else "within rounding"
    size = f", {miss.roundings:.3g} roundings" if math.isfinite(miss.roundings) else ""
    return f"{label} ({miss.type_name}{size}, {miss.verdict.status}): {miss.verdict.repro}"


def choose_bugs(planter: Planter, pattern: str, per_kind: int, key: str) -> list[str]:
    kinds: dict[str, list[str]] = defaultdict(list)
    for bug in filter(re.compile(pattern).search, planter.bugs()):
        kinds[bug.split(":")[0]].append(bug)
    draw = random.Random(key)
    return [bug for bugs in kinds.values() for bug in some_of(bugs, per_kind, draw)]


def some_of[Item](items: Sequence[Item], most: int, draw: random.Random) -> list[Item]:
    return draw.sample(items, min(most or len(items), len(items)))


def planter_for(arguments: argparse.Namespace, seed: int) -> Planter:
    options = [f"--engine={arguments.engine}", *shlex.split(arguments.options)]
    binary = arguments.binary
    if arguments.inside:
        return WrongKernel(binary, module_path(binary, "emulated"), seed, options)
    return Mutant(binary, module_path(binary, arguments.backend), seed, options)


def problems_for(arguments: argparse.Namespace, type_name: str, seed: int) -> list[list[str]]:
    if arguments.structured:
        return structured_problems(type_name, seed, arguments.structured, arguments.keep)
    extremes = extreme_problems(type_name, seed) if arguments.inside else []
    return draw_problems(type_name, seed, arguments.sizes) + extremes


def plant_in_type(arguments: argparse.Namespace, type_name: str, seed: int) -> Iterator[Planted]:
    planter = planter_for(arguments, seed)
    problems, failures = planter.screen(problems_for(arguments, type_name, seed))
    for failure in failures:
        print(f"{failure.status} with no bug, so left out: {failure.repro}", flush=True)

    def plant(bug: str) -> list[Planted]:
        draw = random.Random(f"{bug} {seed}")
        if arguments.inside:
            most = arguments.problems or len(problems)
            return planter.plant_where_it_acts(bug, type_name, some_of(problems, 0, draw), most)
        return planter.plant(bug, type_name, some_of(problems, arguments.problems, draw))

    bugs = choose_bugs(planter, arguments.bugs, arguments.per_kind, f"{type_name} {seed}")
    idle: list[str] = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for bug, results in zip(bugs, pool.map(plant, bugs), strict=True):
            idle += [] if results else [bug]
            for planted in results:
                if not planted.caught:
                    print(describe_miss(planted), flush=True)
                yield planted
    if arguments.inside:
        print(f"in {type_name}, these changed nothing: {' '.join(idle) or 'none'}")


def reaches_all(arguments: argparse.Namespace, seed: int) -> bool:
    """Prints, for each bug, the first case that catches it."""
    planter = planter_for(arguments, seed)
    bugs = choose_bugs(planter, arguments.bugs, arguments.per_kind, str(seed))
    words = shlex.split(arguments.reach)
    caught = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        catches = pool.map(lambda bug: planter.first_catch(bug, words), bugs)
        for bug, catch in zip(bugs, catches, strict=True):
            print(f"caught {bug}: {catch}" if catch else f"MISSED {bug}", flush=True)
            caught += catch is not None
    print(f"{arguments.reach} catches {caught} of {len(bugs)}")
    return 0 < caught == len(bugs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--binary", type=Path, default=PROGRAM, help="benchrnn")
    add("--backend", default="onednn", help="the module to wrap: a built one's name, or a path")
    add("--inside", action="store_true", help="plant the emulated kernel's own bugs instead")
    add("--structured", type=int, metavar="N", help="use N cases on structured data instead")
    add("--keep", type=Path, default=PROGRAM.parent / "structured", help="for that data")
    add("--reach", metavar="WORDS", help="show whether these catch each bug: --reach=--batch=ci")
    add("--engine", default="cpu", help="benchrnn's --engine")
    add("--types", nargs="+", choices=TYPES, default=["f32"], help="data types")
    add("--seeds", nargs="+", type=int, default=[1], help="of problems, data and places")
    add("--sizes", nargs="+", choices=SIZES, default=list(SIZES)[:-1], help="of problems")
    add("--bugs", default="", help="plant only those that match this regular expression")
    add("--per-kind", type=int, default=0, help="plant a kind in only so many tensors; 0 is all")
    add("--jobs", type=int, default=1, help="bugs to try at once")
    add("--problems", type=int, default=0, help="try each bug on only so many; 0 is all")
    add("--options", default="", help="more for every problem, as in --options=--lengths=ragged")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    if arguments.reach:
        reached = [reaches_all(arguments, seed) for seed in arguments.seeds]
        return 0 if all(reached) else 1
    planted = [
        each
        for type_name, seed in itertools.product(arguments.types, arguments.seeds)
        for each in plant_in_type(arguments, type_name, seed)
    ]
    print_table(planted, arguments.types)
    missed = any(each.must_be_caught and not each.caught for each in planted)
    return 1 if missed or not planted else 0


if __name__ == "__main__":
    sys.exit(main())
