"""benchrnn.check."""

import itertools
import math
import random
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from benchrnn._call import Call
from benchrnn._choices import Keywords
from benchrnn._failure import raise_first_failure
from benchrnn._harness import Harness, harness_for
from benchrnn._kernel import Kernel, kernel_of
from benchrnn._problems import random_calls, words_of
from benchrnn._program import Record, of_type

if TYPE_CHECKING:
    from typing_extensions import Unpack

FILLS = ["factored"] * 14 + ["random", "saturated"]
# If a kernel skips most problems, drawing stops at MOST_DRAWS * problems + SPARE_DRAWS.
MOST_DRAWS, SPARE_DRAWS = 20, 500
RERUN_PERIOD, MOST_STEPS_RERUN = 3, 100
LOSS_SCALE, LOSS_SCALE_PERIOD = 65536, 4
# With a larger scale, or over more steps times rows, a parameter's gradient may overflow float16.
FLOAT16_LOSS_SCALE, FLOAT16_MOST_TERMS = 512, 128


@dataclass
class Summary:
    """What `check` did. Only the problems that passed count as checked."""

    name: str
    passed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    # Nothing was wrong, but rounding noise or overflow hid some of the outputs.
    mistrusted: int = 0

    @property
    def drawn(self) -> int:
        return self.passed + self.skipped.total() + self.mistrusted

    def add(self, record: Record) -> None:
        self.passed += record["status"] == "PASSED"
        self.mistrusted += record["status"] == "MISTRUSTED"
        if record["status"] == "SKIPPED":
            self.skipped[record["reason"].removeprefix("Case not supported: ")] += 1

    def __str__(self) -> str:
        lines = [f"{self.name}: {self.passed} problems passed"]
        if self.mistrusted:
            lines.append(f"{self.mistrusted:6} could be judged only in part, and do not count")
        lines += [f"{count:6} skipped: {reason}" for reason, count in self.skipped.most_common(10)]
        return "\n".join(lines)


def check(
    kernel: Callable[..., Any] | Kernel,
    /,
    *,
    like: type | str | None = None,
    device: object = None,
    problems: int = 300,
    seed: int = 0,
    tf32: bool = False,
    activation_error: float | None = None,
    loss_scale: float = LOSS_SCALE,
    timeout: float = 60,
    case: str | None = None,
    **keywords: "Unpack[Keywords]",
) -> Summary:
    """Checks a kernel on random problems, and raises AssertionError at the first that it fails.

    Args:
        kernel: A class with the constructor, parameter names and forward of torch.nn.LSTM, GRU or
            RNN; or a function on NumPy arrays. It raises NotImplementedError to skip a problem.
        like: Which of those three, unless it is a subclass.
        device: The default is "cuda" where PyTorch has it, and otherwise "cpu".
        problems: How many must pass. Others are drawn in place of those that are skipped.
        seed: Of the problems and their values.
        tf32: Whether float32 products may round their operands to tf32.
        activation_error: The largest absolute error of tanh and sigmoid, in units of 2**-24.
        loss_scale: One backward problem in four has its incoming gradients multiplied by this, or
            in float16 by at most 512. Pass 1 for a kernel that clips gradients on purpose.
        timeout: The seconds after which a call counts as a hang. Compilation is part of a call.
        case: Checks only this problem, as a failure's message gives it.
        keywords: Narrow the problems. Each takes a value or a list, such as num_layers=1,
            dtype=[torch.float16, torch.bfloat16] or passes="inference".
    """
    __tracebackhide__ = True
    if problems < 1:
        raise ValueError(f"problems={problems}: expected at least 1")
    if not 1e-9 <= loss_scale <= 1e9:
        raise ValueError(f"loss_scale={loss_scale}: expected a number from 1e-9 to 1e9")
    tested = kernel_of(kernel, like, keywords)
    tested.allows_strict_f32 = not tf32 or case is not None
    summary = Summary(tested.name)
    with harness_for(tested, device) as harness:
        harness.words += [f"--timeout={timeout}", "--fail-fast", "--rerun=always"]
        if activation_error is not None:
            harness.words.append(f"--activation-error={activation_error}")
        if case is None:
            draws = random_cases(tested, seed, tf32, loss_scale)
            outcomes = run_random(harness, summary, problems, draws)
        else:
            run_cases(harness, summary, [case])
    if summary.passed == 0:
        raise AssertionError(f"nothing was checked.\n{summary}")
    if case is None:
        require_coverage(tested, summary, problems, outcomes)
    print(summary)
    return summary


