"""--backend=recorded, and the bounds that --dump writes."""

import numpy as np
import pytest

FORWARD = ["--alg=VANILLA_LSTM", "t5mb3sic8"]
BACKWARD = ["--prop=BWD_DW", "--direction=concat", *FORWARD]


@pytest.fixture
def dump(benchrnn, tmp_path):
    def write(*words):
        run = benchrnn("--backend=emulated", f"--dump={tmp_path}", *words)
        assert run.statuses == ["PASSED"], run.output + run.errors
        return tmp_path

    return write


@pytest.fixture
def recorded(benchrnn, tmp_path):
    return lambda *words: benchrnn("--backend=recorded", f"--data={tmp_path}", *words)


def change(path, edit):
    values = np.load(path)
    edit(values)
    np.save(path, values)


KINDS = [
    FORWARD,
    BACKWARD,
    ["--flags=O", "--tag=ntc:ldgoi:ntc", "--pad=src+dst+states", *BACKWARD],
    ["--lengths=ragged", "--seed=3", *BACKWARD],
    ["--prop=BWD_DW", "--alg=VANILLA_RNN", "l2t4mb3sic8"],
    ["--stack=joined", "--prop=BWD_DW", "--direction=concat", "--omit=bias", "l2t3mb2sic4slc3"],
    ["--alg=COUPLED_LSTM", "--clip=1", "--activations=hard_sigmoid+tanh+relu", "t3sic4"],
    ["--cfg=bf16", *BACKWARD],
    ["--cfg=f16", "--alg=LBR_GRU", "l2t4mb3sic8"],
    ["--cfg=u8u8u8u8", *FORWARD],
]


@pytest.mark.parametrize("words", KINDS)
def test_a_dump_passes_and_is_within_its_bounds(dump, recorded, words):
    folder = dump(*words)
    assert recorded(*words).statuses == ["PASSED"]
    files = list(folder.glob("*.actual.npy"))
    assert len(files) > 1
    for file in files:
        expected, bound = (
            np.load(str(file).replace(".actual", kind)) for kind in (".expected", ".bound")
        )
        assert (np.abs(np.load(file) - expected) <= bound).all(), file
        assert np.isfinite(bound).all()


@pytest.mark.parametrize("name", ["dst_layer", "dst_iter_c", "diff_src_layer", "diff_bias"])
def test_an_element_fails_just_past_its_bound(dump, recorded, name):
    folder = dump(*BACKWARD)
    expected, bound = (np.load(folder / f"{name}.{kind}.npy") for kind in ("expected", "bound"))
    for share, status in [(0.8, "PASSED"), (1.2, "FAILED")]:
        values = expected.copy()
        values.flat[5] += share * bound.flat[5]
        np.save(folder / f"{name}.actual.npy", values)
        assert recorded(*BACKWARD).statuses == [status]


@pytest.mark.parametrize("config", ["f32", "f16"])
@pytest.mark.parametrize("value", [0.9, np.nan, np.inf, 1e300])
def test_a_wrong_element_is_named(dump, recorded, config, value):
    path = dump(f"--cfg={config}", *FORWARD) / "dst_layer.actual.npy"
    values = np.load(path).astype(np.float64)
    values[2, 1, 4] = value
    np.save(path, values)
    run = recorded("--shrink", f"--cfg={config}", *FORWARD)
    assert (run.status, run.statuses) == (1, ["FAILED"])
    assert "step 2, row 1, channel 4" in run.output


def test_a_level_between_two_is_not_rounded_into_a_right_one(dump, recorded):
    words = ["--cfg=u8u8u8u8", *FORWARD]
    change(dump(*words) / "dst_layer.actual.npy", lambda values: values.__iadd__(0.25))
    run = recorded(*words)
    assert run.statuses == ["FAILED"]
    assert "expected 8-bit levels" in run.output


def test_gradients_need_no_initial_values(dump, recorded):
    folder = dump("--flags=O", *BACKWARD)
    assert not list(folder.glob("*.initial.npy"))
    assert recorded(*BACKWARD).statuses == ["PASSED"]
    change(folder / "diff_weights_iter.actual.npy", lambda values: values.__imul__(1.01))
    assert recorded(*BACKWARD).statuses == ["FAILED"]


