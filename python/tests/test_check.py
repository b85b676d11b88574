"""What check passes, what it fails, and what it says."""

import ctypes
import functools
import re
import textwrap
import time

import pytest
import torch
from numpy_lstm import lstm
from plain_rnns import PlainGRU, PlainLSTM
from python_mistakes import MISTAKES, planted

import benchrnn

SMALL = {"hidden_size": [2, 5], "input_size": 3, "seq_len": [1, 4], "batch_size": [1, 3]}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def failure_of(kernel, **keywords):
    with pytest.raises(AssertionError) as caught:
        benchrnn.check(kernel, **keywords)
    return str(caught.value)


def with_results(change, base=torch.nn.LSTM):
    class Changed(base):
        def forward(self, input, hx=None):
            return change(self, input, *super().forward(input, hx))

    return Changed


@pytest.mark.parametrize("kernel", [torch.nn.LSTM, torch.nn.GRU, torch.nn.RNN])
def test_pytorch_passes(kernel):
    summary = benchrnn.check(kernel, problems=150)
    assert summary.passed >= 150
    assert not summary.skipped


@pytest.mark.parametrize("kernel", [PlainLSTM, PlainGRU])
def test_the_plain_examples_pass(kernel):
    assert benchrnn.check(kernel, problems=60, **SMALL).passed >= 60


@pytest.mark.parametrize(
    ("mistake", "texts"),
    [
        ("gate order", ["LSTM(1, 1)", "output[0, 0, 0] is", "first at step 0"]),
        ("GRU gate order", ["Look first at the reset and update gates"]),
        ("gradients clamped", ["multiplied by", "loss_scale=1"]),
        ("cell state detached", ["backward", "c_0.grad[0, 0, 0] is"]),
        ("length mask off by one", ["a packed input of lengths", "h_n["]),
        ("fast-math tanh", ["activation_error="]),
        ("strides ignored", ["not contiguous"]),
        ("c_0 updated in place", ["the kernel wrote to c_0"]),
        ("packed weights cached", ["kept from an earlier load"]),
        ("workspace shared by calls", ["weight_ih_l0.grad"]),
        pytest.param("result not waited for", ["output"], marks=needs_gpu),
        pytest.param("input not waited for", ["nan"], marks=needs_gpu),
    ],
)
def test_a_mistake_is_caught_at_the_defaults(tmp_path, monkeypatch, mistake, texts):
    monkeypatch.syspath_prepend(tmp_path)
    message = failure_of(planted(MISTAKES[mistake], tmp_path))
    assert all(text in message for text in texts), message


@pytest.mark.parametrize(
    ("base", "gates"),
    [(PlainLSTM, ["input", "forget", "cell", "output"]), (PlainGRU, ["reset", "update", "new"])],
)
def test_a_wrong_output_names_its_gate(base, gates):
    def with_extra_bias(place):
        class Biased(base):
            def cell(self, from_input, *others):
                sums = list(from_input.chunk(len(gates), dim=1))
                sums[place] = sums[place] + 1
                return super().cell(torch.cat(sums, dim=1), *others)

        return Biased

    for place, gate in enumerate(gates):
        assert f"Look first at the {gate} gate:" in failure_of(with_extra_bias(place), **SMALL)


def test_a_long_check_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(benchrnn._program, "PROGRESS_SECONDS", 0.001)
    benchrnn.check(torch.nn.GRU, problems=20, **SMALL)
    assert re.search(r"GRU: \d+ of 20 problems run", capsys.readouterr().err)


def off_at(name, index):
    """An error of 1 in one element of that parameter's gradient, or of the output."""

    def change(module, input, output, states):
        values = output if torch.is_tensor(output) else output.data
        if name == "output":
            values = values.clone()
            values[index] += 1
            return (values if torch.is_tensor(output) else output._replace(data=values)), states

        def add_error(gradient):
            gradient = gradient.clone()
            gradient[index] += 1
            return gradient

        if not hasattr(module, "is_hooked"):
            module.is_hooked = getattr(module, name).register_hook(add_error)
        return output, states

    return change