def run_cases(harness: Harness, summary: Summary, cases: list[str]) -> list[bool]:
    """Returns which have passed."""
    __tracebackhide__ = True

    def show_progress(finished: int) -> None:
        done, planned = summary.drawn + finished, summary.drawn + len(cases)
        print(f"{summary.name}: {done} of {planned} problems run", file=sys.stderr, flush=True)

    report = harness.run([], cases, show_progress)
    raise_first_failure(harness, report)
    records = of_type("case", report)
    for record in records:
        summary.add(record)
    return [record["status"] == "PASSED" for record in records]


def run_random(
    harness: Harness, summary: Summary, problems: int, draws: Iterator[tuple[Call, str]]
) -> list[tuple[Call, bool]]:
    __tracebackhide__ = True
    outcomes: list[tuple[Call, bool]] = []
    most = MOST_DRAWS * problems + SPARE_DRAWS
    while summary.passed < problems and summary.drawn < most:
        missing = problems - summary.passed
        count = missing * (summary.drawn + 1) / (summary.passed + 1)
        drawn = list(itertools.islice(draws, min(math.floor(count), most - summary.drawn)))
        cases = [
            f"--rerun={rerun_of(call, number, harness.kernel)} {case}"
            for number, (call, case) in enumerate(drawn, summary.drawn)
        ]
        passes = run_cases(harness, summary, cases)
        outcomes += [(call, it) for (call, _), it in zip(drawn, passes, strict=True)]
    return outcomes


def rerun_of(call: Call, number: int, kernel: Kernel) -> str:
    """Whether a problem also runs on decoy inputs, and in a second set of buffers.

    That nearly triples its time, and finds faults that need no particular size. So only some
    problems do, and long ones only if a keyword makes them long.
    """
    is_long = call.seq_len * call.num_layers * call.directions > MOST_STEPS_RERUN
    if is_long and not kernel.choices.keys() & {"seq_len", "num_layers"}:
        return "never"
    return "never" if number % RERUN_PERIOD else "always"


def loss_scale_of(call: Call, number: int, largest: float) -> float:
    if call.passes != "backward" or number % LOSS_SCALE_PERIOD != 1:
        return 1
    if call.dtype != "float16":
        return largest
    is_small = call.seq_len * call.batch_size <= FLOAT16_MOST_TERMS
    return min(largest, FLOAT16_LOSS_SCALE) if is_small else 1


def random_cases(
    kernel: Kernel, seed: int, tf32: bool, loss_scale: float = LOSS_SCALE
) -> Iterator[tuple[Call, str]]:
    assert kernel.like is not None
    generator = random.Random(seed)
    for number, call in enumerate(random_calls(kernel.like, kernel.choices, generator)):
        words = [
            f"--loss-scale={loss_scale_of(call, number, loss_scale)}",
            f"--seed={generator.randrange(10_000)}",
            f"--fill={generator.choice(FILLS)}",
            words_of(call, generator, tf32),
        ]
        yield call, " ".join(words)


def require_coverage(
    kernel: Kernel, summary: Summary, problems: int, outcomes: list[tuple[Call, bool]]
) -> None:
    """What was asked for by name must have been checked. Any other wide gap gets a warning."""
    __tracebackhide__ = True

    def unchecked(name: str) -> list[str]:
        drawn = {getattr(call, name) for call, _ in outcomes}
        passed = {getattr(call, name) for call, has_passed in outcomes if has_passed}
        return [f"{name}={value!r}" for value in sorted(drawn - passed)]

    if missed := [text for name in kernel.choices for text in unchecked(name)]:
        raise AssertionError(f"nothing was checked with {', '.join(missed)}.\n{summary}")
    gaps = [f"nothing was checked with {it}" for it in unchecked("dtype") + unchecked("passes")]
    if summary.passed < problems:
        gaps.append(f"only {summary.passed} of {problems} problems were checked")
    if summary.mistrusted > summary.passed / 20:
        gaps.append("many problems could be judged only in part")
    if gaps:
        warnings.warn(f"{'; '.join(gaps)}.\n{summary}", stacklevel=3)