def test_the_lengths_travel_with_the_dump(dump, recorded):
    folder = dump("--lengths=ragged", "--seed=3", *FORWARD)
    assert recorded("--lengths=ragged", "--seed=4", *FORWARD).statuses == ["PASSED"]
    assert "add --lengths=ragged" in recorded(*FORWARD).errors
    np.save(folder / "lengths.npy", [5, 0, 1])
    assert "expected 1 to 5 steps" in recorded("--lengths=ragged", *FORWARD).errors


def test_an_archive_will_do(benchrnn, dump):
    folder = dump(*FORWARD)
    np.savez(folder / "all", **{file.stem: np.load(file) for file in folder.glob("*.npy")})
    run = benchrnn("--backend=recorded", f"--data={folder}/all.npz", "--alg=VANILLA_LSTM")
    assert run.statuses == ["PASSED"]


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda it: (it / "dst_iter.actual.npy").unlink(), "or add --omit=dst_iter"),
        (lambda it: (it / "dst_layer.actual.npy").unlink(), "lacks dst_layer.actual.npy"),
        (lambda it: (it / "weights_iter.npy").unlink(), "lacks the input weights_iter.npy"),
        (lambda it: np.save(it / "dst_layer.actual.npy", np.ones((5, 1, 3, 8))), "its shape is"),
        (lambda it: np.save(it / "diff_bias.actual.npy", np.ones(3)), "would not be judged"),
    ],
)
def test_an_incomplete_record_is_an_error(dump, recorded, spoil, advice):
    spoil(dump(*FORWARD))
    run = recorded(*FORWARD)
    assert (run.status, run.statuses) == (2, [])
    assert advice in run.errors


def test_nothing_recorded_is_timed_or_made_up(benchrnn, dump, recorded):
    dump(*FORWARD)
    for mode in ("P", "CP", "B", "R"):
        assert "needs --mode=C" in recorded(f"--mode={mode}", *FORWARD).errors
    assert "needs --data=DIR" in benchrnn("--backend=recorded", *FORWARD).errors
    assert "recorded has none" in benchrnn("--mode=P", "--against=recorded", *FORWARD).errors


def test_outputs_without_a_dump_are_refused_by_other_backends(benchrnn, tmp_path):
    np.save(tmp_path / "src_layer.npy", np.ones((5, 3, 8)))
    np.save(tmp_path / "dst_layer.actual.npy", np.ones((5, 3, 8)))
    assert "add --backend=recorded" in benchrnn(f"--data={tmp_path}", *FORWARD).errors


def zero_in_place(path):
    np.load(path, mmap_mode="r+")[...] = 0


@pytest.mark.parametrize("backend", ["", "emulated"])
@pytest.mark.parametrize("write", [zero_in_place, lambda path: np.save(path, np.zeros((5, 3, 8)))])
def test_no_other_backend_passes_a_folder_of_wrong_outputs(benchrnn, dump, backend, write):
    folder = dump(*FORWARD)
    write(folder / "dst_layer.actual.npy")
    run = benchrnn(f"--backend={backend}", f"--data={folder}", *FORWARD)
    assert (run.status, run.statuses) == (2, [])
    assert "add --backend=recorded" in run.errors
    both = benchrnn("--backend=emulated,recorded", f"--data={folder}", *FORWARD)
    assert both.statuses == ["PASSED", "FAILED"]


@pytest.mark.parametrize("is_old", [False, True])
def test_an_untouched_dump_replays_and_says_so(benchrnn, dump, recorded, is_old):
    folder = dump(*BACKWARD)
    if is_old:
        for file in [*folder.glob("*.bound.npy"), folder / "dump.digest.npy"]:
            file.unlink()
        (folder / "dst_layer.actual.npy").touch()  # as copying the folder may
    run = benchrnn("--backend=emulated", f"--data={folder}", *BACKWARD)
    assert run.statuses == ["PASSED"]
    assert "computed its outputs anew" in run.output
    assert recorded(*BACKWARD).statuses == ["PASSED"]
    change(folder / "dst_iter.actual.npy", lambda values: values.fill(0))
    assert benchrnn(f"--data={folder}", *BACKWARD).status == 2
