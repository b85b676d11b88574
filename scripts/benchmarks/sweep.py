#!/usr/bin/env python3
"""Wall time of every mode and option group beside benchdnn, and growth at ten times the work.

The exit status is 1 if benchrnn is slower anywhere, or grows faster than the work.
"""

import argparse
import math
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from check import Usage, measure
from numpy.typing import NDArray
from stored_run import PROGRAM

LSTM = "--alg=VANILLA_LSTM"
BACKWARD = f"{LSTM} --prop=BWD_DW"
SIZES = {
    "tiny": "l1t2mb3sic5",
    "small": "--mb=1,3,10 --t=1,4,9 sic7 sic24 sic45 sic90",
    "one row": "l1t120mb1sic700",
    "one step": "l1t1mb5sic1500",
    "long": "l1t700mb6sic60",
    "large": "l1t20mb56sic520",
}
# Options that benchdnn takes too.
SHARED = [
    *(
        f"--alg={cell} --prop={purpose}"
        for cell in ("VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU", "VANILLA_AUGRU", "LBR_AUGRU")
        for purpose in ("FWD_I", "BWD_DW")
    ),
    *(
        f"--activation={name} --prop={purpose}"
        for name in ("RELU", "TANH", "LOGISTIC")
        for purpose in ("FWD_D", "BWD_DW")
    ),
    f"{BACKWARD} --with-peephole=true --with-projection=true",
    *(f"{BACKWARD} --direction={name}" for name in ("right2left", "concat", "sum")),
    f"{BACKWARD} --l=3",
    f"{BACKWARD} --flags=O --tag=tnc:any:tnc --trivial-strides=false",
    f"{LSTM} --tag=ntc:ldigo:ntc",
    f"{LSTM} --skip-nonlinear=true",
    f"{LSTM} --attr-fpmath=bf16",
    f"{LSTM} --cfg=u8u8u8u8 --scaling=per_oc",
    f"{LSTM} --cfg=f32u8f32f32 --direction=concat --l=2",
    "--alg=VANILLA_GRU --cfg=u8u8u8f32",
    *(f"--mode={mode} {problem}" for mode in "BRIL" for problem in (LSTM, BACKWARD)),
    f"--mode=F {LSTM}",
]
# benchdnn runs the same problem without the first word.
OWN = [
    *(
        f"{option} {problem}"
        for option in ("--fill=random", "--data=WEIGHTS", "--dump=NEW")
        for problem in (LSTM, BACKWARD)
    ),
    *(
        f"{option} {BACKWARD}"
        for option in (
            "--fill=saturated",
            "--omit=dst_iter",
            "--shrink",
            "--json=NEW",
            "--junit=NEW",
        )
    ),
    *(f"--stack=joined {problem} --l=2 --direction=sum" for problem in (LSTM, BACKWARD)),
    *(f"--backend={name} {LSTM}" for name in ("onnxruntime", "openvino")),
    f"--data=RECORDED {LSTM}",
    f"--from-onnx=MODEL {LSTM}",
]
MOST_RATIO = 10.0  # a run is stopped there
CLOSE = (0.85, 1.5)  # a ratio between these is measured again
GROWTH = {
    "steps": ("t200mb16sic128", "t2000mb16sic128"),
    "rows": ("t20mb160sic128", "t20mb1600sic128"),
    "cases": ("--repeats-per-prb=300 t3mb4sic24", "--repeats-per-prb=3000 t3mb4sic24"),
}


def weights_of(problem: str) -> NDArray[np.float32]:
    """An LSTM's two matrices, in ONNX's layout."""
    channels = int(re.findall(r"\d+", problem)[-1])
    weights = np.random.default_rng(0).uniform(-1, 1, (2, 1, 4 * channels, channels))
    return np.asarray(weights / channels**0.5, np.float32)


