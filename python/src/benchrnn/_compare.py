"""benchrnn.compare."""

import random
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from benchrnn._choices import Choices, Keywords
from benchrnn._failure import raise_first_failure
from benchrnn._harness import harness_for
from benchrnn._kernel import Kernel, kernel_of
from benchrnn._problems import every_call, words_of
from benchrnn._program import Record, of_type

if TYPE_CHECKING:
    from typing_extensions import Unpack

USUAL: Choices = {
    "passes": ["inference", "backward"],
    "hidden_size": [256],
    "seq_len": [64],
    "batch_size": [32],
}


@dataclass(frozen=True)
class Ratio:
    """The kernel's time over the baseline's, on one problem. Under 1, the kernel is faster."""

    problem: dict[str, Any]  # keywords of `compare`
    ratio: float
    low: float  # the intervals of all the problems hold together 95 times in 100
    high: float
    verdict: str  # faster, slower, same or unclear
    ms: float  # medians
    against_ms: float

    def __str__(self) -> str:
        problem = ", ".join(f"{name}={value}" for name, value in self.problem.items())
        return (
            f"{problem}: {self.ratio:.3f} ({self.low:.3f} to {self.high:.3f}), {self.verdict}; "
            f"{self.ms:.4g} ms against {self.against_ms:.4g} ms"
        )


def compare(
    kernel: Callable[..., Any] | Kernel,
    /,
    *,
    against: Callable[..., Any] | Kernel | str | None = None,
    like: type | str | None = None,
    device: object = None,
    seed: int = 0,
    tf32: bool = False,
    activation_error: float | None = None,
    timeout: float = 600,
    **keywords: "Unpack[Keywords]",
) -> list[Ratio]:
    """Checks two kernels on each combination of the keywords' values, and times them by turns.

    `against` is another kernel, or a backend of the command line such as "onednn". The default is
    PyTorch's own class. The other arguments are those of `check`. Unless the keywords say
    otherwise, the problems are inference and backward of one float32 layer with hidden_size=256,
    seq_len=64 and batch_size=32.
    """
    __tracebackhide__ = True
    if like is None and not isinstance(against, str | None):
        like = (against if isinstance(against, Kernel) else Kernel(against)).like
    tested = kernel_of(kernel, like, keywords)
    tested.allows_strict_f32 = not tf32
    assert tested.like is not None
    if against is None:
        import torch

        against = getattr(torch.nn, tested.like)
    baseline = against if isinstance(against, str) else kernel_of(against, tested.like, {})
    choices = USUAL | tested.choices
    calls = list(every_call(tested.like, choices))
    generator = random.Random(seed)
    cases = [f"--seed={seed} {words_of(call, generator, tf32)}" for call in calls]
    with harness_for(tested, device, baseline) as harness:
        # The timed runs follow a decoy of their own.
        harness.words += ["--mode=CP", "--rerun=never", f"--timeout={timeout}", "--fail-fast"]
        if activation_error is not None:
            harness.words.append(f"--activation-error={activation_error}")
        report = harness.run([], cases)
        raise_first_failure(harness, report)
        ratios, gaps = [], []
        for call, case, record in zip(calls, cases, of_type("case", report), strict=True):
            problem = {name: getattr(call, name) for name in choices}
            if "ratio" not in record or record["status"] != "PASSED":
                gaps.append(f"{problem}: {record.get('reason') or 'it ' + record['note']}")
            timed = record
            if "ratio" not in record and record["status"] == "PASSED":
                # A baseline that is wrong, as cuDNN's can be, is still the time to beat.
                [timed] = of_type("case", harness.run(["--mode=P"], [case]))
                gaps[-1] += "; it was timed against that all the same" * ("ratio" in timed)
            if "ratio" in timed:
                ratios.append(ratio_of(problem, timed))
    if not ratios:
        raise AssertionError("\n".join(["nothing was compared.", *gaps]))
    if gaps:
        warnings.warn("\n".join(gaps), stacklevel=2)
    print(*ratios, sep="\n")
    return ratios


def ratio_of(problem: dict[str, Any], record: Record) -> Ratio:
    ratio = record["ratio"]
    return Ratio(
        problem,
        ratio=float(ratio["median"]),
        low=float(ratio["low"]),
        high=float(ratio["high"]),
        verdict=ratio["verdict"],
        ms=record["measured"]["time"]["median_ms"],
        against_ms=record["baseline"]["time"]["median_ms"],
    )