@pytest.mark.parametrize(
    ("base", "name", "index", "keywords", "gate"),
    [
        (torch.nn.GRU, "weight_ih_l1_reverse", (1, 7), {}, "reset"),
        (torch.nn.GRU, "bias_hh_l0", (13,), {}, "new"),
        (torch.nn.LSTM, "bias_ih_l1", (6,), {}, "forget"),
        (torch.nn.LSTM, "weight_hr_l0", (1, 4), {"proj_size": 2}, None),
        (torch.nn.RNN, "output", (2, 3, 6), {"batch_first": True, "packed": False}, None),
        (torch.nn.RNN, "output", (4, 6), {"packed": True}, None),
    ],
)
def test_a_failure_names_the_element_and_its_lines_reproduce_it(base, name, index, keywords, gate):
    kernel = with_results(off_at(name, index), base)
    sizes = {"hidden_size": 5, "input_size": 3, "seq_len": 4, "batch_size": 3, "num_layers": 2}
    plain = {"bidirectional": True, "bias": True, "dtype": "float32", "passes": "backward"}
    message = failure_of(kernel, **sizes, **plain, **keywords)
    element = f"output{list(index)}" if name == "output" else f"module.{name}.grad{list(index)}"
    element = element.replace("output", "output.data") if keywords.get("packed") else element
    assert (f"{element}, of the {gate} gate, is" if gate else f"{element} is") in message

    again, by_hand = textwrap.dedent(message.split("To reproduce it:\n")[1]).split("\n\n")
    names = {"benchrnn": benchrnn, "torch": torch}
    with pytest.raises(AssertionError, match=re.escape(element)):
        exec(again, names := names | {"Changed": kernel})
    with pytest.raises(AssertionError):
        exec(by_hand, names)
    exec(by_hand, names | {"Changed": base})


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda m, x, y, s: (y.double(), s), "output has the dtype torch.float64"),
        (lambda m, x, y, s: (y, (s[0][0], s[1])), "h_n has the shape [1, 1], and should have"),
        (lambda m, x, y, s: y, "forward should return output, (h_n, c_n)"),
        (lambda m, x, y, s: (y, (s[0], None)), "c_n is None"),
        (lambda m, x, y, s: (y.detach(), s), "output does not require grad"),
        (lambda m, x, y, s: (x.data.mul_(2), y, s)[1:], "the kernel wrote to input"),
        (lambda m, x, y, s: (m.weight_hh_l0.data.neg_(), y, s)[1:], "wrote to weight_hh_l0"),
        (lambda m, x, y, s: ctypes.string_at(0), "Python crashed: SIGSEGV"),
        (lambda m, x, y, s: pytest.skip("no"), "Skipped: no"),
    ],
)
def test_a_broken_interface_fails(change, text):
    assert text in failure_of(with_results(change), packed=False, proj_size=0)


def test_weights_that_outlast_an_optimizers_step_fail_and_a_partial_reproduces_it():
    class Packing(torch.nn.GRU):
        def __init__(self, *sizes, keeps=False, **keywords):
            super().__init__(*sizes, **keywords)
            self.keeps, self.packed = keeps, []
            self.register_load_state_dict_post_hook(lambda module, _: module.packed.clear())

        def train(self, mode=True):
            if not self.keeps:
                self.packed.clear()
            return super().train(mode)

        def forward(self, input, hx=None):
            self.packed[:] = self.packed or [it.clone() for it in self._flat_weights]
            own, self._flat_weights = self._flat_weights, self.packed
            results = super().forward(input, hx)
            self._flat_weights = own
            return results

    keywords = {"passes": "inference", "problems": 12} | SMALL
    benchrnn.check(Packing, **keywords)
    message = failure_of(functools.partial(Packing, keeps=True), **keywords)
    again = textwrap.dedent(message.split("To reproduce it:\n")[1])
    with pytest.raises(AssertionError, match="kept from an earlier load"):
        exec(again, {"benchrnn": benchrnn, "functools": functools, "Packing": Packing})


def test_a_layout_that_is_guessed_from_the_shape_fails():
    def change(module, input, output, states):
        is_square = torch.is_tensor(input) and input.shape[0] == input.shape[1]
        return output.transpose(0, 1) if is_square and module.batch_first else output, states

    assert "batch_first=True" in failure_of(with_results(change))


def test_a_gradient_that_is_none_fails():
    class Detached(torch.nn.GRU):
        def forward(self, input, hx=None):
            return super().forward(input, hx if hx is None else hx.detach())

    assert "h_0.grad is None" in failure_of(Detached)


@pytest.mark.parametrize(
    ("ignored", "text"),
    [
        ("num_layers", "has no parameter weight_ih_l1"),
        ("bias", "has a parameter bias_ih_l0"),
        ("batch_first", "batch_first=True"),
        ("nonlinearity", "nonlinearity='relu'"),
    ],
)
def test_an_ignored_argument_fails(ignored, text):
    class Ignoring(torch.nn.RNN):
        def __init__(self, *sizes, **keywords):
            keywords.pop(ignored, None)
            super().__init__(*sizes, **keywords)

    assert text in failure_of(Ignoring)


def test_a_hang_fails():
    message = failure_of(with_results(lambda *_: time.sleep(1000)), timeout=3)
    assert "timed out" in message


