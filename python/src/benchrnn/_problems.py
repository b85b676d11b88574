"""Draws problems that PyTorch's interface can express, and writes them as the program's words."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchrnn._call import DTYPES, PASSES, Call
from benchrnn._choices import Choices
from benchrnn._program import of_type, run

# A value that is repeated is drawn more often. The program draws the sizes.
USUAL: dict[str, list[Any]] = {
    "dtype": ["float32", "float32", "float16", "bfloat16"],
    "passes": ["inference", "inference", "training", "backward", "backward", "backward"],
    "nonlinearity": ["tanh", "relu"],
    "bias": [True, True, True, False],
    "batch_first": [False, False, True],
    "bidirectional": [False, False, True],
    "hx": [True, True, False],
    "packed": [False, False, False, True],
    "contiguous": [True, True, False],
    "state_gradients": [True, True, False],
}
SIZES_AT_ONCE = 500
# A GPU's blocks are larger than the program's usual sizes, so one problem in 25 has one of these.
WIDE_SHARE, WIDE_SIZES = 1 / 25, [300, 513, 1030]
# With as many rows as steps, a kernel that mixes up the two axes still gets the right shapes.
SQUARE_SHARE, LARGEST_SQUARE = 1 / 8, 33
# If a keyword makes a problem larger than this, the sizes that no keyword fixes are reduced.
MOST_PRODUCTS = 5e8
# In 16 bits, a gradient underflows on its way down a deeper stack.
DEEPEST_IN_16_BITS = 5


def require_possible(like: str, choices: Choices) -> None:
    if like != "RNN" and "nonlinearity" in choices:
        raise ValueError(f"torch.nn.{like} has no nonlinearity")
    least = min(choices.get("proj_size", [0]))
    if like != "LSTM" and any(choices.get("proj_size", [])):
        raise ValueError(f"torch.nn.{like} has no proj_size")
    if least >= max(choices.get("hidden_size", [least + 1])):
        raise ValueError("proj_size must be less than hidden_size")


def random_calls(like: str, choices: Choices, generator: random.Random) -> Iterator[Call]:
    require_possible(like, choices)
    axes = USUAL | choices | ({} if like == "RNN" else {"nonlinearity": ["tanh"]})
    for sizes in random_sizes(like, generator):
        drawn = widened(sizes, generator) if generator.random() < WIDE_SHARE else sizes
        if generator.random() < SQUARE_SHARE and drawn.seq_len <= LARGEST_SQUARE:
            drawn = replace(drawn, batch_size=drawn.seq_len)
        call = replace(drawn, **{name: generator.choice(values) for name, values in axes.items()})
        if call.proj_size >= call.hidden_size:
            if "hidden_size" not in choices:
                call = replace(call, hidden_size=call.hidden_size + call.proj_size)
            elif "proj_size" not in choices:
                call = replace(call, proj_size=call.proj_size % call.hidden_size)
            else:
                continue
        if call.dtype != "float32" and "num_layers" not in choices:
            call = replace(call, num_layers=min(call.num_layers, DEEPEST_IN_16_BITS))
        yield reduced(call, choices)


def random_sizes(like: str, generator: random.Random) -> Iterator[Call]:
    words = ["--mode=L", "--alg=VANILLA_LSTM", "--stack=joined", "--cfg=f32"]
    words += [f"--with-projection=false,false,false,{str(like == 'LSTM').lower()}"]
    while True:
        seed = generator.randrange(1 << 32)
        for record in of_type("case", run([*words, f"--seed={seed}", f"--random={SIZES_AT_ONCE}"])):
            shape = record["shape"]
            output, hidden = sorted([shape["dic"], shape["dhc"]])
            yield Call(
                like,
                input_size=shape["slc"],
                hidden_size=hidden,
                seq_len=shape["t"],
                batch_size=shape["mb"],
                num_layers=shape["l"],
                proj_size=output % hidden,
            )


def widened(call: Call, generator: random.Random) -> Call:
    wide: dict[str, Any] = {"num_layers": 1, "seq_len": min(call.seq_len, 3)}
    wide["batch_size"] = min(call.batch_size, 5)
    name = generator.choice(["input_size", "hidden_size", "batch_size"])
    wide[name] = generator.choice(WIDE_SIZES)
    return replace(call, **wide)


def reduced(call: Call, choices: Choices) -> Call:
    free = [name for name in ("seq_len", "batch_size", "num_layers") if name not in choices]
    while free and products(call) > MOST_PRODUCTS:
        name = max(free, key=lambda name: getattr(call, name))
        if getattr(call, name) <= 3:
            break
        call = replace(call, **{name: getattr(call, name) // 2 + 1})
    return call


def products(call: Call) -> int:
    inputs = sum(call.layer_input_size(layer) + call.state_size for layer in range(call.num_layers))
    rows = call.seq_len * call.batch_size * call.directions
    return rows * inputs * len(call.cell.gates) * call.hidden_size


def every_call(like: str, choices: Choices) -> Iterator[Call]:
    """One for each combination. The choices must have the sizes, but for input_size."""
    require_possible(like, choices)
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        call = Call(like, **({"input_size": chosen["hidden_size"]} | chosen))
        if call.proj_size < call.hidden_size:
            yield call


def words_of(call: Call, generator: random.Random, tf32: bool) -> str:
    """The generator picks the strides of a call that is not contiguous."""
    is_backward = call.passes == "backward"
    omitted = {
        "src_iter": not call.hx,
        "diff_dst_iter": is_backward and not call.state_gradients,
        "bias": not call.bias,
    }
    own, other = ("ntc", "tnc") if call.batch_first else ("tnc", "ntc")
    output = "ntc" if call.batch_first else "any"
    options = {
        "alg": call.cell.alg,
        "prop": PASSES[call.passes],
        "cfg": DTYPES[call.dtype],
        "direction": "concat" if call.bidirectional else "",
        "stack": "joined" if call.num_layers > 1 else "",
        "with-projection": "true" if call.proj_size else "",
        "omit": "+".join(name for name, is_omitted in omitted.items() if is_omitted),
        "lengths": "ragged" if call.packed else "",
        "flags": "O" if is_backward else "",
        "attr-fpmath": "tf32" if tf32 and call.dtype == "float32" else "",
        "tag": f"any:any:{output}",
    }
    if call.like == "RNN":
        options |= {"activation": call.nonlinearity.upper(), "alpha": "0"}
    if not call.contiguous:
        padded = generator.random() < 0.6
        options["tag"] = f"{generator.choice([own, other]) if padded else other}:any:{output}"
        options["pad"] = "src+states" + "+gradients" * is_backward if padded else ""
        options["diff-tag"] = f"any:{generator.choice([own, other])}" if is_backward else ""
    sizes = f"l{call.num_layers}t{call.seq_len}mb{call.batch_size}sic{call.state_size}"
    sizes += f"slc{call.input_size}dhc{call.hidden_size}dic{call.state_size}"
    return " ".join([*(f"--{name}={value}" for name, value in options.items() if value), sizes])
