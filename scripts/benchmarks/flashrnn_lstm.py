#!/usr/bin/env python3
"""Checks the Triton LSTM of FlashRNN 1.0.8 (pip install flashrnn), as it is and with another tanh.

It needs a GPU, and a Python with PyTorch and the benchrnn package.
"""

# mypy: ignore-errors

import torch
import triton
import triton.language as tl
from flashrnn.flashrnn.triton_fused import fwbw, lstm_bw, lstm_fw

import benchrnn


class FlashLSTM(torch.nn.LSTM):
    def forward(self, input, hx=None):
        steps, rows, width = *input.shape[:2], self.hidden_size
        states = torch.stack(hx) if hx else input.new_zeros(2, 1, rows, width)
        sequences, last = fwbw.lstm_tr_fwbw(
            states.view(2, rows, 1, width),
            (input @ self.weight_ih_l0.T).transpose(0, 1).reshape(rows, steps, 4, 1, width),
            self.weight_hh_l0.view(4, 1, width, width),
            (self.bias_ih_l0 + self.bias_hh_l0).view(4, 1, width),
        )
        return sequences[:, 0, :, 0], (last[None, 0, :, 0], last[None, 1, :, 0])


@triton.jit
def tanh_without_overflow(x):
    return 2 * tl.sigmoid(2 * x.to(tl.float32)) - 1


def check(title, **keywords):
    print(f"== {title}", flush=True)
    # It compiles a kernel for each number of steps, and takes only widths that are powers of 2.
    shapes = {"hidden_size": 32, "seq_len": [1, 12], "batch_size": [1, 7, 16]}
    plain = {"num_layers": 1, "bidirectional": False, "proj_size": 0, "bias": True}
    plain |= {"batch_first": False, "packed": False}
    try:
        benchrnn.check(FlashLSTM, problems=100, **shapes, **plain, **keywords)
    except AssertionError as error:
        print(error, flush=True)


if __name__ == "__main__":
    check("as published", dtype="float32", tf32=True)
    check("as published", dtype="bfloat16")
    lstm_fw.triton_tanh = lstm_bw.triton_tanh = tanh_without_overflow
    check("with a tanh that cannot overflow", dtype=["float32", "bfloat16"], tf32=True)
