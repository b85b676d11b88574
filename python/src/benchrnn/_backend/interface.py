"""Checks a class's parameters, shapes and types against those of torch.nn.LSTM, GRU or RNN."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from benchrnn._backend.mapping import Case
from benchrnn._backend.problem import KernelError
from benchrnn._call import NAMES, Call


def construct(factory: Callable[..., Any], call: Call, device: str) -> Any:
    dtype, keywords = getattr(torch, call.dtype), call.keywords()
    accepted = inspect.signature(factory).parameters
    takes_any = any(it.kind == it.VAR_KEYWORD for it in accepted.values())
    for name in keywords:
        if not takes_any and name not in accepted:
            raise KernelError(
                f"the constructor takes no {name}; leave such problems out, or raise "
                "NotImplementedError for them"
            )
    for name, value in (("device", device), ("dtype", dtype)):
        if takes_any or name in accepted:
            keywords[name] = value
    module = factory(call.input_size, call.hidden_size, **keywords)
    if isinstance(module, torch.nn.Module):
        module.to(device, dtype).train(call.passes != "inference")
    return module


def require_like(name: str, value: object, shape: list[int], model: Tensor) -> Tensor:
    """It must be a tensor of that shape, with the type and device of `model`."""
    if not isinstance(value, Tensor):
        raise KernelError(
            f"{name} is {'None' if value is None else type(value)}, and should be a tensor"
        )
    for what, got, expected in (
        ("shape", list(value.shape), shape),
        ("dtype", value.dtype, model.dtype),
        ("device", value.device, model.device),
    ):
        if got != expected:
            raise KernelError(f"{name} has the {what} {got}, and should have {expected}")
    return value


def load_parameters(module: Any, values: dict[str, Tensor]) -> dict[str, Tensor]:
    """Returns the module's own tensors."""
    for name, value in values.items():
        if not hasattr(module, name):
            raise KernelError(f"the module has no parameter {name}")
        require_like(name, getattr(module, name), list(value.shape), value)
    if isinstance(module, torch.nn.Module):
        for name, _ in module.named_parameters(recurse=False):
            if name not in values:
                raise KernelError(f"the module has a parameter {name}, which PyTorch's has not")
        # This runs the hooks by which a module may repack its weights.
        module.load_state_dict(values, strict=False)
    parameters = {name: getattr(module, name) for name in values}
    with torch.no_grad():
        for name, parameter in parameters.items():
            if not isinstance(parameter, torch.nn.Parameter) or not hasattr(module, "state_dict"):
                parameter.copy_(values[name])
    return parameters


def update_parameters(module: Any, values: dict[str, Tensor]) -> dict[str, Tensor]:
    """As an optimizer's step does, if the module can be trained: in place, and with no hook."""
    parameters = {name: getattr(module, name) for name in values}
    is_trainable = all(it.requires_grad for it in parameters.values())
    if not isinstance(module, torch.nn.Module) or not is_trainable:
        return load_parameters(module, values)
    was_training = module.training
    module.train()
    with torch.no_grad():
        for name, parameter in parameters.items():
            parameter.copy_(values[name])
    module.train(was_training)
    return parameters


def pair(value: object, text: str) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise KernelError(f"forward should return {text}")
    return value[0], value[1]


def outputs_of(returned: object, case: Case) -> dict[str, Tensor]:
    """What forward returned, under benchrnn's names."""
    call, source = case.call, case.tensors()["src_layer"]
    text = "output, (h_n, c_n)" if call.like == "LSTM" else "output, h_n"
    output, last = pair(returned, text)
    states = pair(last, text) if call.like == "LSTM" else [last]
    if call.packed:
        output = unpacked(output, case.input)
    stacked = [call.num_layers * call.directions, call.batch_size]
    shapes = {
        "dst_layer": [*source.shape[:-1], call.directions * call.state_size],
        "dst_iter": [*stacked, call.state_size],
        "dst_iter_c": [*stacked, call.hidden_size],
    }
    return {
        name: require_like(NAMES[name], value, shape, source)
        for (name, shape), value in zip(shapes.items(), [output, *states], strict=False)
    }


def unpacked(output: object, source: PackedSequence) -> object:
    if not isinstance(output, PackedSequence):
        raise KernelError("output should be a PackedSequence, as the input is")
    for name in ("batch_sizes", "sorted_indices", "unsorted_indices"):
        got, expected = getattr(output, name), getattr(source, name)
        if got is not expected and (got is None or expected is None or not got.equal(expected)):
            raise KernelError(f"output.{name} differs from the input's")
    return output.data
