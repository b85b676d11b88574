"""Seeded cases on the data that people bring, for benchrnn's --data.

That is padding, constant and one-hot inputs, equal rows, loud rows beside quiet ones, sum and mean
losses, forget biases, scaled inputs and the usual initialisations. A case depends only on the seed,
its number and its type.
"""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LARGEST_F16 = 65504
STATE_NAMES = ("src_iter", "diff_dst_iter")  # and the cell states, whose names start the same
FLOATING_TYPES = ("f32", "f16", "bf16")
CONFIGS = {
    "f32": ["f32"],
    "f16": ["f16", "f16f32"],
    "bf16": ["bf16", "bf16f32"],
    "int8": ["u8u8u8u8", "u8u8u8f32", "f32u8f32u8", "f32u8f32f32", "s8s8s8s8", "f32s8f32f32"],
}


@dataclass(frozen=True)
class Cell:
    options: str
    gates: int
    forget_gate: int | None = None  # the gate that keeps the state

    def has(self, word: str) -> bool:
        return word in self.options

    @property
    def has_int8(self) -> bool:
        return self.has("LSTM") or self.has("VANILLA_GRU")


LSTM = Cell("--alg=VANILLA_LSTM", 4, 1)
GRUS = [Cell("--alg=VANILLA_GRU", 3, 0), Cell("--alg=LBR_GRU", 3, 0)]
TANH_RNN = Cell("--alg=VANILLA_RNN --activation=TANH", 1)

# In each table of choices, the number is how often one is drawn.
CELLS = {
    LSTM: 5,
    Cell("--alg=VANILLA_LSTM --with-peephole=true", 4, 1): 1,
    Cell("--alg=VANILLA_LSTM --with-projection=true", 4, 1): 1,
    Cell("--alg=VANILLA_LSTM --with-peephole=true --with-projection=true", 4, 1): 1,
    **dict.fromkeys(GRUS, 3),
    Cell("--alg=VANILLA_AUGRU", 3, 0): 1,
    Cell("--alg=LBR_AUGRU", 3, 0): 1,
    TANH_RNN: 2,
    Cell("--alg=VANILLA_RNN --activation=LOGISTIC", 1): 1,
    Cell("--alg=VANILLA_RNN --activation=RELU --alpha=0", 1): 1.5,
    Cell("--alg=VANILLA_RNN --activation=RELU --alpha=0.1", 1): 0.5,
}


@dataclass(frozen=True)
class Size:
    layers: tuple[int, ...]
    steps: tuple[int, ...]
    rows: tuple[int, ...]
    channels: tuple[int, ...]


SIZES = {
    Size((1, 1, 2, 3), (1, 2, 3, 5, 8, 13, 20), (1, 2, 3, 4, 7), (1, 3, 4, 8, 13, 16, 24, 33)): 88,
    Size((1, 1, 1, 2, 3), (50, 100, 200, 300, 400), (1, 2, 3), (4, 8, 16, 17, 32)): 7,
    Size((1, 1, 2), (1, 2, 5, 12), (33, 64, 100, 256), (4, 8, 16)): 3,
    Size((1,), (1, 2, 3), (1, 2, 4), (100, 128, 200, 256)): 1.5,
    Size((1,), (2, 3), (2,), (512,)): 0.2,
    Size((1,), (60, 100), (32, 64), (8, 16, 32)): 0.3,
}
CHAOS_SIZE = Size((1,), (60, 120, 200, 300), (1, 2, 4), (16, 32, 48, 64))

