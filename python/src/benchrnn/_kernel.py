"""A kernel, with the problems that it is meant for."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from benchrnn._backend.problem import Problem, require
from benchrnn._call import CELLS, Call
from benchrnn._choices import Keywords, read_choices

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from benchrnn._backend.session import Runner


class Kernel:
    """Gives --backend=FILE.py:NAME what `check` takes as keywords.

    kernel = benchrnn.Kernel(MyLSTM, like=torch.nn.LSTM, num_layers=1)
    """

    def __init__(
        self,
        implementation: Callable[..., Any],
        /,
        *,
        like: type | str | None = None,
        **keywords: "Unpack[Keywords]",
    ) -> None:
        torch = sys.modules.get("torch")
        if not callable(implementation) or (torch and isinstance(implementation, torch.nn.Module)):
            raise TypeError(
                f"expected a class or a function, not a {type(implementation).__name__}"
            )
        self.implementation = implementation
        inner = implementation
        while isinstance(inner, functools.partial):
            inner = inner.func
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        self.expression = expression_of(implementation, self.name)
        self.package: str = (getattr(inner, "__module__", None) or "").partition(".")[0]
        self.is_module = "src_layer" not in inspect.signature(implementation).parameters
        self.like = cell_of(inner if like is None else like)
        if like is not None and self.like is None:
            raise ValueError(f"like={like!r}: expected torch.nn.LSTM, GRU or RNN, or such a name")
        self.choices = read_choices(cast(dict[str, Any], keywords))
        # These keep shrinking to the problems that `check` was asked for.
        self.allows_added_gradients = self.allows_strict_f32 = True

    def runner(self, problem: Problem) -> "Runner":
        """Raises NotImplementedError for a problem that is not this kernel's."""
        require(self.allows_added_gradients or not problem.adds_gradients, "it needs --flags=O")
        is_strict = problem.fpmath == "strict" and problem.layouts["src_layer"].dtype == "float32"
        require(self.allows_strict_f32 or not is_strict, "it needs --attr-fpmath=tf32")
        if self.is_module and self.like is None:
            self.like = self.cell_by_gates()
        if self.like is not None:
            alg = CELLS[self.like].alg
            require(problem.alg == alg, f"{self.name} is --alg={alg}")
        if self.choices:
            call = Call.from_problem(problem)
            for name, values in self.choices.items():
                is_irrelevant = name == "state_gradients" and call.passes != "backward"
                value = getattr(call, name)
                require(is_irrelevant or value in values, f"{name}={value!r} is left out")
        if self.is_module:
            from benchrnn._backend.module_runner import ModuleRunner

            return ModuleRunner(self.implementation, problem, Call.from_problem(problem))
        from benchrnn._backend.function_runner import FunctionRunner

        return FunctionRunner(self.implementation, problem)

    def cell_by_gates(self) -> str:
        """For the command line, which has no `like`."""
        width = 64
        try:
            gates = len(self.implementation(width, width).weight_ih_l0) // width
            return {len(cell.gates): name for name, cell in CELLS.items()}[gates]
        except Exception as error:
            raise TypeError(
                f"{self.name} is neither like torch.nn.LSTM, GRU or RNN, nor a function that takes "
                f"src_layer ({type(error).__name__}: {error}). benchrnn.Kernel({self.name}, "
                "like=...) names its cell"
            ) from None


def expression_of(implementation: object, name: str) -> str:
    """As the user would write it."""
    if not isinstance(implementation, functools.partial):
        return name
    arguments = [expression_of(implementation.func, name), *map(repr, implementation.args)]
    arguments += [f"{key}={value!r}" for key, value in implementation.keywords.items()]
    return f"functools.partial({', '.join(arguments)})"


def cell_of(like: object) -> str | None:
    if isinstance(like, str):
        return like if like in CELLS else None
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(like, type):
        return None
    return next((name for name in CELLS if issubclass(like, getattr(torch.nn, name))), None)


def kernel_of(
    given: Callable[..., Any] | Kernel, like: type | str | None, keywords: Keywords
) -> Kernel:
    """For `check` and `compare`, which draw problems and so must know the cell."""
    if isinstance(given, Kernel):
        merged = cast(Keywords, given.choices | dict(keywords))
        return kernel_of(given.implementation, like or given.like, merged)
    kernel = Kernel(given, like=like, **keywords)
    if kernel.like is None:
        raise TypeError(
            f"{kernel.name} is no subclass of torch.nn.LSTM, GRU or RNN; say which it is like, as "
            "in like=torch.nn.LSTM"
        )
    return kernel
