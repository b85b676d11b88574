"""Moves values between the driver's tensors and PyTorch's."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from benchrnn._backend.problem import Problem, is_parameter_gradient
from benchrnn._call import PARAMETER_TENSORS, Call, Parameter

# Elements of NaN before and after each input. They keep an allocation's alignment.
MARGIN = 256


@dataclass
class Case:
    """One problem's values, as PyTorch's interface takes them."""

    call: Call
    parameters: dict[str, Tensor]
    input: Any  # a tensor, or a PackedSequence
    hx: Any  # None, a tensor, or an LSTM's two
    grad_outputs: list[Tensor]  # of the output, and then of any final states that have one
    lengths: list[int] | None  # of a packed input's rows

    def tensors(self) -> dict[str, Tensor]:
        """All but the parameters, under benchrnn's names."""
        states = self.hx if isinstance(self.hx, tuple) else [] if self.hx is None else [self.hx]
        source = self.input.data if self.call.packed else self.input
        names = ["layer", *self.call.states]
        return {
            **{f"src_{name}": it for name, it in zip(names, [source, *states], strict=False)},
            **{f"diff_dst_{name}": it for name, it in zip(names, self.grad_outputs, strict=False)},
        }


def joined(tensors: Iterable[Tensor]) -> Tensor:
    with torch.no_grad():
        return torch.cat([it.reshape(-1) for it in tensors])


class Mapping:
    def __init__(self, problem: Problem, call: Call) -> None:
        self.problem, self.call = problem, call
        self.dtype: torch.dtype = getattr(torch, call.dtype)
        self.order = torch.tensor(call.cell.order)
        self.shared = {
            name: torch.frombuffer(
                problem.memory, dtype=getattr(torch, it.dtype), offset=it.offset, count=it.span
            ).as_strided(it.shape, it.strides)
            for name, it in problem.layouts.items()
        }
        # A packed sequence whose data are the step and the row of each element.
        self.packing: PackedSequence | None = None
        if (lengths := problem.lengths) is not None:
            grid = torch.cartesian_prod(torch.arange(call.seq_len), torch.arange(call.batch_size))
            self.packing = pack_padded_sequence(
                grid.view(call.seq_len, call.batch_size, 2),
                lengths,
                enforce_sorted=lengths == sorted(lengths, reverse=True),
            )

    def read(self) -> Case:
        call, shared = self.call, self.shared
        source: Any = self.read_sequence("src_layer")
        if self.packing is not None:
            indices = (it if it is None else it.to(source.device) for it in self.packing[2:])
            source = PackedSequence(source, self.packing.batch_sizes.clone(), *indices)
        states = tuple(self.read_state(f"src_{name}") for name in call.states if call.hx)
        gradients = [self.read_sequence("diff_dst_layer")] if "diff_dst_layer" in shared else []
        if call.state_gradients:
            gradients += [self.read_state(f"diff_dst_{name}") for name in call.states]
        case = Case(
            call,
            {it.name: self.read_parameter(it) for it in call.parameters()},
            source,
            states if len(states) == 2 else next(iter(states), None),
            gradients,
            self.problem.lengths,
        )
        for name, tensor in case.tensors().items():
            tensor.requires_grad_(name.startswith("src_") and call.passes != "inference")
        return case

    def read_sequence(self, name: str) -> Tensor:
        values = self.shared[name]
        if self.packing is not None:
            return self.with_nan_margins(values[self.packing.data.unbind(1)])
        values = values.transpose(0, 1) if self.call.batch_first else values
        layout = self.problem.layouts[name]
        if not layout.is_named:
            values = values.contiguous()
        elif layout.span > values.numel() and values.stride(0) < values.stride(1):
            # A convolution's output has the channels outermost. No --tag says that, so a padded
            # layout with the outer axes swapped stands for it.
            values = values.permute(2, 0, 1).contiguous().permute(1, 2, 0)
        return self.with_nan_margins(values)

    def read_state(self, name: str) -> Tensor:
        values = self.shared[name].flatten(0, 1)
        # PyTorch's own CUDA kernels refuse initial states that are not contiguous.
        is_strided = self.problem.device == "cpu" or name.startswith("diff_")
        return self.with_nan_margins(values if is_strided else values.contiguous())

    def with_nan_margins(self, values: Tensor) -> Tensor:
        """A copy on the device with the same strides, and with NaN around it and in its gaps."""
        shape, strides = values.shape, values.stride()
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        memory = torch.full([span + 2 * MARGIN], torch.nan, dtype=self.dtype, device="cpu")
        memory.as_strided(shape, strides, MARGIN).copy_(values)
        memory = memory.to(self.problem.device, non_blocking=True)
        return memory.as_strided(shape, strides, MARGIN).detach()

    def view_of(self, parameter: Parameter, prefix: str = "") -> Tensor:
        """Its place in shared memory, by gate, channel and input. The gates are in our order."""
        name = prefix + PARAMETER_TENSORS[parameter.kind]
        view = self.shared["bias_parts" if name == "bias" else name]
        view = view[parameter.layer, parameter.direction]
        if parameter.kind == "weight_hr":
            return view.T
        if parameter.kind.startswith("bias"):
            return view.chunk(2)[parameter.kind == "bias_hh"]
        if parameter.kind == "weight_ih":
            view = view[: self.call.layer_input_size(parameter.layer)]
        return view.permute(1, 2, 0)

    def read_parameter(self, parameter: Parameter) -> Tensor:
        values = self.view_of(parameter)
        if parameter.kind == "weight_hr":
            values = values.clone(memory_format=torch.contiguous_format)
        else:
            values = values.index_select(0, self.order).flatten(0, 1).contiguous()
        return values.to(self.dtype).to(self.problem.device, non_blocking=True)

    def write(self, results: dict[str, Tensor], gradients: dict[Parameter, Tensor]) -> None:
        tensors = [*results.values(), *gradients.values()]
        # One transfer, since each is a wait for the GPU.
        parts = joined(tensors).cpu().split([it.numel() for it in tensors])
        for (name, result), values in zip(results.items(), parts, strict=False):
            if name in self.shared:
                self.write_result(name, values.view(result.shape))
        for name, view in self.shared.items():
            if is_parameter_gradient(name) and not self.problem.adds_gradients:
                view.zero_()
        for parameter, gradient in zip(gradients, parts[len(results) :], strict=True):
            view = self.view_of(parameter, "diff_")
            values = gradient.view(view.shape)
            # Each order of gates is its own inverse.
            view.add_(values if parameter.kind == "weight_hr" else values[self.order])

    def write_result(self, name: str, values: Tensor) -> None:
        view = self.shared[name]
        if not name.endswith("_layer"):
            view.copy_(values.reshape(view.shape))
        elif self.packing is not None:
            view.zero_()[self.packing.data.unbind(1)] = values
        else:
            view.copy_(values.transpose(0, 1) if self.call.batch_first else values)