# A case's structure is one choice from each table. The first of each is left out of its name.
INPUTS = {"normal": 4, "constant": 2, "one_hot": 2, "equal_rows": 2, "equal_steps": 1, "uniform": 1}
PADDINGS = {"unpadded": 10, "padded": 4, "ragged_padded": 3, "left_padded": 1, "token_padded": 2}
LOUDNESS = {"even_rows": 17, "loud_rows": 1, "quiet_row": 1, "ignored_outlier": 1}
SCALES = {1.0: 12} | {10.0**power: 1 for power in (-4, -3, -2, -1, 1, 2, 3, 4)}
WEIGHTS = {"pytorch": 14, "constant_weights": 3, "zero_bias": 2, "glorot": 1}
FORGET_BIASES = {0: 6, 1: 2, 2: 1, 3: 1, 5: 1}
STATES = {"random_state": 1, "zero_state": 2, "no_state": 1}
LOSSES = {"random_loss": 2, "sum_loss": 3, "mean_loss": 3, "masked_loss": 1, "last_step_loss": 1}


@dataclass(frozen=True)
class Shape:
    layers: int
    directions: int
    steps: int
    rows: int
    inputs: int
    hidden: int
    outputs: int

    def __str__(self) -> str:
        channels = f"sic{self.outputs}slc{self.inputs}dhc{self.hidden}dic{self.outputs}"
        return f"l{self.layers}t{self.steps}mb{self.rows}{channels}"


@dataclass(frozen=True)
class Case:
    seed: int
    number: int
    type_name: str
    options: tuple[str, ...]
    cell: Cell
    shape: Shape
    inputs: str
    padding: str
    loudness: str
    scale: float
    weights: str
    forget_bias: int
    state: str
    loss: str | None  # None in inference

    @property
    def name(self) -> str:
        return f"{self.weights}_{self.type_name}_{self.seed}_{self.number}"

    @property
    def structure(self) -> str:
        plain = {next(iter(table)) for table in (INPUTS, PADDINGS, LOUDNESS, STATES, LOSSES)}
        choices = [self.weights, self.inputs, self.padding, self.loudness, self.state, self.loss]
        names = [choice for choice in choices if choice and choice not in plain]
        names += [f"scaled_{self.scale:g}"] if self.scale != 1 else []
        names += [f"forget_bias_{self.forget_bias}"] if self.forget_bias else []
        return "+".join(names)

    def words(self, parent: Path) -> list[str]:
        """The case's words, given the folder that `write` was given."""
        data = [f"--seed={self.number}", f"--data={parent / self.name}"]
        return [*data, *self.cell.options.split(), *self.options, str(self.shape)]

    def write(self, parent: Path) -> None:
        (parent / self.name).mkdir(parents=True, exist_ok=True)
        has_final_state = not any("dst_iter" in option for option in self.options)
        for name, values in tensors_of(self).items():
            if name.startswith("diff_dst_iter") and not has_final_state:
                continue
            np.save(parent / self.name / name, values.astype(np.float32))


def pick[Choice](draw: random.Random, table: Mapping[Choice, float]) -> Choice:
    return draw.choices(list(table), list(table.values()))[0]


def draw_shape(draw: random.Random, cell: Cell, size: Size, direction: str) -> Shape:
    layers = 1 if cell.has("AUGRU") else draw.choice(size.layers)
    hidden = draw.choice(size.channels)
    outputs = draw.choice(size.channels) if cell.has("projection") else hidden
    inputs = outputs if layers > 1 else draw.choice(size.channels)
    directions = 2 if direction in ("concat", "sum") else 1
    steps, rows = draw.choice(size.steps), draw.choice(size.rows)
    return Shape(layers, directions, steps, rows, inputs, hidden, outputs)


