"""The forms that --data takes."""

import numpy as np
import pytest

GRU = "--alg=VANILLA_GRU"
VALUES = np.arange(60).reshape(3, 4, 5) % 7


def as_bf16(values):
    return (values.astype("<f4").view("<u4") >> 16).astype("<u2")


@pytest.fixture
def source_read(benchrnn, tmp_path):
    """src_layer as a case gets it."""

    def read(data, *words):
        run = benchrnn(f"--data={data}", "--dump=out", *words, "sic5", cwd=tmp_path)
        assert (run.statuses, run.errors) == (["PASSED"], "")
        return np.load(tmp_path / "out/src_layer.npy")

    return read


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("kind", [">f2", ">f4", ">f8", "<i8", ">i4", "<i2", ">u2", "u1", "?", "V2"])
def test_types_and_orders(source_read, tmp_path, kind, order):
    values = VALUES - 3 * (kind[-2:-1] in ("f", "i", "V"))
    saved = as_bf16(values).view(kind) if kind == "V2" else values.astype(kind)
    np.save(tmp_path / "src_layer.npy", saved.copy(order=order))
    np.testing.assert_array_equal(source_read("."), values != 0 if kind == "?" else values)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("data", [".", "case.npz"])
def test_archives(source_read, tmp_path, save, data):
    save(tmp_path / "case.npz", src_layer=VALUES, bias=np.ones((1, 1, 1, 5)))
    np.testing.assert_array_equal(source_read(data), VALUES)


def test_a_damaged_archive_is_refused(benchrnn, tmp_path):
    np.savez(tmp_path / "case.npz", src_layer=np.zeros((30, 40, 5)))
    whole = bytearray((tmp_path / "case.npz").read_bytes())
    whole[30_000] ^= 1
    (tmp_path / "case.npz").write_bytes(whole)
    (tmp_path / "cut.npz").write_bytes(whole[:1000])
    assert "it is damaged" in benchrnn("--data=case.npz", "sic5", cwd=tmp_path).output
    assert "numpy.savez" in benchrnn("--data=cut.npz", "sic5", cwd=tmp_path).errors


def test_bits_that_could_be_numbers_are_refused(benchrnn, tmp_path):
    np.save(tmp_path / "src_layer.npy", as_bf16(VALUES))
    assert "numbers or bits" in benchrnn(f"--data={tmp_path}", "--cfg=bf16", "sic5").errors


def test_sizes_come_from_the_files(benchrnn, tmp_path):
    words = ["--alg=VANILLA_LSTM", "--with-projection=true", "--direction=concat"]
    problem = "l1t3mb4sic5slc6dhc7dic5"
    benchrnn("--dump=case", *words, problem, cwd=tmp_path)
    for given in ([], ["t3"], ["nmine"]):
        [case] = benchrnn("--data=case", *words, *given, cwd=tmp_path).cases
        assert (case.status, problem in case.repro) == ("PASSED", True)
    assert "expected (9, 4, 6)" in benchrnn("--data=case", *words, "t9", cwd=tmp_path).errors


def test_an_unused_tensor_file_is_named(benchrnn, tmp_path):
    np.save(tmp_path / "src_layer.npy", VALUES)
    np.save(tmp_path / "diff_dst_layer.npy", VALUES)
    np.savez(tmp_path / "more.npz", src_layer=VALUES, weight_ih_l0=VALUES)
    for name in ("model.pt", "bias.csv", "weights_iter.npy.gz", "README.md"):
        (tmp_path / name).touch()
    run = benchrnn("--data=.", "sic5", cwd=tmp_path)
    assert run.statuses == ["PASSED"]
    assert set(run.errors.replace("warning: no case uses ./", "").split()) == {
        *("diff_dst_layer.npy", "more.npz:src_layer.npy", "more.npz:weight_ih_l0.npy"),
        *("model.pt", "bias.csv", "weights_iter.npy.gz"),
    }
    assert (
        "diff_dst" not in benchrnn("--data=.", "--prop=FWD_I,BWD_DW", "sic5", cwd=tmp_path).errors
    )


def test_users_int8_scales_are_the_cases(benchrnn, tmp_path):
    scales = {"data_scale": 40.5, "data_shift": 100, "weights_scales": np.linspace(50, 90, 24)}
    np.savez(tmp_path / "scales.npz", **scales)
    words = ["--cfg=f32u8f32f32", GRU, "t3sic8"]
    assert benchrnn("--data=scales.npz", "--dump=out", *words, cwd=tmp_path).statuses == ["PASSED"]
    for name, values in scales.items():
        np.testing.assert_allclose(np.load(tmp_path / f"out/{name}.npy"), values, rtol=1e-6)
    levels = np.load(tmp_path / "out/dst_layer.actual.npy") * 40.5
    np.testing.assert_allclose(levels, np.rint(levels), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "values", "advice"),
    [
        ("data_scale", 0, "it holds 0"),
        ("data_shift", 256, "expected 0 to 255"),
        ("weights_scales", [1, 2], "expected one or 24"),
    ],
)
def test_bad_scales_are_refused(benchrnn, tmp_path, name, values, advice):
    np.save(tmp_path / f"{name}.npy", values)
    run = benchrnn(f"--data={tmp_path}", "--cfg=u8u8u8u8", GRU, "sic8")
    assert (run.status, advice in run.errors) == (2, True)
