#!/usr/bin/env python3
"""Times the native backend's default implementation against the best that cuDNN can do, in one run.

An entry is a problem, a type, and inference or training (FWD_D plus BWD_DW). Each pass gets its
better execution mode. Launched directly, all of cuDNN's algorithms are tried (persist_dynamic up to
batch 64). As a graph, the fastest of those is tried, and so is the standard one, which gains the
most. An entry that lacks a pass is left out, and the exit status is then 1.

Most of the time goes to cuDNN's slow algorithms. With --choices, only those algorithms and modes
are timed that came within a tenth of cuDNN's best in an earlier run.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stored_run import PROGRAM, Record, cases_of, read_run

INPUTS = Path(__file__).resolve().parents[2] / "inputs"
MODES = ["direct", "graph"]
MOST_DYNAMIC_BATCH = 64  # at larger ones, persist_dynamic takes too long to try
CLOSE = 1.1  # to the best time, for --choices
PASSES = {"inference": ["FWD_I"], "training": ["FWD_D", "BWD_DW"]}

# An H100's ceilings. A step is at least one dependent product and cell in one multiprocessor.
FLOPS = {"f32": 400e12 / 3, "tf32": 400e12, "f16": 800e12, "bf16": 800e12}
BYTES_PER_SECOND = 3e12
STEP_SECONDS = 0.15e-6


def sizes_of(shape: str) -> dict[str, int]:
    return {name: int(n) for name, n in re.findall(r"([a-z]+)(\d+)", shape.split("n")[0])}


@dataclass(frozen=True)
class Key:
    alg: str
    direction: str
    stack: str
    shape: str
    type_name: str
    purpose: str

    @property
    def problem(self) -> str:
        return " ".join(word for word in (self.alg, self.direction, self.stack, self.shape) if word)

    @property
    def floor_ms(self) -> float:
        """The largest of the arithmetic, the traffic of the tensors, and the chain of steps."""
        size = sizes_of(self.shape)
        layers, steps, state = size.get("l", 1), size.get("t", 1), size["sic"]
        hidden, source = size.get("dhc", state), size.get("slc", state)
        output = size.get("dic", hidden)
        gates = {"VANILLA_RNN": 1, "VANILLA_LSTM": 4}.get(self.alg, 3)
        directions = 2 if self.direction in ("concat", "sum") else 1
        projection = hidden * output if output != hidden else 0
        upper = output * (2 if self.stack and self.direction == "concat" else 1)
        inputs = source + (layers - 1) * upper + layers * state
        weights = directions * (inputs * gates * hidden + layers * projection)
        chain = steps * layers if self.stack and directions == 2 else steps + layers - 1
        rows = steps * size.get("mb", 2)
        elements = weights + rows * (source + directions * output)
        passes, products = (1, 1) if self.purpose == "inference" else (2, 3)
        return 1e3 * max(
            products * 2 * rows * weights / FLOPS[self.type_name],
            passes * elements * (2 if "16" in self.type_name else 4) / BYTES_PER_SECOND,
            passes * chain * STEP_SECONDS,
        )


@dataclass(frozen=True)
class Side:
    """One backend's share of an entry: the fastest case of each pass."""

    cases: list[Record]

    @property
    def milliseconds(self) -> float:
        return sum(map(median_ms, self.cases))

    @property
    def memory_bytes(self) -> int:
        parts = ("workspace_bytes", "scratch_bytes")
        return max(sum(int(case["measured"].get(part, 0)) for part in parts) for case in self.cases)

    @property
    def implementations(self) -> str:
        names = (f"{case['measured']['implementation']} {mode_of(case)}" for case in self.cases)
        return ", ".join(dict.fromkeys(names))


@dataclass(frozen=True)
class Entry:
    native: Side
    cudnn: Side

    @property
    def speedup(self) -> float:
        return self.cudnn.milliseconds / self.native.milliseconds

    @property
    def memory_share(self) -> float:
        return self.native.memory_bytes / max(self.cudnn.memory_bytes, 1)