@needs_gpu
def test_a_sticky_cuda_error_fails_one_check():
    def index_outside(module, input, output, states):
        states[0].flatten()[torch.tensor([1 << 30], device="cuda")].sum().item()

    sizes = {"hidden_size": 2, "input_size": 1, "seq_len": 1, "batch_size": 1, "num_layers": 1}
    assert "CUDA error" in failure_of(with_results(index_outside), **sizes)
    assert benchrnn.check(torch.nn.LSTM, problems=5).passed == 5


def refusing(is_refused):
    def change(module, input, output, states):
        if is_refused(module):
            raise NotImplementedError("not this one")
        return output, states

    return with_results(change)


def test_skipped_problems_are_replaced():
    summary = benchrnn.check(refusing(lambda it: it.bidirectional), problems=30, **SMALL)
    assert summary.passed >= 30
    assert list(summary.skipped) == ["not this one"]


def test_what_is_never_checked_does_not_pass_in_silence():
    message = failure_of(refusing(lambda it: True), problems=1, num_layers=1, **SMALL)
    assert re.search("nothing was checked.*not this one", message, re.DOTALL)
    kernel = refusing(lambda it: it.training)
    with pytest.warns(UserWarning, match="nothing was checked with passes='backward'"):
        benchrnn.check(kernel, problems=10, **SMALL)
    message = failure_of(kernel, problems=10, passes=["inference", "backward"], **SMALL)
    assert "nothing was checked with passes='backward'" in message


def test_a_mistrusted_problem_is_not_a_pass():
    # The gradients underflow on their way down.
    deep = "--cfg=f16 --prop=BWD_DW --flags=O --activation=TANH --omit=diff_dst_iter l200t1mb2sic4"
    assert "judged only in part" in failure_of(torch.nn.RNN, case=deep)


def test_a_class_of_its_own_is_checked_within_its_keywords():
    class Own:
        def __init__(self, input_size, hidden_size, batch_first):
            self.weight_ih_l0 = torch.zeros(hidden_size, input_size, requires_grad=True)
            self.weight_hh_l0 = torch.zeros(hidden_size, hidden_size, requires_grad=True)
            self.bias_ih_l0, self.bias_hh_l0 = (
                torch.zeros(hidden_size, requires_grad=True) for _ in range(2)
            )

        def forward(self, input, hx):
            states = [hx[0]]
            for x in (input @ self.weight_ih_l0.T + self.bias_ih_l0 + self.bias_hh_l0).unbind(1):
                states.append(torch.tanh(x + states[-1] @ self.weight_hh_l0.T))
            return torch.stack(states[1:], 1), states[-1][None]

    narrow = {"num_layers": 1, "bidirectional": False, "bias": True, "batch_first": True}
    narrow |= {"nonlinearity": "tanh", "hx": True, "packed": False, "dtype": torch.float32}
    summary = benchrnn.check(Own, like=torch.nn.RNN, device="cpu", problems=40, **narrow)
    assert (summary.passed, summary.drawn) == (40, 40)


def test_a_function_on_numpy_arrays():
    plain = {"like": "LSTM", "dtype": "float32", "passes": "inference", "problems": 20}
    assert benchrnn.check(lstm, **plain).passed >= 20

    def wrong(src_layer, src_iter, src_iter_c, weights_layer, weights_iter, bias):
        return lstm(src_layer, src_iter, 0 * src_iter_c, weights_layer, weights_iter, bias)

    assert "dst_layer: 1 of 1 elements are wrong" in failure_of(wrong, **plain)


@pytest.mark.parametrize(
    ("kernel", "keywords", "text"),
    [
        (torch.nn.LSTM(1, 1), {}, "expected a class or a function"),
        (torch.nn.Linear, {}, "like=torch.nn.LSTM"),
        (torch.nn.GRU, {"like": torch.nn.Linear}, "expected torch.nn.LSTM, GRU or RNN"),
        (torch.nn.GRU, {"layers": 1}, "there is no keyword 'layers'"),
        (torch.nn.GRU, {"dtype": torch.float64}, "expected one of float32"),
        (torch.nn.GRU, {"num_layers": []}, "num_layers is empty"),
        (torch.nn.GRU, {"hidden_size": 0}, "expected an integer from 1"),
        (torch.nn.GRU, {"proj_size": 2}, "has no proj_size"),
        (torch.nn.GRU, {"problems": 0}, "expected at least 1"),
        (torch.nn.GRU, {"device": "mps"}, "expected 'cpu'"),
        (torch.nn.GRU, {"device": "cuda:99"}, "sees no device cuda:99"),
    ],
)
def test_a_wrong_argument_is_named(kernel, keywords, text):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=text):
        benchrnn.check(kernel, **keywords)
