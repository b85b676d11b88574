#!/usr/bin/env python3
"""Counts failures of PyTorch's own LSTM, GRU and RNN, over the problems of benchrnn.check.

Unlike check, it goes on after a failure. On a GPU it runs the failures again: with the error of
tanh.approx allowed, and without cuDNN. It needs a Python with PyTorch and the benchrnn package.
"""

import argparse
import itertools
from collections import Counter

import torch

from benchrnn import Kernel
from benchrnn._check import random_cases
from benchrnn._harness import case_of, harness_for
from benchrnn._program import of_type


def failures_of(
    title: str, kernel: Kernel, device: str, words: list[str], cases: list[str]
) -> list[str]:
    if not cases:
        return []
    with harness_for(kernel, device) as harness:
        records = of_type("case", harness.run(["--rerun=always", "--timeout=120", *words], cases))
    for record in records:
        if record["status"] != "PASSED":
            ratio = float(record.get("error_ratio", 0))
            print(f"  {record['status']} ({record['reason']}) {ratio:.3g}: {case_of(record)}")
    counts = Counter((record["cfg"], record["status"]) for record in records)
    text = ", ".join(f"{cfg} {status} {count}" for (cfg, status), count in sorted(counts.items()))
    print(f"{kernel.name}, {title}: {text}", flush=True)
    return [case_of(record) for record in records if record["status"] == "FAILED"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1667, help="of each class")
    parser.add_argument("--classes", nargs="+", default=["LSTM", "GRU", "RNN"])
    parser.add_argument("--dtype", nargs="+", default=["float32", "float16", "bfloat16"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    device, words, has_failed = arguments.device, [f"--jobs={arguments.jobs}"], False
    for name in arguments.classes:
        kernel = Kernel(getattr(torch.nn, name), dtype=arguments.dtype)
        draws = itertools.islice(random_cases(kernel, arguments.seed, False), arguments.problems)
        failures = failures_of("as it is", kernel, device, words, [case for _, case in draws])
        if device != "cpu":
            fast_tanh = [*words, "--activation-error=8192"]
            failures_of("its failures with tanh.approx", kernel, device, fast_tanh, failures)
            torch.backends.cudnn.enabled = False
            failures = failures_of("its failures without cuDNN", kernel, device, words, failures)
            torch.backends.cudnn.enabled = True
        has_failed = has_failed or bool(failures)
    return int(has_failed)


if __name__ == "__main__":
    raise SystemExit(main())
