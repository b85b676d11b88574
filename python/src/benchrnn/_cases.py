"""benchrnn.load_case."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from benchrnn._backend.problem import Problem
from benchrnn._call import Call
from benchrnn._harness import harness_for
from benchrnn._kernel import Kernel
from benchrnn._program import of_type

if TYPE_CHECKING:
    from benchrnn._backend.mapping import Case


class Recorder(Kernel):
    """Saves what a kernel would be given, and computes nothing."""

    def __init__(self, file: Path) -> None:
        super().__init__(Recorder)
        self.file = file

    def runner(self, problem: Problem) -> "Recorder":
        self.problem = problem
        self.call = Call.from_problem(problem)
        return self

    def load(self) -> None:
        import torch

        from benchrnn._backend.mapping import Mapping

        torch.save(Mapping(self.problem, self.call).read(), self.file)

    def forward(self) -> float:
        return 0

    backward = forward

    def store(self) -> None:
        pass


def load_case(case: str, device: object = "cpu") -> "Case":
    """The values of a problem that a failure's message names, with the strides that they had.

    The result has `parameters` for load_state_dict, forward's `input` and `hx`, and `grad_outputs`.
    """
    import torch

    with tempfile.TemporaryDirectory(prefix="benchrnn-") as folder:
        file = Path(folder, "case.pt")
        with harness_for(Recorder(file), device) as harness:
            records = of_type("case", harness.run(["--mode=R"], [case]))
        if [record["status"] for record in records] != ["EXECUTED"]:
            raise ValueError(f"{case}: {records[0].get('reason', 'expected one problem')}")
        loaded: Case = torch.load(file, weights_only=False)
    return loaded
