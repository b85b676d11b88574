"""Finds the gate behind a wrong output, which mixes all the gates.

A gate whose weights and biases are zero is a constant. If the kernel passes then, the fault is in
how it computes or uses that gate.
"""

import itertools
import shlex
import tempfile
from pathlib import Path

from benchrnn._call import CELLS, Cell
from benchrnn._harness import Harness
from benchrnn._program import of_type

# A candidate of zero also hides the gates that multiply it.
CANDIDATES = ("cell", "new")


def suspect_gates(harness: Harness, case: str) -> list[str]:
    """One gate or two, in PyTorch's terms. Empty if the runs do not single any out."""
    cell = CELLS[harness.kernel.like or "RNN"]
    if len(cell.gates) == 1:
        return []
    trials = [it for count in range(3) for it in itertools.combinations(cell.gates, count)]
    with tempfile.TemporaryDirectory(prefix="benchrnn-") as name:
        dump = Path(name, "dump")
        harness.run([], [f"--dump={shlex.quote(str(dump))} {case}"])
        files = [Path(name, f"{number}.npz") for number in range(len(trials))]
        for gates, file in zip(trials, files, strict=True):
            save_without(gates, cell, dump, file)
        cases = [f"--data={shlex.quote(str(file))} {case}" for file in files]
        records = of_type("case", harness.run(["--fail-fast=false"], cases))
    cures = [it for it, record in zip(trials, records, strict=True) if record["status"] == "PASSED"]
    fewest = [it for it in cures if len(it) == len(cures[0])]
    likely = [it for it in fewest if not set(it) & set(CANDIDATES)] or fewest
    return list(likely[0]) if len(likely) == 1 else []


def save_without(gates: tuple[str, ...], cell: Cell, dump: Path, file: Path) -> None:
    """Saves the dump's parameters, with zeros for those gates."""
    import numpy as np

    places = [cell.order[cell.gates.index(gate)] for gate in gates]
    arrays = {}
    for name in ("weights_layer", "weights_iter", "bias"):
        if not (dump / f"{name}.npy").exists():
            continue
        values = arrays[name] = np.load(dump / f"{name}.npy")
        values[..., places, :] = 0
        if name == "bias" and "new" in gates:
            values[..., 3, :] = 0  # the candidate's recurrent bias
    np.savez(file, **arrays)