def option(case: Record, name: str) -> str:
    found = re.search(rf"--{name}=(\S+)", case["repro"])
    return found[1] if found else ""


def mode_of(case: Record) -> str:
    return option(case, "execution-mode") or "direct"


def median_ms(case: Record) -> float:
    return float(case["measured"]["time"]["median_ms"])


def key_of(case: Record) -> Key:
    type_name = "tf32" if option(case, "attr-fpmath") == "tf32" else case["cfg"]
    purpose = "inference" if case["prop"] == "FWD_I" else "training"
    network = case["alg"], option(case, "direction"), option(case, "stack")
    return Key(*network, case["repro"].split()[-1], type_name, purpose)


def is_timed(case: Record) -> bool:
    return case["status"] in ("PASSED", "EXECUTED") and "time" in case.get("measured", {})


def side_of(cases: Sequence[Record], backend: str, purpose: str) -> Side | None:
    own = [case for case in cases if option(case, "backend") == backend and is_timed(case)]
    passes = [[case for case in own if case["prop"] == prop] for prop in PASSES[purpose]]
    return Side([min(each, key=median_ms) for each in passes]) if all(passes) else None


def collect(cases: Sequence[Record]) -> tuple[dict[Key, Entry], list[Key]]:
    """The complete entries, and the keys of the others."""
    by_key: dict[Key, list[Record]] = defaultdict(list)
    for case in cases:
        by_key[key_of(case)].append(case)
    entries = {}
    for key, own in by_key.items():
        native, cudnn = (side_of(own, backend, key.purpose) for backend in ("native", "cudnn"))
        if native and cudnn:
            entries[key] = Entry(native, cudnn)
    return entries, [key for key in by_key if key not in entries]


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_entries(entries: dict[Key, Entry]) -> None:
    titles = ["Problem", "Type", "Purpose", "cuDNN ms", "Native ms", "Speed-up", "Floor / native"]
    titles += ["cuDNN MB", "Native MB", "cuDNN", "Native"]
    print_row(titles)
    print_row("---" for _ in titles)
    problems = list(dict.fromkeys(key.problem for key in entries))
    for key, entry in sorted(entries.items(), key=lambda item: problems.index(item[0].problem)):
        sides = [entry.cudnn, entry.native]
        print_row(
            [
                *(key.problem, key.type_name, key.purpose),
                *(f"{side.milliseconds:.3f}" for side in sides),
                f"{entry.speedup:.2f}",
                f"{key.floor_ms / entry.native.milliseconds:.0%}",
                *(f"{side.memory_bytes / 1e6:.1f}" for side in sides),
                *(side.implementations for side in sides),
            ]
        )


def print_means(entries: dict[Key, Entry]) -> None:
    groups = {name: [e for key, e in entries.items() if key.type_name == name] for name in FLOPS}
    for name, group in (groups | {"all": list(entries.values())}).items():
        if speedups := [entry.speedup for entry in group]:
            print(
                f"{name}: geometric mean {statistics.geometric_mean(speedups):.2f}x over "
                f"{len(group)} entries, lowest {min(speedups):.2f}x; workspace plus scratch at "
                f"most {max(entry.memory_share for entry in group):.2f} of cuDNN's"
            )


def report_of(folder: Path, batch: Path, mode: str) -> Path:
    return folder / f"{batch.name}.{mode}.json"


def cases_in(folder: Path, batch: Path) -> list[Record]:
    return [case for mode in MODES for case in cases_of(read_run(report_of(folder, batch, mode)))]


def summarise(folder: Path, batch: Path) -> bool:
    """Returns whether every entry is complete."""
    cases = cases_in(folder, batch)
    entries, left_out = collect(cases)
    print(f"{batch.name}\n")
    print_entries(entries)
    print()
    print_means(entries)
    for key in left_out:
        print(f"left out: {key.problem} {key.type_name} {key.purpose}")
    for case in cases:
        if not is_timed(case):
            print(f"not timed: {case['status']} {case.get('reason', '')} {case['repro']}")
    print()
    return bool(entries) and not left_out


