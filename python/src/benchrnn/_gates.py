"""Finds the gate behind a wrong output, which mixes all the gates.

A gate with zero weights and a large bias is saturated, so an error in its sum has no effect. If the
kernel passes then, the fault is in that gate.
"""

import itertools
import shlex
import tempfile
from pathlib import Path

from benchrnn._call import CELLS, Cell
from benchrnn._harness import Harness
from benchrnn._program import of_type

SATURATING_BIAS = 30


def suspect_gates(harness: Harness, case: str) -> list[str]:
    """One gate or two, in PyTorch's terms. Empty if the runs do not single any out."""
    cell = CELLS[harness.kernel.like or "RNN"]
    if len(cell.gates) == 1:
        return []
    # The empty set comes first: if that passes, the failure does not repeat.
    trials = [it for count in range(3) for it in itertools.combinations(cell.gates, count)]
    with tempfile.TemporaryDirectory(prefix="benchrnn-") as name:
        dump = Path(name, "dump")
        harness.run([], [f"--dump={shlex.quote(str(dump))} {case}"])
        if not (dump / "bias.npy").exists():
            return []
        files = [Path(name, f"{number}.npz") for number in range(len(trials))]
        for gates, file in zip(trials, files, strict=True):
            save_saturated(gates, cell, dump, file)
        cases = [f"--data={shlex.quote(str(file))} {case}" for file in files]
        records = of_type("case", harness.run(["--fail-fast=false"], cases))
    cures = [it for it, record in zip(trials, records, strict=True) if record["status"] == "PASSED"]
    fewest = [it for it in cures if len(it) == len(cures[0])]
    # Saturating a GRU's new gate also hides its reset gate.
    likely = [it for it in fewest if "new" not in it] or fewest
    return list(likely[0]) if len(likely) == 1 else []


def save_saturated(gates: tuple[str, ...], cell: Cell, dump: Path, file: Path) -> None:
    """Saves the dump's parameters, with those gates saturated."""
    import numpy as np

    places = [cell.order[cell.gates.index(gate)] for gate in gates]
    names = ("weights_layer", "weights_iter", "bias")
    arrays = {name: np.load(dump / f"{name}.npy") for name in names}
    for values in arrays.values():
        values[..., places, :] = 0
    # An update gate of 1 would keep the old state, and hide the other gates.
    arrays["bias"][..., places, :] = -SATURATING_BIAS if "update" in gates else SATURATING_BIAS
    np.savez(file, **arrays)
