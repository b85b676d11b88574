"""The problems in which mutants.py plants bugs."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from structured_cases import CONFIGS, draw_cases

# One option is drawn for each problem.
TYPES = {name: [f"--cfg={config}" for config in configs] for name, configs in CONFIGS.items()}
TYPES["tf32"] = ["--attr-fpmath=tf32"]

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


# What some bugs inside a kernel need, and the sizes above lack.
EXTREMES = [
    "--alg=VANILLA_LSTM t300mb2sic9",
    "--alg=VANILLA_GRU t200mb3sic8",
    "--alg=VANILLA_LSTM --prop=BWD_DW t200mb2sic8",
    "--alg=VANILLA_LSTM --fill=saturated --prop=BWD_DW t140mb2sic16",
    "--alg=VANILLA_LSTM --prop=BWD_DW --omit=dst_iter l40t3mb3sic16",
    "--alg=VANILLA_LSTM --omit=src_iter t3mb3sic13",
    "--alg=VANILLA_GRU --lengths=ragged --direction=concat t9mb5sic8",
    "--alg=VANILLA_GRU t33mb2001sic1",
]


def draw_shape(draw: random.Random, cell: str, size: Size) -> str:
    layers = 1 if "AUGRU" in cell else draw.choice(size.layers)
    hidden = draw.choice(size.channels)
    output = draw.choice(size.channels) if "projection" in cell else hidden
    source = output if layers > 1 else draw.choice(size.channels)
    steps, batch = draw.choice(size.steps), draw.choice(size.batch)
    return f"l{layers}t{steps}mb{batch}sic{output}slc{source}dhc{hidden}dic{output}"


def draw_problem(draw: random.Random, type_name: str, cell: str, size: Size) -> list[str]:
    words = [*cell.split(), draw.choice(TYPES[type_name])]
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


def extreme_problems(type_name: str, seed: int) -> list[list[str]]:
    draw = random.Random(f"{type_name} {seed}")
    return [[draw.choice(TYPES[type_name]), *problem.split()] for problem in EXTREMES]


def structured_problems(type_name: str, seed: int, count: int, folder: Path) -> list[list[str]]:
    """Writes their data into `folder`."""
    cases = draw_cases(seed, range(count), ["f32" if type_name == "tf32" else type_name])
    for case in cases:
        case.write(folder)
    math = TYPES["tf32"] if type_name == "tf32" else []
    return [[*math, *case.words(folder)] for case in cases]
