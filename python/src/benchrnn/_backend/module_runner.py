"""Runs a class with the interface of torch.nn.LSTM, GRU or RNN."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from benchrnn._backend.interface import (
    construct,
    load_parameters,
    outputs_of,
    require_like,
    update_parameters,
)
from benchrnn._backend.mapping import Mapping, joined
from benchrnn._backend.problem import KernelError, Problem
from benchrnn._call import NAMES, Call

# About a millisecond of a GPU's clock.
DELAY_CYCLES = 2_000_000

# The driver creates a problem again to time its creation, and to diagnose a failure.
warmed_up: set[int] = set()


def describe(device: str) -> str:
    library = f"PyTorch {torch.__version__}"
    if device == "cpu":
        return library
    if torch.device(device).index >= torch.cuda.device_count():
        raise KernelError(f"{library} sees no device {device}")
    return f"{library}, on {torch.cuda.get_device_name(device)}"


def memory_of(tensor: Tensor) -> Tensor:
    """All of its storage. Writing through this does not count as a change for autograd."""
    storage = tensor.untyped_storage()
    return torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(storage)


def has_same_bits(left: Tensor, right: Tensor) -> bool:
    integers = torch.int32 if left.element_size() == 4 else torch.int16
    return bool(torch.equal(left.detach().view(integers), right.detach().view(integers)))


def name_of(tensor: str) -> str:
    name = NAMES[tensor.removeprefix("diff_")]
    return f"the gradient of {name}" if tensor.startswith("diff_") else name


class ModuleRunner:
    def __init__(self, factory: Callable[..., Any], problem: Problem, call: Call) -> None:
        self.problem, self.call = problem, call
        self.mapping = Mapping(problem, call)
        self.is_on_gpu = problem.device != "cpu"
        if self.is_on_gpu:
            torch.cuda.set_device(problem.device)
        self.loads = 0
        key = hash((id(factory), call, repr([problem.layouts, problem.lengths, problem.fpmath])))
        if key not in warmed_up:
            self.warm_up(factory)
            warmed_up.add(key)
        self.module = construct(factory, call, problem.device)

    def warm_up(self, factory: Callable[..., Any]) -> None:
        """A run on zeros shows whether the kernel refuses, and lets it compile.

        It has a module of its own, so that the first real run is its module's first.
        """
        self.module = construct(factory, self.call, self.problem.device)
        self.load()
        self.first_passes.clear()
        self.forward()
        if self.call.passes == "backward":
            self.backward()
        self.unload()
        self.loads = 0

    def load(self) -> None:
        if self.is_on_gpu:
            # By default, PyTorch lets cuDNN round f32 to tf32.
            allows_tf32 = self.problem.fpmath != "strict"
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allows_tf32
        self.loads += 1
        self.case = self.mapping.read()
        give = load_parameters if self.loads == 1 else update_parameters
        self.parameters = give(self.module, self.case.parameters)
        self.inputs = self.case.tensors()
        self.originals = {name: memory_of(it).clone() for name, it in self.inputs.items()}
        self.outputs: dict[str, Tensor] = {}
        # The passes that have not run since this load.
        self.first_passes = {"forward", "backward"}
        # Each result of a first pass, and its value at the moment when the pass returned.
        self.as_returned: dict[str, tuple[Tensor, Tensor]] = {}

    def unload(self) -> None:
        del self.case, self.parameters, self.inputs, self.originals, self.outputs, self.as_returned

    def forward(self) -> float:
        self.outputs, self.as_returned = {}, {}
        case = self.case
        returned: list[object] = []

        def results() -> dict[str, Tensor]:
            self.outputs = outputs_of(returned[0], case)
            return {NAMES[name]: it for name, it in self.outputs.items()}

        with torch.set_grad_enabled(self.call.passes != "inference"):
            seconds = self.run("forward", lambda: returned.append(self.apply(case.input)), results)
            # The second load is the one after the driver's decoy.
            if self.as_returned and self.loads == 2:
                self.call_again()
        return seconds

    def apply(self, source: object) -> object:
        function = self.module if callable(self.module) else self.module.forward
        return function(source) if self.case.hx is None else function(source, self.case.hx)

    def call_again(self) -> None:
        """Another call must leave alone what the last one has returned, or saved for backward."""
        other = -self.inputs["src_layer"]
        self.apply(self.case.input._replace(data=other) if self.call.packed else other)

    def backward(self) -> float:
        gradients = self.case.grad_outputs
        outputs = list(self.outputs.values())[: len(gradients)]
        for name, output in zip(self.outputs, outputs, strict=False):
            if not output.requires_grad:
                raise KernelError(f"{NAMES[name]} does not require grad, so it has no backward")
        for leaf in self.leaves().values():
            leaf.grad = None
        return self.run(
            "backward", lambda: torch.autograd.backward(outputs, gradients), self.gradients
        )

    def run(
        self, name: str, work: Callable[[], None], results: Callable[[], dict[str, Tensor]]
    ) -> float:
        """A pass's first run after a load is never timed, so it looks for missing waits."""
        is_first = name in self.first_passes
        self.first_passes.discard(name)
        self.synchronize()
        if is_first and self.is_on_gpu:
            self.delay(it for it in self.inputs if it.startswith("diff_") == (name == "backward"))
        start = time.perf_counter()
        work()
        if is_first:
            self.as_returned |= {key: (it, it.detach().clone()) for key, it in results().items()}
        self.synchronize()
        seconds = time.perf_counter() - start
        if not is_first:
            results()
        return seconds

    def synchronize(self) -> None:
        if self.is_on_gpu:
            torch.cuda.synchronize()

    def delay(self, names: Iterable[str]) -> None:
        """The inputs arrive late, so that work on another stream reads NaN unless it waits."""
        memories = [memory_of(self.inputs[name]) for name in names]
        values = [memory.clone() for memory in memories]
        for memory in memories:
            memory.fill_(torch.nan)
        self.synchronize()
        torch.cuda._sleep(DELAY_CYCLES)
        for memory, value in zip(memories, values, strict=True):
            memory.copy_(value)

    def leaves(self) -> dict[str, Tensor]:
        sources = {NAMES[name]: it for name, it in self.inputs.items() if name in NAMES}
        return sources | self.parameters

    def gradients(self) -> dict[str, Tensor]:
        # One step from no state does not depend on the recurrent weights.
        may_be_unused = self.call.seq_len == 1 and not self.call.hx
        for name, leaf in self.leaves().items():
            if leaf.grad is None and may_be_unused and name.startswith("weight_hh"):
                leaf.grad = torch.zeros_like(leaf)
        return {
            f"{name}.grad": require_like(f"{name}.grad", leaf.grad, list(leaf.shape), leaf)
            for name, leaf in self.leaves().items()
        }

    def store(self) -> None:
        self.require_undamaged()
        results, gradients = dict(self.outputs), {}
        if self.call.passes == "backward":
            found = self.gradients()
            for name in self.inputs.keys() & NAMES.keys():
                results[f"diff_{name}"] = found[f"{NAMES[name]}.grad"]
            gradients = {it: found[f"{it.name}.grad"] for it in self.call.parameters()}
        self.mapping.write(results, gradients)
        self.unload()

    def require_undamaged(self) -> None:
        pairs = {
            f"the kernel wrote to {name_of(name)}, or beside it": (memory_of(self.inputs[name]), it)
            for name, it in self.originals.items()
        }
        for name, parameter in self.parameters.items():
            pairs[f"the kernel wrote to {name}"] = parameter, self.case.parameters[name]
        for name, pair in self.as_returned.items():
            cause = "a synchronisation is missing, or a later call wrote to it"
            pairs[f"{name} changed after it was returned: {cause}"] = pair
        # Together at first, since each comparison is a wait for the GPU.
        if not has_same_bits(*map(joined, zip(*pairs.values(), strict=True))):
            raise KernelError(next(it for it, pair in pairs.items() if not has_same_bits(*pair)))
