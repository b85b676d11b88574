import time

import pytest
import torch

import benchrnn

TINY = {"hidden_size": 8, "seq_len": 2, "batch_size": 2}


def test_each_combination_gets_a_ratio_without_the_first_calls_time():
    class Slow(torch.nn.GRU):
        def forward(self, input, hx=None):
            time.sleep(0.02 if hasattr(self, "is_compiled") else 0.3)
            self.is_compiled = True
            return super().forward(input, hx)

    ratios = benchrnn.compare(
        Slow, against=torch.nn.GRU, passes="inference", bias=[True, False], **TINY
    )
    assert [it.problem["bias"] for it in ratios] == [True, False]
    for it in ratios:
        assert 1 < it.low <= it.ratio <= it.high
        assert max(it.against_ms, 20) <= it.ms < 300


def test_a_wrong_kernel_fails_and_a_wrong_baseline_warns():
    class Wrong(torch.nn.GRU):
        def forward(self, input, hx=None):
            return super().forward(input)

    with pytest.raises(AssertionError, match="Wrong fails as GRU"):
        benchrnn.compare(Wrong, **TINY)
    with pytest.warns(UserWarning, match="baseline, which was FAILED"):
        assert benchrnn.compare(torch.nn.GRU, against=Wrong, passes="inference", **TINY)


def test_a_baseline_that_skips_everything_fails():
    skipping = benchrnn.Kernel(torch.nn.GRU, num_layers=2)
    with pytest.raises(AssertionError, match=r"(?s)nothing was compared.*num_layers=1 is left out"):
        benchrnn.compare(torch.nn.GRU, against=skipping, passes="inference", **TINY)


def test_the_baseline_may_be_a_backend():
    [ratio] = benchrnn.compare(
        torch.nn.LSTM, against="onednn", device="cpu", passes="backward", **TINY
    )
    assert ratio.ms > 0
    assert ratio.against_ms > 0