def model_words(problem: str, path: Path) -> list[str]:
    """Writes the problem as an ONNX model, and returns the words that check it."""
    steps, rows, channels = map(int, re.findall(r"\d+", problem)[1:])
    value = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("LSTM", ["X", "W", "R"], ["Y"], hidden_size=channels)],
        "model",
        [value("X", onnx.TensorProto.FLOAT, [steps, rows, channels])],
        [value("Y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(*it) for it in zip(weights_of(problem), "WR", strict=True)],
    )
    onnx.save(onnx.helper.make_model(graph), path)
    return [f"--from-onnx={path}"]


@dataclass
class Sweep:
    program: str
    benchdnn: str
    rounds: int
    known: dict[tuple[str, int], float] = field(default_factory=dict)  # benchdnn's seconds

    def usage(self, program: str, line: str, most_seconds: float = math.inf) -> Usage:
        with tempfile.TemporaryDirectory() as folder:
            words = line.replace("NEW", f"{folder}/new").split()
            if "WEIGHTS" in line:
                for name, weights in zip(("layer", "iter"), weights_of(words[-1]), strict=True):
                    gates_last = weights[0].T.reshape(1, 1, weights.shape[-1], 4, -1)
                    np.save(f"{folder}/weights_{name}.npy", np.ascontiguousarray(gates_last))
                words[0] = f"--data={folder}"
            if "RECORDED" in line:
                measure([program, f"--dump={folder}", *words[1:]])
                words[:1] = [f"--data={folder}", "--backend=recorded"]
            if "MODEL" in line:
                words = model_words(words[-1], Path(folder, "model.onnx"))
            # benchdnn takes the mode before the driver.
            words.insert(1 if line.startswith("--mode") else 0, "--rnn")
            usage = measure([program, *words], most_seconds)
        if usage.seconds < math.inf and b" skipped:0 " not in usage.output:
            raise SystemExit(f"{program} skips a case of: {line}")
        return usage

    def ratio(self, options: str, problems: str) -> float:
        """The median of several rounds, unless the first is clear."""
        theirs = options.split(" ", 1)[1] if options in OWN else options
        ratios: list[float] = []
        for turn in range(self.rounds):
            peer = self.benchdnn_seconds(f"{theirs} {problems}", turn)
            ours = self.usage(self.program, f"{options} {problems}", MOST_RATIO * peer).seconds
            ratios.append(min(ours / peer, MOST_RATIO))
            if not CLOSE[0] < ratios[0] < CLOSE[1]:
                break
        return statistics.median(ratios)

    def benchdnn_seconds(self, line: str, turn: int) -> float:
        if (line, turn) not in self.known:
            self.known[line, turn] = self.usage(self.benchdnn, line).seconds
        return self.known[line, turn]

    def beside_benchdnn(self, pattern: str) -> Iterator[float]:
        print("".join(f"{name:>9}" for name in SIZES), " time over benchdnn's")
        for options in filter(re.compile(pattern).search, SHARED + OWN):
            for problems in SIZES.values():
                if options.startswith(("--data", "--dump", "--from")) and " " in problems:
                    print(f"{'-':>9}", end="")  # a folder or a model holds one case
                    continue
                ratio = self.ratio(options, problems)
                print(f"{ratio:9.2f}", end="", flush=True)
                yield ratio
            print(f"  {options}")

    def growth(self) -> Iterator[float]:
        for name, lines in GROWTH.items():
            for options in (LSTM, BACKWARD, "--alpha=0 --prop=BWD_DW"):
                once, tenfold = (self.usage(self.program, f"{options} {line}") for line in lines)
                time, memory = tenfold.seconds / once.seconds, tenfold.megabytes / once.megabytes
                print(
                    f"10x the {name}: {time:4.1f}x the time, {memory:4.1f}x the memory  {options}"
                )
                yield max(time, memory) / 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchdnn", help="the path of a benchdnn binary")
    parser.add_argument("--benchrnn", type=Path, default=PROGRAM)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression on the options")
    options = parser.parse_args()
    sweep = Sweep(str(options.benchrnn), options.benchdnn, options.rounds)
    ratios = list(sweep.beside_benchdnn(options.only))
    mean = statistics.geometric_mean(ratios)
    slower = sum(ratio > 1 for ratio in ratios)
    print(f"geometric mean {mean:.2f} of {len(ratios)}, {slower} over 1, highest {max(ratios):.2f}")
    if not options.only:
        ratios += sweep.growth()
    return 1 if max(ratios) > 1 else 0


if __name__ == "__main__":
    sys.exit(main())
