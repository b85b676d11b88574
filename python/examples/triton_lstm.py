"""One LSTM layer whose gates are Triton kernels, and its test: pytest triton_lstm.py."""

import torch
import triton
import triton.language as tl
from torch.nn.functional import linear

import benchrnn

BLOCK = 256


@triton.jit
def tanh(x):
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def load_gates(sums, count, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask, place = at < count, at // width * 4 * width + at % width
    i = tl.sigmoid(tl.load(sums + place, mask).to(tl.float32))
    f = tl.sigmoid(tl.load(sums + place + width, mask).to(tl.float32))
    g = tanh(tl.load(sums + place + 2 * width, mask).to(tl.float32))
    o = tl.sigmoid(tl.load(sums + place + 3 * width, mask).to(tl.float32))
    return at, mask, place, i, f, g, o


@triton.jit(do_not_specialize=["count", "width"])
def forward_kernel(sums, c, next_h, next_c, count, width, BLOCK: tl.constexpr):
    at, mask, _, i, f, g, o = load_gates(sums, count, width, BLOCK)
    cell = f * tl.load(c + at, mask).to(tl.float32) + i * g
    tl.store(next_c + at, cell, mask)
    tl.store(next_h + at, o * tanh(cell), mask)


@triton.jit(do_not_specialize=["count", "width"])
def backward_kernel(sums, c, d_next_h, d_next_c, d_sums, d_c, count, width, BLOCK: tl.constexpr):
    at, mask, place, i, f, g, o = load_gates(sums, count, width, BLOCK)
    old, d_h = tl.load(c + at, mask).to(tl.float32), tl.load(d_next_h + at, mask).to(tl.float32)
    squashed = tanh(f * old + i * g)
    d_cell = tl.load(d_next_c + at, mask).to(tl.float32) + d_h * o * (1 - squashed * squashed)
    tl.store(d_sums + place, d_cell * g * i * (1 - i), mask)
    tl.store(d_sums + place + width, d_cell * old * f * (1 - f), mask)
    tl.store(d_sums + place + 2 * width, d_cell * i * (1 - g * g), mask)
    tl.store(d_sums + place + 3 * width, d_h * squashed * o * (1 - o), mask)
    tl.store(d_c + at, d_cell * f, mask)


def launch(kernel, sums, c, *others):
    kernel[(triton.cdiv(c.numel(), BLOCK),)](sums, c, *others, c.numel(), c.shape[1], BLOCK)


class Gates(torch.autograd.Function):
    @staticmethod
    def forward(ctx, sums, c):
        ctx.save_for_backward(sums, c)
        next_h, next_c = torch.empty_like(c), torch.empty_like(c)
        launch(forward_kernel, sums, c, next_h, next_c)
        return next_h, next_c

    @staticmethod
    def backward(ctx, d_next_h, d_next_c):
        sums, c = ctx.saved_tensors
        d_sums, d_c = torch.empty_like(sums), torch.empty_like(c)
        launch(backward_kernel, sums, c, d_next_h.contiguous(), d_next_c.contiguous(), d_sums, d_c)
        return d_sums, d_c


class TritonLSTM(torch.nn.LSTM):
    def forward(self, input, hx=None):
        if self.num_layers > 1 or self.bidirectional or self.proj_size:
            raise NotImplementedError("only one plain layer")
        if not isinstance(input, torch.Tensor):
            raise NotImplementedError("no packed sequences")
        x = input.transpose(0, 1) if self.batch_first else input
        h, c = (each[0] for each in hx) if hx else x.new_zeros(2, x.shape[1], self.hidden_size)
        bias = self.bias_ih_l0 + self.bias_hh_l0 if self.bias else None
        outputs = []
        for from_input in linear(x, self.weight_ih_l0, bias):
            h, c = Gates.apply(torch.addmm(from_input, h, self.weight_hh_l0.T), c.contiguous())
            outputs.append(h)
        return torch.stack(outputs, dim=int(self.batch_first)), (h[None], c[None])


def test_triton_lstm():
    benchrnn.check(TritonLSTM)
