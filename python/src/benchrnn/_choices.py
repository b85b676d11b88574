"""The keywords that narrow the problems. Each takes one value, or several."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypedDict

from benchrnn._call import DTYPES, PASSES

Sizes = int | Iterable[int]
Flags = bool | Iterable[bool]
Choices = dict[str, list[Any]]


class Keywords(TypedDict, total=False):
    dtype: object
    passes: str | Iterable[str]
    input_size: Sizes
    hidden_size: Sizes
    seq_len: Sizes
    batch_size: Sizes
    num_layers: Sizes
    proj_size: Sizes
    nonlinearity: str | Iterable[str]
    bias: Flags
    batch_first: Flags
    bidirectional: Flags
    hx: Flags
    packed: Flags
    contiguous: Flags
    state_gradients: Flags


WORDS = {"dtype": DTYPES, "passes": PASSES, "nonlinearity": ("tanh", "relu")}


def read_choices(keywords: dict[str, Any]) -> Choices:
    choices = {}
    for name, given in keywords.items():
        if name not in Keywords.__annotations__:
            known = ", ".join(Keywords.__annotations__)
            raise TypeError(f"there is no keyword {name!r}; these narrow the problems: {known}")
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        choices[name] = [read_value(name, value) for value in (given if is_many else [given])]
        if not choices[name]:
            raise ValueError(f"{name} is empty")
    return choices


def read_value(name: str, value: Any) -> Any:
    if name in WORDS:
        # PyTorch's types print as torch.float32, and NumPy's have that name.
        word = str(getattr(value, "__name__", value)).removeprefix("torch.")
        if word in WORDS[name]:
            return word
        expected = "one of " + ", ".join(WORDS[name])
    elif Keywords.__annotations__[name] == Flags:
        if isinstance(value, bool):
            return value
        expected = "True or False"
    else:
        least = 0 if name == "proj_size" else 1
        if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
            return int(value)
        expected = f"an integer from {least}"
    raise ValueError(f"{name}={value!r}: expected {expected}")
