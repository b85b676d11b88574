#!/usr/bin/env python3
"""Plants mistakes in python/examples/plain_rnns.py, and runs benchrnn.check at its defaults.

It needs a Python with PyTorch and the benchrnn package.
"""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import benchrnn

EXAMPLE = Path(__file__).resolve().parents[2] / "python/examples/plain_rnns.py"
# What the mistakes use.
HELPERS = """
import threading, time

def tanh_of_exp(x):
    return (torch.exp(2 * x) - 1) / (torch.exp(2 * x) + 1)

class FastTanh(torch.autograd.Function):
    # As accurate as CUDA's tanh.approx.
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := torch.tanh(x).half().to(x.dtype))
        return y.clone()
    @staticmethod
    def backward(ctx, gradient):
        return gradient * (1 - ctx.saved_tensors[0] ** 2)

def to_tf32(x):
    if x.dtype != torch.float32:
        return x
    return x + ((x.detach().view(torch.int32) & -8192).view(x.dtype) - x.detach())

def with_clamped_gradient(x):
    if x.requires_grad:
        x.register_hook(lambda gradient: gradient.clamp(-1000, 1000))
    return x

def without_tail(x, block):
    return x * (torch.arange(x.shape[-1], device=x.device) < max(x.shape[-1] // block, 1) * block)

def as_if_contiguous(x):
    return x.as_strided(x.shape, torch.empty(x.shape).stride())

def finished_later(x):
    if torch.is_grad_enabled():
        return x
    result = torch.zeros_like(x)
    if x.is_cuda:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            result.copy_(x.clone().clone())
        x.record_stream(side)
    else:
        threading.Thread(target=lambda: (time.sleep(1e-4), result.copy_(x))).start()
    return result

def begun_early(x, weight, bias):
    if torch.is_grad_enabled() or not x.is_cuda:
        return linear(x, weight, bias)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        result = linear(x, weight, bias)
    torch.cuda.current_stream().wait_stream(side)
    result.record_stream(torch.cuda.current_stream())
    return result

def in_own_buffer(module, x):
    if torch.is_grad_enabled():
        return x
    return module.__dict__.setdefault("buffer", torch.empty_like(x)).copy_(x)

def in_workspace(module, name, x):
    # Autograd then saves memory that the module's next call writes to.
    x.data = module.__dict__.setdefault("workspace" + name, torch.empty_like(x)).copy_(x.data)
    return x

def cached(module, name, weight):
    if torch.is_grad_enabled():
        return weight
    return module.__dict__.setdefault("packed" + name, weight.clone())

"""


class Mistake(NamedTuple):
    old: str
    new: str
    kernel: str = "PlainLSTM"
    needs_gpu: bool = False


