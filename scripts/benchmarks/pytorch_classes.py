#!/usr/bin/env python3
"""Counts false alarms on PyTorch's own LSTM, GRU and RNN, over the problems of benchrnn.check.

It needs a Python with PyTorch and the benchrnn package. Unlike check, it goes on after a failure.
"""

import argparse
import itertools
from collections import Counter

import torch

from benchrnn import Kernel
from benchrnn._check import random_cases
from benchrnn._program import of_type
from benchrnn._subject import case_of, subject_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1667, help="of each class")
    parser.add_argument("--classes", nargs="+", default=["LSTM", "GRU", "RNN"])
    parser.add_argument("--dtype", nargs="+", default=["float32", "float16", "bfloat16"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--no-cudnn", action="store_true", help="run PyTorch's own CUDA kernels")
    parser.add_argument("--activation-error", default="10")
    arguments = parser.parse_args()
    torch.backends.cudnn.enabled = not arguments.no_cudnn
    failures = 0
    for name in arguments.classes:
        kernel = Kernel(getattr(torch.nn, name), dtype=arguments.dtype)
        draws = itertools.islice(random_cases(kernel, arguments.seed, False), arguments.problems)
        with subject_of(kernel, arguments.device) as subject:
            words = [f"--jobs={arguments.jobs}", "--rerun=always", "--timeout=120"]
            words.append(f"--activation-error={arguments.activation_error}")
            report = subject.run(words, [case for _, case in draws])
        print(*of_type("header", report)[0]["libraries"])
        records = of_type("case", report)
        for record in records:
            if record["status"] != "PASSED":
                ratio = float(record.get("error_ratio", 0))
                print(f"  {record['status']} ({record['reason']}) {ratio:.3g}: {case_of(record)}")
        counts = Counter((record["cfg"], record["status"]) for record in records)
        print(*(f"{cfg} {status} {n}" for (cfg, status), n in sorted(counts.items())), sep=", ")
        failures += sum(record["status"] == "FAILED" for record in records)
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