def run(binary: Path, words: Sequence[str], report: Path) -> list[Record]:
    command = [str(binary), "--engine=gpu", f"--json={report}", *words]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode not in (0, 1):
        sys.exit(2)
    return list(cases_of(read_run(report)))


def again(case: Record, *options: str) -> list[str]:
    """The words for a case's problem, under other options."""
    own = ("--mode=", "--impl=", "--skip-impl=", "--pick-impl=", "--backend=", "--engine=")
    *words, shape = (word for word in case["repro"].split() if not word.startswith(own))
    return ["--reset", *words, "--impl=", "--skip-impl=", "--pick-impl=first", *options, shape]


def direct_words(case: Record, skipped: Sequence[str]) -> list[str]:
    if case["cfg"] == "bf16":
        skipped = ["persist"]  # they run the standard algorithm
    elif sizes_of(case["repro"].split()[-1]).get("mb", 2) > MOST_DYNAMIC_BATCH:
        skipped = [*skipped, "persist_dynamic"]
    fastest = ["--pick-impl=fastest", f"--skip-impl={','.join(skipped)}"]
    return again(case, "--backend=native") + again(case, "--backend=cudnn", *fastest)


def graph_words(case: Record) -> list[str]:
    if option(case, "backend") == "native":
        return again(case, "--backend=native")
    names = {"standard", case.get("measured", {}).get("implementation", "standard")}
    return again(
        case, "--backend=cudnn", "--pick-impl=fastest", f"--impl={','.join(sorted(names))}"
    )


def chosen_words(case: Record, mode: str, earlier: Sequence[Record]) -> list[str]:
    same = [
        each
        for each in earlier
        if (key_of(each), each["prop"]) == (key_of(case), case["prop"])
        and option(each, "backend") == "cudnn"
        and is_timed(each)
    ]
    if not same:
        sys.exit(f"the earlier run has no time of cuDNN's for {case['repro']}")
    words = again(case, "--backend=native")
    for each in same:
        if mode_of(each) == mode and median_ms(each) <= CLOSE * min(map(median_ms, same)):
            words += again(case, "--backend=cudnn", f"--impl={each['measured']['implementation']}")
    return words


def measure(arguments: argparse.Namespace, folder: Path, batch: Path) -> None:
    timing = ["--mode=P", "--fix-times-per-prb=5", *arguments.options.split()]
    direct, graph = (report_of(folder, batch, mode) for mode in MODES)
    cases = run(arguments.binary, ["--backend=native", "--mode=I", f"--batch={batch}"], direct)
    if arguments.choices:
        earlier = cases_in(arguments.choices, batch)
        for mode, report in zip(MODES, (direct, graph), strict=True):
            words = [word for case in cases for word in chosen_words(case, mode, earlier)]
            run(arguments.binary, [*timing, f"--execution-mode={mode}", *words], report)
        return
    words = [word for case in cases for word in direct_words(case, arguments.skip)]
    cases = run(arguments.binary, [*timing, *words], direct)
    words = [word for case in cases for word in graph_words(case)]
    run(arguments.binary, [*timing, "--execution-mode=graph", *words], graph)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    batches = [INPUTS / name for name in ("gpu_unseen", "gpu_models", "gpu_table")]
    add("--binary", type=Path, default=PROGRAM, help="benchrnn")
    add("--batch", type=Path, nargs="+", default=batches, help="the problems; each has its table")
    add("--options", default="", help="more for benchrnn, as in --options=--mode=CP")
    add("--skip", nargs="+", default=[], help="cuDNN algorithms not to try")
    add("--keep", type=Path, help="keep benchrnn's reports in that folder")
    add("--choices", type=Path, help="take cuDNN's algorithms from the reports kept in that folder")
    add("--read", type=Path, help="summarise the reports kept in that folder, and run nothing")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.read or arguments.keep or Path(temporary)
        complete = []
        for batch in arguments.batch:
            if not arguments.read:
                folder.mkdir(parents=True, exist_ok=True)
                measure(arguments, folder, batch)
            complete.append(summarise(folder, batch))
    return 0 if all(complete) else 1


if __name__ == "__main__":
    sys.exit(main())
