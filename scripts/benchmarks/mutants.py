#!/usr/bin/env python3
"""Plants one bug at a time in a backend, and prints the share that benchrnn catches.

A problem counts only if it is PASSED with no bug, and a bug only where it changes something. The
exit status is 1 if a bug was missed in f32, or one larger than the rounding in another type.
"""

import argparse
import itertools
import math
import os
import random
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from stored_run import PROGRAM


@dataclass(frozen=True)
class DataType:
    options: Sequence[str]  # one is drawn for each problem
    # A bug must be caught if it moves an output by this many roundings: quanta in int8, and
    # otherwise unit roundoffs of the element or of its tensor's rms, whichever is larger.
    catch_from: float


INT8_CONFIGS = ["u8u8u8u8", "u8u8u8f32", "f32u8f32u8", "f32u8f32f32", "s8s8s8s8", "f32s8f32f32"]
TYPES = {
    "f32": DataType(["--cfg=f32"], 0),
    "tf32": DataType(["--attr-fpmath=tf32"], 32),
    "bf16": DataType(["--cfg=bf16", "--cfg=bf16f32"], 32),
    "f16": DataType(["--cfg=f16", "--cfg=f16f32"], 32),
    "int8": DataType([f"--cfg={config}" for config in INT8_CONFIGS], 1.99),
}

INT8_CELLS = [
    "--alg=VANILLA_LSTM",
    "--alg=VANILLA_GRU",
    "--alg=VANILLA_LSTM --with-peephole=true --with-projection=true",
]
CELLS = [
    *INT8_CELLS,
    "--alg=VANILLA_RNN --activation=RELU",
    "--alg=LBR_GRU",
    "--alg=VANILLA_AUGRU",
    "--alg=VANILLA_RNN --activation=TANH",
    "--alg=LBR_AUGRU",
    "--alg=VANILLA_RNN --activation=RELU --alpha=0",
    "--alg=VANILLA_RNN --activation=LOGISTIC",
    "--alg=VANILLA_LSTM --with-peephole=true",
]


@dataclass(frozen=True)
class Size:
    layers: Sequence[int]
    steps: Sequence[int]
    batch: Sequence[int]
    channels: Sequence[int]


SIZES = {
    "tiny": Size([1, 2], [1, 2], [1, 2], [1, 2, 3, 5]),
    "small": Size([1, 2, 3], [2, 3, 5], [2, 3, 7], [8, 13, 17]),
    "long": Size([1, 2], [40, 100], [2, 3], [9, 16]),
    "mid": Size([1, 2], [3, 8], [9, 17], [48, 65, 100]),
    "large": Size([1], [20, 30], [33, 64], [200, 256]),
}


def draw_shape(draw: random.Random, cell: str, size: Size) -> str:
    layers = 1 if "AUGRU" in cell else draw.choice(size.layers)
    hidden = draw.choice(size.channels)
    output = draw.choice(size.channels) if "projection" in cell else hidden
    source = output if layers > 1 else draw.choice(size.channels)
    steps, batch = draw.choice(size.steps), draw.choice(size.batch)
    return f"l{layers}t{steps}mb{batch}sic{output}slc{source}dhc{hidden}dic{output}"


def draw_problem(draw: random.Random, type_name: str, cell: str, size: Size) -> list[str]:
    words = [*cell.split(), draw.choice(TYPES[type_name].options)]
    if type_name == "int8":
        words.append(draw.choice(["--scaling=common", "--scaling=per_oc"]))
    else:
        backward = ["--prop=BWD_DW", "--prop=BWD_DW", "--prop=BWD_DW --flags=O"]
        words += draw.choice(["--prop=FWD_I", "--prop=FWD_D", *backward]).split()
        padded = "--tag=tnc:any:tnc --pad=src+dst+states+gradients"
        words += draw.choice(["--tag=any", "--tag=ntc:any:ntc", padded]).split()
    if "AUGRU" not in cell:
        words.append("--direction=" + draw.choice(["left2right", "right2left", "concat", "sum"]))
    return [*words, draw_shape(draw, cell, size)]


def draw_problems(type_name: str, seed: int, sizes: Sequence[str]) -> list[list[str]]:
    """One problem for each cell and size."""
    draw = random.Random(f"{type_name} {seed}")
    cells = INT8_CELLS if type_name == "int8" else CELLS
    pairs = itertools.product(cells, sizes)
    return [draw_problem(draw, type_name, cell, SIZES[size]) for cell, size in pairs]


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

    @property
    def caught(self) -> bool:
        return self.verdict.status == "FAILED"

    @property
    def must_be_caught(self) -> bool:
        return self.roundings >= TYPES[self.type_name].catch_from


