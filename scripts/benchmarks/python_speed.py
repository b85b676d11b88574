#!/usr/bin/env python3
"""Times benchrnn.check and compare on one problem of each size, beside a test written by hand.

That test runs torch.nn.LSTM forward and backward, does the same in float64, and calls allclose.
It needs a Python with PyTorch and the benchrnn package.
"""

import argparse
import contextlib
import copy
import io
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import benchrnn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PLAIN: dict[str, Any] = {"num_layers": 1, "proj_size": 0, "dtype": "float32", "passes": "backward"}
PLAIN |= dict.fromkeys(["bias", "hx", "contiguous", "state_gradients"], True)
PLAIN |= dict.fromkeys(["batch_first", "bidirectional", "packed"], False)
# The width, steps and rows.
SIZES = [(4, 2, 2), (256, 64, 32), (1024, 64, 64)]


def by_hand(width: int, steps: int, rows: int) -> None:
    module = torch.nn.LSTM(width, width, device=DEVICE)
    source, results = torch.randn(steps, rows, width, device=DEVICE), []
    for each in (module, copy.deepcopy(module).double()):
        output = each(source.to(each.weight_hh_l0.dtype))[0]
        output.sum().backward()
        results.append([output.double(), *(it.grad.double() for it in each.parameters())])
    for got, expected in zip(*results, strict=True):
        assert torch.allclose(got, expected, rtol=0.1, atol=0.1)


def seconds(work: Callable[[], object]) -> str:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        result = work()
    text = f"{time.perf_counter() - start:.2f} s"
    if isinstance(result, list):
        text += f" (ratio {result[0].ratio:.3f}, {result[0].verdict}; {result[0].ms:.3g} ms)"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchdnn", help="the path of a benchdnn binary, to time that too")
    benchdnn = parser.parse_args().benchdnn
    # The first calls start the servers.
    for width, steps, rows in [SIZES[0], *SIZES]:
        keywords = dict(PLAIN)
        keywords |= {"hidden_size": width, "input_size": width, "activation_error": 8192}
        keywords |= {"seq_len": steps, "batch_size": rows}
        print(
            f"{width} channels, {steps} steps, {rows} rows:",
            f"by hand {seconds(partial(by_hand, width, steps, rows))},",
            f"check {seconds(partial(benchrnn.check, torch.nn.LSTM, problems=1, **keywords))},",
            f"compare {seconds(partial(benchrnn.compare, torch.nn.LSTM, **keywords))}",
            flush=True,
        )
        if benchdnn:
            words = ["--rnn", "--alg=VANILLA_LSTM", "--prop=BWD_DW", f"t{steps}mb{rows}sic{width}"]
            print("  benchdnn", seconds(partial(subprocess.check_output, [benchdnn, *words])))


if __name__ == "__main__":
    main()
