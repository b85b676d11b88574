"""A problem in PyTorch's terms, and how its tensors map to benchrnn's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchrnn._backend.problem import Layout, Problem, require


class Cell(NamedTuple):
    alg: str
    gates: tuple[str, ...]  # in PyTorch's order
    order: tuple[int, ...]  # the place of each in benchrnn's order


CELLS = {
    "LSTM": Cell("VANILLA_LSTM", ("input", "forget", "cell", "output"), (0, 1, 2, 3)),
    "GRU": Cell("LBR_GRU", ("reset", "update", "new"), (1, 0, 2)),
    "RNN": Cell("VANILLA_RNN", ("",), (0,)),
}
PASSES = {"inference": "FWD_I", "training": "FWD_D", "backward": "BWD_DW"}
DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}
CONSTRUCTOR_DEFAULTS = {
    "num_layers": 1,
    "nonlinearity": "tanh",
    "bias": True,
    "batch_first": False,
    "bidirectional": False,
    "proj_size": 0,
}
# PyTorch's name for each tensor that is no parameter.
NAMES = {
    "src_layer": "input",
    "src_iter": "h_0",
    "src_iter_c": "c_0",
    "dst_layer": "output",
    "dst_iter": "h_n",
    "dst_iter_c": "c_n",
}
# benchrnn's tensor for each kind of parameter.
PARAMETER_TENSORS = {
    "weight_ih": "weights_layer",
    "weight_hh": "weights_iter",
    "bias_ih": "bias",
    "bias_hh": "bias",
    "weight_hr": "weights_projection",
}


class Parameter(NamedTuple):
    kind: str
    layer: int
    direction: int

    @property
    def name(self) -> str:
        return f"{self.kind}_l{self.layer}{'_reverse' * self.direction}"


@dataclass(frozen=True)
class Call:
    """Each field but the first is a keyword of `check`."""

    like: str
    input_size: int
    hidden_size: int
    seq_len: int
    batch_size: int
    num_layers: int = 1
    nonlinearity: str = "tanh"
    bias: bool = True
    batch_first: bool = False
    bidirectional: bool = False
    proj_size: int = 0
    dtype: str = "float32"
    passes: str = "inference"
    hx: bool = True  # forward is given the initial states
    packed: bool = False
    contiguous: bool = True
    state_gradients: bool = True  # backward is given gradients of the final states

    @staticmethod
    def from_problem(problem: Problem) -> "Call":
        """Skips a problem that PyTorch's interface cannot express."""
        layouts = problem.layouts
        like = next((name for name, cell in CELLS.items() if cell.alg == problem.alg), "")
        require(like, f"PyTorch has no {problem.alg}")
        require("weights_peephole" not in layouts, "PyTorch has no peepholes")
        is_relu = problem.activation == "RELU"
        require(
            problem.activation == "TANH" or (is_relu and problem.alpha == 0),
            "PyTorch's RNN has --activation=TANH, and RELU with --alpha=0",
        )
        require(
            problem.direction in ("left2right", "concat"),
            "PyTorch has --direction=left2right and concat",
        )
        source, output = layouts["src_layer"], layouts["dst_layer"]
        layers, directions, state_size, _, hidden_size = layouts["weights_iter"].shape
        require(
            problem.stack == "joined" or 1 in (layers, directions),
            "PyTorch's bidirectional stacks are --stack=joined",
        )
        require(state_size * directions == output.shape[2], "PyTorch needs sic == dic")
        proj_size = state_size if "weights_projection" in layouts else 0
        require(proj_size < hidden_size, "PyTorch's projection needs dic < dhc")
        types = {it.dtype for name, it in layouts.items() if name.startswith(("src", "dst"))}
        types |= {layouts["bias"].dtype} if "bias" in layouts else set()
        require(len(types) == 1, "PyTorch has one type for all tensors")
        batch_first = output.is_named and output.strides[0] <= output.strides[1]
        sequences = [layouts[name] for name in ("src_layer", "diff_dst_layer") if name in layouts]
        states = [it for name, it in layouts.items() if name in ("src_iter", "diff_dst_iter")]
        return Call(
            like,
            input_size=source.shape[2],
            hidden_size=hidden_size,
            seq_len=source.shape[0],
            batch_size=source.shape[1],
            num_layers=layers,
            nonlinearity="relu" if is_relu else "tanh",
            bias="bias" in layouts,
            batch_first=batch_first,
            bidirectional=directions == 2,
            proj_size=proj_size,
            dtype=source.dtype,
            passes=next(name for name, prop in PASSES.items() if prop == problem.prop),
            hx="src_iter" in layouts,
            packed=problem.lengths is not None,
            contiguous=all(is_contiguous(it, batch_first) for it in sequences if it.is_named)
            and all(is_contiguous(it, False) for it in states),
            state_gradients="diff_dst_iter" in layouts,
        )

    @property
    def cell(self) -> Cell:
        return CELLS[self.like]

    @property
    def directions(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def state_size(self) -> int:
        return self.proj_size or self.hidden_size

    @property
    def states(self) -> tuple[str, ...]:
        """What follows src_ or dst_ in the states' names."""
        return ("iter", "iter_c") if self.like == "LSTM" else ("iter",)

    def layer_input_size(self, layer: int) -> int:
        return self.state_size * self.directions if layer else self.input_size

    def keywords(self) -> dict[str, Any]:
        """For the constructor. Those with their default are left out."""
        values = {name: getattr(self, name) for name in CONSTRUCTOR_DEFAULTS}
        return {name: it for name, it in values.items() if it != CONSTRUCTOR_DEFAULTS[name]}

    def constructor(self, name: str) -> str:
        keywords = "".join(f", {key}={value!r}" for key, value in self.keywords().items())
        return f"{name}({self.input_size}, {self.hidden_size}{keywords})"

    def parameters(self) -> Iterator[Parameter]:
        kinds = ["weight_ih", "weight_hh"]
        kinds += ["bias_ih", "bias_hh"] * self.bias + ["weight_hr"] * (self.proj_size > 0)
        for layer in range(self.num_layers):
            for direction in range(self.directions):
                yield from (Parameter(kind, layer, direction) for kind in kinds)


def is_contiguous(layout: Layout, batch_first: bool) -> bool:
    axes = [1, 0, 2] if batch_first else range(len(layout.shape))
    stride = 1
    for axis in reversed(axes):
        if layout.shape[axis] > 1 and layout.strides[axis] != stride:
            return False
        stride *= layout.shape[axis]
    return True