@dataclass(frozen=True)
class Mutant:
    """benchrnn, running the mutant module around another."""

    binary: Path
    wrapped: Path
    seed: int = 0
    options: Sequence[str] = ()

    def command(self) -> list[str]:
        return [str(self.binary), f"--backend={module_path(self.binary, 'mutant')}"]

    def variables(self, bug: str) -> dict[str, str]:
        return {
            "BENCHRNN_MUTANT_OF": str(self.wrapped),
            "BENCHRNN_MUTANT": bug,
            "BENCHRNN_MUTANT_SEED": str(self.seed),
        }

    def execute(self, words: Sequence[str], variables: dict[str, str]) -> str:
        environment = os.environ | variables
        command = [*self.command(), *words]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{shlex.join(command)}\n{done.stdout}{done.stderr}")
        return done.stdout

    def bugs(self) -> list[str]:
        """They are the mutant's description, which ends in the digest of its file."""
        version = self.execute([*self.options, "--version"], self.variables("list"))
        return version.splitlines()[1].split()[:-1]

    def run(self, bug: str, problems: Sequence[list[str]], measure: bool = False) -> list[Verdict]:
        if not problems:
            return []
        cases = [[f"--seed={self.seed}", *self.options, *problem] for problem in problems]
        words = ["--summary=no-failures", *(word for case in cases for word in ["--reset", *case])]
        output = self.execute(
            words, self.variables(bug) | {"BENCHRNN_MUTANT_MEASURE": str(int(measure))}
        )
        lines = re.findall(r"^\d+:([A-Z_]+) (.*?) ?__REPRO:", output, re.MULTILINE)
        settings = [f"{name}={value}" for name, value in self.variables(bug).items()]
        return [
            Verdict(status, detail, shlex.join([*settings, *self.command(), *case]))
            for (status, detail), case in zip(lines, cases, strict=True)
        ]

    def plant(self, bug: str, type_name: str, problems: Sequence[list[str]]) -> list[Planted]:
        sizes = [size_of(verdict) for verdict in self.run(bug, problems, measure=True)]
        changed = [(problem, size) for problem, size in zip(problems, sizes, strict=True) if size]
        verdicts = self.run(bug, [problem for problem, _ in changed])
        return [
            Planted(bug, type_name, size, verdict)
            for (_, size), verdict in zip(changed, verdicts, strict=True)
        ]

    def screen(self, problems: Sequence[list[str]]) -> tuple[list[list[str]], list[Verdict]]:
        """The problems that pass with no bug, and the verdicts of those that run and do not."""
        verdicts = self.run("none", problems)
        pairs = zip(problems, verdicts, strict=True)
        passing = [problem for problem, verdict in pairs if verdict.status == "PASSED"]
        return passing, [each for each in verdicts if each.status not in ("PASSED", "SKIPPED")]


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
    raise RuntimeError(f"the mutant itself failed: {measured.detail}\n{measured.repro}")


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
    print(f"{'caught':<24}" + "".join(f"{name:>22}" for name in types))
    for kind, row in rows.items():
        shares = (share(each for each in row if each.type_name == name) for name in types)
        print(f"{kind:<24}" + "".join(f"{text:>22}" for text in shares))


def describe_miss(miss: Planted) -> str:
    label = "MISSED" if miss.must_be_caught else "within rounding"
    size = f", {miss.roundings:.3g} roundings" if math.isfinite(miss.roundings) else ""
    return f"{label} ({miss.type_name}{size}, {miss.verdict.status}): {miss.verdict.repro}"


def choose_bugs(mutant: Mutant, pattern: str, per_kind: int, key: str) -> list[str]:
    kinds: dict[str, list[str]] = defaultdict(list)
    for bug in filter(re.compile(pattern).search, mutant.bugs()):
        kinds[bug.split(":")[0]].append(bug)
    draw = random.Random(key)
    return [bug for bugs in kinds.values() for bug in some_of(bugs, per_kind, draw)]


def some_of[Item](items: Sequence[Item], most: int, draw: random.Random) -> list[Item]:
    return draw.sample(items, min(most or len(items), len(items)))


def plant_in_type(arguments: argparse.Namespace, type_name: str, seed: int) -> Iterator[Planted]:
    options = [f"--engine={arguments.engine}", *shlex.split(arguments.options)]
    wrapped = module_path(arguments.binary, arguments.backend)
    mutant = Mutant(arguments.binary, wrapped, seed, options)
    problems, failures = mutant.screen(draw_problems(type_name, seed, arguments.sizes))
    for failure in failures:
        print(f"{failure.status} with no bug, so left out: {failure.repro}", flush=True)

    def plant(bug: str) -> list[Planted]:
        sample = some_of(problems, arguments.problems, random.Random(f"{bug} {seed}"))
        return mutant.plant(bug, type_name, sample)

    bugs = choose_bugs(mutant, arguments.bugs, arguments.per_kind, f"{type_name} {seed}")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for planted in itertools.chain.from_iterable(pool.map(plant, bugs)):
            if not planted.caught:
                print(describe_miss(planted), flush=True)
            yield planted


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--binary", type=Path, default=PROGRAM, help="benchrnn")
    add("--backend", default="onednn", help="the module to wrap: a built one's name, or a path")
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
