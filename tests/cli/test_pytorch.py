"""The reference against PyTorch in f64. It needs a Python with torch, numpy and pytest."""

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="scripts/test-pytorch runs it")

# benchrnn's options; PyTorch's module and its arguments; the place of each of its gates in ours.
CELLS = {
    "tanh": (["--activation=TANH"], "RNN", {}, [0]),
    "relu": (["--alpha=0"], "RNN", {"nonlinearity": "relu"}, [0]),
    "lstm": (["--alg=VANILLA_LSTM"], "LSTM", {}, [0, 1, 2, 3]),
    "lstmp": (
        ["--alg=VANILLA_LSTM", "--with-projection=true"],
        "LSTM",
        {"proj_size": 5},
        [0, 1, 2, 3],
    ),
    "gru": (["--alg=LBR_GRU"], "GRU", {}, [1, 0, 2]),
}


def parameter_of(name, given, gates):
    """PyTorch's parameter of that name, made from our tensors so that gradients reach them."""
    kind, _, place = name.partition("_l")
    at = (int(place[0]), int(place.endswith("reverse")))
    if kind == "weight_hr":
        return given["weights_projection"][at].T
    if kind.startswith("weight"):
        return (
            given["weights_layer" if kind == "weight_ih" else "weights_iter"][at][:, gates]
            .flatten(1)
            .T
        )
    bias = given["bias"][at]
    if kind == "bias_ih":
        return bias[gates].flatten()
    zeros = torch.zeros_like(bias[gates])
    return torch.cat([zeros[:2], bias[3:]]).flatten() if len(gates) == 3 else zeros.flatten()


@pytest.mark.parametrize(
    ("stack", "layers", "direction", "inputs", "omit"),
    [
        ("apart", 3, "left2right", 5, "none"),
        ("apart", 1, "concat", 5, "none"),
        ("joined", 2, "left2right", 9, "none"),
        ("joined", 3, "concat", 4, "none"),
        ("joined", 2, "concat", 13, "bias"),
    ],
)
@pytest.mark.parametrize("cell", CELLS)
def test_the_reference_agrees_with_pytorch(
    benchrnn, tmp_path, cell, stack, layers, direction, inputs, omit
):
    options, module_name, arguments, gates = CELLS[cell]
    hidden = 7 if "proj_size" in arguments else 5
    words = [
        "--prop=BWD_DW",
        "--flags=O",
        f"--direction={direction}",
        f"--stack={stack}",
        f"--omit={omit}",
        f"l{layers}t6mb3sic5slc{inputs}dhc{hidden}dic5",
    ]
    assert benchrnn(f"--dump={tmp_path}", *options, *words).statuses == ["PASSED"]
    given = {
        file.stem: torch.tensor(np.load(file), dtype=torch.float64, requires_grad=True)
        for file in tmp_path.glob("*.npy")
        if "." not in file.stem
    }

    module = getattr(torch.nn, module_name)(
        inputs,
        hidden,
        layers,
        bias=omit != "bias",
        bidirectional=direction == "concat",
        **arguments,
    )
    # A layer uses as many rows of weights_layer as it has inputs.
    parameters = {
        name: parameter_of(name, given, gates)[..., : own.shape[-1]]
        for name, own in module.named_parameters()
    }
    states = tuple(
        given[name].flatten(0, 1) for name in ("src_iter", "src_iter_c") if name in given
    )
    with torch.backends.mkldnn.flags(enabled=False):
        sources = (given["src_layer"], states if len(states) == 2 else states[0])
        sequence, last = torch.func.functional_call(module.double(), parameters, sources)
        results = [sequence, *(last if len(states) == 2 else [last])]
        outputs = dict(zip(["dst_layer", "dst_iter", "dst_iter_c"], results, strict=False))
        sum(
            (value.flatten() * given[f"diff_{name}"].flatten()).sum()
            for name, value in outputs.items()
        ).backward()
    outputs |= {
        f"diff_{name}": value.grad for name, value in given.items() if not name.startswith("diff_")
    }

    assert len(outputs) == len(list(tmp_path.glob("*.expected.npy")))
    for name, value in outputs.items():
        expected = np.load(tmp_path / f"{name}.expected.npy")
        np.testing.assert_allclose(
            expected.ravel(), value.detach().numpy().ravel(), atol=1e-12, err_msg=name
        )