def draw_case(seed: int, number: int, type_name: str, chaos: bool = False) -> Case:
    """With `chaos`, one-layer inference on recurrent weights so large that errors grow."""
    draw = random.Random(f"{seed} {number}")
    int8 = type_name == "int8"
    cells = dict.fromkeys([LSTM, *GRUS, TANH_RNN], 1.0) if chaos else CELLS
    cell = pick(draw, {each: share for each, share in cells.items() if each.has_int8 or not int8})
    direction = pick(draw, {"left2right": 5, "right2left": 1, "concat": 3, "sum": 1})
    direction = "left2right" if cell.has("AUGRU") else direction
    purpose = "FWD_I" if chaos or int8 else pick(draw, {"FWD_I": 7, "FWD_D": 1, "BWD_DW": 12})
    backward = purpose == "BWD_DW"
    shape = draw_shape(draw, cell, CHAOS_SIZE if chaos else pick(draw, SIZES), direction)
    state = pick(draw, STATES)
    omitted = ["src_iter"] * (state == "no_state") + ["dst_iter"] * (draw.random() < 0.2)
    options = [f"--prop={purpose}", f"--direction={direction}"]
    options += [f"--omit={'+'.join(omitted)}"] if omitted else []
    options += ["--flags=O"] if backward and draw.random() < 0.5 else []
    case = Case(
        seed,
        number,
        type_name,
        tuple(options),
        cell,
        shape,
        pick(draw, INPUTS),
        pick(draw, PADDINGS),
        "even_rows" if chaos else pick(draw, LOUDNESS),
        draw.choice([1, 0.1, 1e-3]) if chaos else pick(draw, SCALES),
        "chaotic" if chaos else pick(draw, WEIGHTS),
        0 if chaos or cell.forget_gate is None else pick(draw, FORGET_BIASES),
        state,
        pick(draw, LOSSES) if backward else None,
    )
    typed = [f"--cfg={draw.choice(CONFIGS[type_name])}"]
    if backward and type_name != "f32" and draw.random() < 0.3:
        typed.append("--skip-impl=emulated:wide")  # so that the gradients have 16 bits too
    return replace(case, options=(*typed, *case.options))


def draw_inputs(case: Case, rng: np.random.Generator) -> Array:
    shape = steps, rows, channels = case.shape.steps, case.shape.rows, case.shape.inputs
    match case.inputs:
        case "constant":
            return np.full(shape, rng.choice([1, 1, 0, 0.1, 0.5, rng.normal()]))
        case "one_hot":
            return np.eye(channels)[rng.integers(channels, size=(steps, rows))]
        case "equal_rows":
            return np.tile(rng.normal(size=(steps, 1, channels)), (1, rows, 1))
        case "equal_steps":
            return np.tile(rng.normal(size=(1, rows, channels)), (steps, 1, 1))
        case "uniform":
            return rng.random(shape)
    return rng.normal(size=shape)


