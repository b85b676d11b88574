"""--data and --dump."""

import numpy as np
import pytest
from conftest import module_path

LSTM = ["--alg=VANILLA_LSTM", "--prop=BWD_DW", "l2t3mb4sic5"]


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("words", [LSTM, ["--alg=VANILLA_GRU", "--cfg=f32u8f32u8", "t3sic8"]])
def test_a_dump_reads_back_as_the_same_case(benchrnn, tmp_path, words):
    assert benchrnn("--dump=first", *words, cwd=tmp_path).statuses == ["PASSED"]
    assert benchrnn("--data=first", "--dump=second", *words, cwd=tmp_path).statuses == ["PASSED"]
    files = list((tmp_path / "first").iterdir())
    assert len(files) > 8
    for file in files:
        np.testing.assert_allclose(
            np.load(tmp_path / "second" / file.name), np.load(file), atol=1e-12
        )
        if ".actual" in file.name:
            expected = np.load(str(file).replace(".actual", ".expected"))
            np.testing.assert_allclose(np.load(file), expected, atol=1e-4)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_users_tensors_are_used_and_the_rest_generated(benchrnn, tmp_path, kind, order):
    source = normal(3, 4, 5).astype(kind, order=order)
    np.save(tmp_path / "src_layer.npy", source)
    assert benchrnn(f"--data={tmp_path}", f"--dump={tmp_path}/out", *LSTM).statuses == ["PASSED"]
    np.testing.assert_array_equal(
        np.load(tmp_path / "out/src_layer.npy"), source.astype(np.float32)
    )


@pytest.mark.parametrize("scale", [0, 1e-12, 1e-4, 1e3])
@pytest.mark.parametrize("tensor", ["src_layer", "diff_dst_layer"])
def test_thresholds_follow_the_datas_scale(benchrnn, tmp_path, tensor, scale):
    np.save(tmp_path / f"{tensor}.npy", scale * normal(3, 4, 5))
    assert benchrnn(f"--data={tmp_path}", *LSTM).statuses == ["PASSED"]


def save_truncated(path):
    np.save(path, normal(3, 4, 5))
    path.write_bytes(path.read_bytes()[:-8])


@pytest.mark.parametrize(
    ("name", "make", "advice"),
    [
        (
            "src_layer",
            lambda path: np.save(path, normal(4, 3, 5)),
            "its shape is (4, 3, 5); expected (3, 4, 5)",
        ),
        ("src_layer", save_truncated, "truncated: it holds 472 bytes of data; expected 480"),
        ("src_layer", lambda path: path.write_bytes(b"\x93NUM"), "truncated, or not a .npy file"),
        (
            "src_layer",
            lambda path: np.save(path, np.ones((3, 4, 5), complex)),
            "its type is <c16; expected floats",
        ),
        ("src_layer", lambda path: np.save(path, np.full((3, 4, 5), np.nan)), "element 0 is nan"),
        ("src_layr", lambda path: np.save(path, normal(3, 4, 5)), "no input has this name"),
    ],
)
def test_a_bad_file_is_named_with_what_was_expected(benchrnn, tmp_path, name, make, advice):
    make(tmp_path / f"{name}.npy")
    run = benchrnn(f"--data={tmp_path}", *LSTM)
    assert run.status != 0
    assert f"{name}.npy: " in run.errors + run.output
    assert advice in run.errors + run.output


def test_a_dump_never_replaces_files(benchrnn, tmp_path):
    np.save(tmp_path / "src_layer.npy", normal(2))
    assert "already holds .npy files" in benchrnn(f"--dump={tmp_path}", "sic4").errors
    assert "--dump holds one case" in benchrnn(f"--dump={tmp_path}/new", "sic4", "sic5").errors
    np.testing.assert_array_equal(np.load(tmp_path / "src_layer.npy"), normal(2))


