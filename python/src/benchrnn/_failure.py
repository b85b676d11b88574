"""Shrinks a failure, and says it in PyTorch's terms."""

import re
import reprlib
import sys
import textwrap
from typing import TYPE_CHECKING

from benchrnn._call import NAMES, PARAMETER_TENSORS, Call, Parameter
from benchrnn._cases import load_case
from benchrnn._gates import suspect_gates
from benchrnn._harness import Harness, case_of
from benchrnn._program import Record, of_type

if TYPE_CHECKING:
    from benchrnn._backend.mapping import Case

NOT_FAILURES = ("PASSED", "SKIPPED", "MISTRUSTED")
TENSORS_SHOWN = 6
# An error of up to about this many bounds is what tf32's 11 bits give.
TF32_ERROR_RATIO = 3000


def raise_first_failure(harness: Harness, report: list[Record]) -> None:
    __tracebackhide__ = True
    failure = next((it for it in of_type("case", report) if it["status"] not in NOT_FAILURES), None)
    if failure is None:
        return
    print(f"{harness.kernel.name}: a problem has failed; shrinking it", file=sys.stderr, flush=True)
    is_hang = "timeout" in failure.setdefault("faults", [])
    # Each step of shrinking a hang would wait as long, and a race need not show again.
    groups = [] if is_hang else of_type("shrunk", harness.run(["--shrink"], [case_of(failure)]))
    smallest = groups[0] if groups else failure
    words, kernel = case_of(smallest), harness.kernel
    case = load_case(words) if kernel.is_module else None
    remarks = [it for it in (smallest.get("reason", ""), smallest.get("place", "")) if it]
    findings = [finding(it, case) for it in smallest.get("wrong_tensors", [])]
    shown = findings[:TENSORS_SHOWN] or [", ".join(remarks).removeprefix("backend: ")]
    if len(findings) > TENSORS_SHOWN:
        shown.append(f"{len(findings) - TENSORS_SHOWN} more tensors are wrong.")
    keywords = f"like={kernel.like!r}, device={harness.device!r}, case=words"
    lines = [f"words = {words!r}", f"benchrnn.check({kernel.expression}, {keywords})"]
    # A note means that the fault needs more than one call, so one call by hand would pass.
    if case is not None and "note" not in failure:
        lines += ["", "# The same call, by hand:", *replay(harness, case, smallest)]
    parts = [
        f"{kernel.name} fails" + (f" {describe(case)}." if case else f" on {words}"),
        "\n".join(shown),
        *hints(harness, failure),
        *([] if "note" in failure else causes(harness, smallest)),
        "To reproduce it:\n" + textwrap.indent("\n".join(lines), "    "),
    ]
    raise AssertionError("\n\n".join(parts))


def describe(case: "Case") -> str:
    call = case.call
    features = {
        f"a packed input of lengths {reprlib.repr(case.lengths)}": call.packed,
        "no hx": not call.hx,
        "tensors that are not contiguous": not call.contiguous,
        "no gradient of the final states": call.passes == "backward" and not call.state_gradients,
    }
    details = [f"seq_len={call.seq_len}", f"batch_size={call.batch_size}"]
    details += [feature for feature, is_present in features.items() if is_present]
    return f"as {call.constructor(call.like)}, in {call.dtype} {call.passes}, with " + ", ".join(
        details
    )


def hints(harness: Harness, failure: Record) -> list[str]:
    found = []
    if "timeout" in failure["faults"]:
        found.append("If the kernel needs longer to compile, raise timeout=.")
    if "note" in failure:
        found.append(f"The problem {failure['note']}.")
    if error := failure.get("explaining_activation_error"):
        found.append(
            f"A fast-math tanh or sigmoid would explain it. If that is meant, pass "
            f"activation_error={error:g}."
        )
    is_close = 0 < float(failure.get("error_ratio", 0)) < TF32_ERROR_RATIO
    is_strict = failure["cfg"] == "f32" and "--attr-fpmath=tf32" not in case_of(failure).split()
    if "wrong_tensors" in failure and is_close and is_strict and harness.device != "cpu":
        found.append(
            "tf32 products could explain it; tl.dot uses them by default. If that is meant, pass "
            "tf32=True."
        )
    return found


def causes(harness: Harness, smallest: Record) -> list[str]:
    """What the shrunk problem shows of the cause."""
    words, found = case_of(smallest), []
    if scale := re.search(r"--loss-scale=(\S+)", words):
        found.append(
            f"Its incoming gradients are multiplied by {scale[1]}, as a loss scale does. If the "
            "kernel clips gradients on purpose, pass loss_scale=1."
        )
    has_wrong_output = any(it["tensor"] in NAMES for it in smallest.get("wrong_tensors", []))
    if gates := has_wrong_output and suspect_gates(harness, words):
        named = f"the {' and '.join(gates)} gate{'s' * (len(gates) > 1)}"
        them = "them" if len(gates) > 1 else "it"
        found.append(f"Look first at {named}: the problem passes if a large bias saturates {them}.")
    return found


