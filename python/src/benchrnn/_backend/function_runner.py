"""Runs a plain function on NumPy arrays, which it takes and returns under benchrnn's names."""

import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchrnn._backend.problem import (
    OUTPUTS,
    KernelError,
    Problem,
    is_output,
    is_parameter_gradient,
    require,
)

# A function that does not take one of these gets only problems with that value.
DEFAULT_OPTIONS = {"direction": "left2right", "stack": "apart", "lengths": None}
OPTIONS = ("alg", "activation", "alpha", *DEFAULT_OPTIONS)


def describe(device: str) -> str:
    if device != "cpu":
        raise KernelError("a function on NumPy arrays runs on the CPU")
    return f"NumPy {np.__version__}"


def array_of(problem: Problem, name: str) -> NDArray[Any]:
    layout = problem.layouts[name]
    require(layout.dtype != "bfloat16", "NumPy has no bf16")
    dtype = np.dtype(layout.dtype)
    strides = [stride * dtype.itemsize for stride in layout.strides]
    return np.ndarray(layout.shape, dtype, problem.memory, layout.offset, strides)


def arguments_for(function: Callable[..., Any], problem: Problem) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    arguments: dict[str, Any] = {
        name: array_of(problem, name) for name in problem.layouts if not is_output(name)
    }
    for name in OPTIONS:
        value = getattr(problem, name)
        if name in parameters or value != DEFAULT_OPTIONS.get(name, value):
            arguments[name] = value
    for name in arguments:
        require(name in parameters, f"the function takes no {name}")
    for name, it in parameters.items():
        is_optional = it.default is not it.empty or it.kind in (it.VAR_KEYWORD, it.VAR_POSITIONAL)
        require(is_optional or name in arguments, f"the function needs {name}")
    return arguments


class FunctionRunner:
    """Its inputs are the shared memory itself, so the driver sees any change to them."""

    def __init__(self, function: Callable[..., Any], problem: Problem) -> None:
        self.function, self.problem = function, problem
        self.arguments = arguments_for(function, problem)
        self.outputs = {
            name: array_of(problem, name) for name in problem.layouts if is_output(name)
        }
        self.results: Any = None
        # A run on zeros shows whether the function refuses, and lets it compile.
        self.call()

    def load(self) -> None:
        self.results = None

    def call(self) -> float:
        start = time.perf_counter()
        results = self.function(**self.arguments)
        seconds = time.perf_counter() - start
        self.results = results
        return seconds

    def forward(self) -> float:
        """In BWD_DW, one call does both passes."""
        return 0.0 if self.problem.prop == "BWD_DW" else self.call()

    def backward(self) -> float:
        return self.call()

    def store(self) -> None:
        results = self.results
        if not isinstance(results, Mapping):
            values = results if isinstance(results, tuple | list) else [results]
            results = dict(zip(OUTPUTS, values, strict=False))
        for name, output in self.outputs.items():
            result = results.get(name)
            if not isinstance(result, np.ndarray):
                raise KernelError(f"the function returned no array for {name}")
            if (result.shape, result.dtype) != (output.shape, output.dtype):
                raise KernelError(
                    f"{name} is {result.dtype} of shape {result.shape}, "
                    f"and should be {output.dtype} of shape {output.shape}"
                )
            adds = self.problem.adds_gradients and is_parameter_gradient(name)
            output[...] = output + result if adds else result
