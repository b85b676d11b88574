"""A problem as the driver gives it, with its tensors in shared memory."""

import mmap
from dataclasses import dataclass
from typing import Any

OUTPUTS = ("dst_layer", "dst_iter", "dst_iter_c")


class KernelError(Exception):
    """The kernel broke its interface. The text is the whole reason."""


def require(holds: object, reason: str) -> None:
    """Skips the problem unless it holds."""
    if not holds:
        raise NotImplementedError(reason)


def is_output(name: str) -> bool:
    return (name.removeprefix("diff_") in OUTPUTS) != name.startswith("diff_")


def is_parameter_gradient(name: str) -> bool:
    return name.startswith(("diff_weights", "diff_bias"))


@dataclass(frozen=True)
class Layout:
    dtype: str
    shape: list[int]
    strides: list[int]  # in elements
    offset: int  # in bytes
    is_named: bool  # by --tag or the like

    @property
    def span(self) -> int:
        """The elements from the first to the last."""
        return 1 + sum(
            (size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)
        )


@dataclass(frozen=True)
class Problem:
    """The options have the names and values of the command line."""

    alg: str
    activation: str
    alpha: float
    direction: str
    stack: str
    prop: str
    fpmath: str
    lengths: list[int] | None
    adds_gradients: bool
    device: str
    layouts: dict[str, Layout]  # of the tensors that are present
    memory: mmap.mmap

    @staticmethod
    def from_request(request: dict[str, Any]) -> "Problem":
        tensors = request["tensors"]
        with open(tensors["file"], "r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        return Problem(
            **request["problem"],
            device=request["target"]["device"],
            layouts={name: Layout(**layout) for name, layout in tensors["layouts"].items()},
            memory=memory,
        )