def planted(benchrnn, bug, *words):
    variables = {"BENCHRNN_MUTANT": bug, "BENCHRNN_MUTANT_OF": module_path("emulated")}
    return benchrnn("--backend=mutant", "--prop=BWD_DW", *words, **variables).statuses


def test_a_growing_state_does_not_loosen_the_weights_gradient(benchrnn, tmp_path):
    np.save(tmp_path / "weights_iter.npy", 1.2 * np.eye(32).reshape(1, 1, 32, 1, 32))
    words = [f"--data={tmp_path}", "t100mb8sic32"]
    assert planted(benchrnn, "none", *words) == ["PASSED"]
    assert planted(benchrnn, "scale_10%:diff_weights_iter", *words) == ["FAILED"]


def test_a_small_loss_on_the_final_state_is_not_hidden_by_the_initial_gradient(benchrnn, tmp_path):
    np.save(tmp_path / "diff_dst_layer.npy", np.zeros((20, 12, 32)))
    for name in ("diff_dst_iter", "diff_dst_iter_c"):
        np.save(tmp_path / f"{name}.npy", 1e-6 * normal(1, 1, 12, 32))
    words = [f"--data={tmp_path}", "--alg=VANILLA_LSTM", "t20mb12sic32"]
    assert planted(benchrnn, "none", *words) == ["PASSED"]
    assert planted(benchrnn, "drop_row_share:diff_weights_layer", *words) == ["FAILED"]


def test_an_overflow_is_mistrusted_not_failed(benchrnn, tmp_path):
    np.save(tmp_path / "weights_iter.npy", normal(1, 1, 32, 1, 32))
    assert planted(benchrnn, "none", f"--data={tmp_path}", "--cfg=f16", "t20mb12sic32") == [
        "MISTRUSTED"
    ]


def test_a_row_that_overflows_excuses_no_other_row(benchrnn, tmp_path):
    source = normal(6, 4, 32)
    source[2, 0] = np.sign(source[2, 0]) * 60000
    np.save(tmp_path / "src_layer.npy", source)
    words = [f"--data={tmp_path}", "--cfg=f16", "t6mb4sic32"]
    assert planted(benchrnn, "none", *words) == ["MISTRUSTED"]
    assert planted(benchrnn, "drop_last_row:diff_src_layer", *words) == ["FAILED"]


@pytest.mark.parametrize(
    ("cell", "gates", "gain"), [("VANILLA_RNN", 1, 3), ("VANILLA_LSTM", 4, 5), ("LBR_GRU", 3, 7)]
)
def test_chaos_fails_a_wrong_kernel_and_no_right_one(benchrnn, tmp_path, cell, gates, gain):
    np.save(tmp_path / "weights_iter.npy", normal(1, 1, 64, gates, 64) * gain / 8)
    words = [
        f"--data={tmp_path}",
        f"--alg={cell}",
        "--activation=TANH",
        "--cfg=f16",
        "t100mb16sic64",
    ]
    assert planted(benchrnn, "none", *words) in (["PASSED"], ["MISTRUSTED"])
    assert planted(benchrnn, "scale_10%:dst_layer", *words) == ["FAILED"]


def test_no_tensor_of_the_users_is_dropped_in_silence(benchrnn, tmp_path):
    np.save(tmp_path / "weights_peephole.npy", normal(2, 1, 3, 5))
    assert "add --with-peephole=true" in benchrnn(f"--data={tmp_path}", *LSTM).errors
    (tmp_path / "bias.npy").symlink_to("gone")
    assert (
        "bias.npy: No such file"
        in benchrnn(f"--data={tmp_path}", "--with-peephole=1", *LSTM).errors
    )


def test_a_crash_still_dumps_the_inputs(faulty, tmp_path):
    assert faulty("abort", f"--dump={tmp_path}", "sic4").statuses == ["FAILED"]
    assert np.load(tmp_path / "src_layer.npy").shape == (1, 2, 4)
