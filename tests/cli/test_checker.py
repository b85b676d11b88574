"""The verdicts on data that is hard to judge: correct kernels pass, and wrong ones do not."""

import re

import numpy as np
import pytest
from conftest import module_path, run_program


def emulated(words, variant="", bug="", data=None):
    return run_program(
        "--backend=emulated",
        *([f"--data={data}"] if data else []),
        *words.split(),
        BENCHRNN_EMULATED=variant,
        BENCHRNN_EMULATED_BUG=bug,
        OMP_NUM_THREADS=1,
    )


def mutant(words, bug, data):
    variables = {"BENCHRNN_MUTANT": bug, "BENCHRNN_MUTANT_OF": module_path("emulated")}
    return run_program("--backend=mutant", f"--data={data}", *words.split(), **variables)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def folder(tmp_path):
    def save(**tensors):
        for name, values in tensors.items():
            np.save(tmp_path / name, values.astype(np.float32))
        return tmp_path

    return save


def padded(rng, gates, steps, rows, channels):
    """PyTorch's initial weights, and sequences whose last three quarters are zero padding."""
    limit = channels**-0.5
    weights = (1, 1, channels, gates, channels)
    source = rng.normal(size=(steps, rows, channels))
    source[steps // 4 :] = 0
    return {
        "weights_layer": rng.uniform(-limit, limit, weights),
        "weights_iter": rng.uniform(-limit, limit, weights),
        "bias": rng.uniform(-limit, limit, (1, 1, gates, channels)),
        "src_layer": source,
        "src_iter": np.zeros((1, 1, rows, channels)),
    }


def chaotic(rng, layers=1):
    return {"weights_iter": rng.normal(size=(layers, 1, 32, 1, 32)) * 0.8}


def test_a_term_that_repeats_in_a_gradient_is_no_failure(rng, folder):
    data = folder(**padded(rng, 4, 100, 64, 32), diff_dst_layer=np.ones((100, 64, 32)))
    words = "--alg=VANILLA_LSTM --prop=BWD_DW t100mb64sic32"
    assert emulated(words, "sequential+all_steps", data=data).statuses == ["PASSED"]
    assert emulated(words, bug="gradient_misses_last_row", data=data).statuses == ["FAILED"]


def test_equal_terms_in_a_product_are_no_failure(rng, folder):
    equal = np.full((1, 1, 512, 4, 512), 0.1 / 512)
    constant = {"weights_layer": equal, "weights_iter": equal, "src_layer": np.ones((3, 2, 512))}
    data = folder(**padded(rng, 4, 3, 2, 512) | constant)
    words = "--alg=VANILLA_LSTM t3mb2sic512"
    assert emulated(words, "sequential", data=data).statuses == ["PASSED"]
    assert emulated(words, bug="sum_drops_last_term", data=data).statuses == ["FAILED"]


@pytest.mark.parametrize(("cell", "gates", "slow"), [("GRU", 3, 0), ("LSTM", 4, 1)])
@pytest.mark.parametrize("variant", ["", "f32_state", "rounded_cell+rounded_gates"])
def test_a_slow_state_that_sticks_is_no_failure(rng, folder, cell, gates, slow, variant):
    tensors = padded(rng, gates, 300, 2, 16)
    tensors["bias"][0, 0, slow] += 3
    words = f"--cfg=bf16,f16 --alg=VANILLA_{cell} t300mb2sic16"
    assert emulated(words, variant, data=folder(**tensors)).statuses == ["PASSED"] * 2


@pytest.mark.parametrize("library", ["onnxruntime", "eigen+fma", "mlas", "exp", "exp2"])
@pytest.mark.parametrize(
    "problem",
    ["--alg=LBR_GRU t100mb16sic4slc1", "--alg=VANILLA_LSTM --prop=BWD_DW t300mb2sic8"],
)
def test_the_activations_of_real_libraries_pass(library, problem):
    words = " ".join(f"--seed={seed} {problem}" for seed in range(10))
    assert emulated(f"--fill=saturated {words}", library).statuses == ["PASSED"] * 10


def test_a_tanh_that_is_off_by_3e_6_fails():
    words = "--activation=TANH --alg=VANILLA_RNN,VANILLA_LSTM,VANILLA_GRU,LBR_GRU t5mb4sic32"
    assert emulated(words, bug="tanh_off_3e-6").statuses == ["FAILED"] * 4


@pytest.mark.parametrize("library", ["onnxruntime", "eigen+fma", "exp", "exp2"])
def test_a_single_small_value_shows_a_tanh_that_is_off_by_3e_6(folder, library):
    zero, one = np.zeros((1, 1, 1, 1)), np.ones((1, 1, 1, 1, 1))
    data = folder(src_layer=np.full((1, 1, 1), 0.1), src_iter=zero, bias=zero, weights_layer=one)
    words = "--activation=TANH t1mb1sic1"
    assert emulated(words, library, data=data).statuses == ["PASSED"]
    assert emulated(words, library, "tanh_off_3e-6", data).statuses == ["FAILED"]


def test_a_fast_math_kernel_is_told_which_activation_error_to_state():
    words = "--alg=VANILLA_LSTM --prop=BWD_DW t5mb4sic32"
    run = emulated(words, "fast")
    assert run.statuses == ["FAILED"]
    option = re.search(r"would explain this.* (--activation-error=\d+)$", run.output, re.MULTILINE)[
        1
    ]
    run = emulated(f"{option} {words}", "fast")
    assert run.statuses == ["PASSED"]
    assert option in run.cases[0].repro
    run = emulated(f"{option} {words}", "fast", "gate_off_30%")
    assert run.statuses == ["FAILED"]
    assert "would explain" not in run.output


def test_a_loud_row_does_not_excuse_the_others(rng, folder):
    source, weights = rng.normal(size=(1, 64, 16)), rng.normal(size=(1, 1, 16, 3, 16)) / 4
    attention = np.full((1, 64, 1), 0.5)
    source[0, 0, 0], weights[0, 0, 0], attention[0, 4:] = 1e5, 0, 0.501
    data = folder(src_layer=source, weights_layer=weights, attention=attention)
    words = "--alg=LBR_AUGRU t1mb64sic16"
    assert emulated(words, data=data).statuses == ["PASSED"]
    run = emulated(words, bug="last_row_takes_first_rows_attention", data=data)
    assert "first at step 0, row 63" in run.output


def test_inputs_near_the_kink_do_not_excuse_a_small_tensor(folder):
    bias = np.full((1, 1, 1, 16), -(2.0**-9))
    bias[..., 0] = 1
    data = folder(src_layer=np.zeros((1, 1, 16)), src_iter=np.zeros((1, 1, 1, 16)), bias=bias)
    words = "--alpha=-0.5 --prop=BWD_DW --attr-fpmath=bf16 t1mb1sic16"
    assert mutant(words, "none", data).statuses == ["PASSED"]
    assert mutant(words, "drop_tensor:diff_src_layer", data).statuses == ["FAILED"]


@pytest.mark.parametrize("config", ["f32", "f16", "bf16"])
def test_one_layer_is_judged_on_chaotic_weights(rng, folder, config):
    data = folder(**chaotic(rng))
    words = f"--activation=TANH --cfg={config} t300mb2sic32"
    assert emulated(words, data=data).statuses == ["PASSED"]
    assert emulated(words, bug="stale_state", data=data).statuses == ["FAILED"]


def test_hidden_chaos_is_mistrusted_with_the_share_that_was_judged(rng, folder):
    data = folder(**chaotic(rng, layers=2))
    run = emulated("--activation=TANH l2t120mb2sic32", data=data)
    assert (run.statuses, run.status) == (["MISTRUSTED"], 0)
    cause = r"\((\d+)\.\d% of the outputs judged; rounding noise hides the signal in dst_layer"
    assert 5 < int(re.match(cause, run.cases[0].remarks)[1]) < 95


@pytest.mark.parametrize("layers", [1, 2])
def test_a_nan_fails_in_chaos_too(rng, folder, layers):
    words = f"--activation=TANH --prop=BWD_DW l{layers}t100mb2sic32"
    run = emulated(words, bug="nan_in_gradient_term", data=folder(**chaotic(rng, layers)))
    assert run.statuses == ["FAILED"]


def test_an_overflow_of_the_type_is_mistrusted(folder):
    data = folder(src_layer=np.full((3, 2, 16), 60000), weights_layer=np.ones((1, 1, 16, 1, 16)))
    run = emulated("--cfg=f16 t3mb2sic16", data=data)
    assert run.statuses == ["MISTRUSTED"]
    assert "values overflow their type in dst_layer" in run.cases[0].remarks


def test_a_faint_gradient_at_the_bottom_of_a_deep_stack_is_judged():
    words = "--alg=VANILLA_LSTM --prop=BWD_DW --omit=dst_iter l40t3mb3sic16"
    assert emulated(words).statuses == ["PASSED"]
    run = emulated(words, bug="first_layer_skipped_if_deep")
    assert re.search(r"\[diff_weights_iter\] +layer 0, ", run.output)


def test_generated_data_has_a_step_with_no_output_gradient():
    run = emulated("--alg=LBR_GRU --prop=BWD_DW t4mb1sic4", bug="step_skipped_if_no_gradient")
    assert run.statuses == ["FAILED"]


def test_a_dumps_bounds_hold_around_its_expected_values_when_errors_add_up(rng, folder, tmp_path):
    tensors = padded(rng, 3, 600, 2, 16)
    tensors["bias"][0, 0, 0] += 12
    dump = tmp_path / "dump"
    words = f"--dump={dump} --alg=VANILLA_GRU t600mb2sic16"
    assert emulated(words, "exp2", data=folder(**tensors)).statuses == ["PASSED"]
    actual, expected, bound = (
        np.load(dump / f"dst_layer.{kind}.npy") for kind in ("actual", "expected", "bound")
    )
    assert np.all(np.abs(actual - expected) <= bound)
    assert bound.max() < 0.01


def test_stores_that_truncate_show_as_a_bias():
    run = emulated("--cfg=bf16 --alg=LBR_GRU t40mb2sic48", bug="truncating_bf16_stores")
    assert run.statuses == ["FAILED"]
    assert "the rounding is biased" in run.output


@pytest.mark.parametrize(("direction", "step"), [("left2right", 33), ("right2left", 16)])
def test_a_failure_names_the_first_wrong_step(direction, step):
    words = f"--alg=VANILLA_LSTM --direction={direction} t50mb1sic16"
    run = emulated(words, bug="state_reset_every_32")
    assert re.search(
        rf"^\[dst_layer\] \d+ of 800 .* first at step {step}, row 0", run.output, re.MULTILINE
    )


def test_a_failure_names_the_gate_and_the_worst_elements():
    run = emulated("--alg=VANILLA_LSTM --prop=BWD_DW t4mb3sic8", bug="backward_reads_new_cell")
    place = r"layer 0, direction 0, input \d, gate 1 \(forget\), channel \d"
    assert re.search(rf"{place}: expected \S+, got \S+, allowed error \S+", run.output)