def draw_padding(case: Case, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Whether each step of each row is padding."""
    steps, rows = case.shape.steps, case.shape.rows
    lengths = rng.integers(1, steps + 1, size=rows)
    if case.padding in ("unpadded", "padded"):
        lengths[:] = steps if case.padding == "unpadded" else (lengths[0] + 1) // 2
    padding = np.arange(steps)[:, None] >= lengths
    return padding[::-1] if case.padding == "left_padded" else padding


def draw_parameters(case: Case, rng: np.random.Generator) -> dict[str, Array]:
    cell, shape = case.cell, case.shape
    sizes: dict[str, tuple[int, ...]] = {
        "weights_layer": (shape.inputs, cell.gates, shape.hidden),
        "weights_iter": (shape.outputs, cell.gates, shape.hidden),
        "bias": (cell.gates + cell.has("LBR"), shape.hidden),
    }
    if cell.has("peephole"):
        sizes["weights_peephole"] = (3, shape.hidden)
    if cell.has("projection"):
        sizes["weights_projection"] = (shape.hidden, shape.outputs)
    gain = rng.choice([0.1, 0.1, 0.5, 1, -0.3])  # of constant weights: what a column sums to

    def draw(name: str, size: tuple[int, ...]) -> Array:
        whole = (shape.layers, shape.directions, *size)
        if name == "bias" and case.weights in ("zero_bias", "glorot"):
            return np.zeros(whole)
        if case.weights == "constant_weights" and (name != "bias" or rng.random() < 0.5):
            return np.full(whole, gain / size[0])
        if case.weights == "chaotic" and name == "weights_iter":
            return rng.normal(0, rng.uniform(3, 8) * math.sqrt(cell.gates / size[0]), whole)
        if case.weights == "glorot":
            return rng.uniform(-1, 1, whole) * math.sqrt(6 / (size[0] + math.prod(size[1:])))
        return rng.uniform(-1, 1, whole) / math.sqrt(shape.hidden)

    parameters = {name: draw(name, size) for name, size in sizes.items()}
    if cell.forget_gate is not None:
        parameters["bias"][:, :, cell.forget_gate] += case.forget_bias
    return parameters


def draw_loss(case: Case, rng: np.random.Generator, padding: NDArray[np.bool_]) -> Array:
    """The loss's gradient with respect to dst_layer."""
    width = case.shape.outputs * (2 if "--direction=concat" in case.options else 1)
    ones = np.ones((*padding.shape, width))
    match case.loss:
        case "sum_loss":
            return ones
        case "mean_loss":
            return ones / ones.size
        case "masked_loss":
            return np.where(padding[..., None], 0, ones) / int(np.sum(~padding))
        case "last_step_loss":
            ones[:-1] = 0
            return ones
    return rng.normal(size=(*padding.shape, width))


def set_loudness(case: Case, tensors: dict[str, Array]) -> None:
    """The last row is the quiet one."""
    by_row = [tensors[name] for name in ("src_layer", "diff_dst_layer") if name in tensors]
    match case.loudness:
        case "loud_rows":
            tensors["src_layer"][:, :-1] *= 1e3
            tensors["src_layer"] /= 1e3 if case.scale > 10 else 1
        case "quiet_row":
            states = [values for name, values in tensors.items() if name.startswith(STATE_NAMES)]
            for values in by_row + states:
                values[..., -1, :] *= 1e-3
        case "ignored_outlier":
            tensors["src_layer"][0, 0, 0] = 5e4
            tensors["weights_layer"][0, :, 0] = 0


def as_int8(case: Case, tensors: dict[str, Array]) -> dict[str, Array]:
    """The weights' scales come from benchrnn's seed, so the weights are left to it too."""
    lowest, shift = (-128, 0) if "s8" in case.options[0] else (0, 64)
    levels = np.clip(np.rint(63 * tensors["src_layer"] + shift), lowest, lowest + 255)
    return {"src_layer": levels, "bias": tensors["bias"]}


def tensors_of(case: Case) -> dict[str, Array]:
    rng = np.random.default_rng([case.seed, case.number])
    shape = case.shape
    source, padding = draw_inputs(case, rng), draw_padding(case, rng)
    source[padding] = rng.normal(size=shape.inputs) if case.padding == "token_padded" else 0
    tensors = draw_parameters(case, rng)
    tensors["src_layer"] = source * case.scale
    if case.cell.has("AUGRU"):
        equal = case.inputs in ("constant", "equal_rows")
        scores = np.ones(padding.shape) if equal else np.exp(rng.normal(size=padding.shape))
        scores[padding] = 0
        tensors["attention"] = (scores / scores.sum(axis=0))[..., None]
    if case.loss:
        tensors["diff_dst_layer"] = draw_loss(case, rng, padding)
    widths = {"": shape.outputs} | ({"_c": shape.hidden} if case.cell.has("LSTM") else {})
    for suffix, width in widths.items():
        size = (shape.layers, shape.directions, shape.rows, width)
        if case.state != "no_state":
            tensors[f"src_iter{suffix}"] = rng.uniform(-1, 1, size) * (case.state != "zero_state")
        if case.loss:
            tensors[f"diff_dst_iter{suffix}"] = rng.normal(size=size) * (case.loss == "random_loss")
    set_loudness(case, tensors)
    tensors["src_layer"] = np.clip(tensors["src_layer"], -LARGEST_F16, LARGEST_F16)
    return as_int8(case, tensors) if case.type_name == "int8" else tensors


def draw_cases(
    seed: int, numbers: Iterable[int], types: Sequence[str] = FLOATING_TYPES, chaos: bool = False
) -> list[Case]:
    """The types take turns."""
    return [draw_case(seed, number, types[number % len(types)], chaos) for number in numbers]