RECURRENT = "linear(state[0], w_hh, b_hh)"
MISTAKES = {
    "gradients clamped": Mistake(RECURRENT, f"with_clamped_gradient({RECURRENT})"),
    "gate order": Mistake("i, f, g, o =", "i, g, f, o ="),
    "GRU gate order": Mistake("r, z = torch", "z, r = torch", "PlainGRU"),
    "second bias dropped": Mistake(RECURRENT, "linear(state[0], w_hh)"),
    "first bias used twice": Mistake(
        RECURRENT, "linear(state[0], w_hh, b_ih if b_ih is None else b_ih + 0 * b_hh)"
    ),
    "second bias detached": Mistake(
        RECURRENT, "linear(state[0], w_hh, b_hh if b_hh is None else b_hh.detach())"
    ),
    "GRU biases added up": Mistake(
        "projected = linear",
        "b_ih, b_hh = b_ih if b_ih is None else b_ih + b_hh, None\n        projected = linear",
        "PlainGRU",
    ),
    "tail of a block of 64 dropped": Mistake(
        RECURRENT, "linear(without_tail(state[0], 64), w_hh, b_hh)"
    ),
    "rows past 64 not masked in": Mistake(
        "return torch.stack(outputs), state",
        "return without_tail(torch.stack(outputs).mT, 64).mT, state",
    ),
    "length mask off by one": Mistake("step < lengths", "step <= lengths"),
    "reverse starts in the padding": Mistake(
        "if lengths is not None:\n                is",
        "if lengths is not None and not name.endswith('reverse'):\n                is",
    ),
    "packed states left sorted": Mistake(
        "x, lengths = x[:, order], lengths[order.cpu()]",
        "x, lengths = x[:, order], lengths[order.cpu()]\n"
        "                finals = [tuple(it[order] for it in state) for state in finals]",
    ),
    "cell state detached": Mistake("* state[1] +", "* (state[1].detach() + 0 * state[1]) +"),
    "state detached every 32 steps": Mistake(
        "state = new\n",
        "state = tuple(it.detach() + 0 * it if step % 32 == 31 else it for it in new)\n",
    ),
    "final states' gradients ignored": Mistake(
        "finals.append(state)", "finals.append(tuple(it.detach() + 0 * it for it in state))"
    ),
    "states indexed by direction first": Mistake(
        "layer * len(suffixes) + direction", "direction * self.num_layers + layer"
    ),
    "batch_first ignored": Mistake("elif self.batch_first:", "elif False:"),
    "strides ignored": Mistake(
        "x, lengths = input, None",
        "input = as_if_contiguous(input) if torch.is_tensor(input) else input\n"
        "        x, lengths = input, None",
    ),
    "fast-math tanh": Mistake("torch.tanh(g)", "FastTanh.apply(g)"),
    "tanh that overflows": Mistake("torch.tanh(c)", "tanh_of_exp(c)"),
    "tf32 products": Mistake(RECURRENT, "linear(to_tf32(state[0]), to_tf32(w_hh), b_hh)"),
    "cell state clipped": Mistake(
        "h = torch.sigmoid(o)", "c = c.clamp(-50, 50)\n        h = torch.sigmoid(o)"
    ),
    "packed weights cached": Mistake(RECURRENT, "linear(state[0], cached(self, name, w_hh), b_hh)"),
    "output buffer reused": Mistake(
        "x = torch.cat(outputs, dim=2)", "x = in_own_buffer(self, torch.cat(outputs, dim=2))"
    ),
    "workspace shared by calls": Mistake(
        "linear(x, w_ih, b_ih)", "linear(in_workspace(self, name, x.clone()), w_ih, b_ih)"
    ),
    "one block of 512 channels": Mistake(
        "linear(x, w_ih, b_ih)", "linear(x[..., :512], w_ih[:, :512], b_ih)"
    ),
    "c_0 updated in place": Mistake(
        "finals.append(state)",
        "finals.append(state)\n"
        "                states[-1].data[layer * len(suffixes) + direction] = state[-1].data",
    ),
    "result not waited for": Mistake(
        "return x, tuple(",
        "x = finished_later(x) if lengths is None else x\n        return x, tuple(",
    ),
    "input not waited for": Mistake(
        "linear(x, w_ih, b_ih)", "begun_early(x, w_ih, b_ih)", needs_gpu=True
    ),
}


def planted(mistake: Mistake, folder: Path) -> type:
    """The kernel's class, from a new module in the folder, which must be on sys.path."""
    source = EXAMPLE.read_text()
    assert mistake.old in source
    name = f"mistake_{len(list(folder.glob('*.py')))}_{folder.name}".replace("-", "_")
    (folder / f"{name}.py").write_text(source.replace(mistake.old, mistake.new) + HELPERS)
    importlib.invalidate_caches()
    kernel: type = getattr(importlib.import_module(name), mistake.kernel)
    return kernel


def main() -> int:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the mistakes' names; the default is all")
    parser.add_argument("--verbose", action="store_true", help="print the whole messages")
    arguments = parser.parse_args()
    rows = {f"none, {name}": Mistake("", "", name) for name in ("PlainLSTM", "PlainGRU")} | MISTAKES
    wrong = 0
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, folder)
        for name, mistake in rows.items():
            is_wanted = any(part in name for part in arguments.names or [""])
            if not is_wanted or (mistake.needs_gpu and not torch.cuda.is_available()):
                continue
            kernel, start, message = planted(mistake, Path(folder)), time.perf_counter(), ""
            try:
                benchrnn.check(kernel)
            except AssertionError as error:
                message = str(error)
            seconds = time.perf_counter() - start
            shown = message if arguments.verbose else " ".join(message.splitlines()[:3])
            print(
                f"{name}: {'caught' if message else 'PASSED'} in {seconds:.1f} s. {shown}",
                flush=True,
            )
            wrong += bool(message) != (name in MISTAKES)
    return int(wrong > 0)


if __name__ == "__main__":
    raise SystemExit(main())
