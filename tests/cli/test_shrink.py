"""--shrink, on a backend that is wrong for the problems that each test names."""

import re

import numpy as np
import pytest
from conftest import read_records

CELLS = "--alg=VANILLA_RNN,VANILLA_LSTM,VANILLA_GRU,LBR_GRU"


@pytest.fixture
def shrunk(faulty, tmp_path):
    """The groups' sizes and their cases, without the words that all have."""

    def groups(condition, *words):
        report = tmp_path / "run.json"
        words = ["--shrink", f"--json={report}", *words]
        faulty("wrong", *words, around="emulated", BENCHRNN_FAULT_IF=condition)
        common = r".*any:any:any |sic1slc1dhc1dic1"
        return [
            (len(group["cases"]), re.sub(common, "", group["repro"]))
            for group in read_records(report, "shrunk")
        ]

    return groups


def test_one_bug_is_one_group(shrunk):
    words = [CELLS, "--seed=1,2", "--prop=FWD_I,BWD_DW", "--cfg=f32,bf16", "l2t9mb5sic7"]
    assert shrunk("t>2", *words) == [(32, "l1t3mb1")]


def test_bugs_in_two_cells_stay_apart(shrunk):
    groups = shrunk("cell=0 cell=1", CELLS, "t9mb5sic7")
    assert sorted(groups) == [(1, "--alg=VANILLA_LSTM l1t1mb1"), (1, "l1t1mb1")]


def test_bugs_in_two_dimensions_stay_apart(shrunk):
    assert sorted(shrunk("t>2 mb>3", "t9mb1sic7", "t1mb9sic7")) == [(1, "l1t1mb4"), (1, "l1t3mb1")]


def test_a_search_does_not_end_in_a_known_failure(shrunk, tmp_path):
    (tmp_path / "known").write_text("t=1 : another bug")
    assert shrunk("t=1 t>4", f"--known-failures={tmp_path}/known", "t9sic7") == [(1, "l1t5mb1")]


def test_a_shrunk_case_comes_with_its_worst_elements(faulty):
    output = faulty("wrong", "--shrink", "t9sic7").output.split("__SHRUNK: ")[1]
    assert re.search(r"step 0, row 0, channel 0: expected \S+, got \S+", output)


def test_users_data_is_not_said_to_be_shrunk(faulty, tmp_path):
    np.save(tmp_path / "src_layer.npy", np.ones((9, 2, 7)))
    output = faulty("wrong", "--shrink", f"--data={tmp_path}", "t9sic7").output
    assert "(not shrunk: --data fixes the sizes)" in output
    assert "__SHRUNK" not in output