def finding(wrong: Record, case: "Case | None") -> str:
    """One tensor. A function on NumPy arrays has the driver's own names."""
    tensor, worst = wrong["tensor"], wrong["worst"]
    name = tensor if case is None else tensor_name(tensor, worst, case.call)
    text = f"{name}: {'at least ' * wrong.get('at_least', False)}{wrong['wrong']} of "
    text += f"{wrong['total']} elements are wrong"
    if "first_index" in wrong:
        text += ", first at step {} of batch row {}".format(*wrong["first_index"])
    if "norm_excess" in wrong:
        text += f"; the rms error is {float(wrong['norm_excess']):.3g} times its bound"
    if "bias_excess" in wrong:
        text += "; the errors lean to one side, as they do if a conversion truncates"
    for element in worst[:3]:
        place = element["place"]
        if case is not None:
            place, gate = locate(tensor, element["index"], case)
            place += f", of the {gate} gate," if gate else ""
        got, expected, allowed = (float(element[key]) for key in ("got", "expected", "allowed"))
        text += f"\n    {place} is {got:.8g}, and should be {expected:.8g} ± {allowed:.2g}"
    return text


def tensor_name(tensor: str, worst: list[Record], call: Call) -> str:
    primal, suffix = tensor.removeprefix("diff_"), ".grad" * tensor.startswith("diff_")
    if primal in NAMES:
        return NAMES[primal] + suffix
    # One of our tensors holds those of all the layers.
    kinds = [kind for kind, holder in PARAMETER_TENSORS.items() if holder == primal]
    names = [it.name + suffix for it in call.parameters() if it.kind in kinds]
    return " and ".join(names if len(names) <= 2 else [f"{it}_l*{suffix}" for it in kinds])


def locate(tensor: str, index: list[int], case: "Case") -> tuple[str, str]:
    """An expression for the element in the lines of `replay`, and its gate if it has one."""
    call, primal = case.call, tensor.removeprefix("diff_")
    suffix, gate_name = ".grad" * tensor.startswith("diff_"), ""
    if primal in ("src_layer", "dst_layer"):
        name, (step, row, channel) = NAMES[primal], index
        index = [row, step, channel] if call.batch_first else index
        if call.packed:
            name, order = f"{name}.data", case.input.unsorted_indices
            before = int(case.input.batch_sizes[:step].sum())
            index = [before + (row if order is None else int(order[row])), channel]
    elif primal in NAMES:
        name, index = NAMES[primal], [index[0] * call.directions + index[1], *index[2:]]
    elif primal == "weights_projection":
        name, index = "module." + Parameter("weight_hr", *index[:2]).name, [index[3], index[2]]
    else:
        layer, direction, *column, gate, channel = index
        kinds = [kind for kind, holder in PARAMETER_TENSORS.items() if holder == primal]
        half, gate = divmod(gate, len(call.cell.gates))
        place = call.cell.order.index(gate)
        name = "module." + Parameter(kinds[half], layer, direction).name
        index, gate_name = [place * call.hidden_size + channel, *column], call.cell.gates[place]
    return f"{name}{suffix}{index}", gate_name


def replay(harness: Harness, case: "Case", failure: Record) -> list[str]:
    call, device = case.call, harness.device
    is_lstm = call.like == "LSTM"
    states = "(h_{0}, c_{0})" if is_lstm else "h_{0}"
    mode = ".eval()" * (call.passes == "inference")
    lines = [
        f"case = benchrnn.load_case(words, device={device!r})",
        f"module = {call.constructor(harness.kernel.expression)}",
        f"module.to({device!r}, torch.{call.dtype}){mode}",
        "module.load_state_dict(case.parameters, strict=False)",
        f"input, {states.format(0)} = case.input, case.hx" if call.hx else "input = case.input",
    ]
    forward = f"output, {states.format('n')} = module(input{f', {states.format(0)}' * call.hx})"
    lines += ["with torch.no_grad():", f"    {forward}"] if mode else [forward]
    if call.passes == "backward":
        outputs = ["output.data" if call.packed else "output", "h_n", "c_n"]
        named = ", ".join(outputs[: len(case.grad_outputs)])
        lines.append(f"torch.autograd.backward([{named}], case.grad_outputs)")
    for wrong in failure.get("wrong_tensors", []):
        for element in wrong["worst"][:1]:
            place, _ = locate(wrong["tensor"], element["index"], case)
            expected, allowed = float(element["expected"]), float(element["allowed"])
            return [*lines, f"assert abs({place}.item() - ({expected:.9g})) <= {allowed:.3g}"]
    return lines
