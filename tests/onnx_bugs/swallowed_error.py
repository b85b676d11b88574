"""On one thread, OpenVINO drops an inference's error, and a later inference crashes."""

import numpy as np
import openvino
from models import Bug

core = openvino.Core()
bug = Bug("openvino", "swallowed_error", "RNN", {}, [[1]], [], lengths=[1])
model = core.read_model(bug.model().SerializeToString())
# Three rows and two lengths are an error.
wrong = {"X": np.ones((2, 3, 1), np.float32), "sequence_lens": np.int32([2, 2])}

for threads in (2, 1):
    for name, feeds in [("wrong", wrong), ("right", bug.feeds())]:
        compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": threads})
        try:
            outcome = f"gives the shape {compiled(feeds)[0].shape}"
        except RuntimeError:
            outcome = "raises an error"
        print(f"threads: {threads}; the {name} input {outcome}", flush=True)
        del compiled
