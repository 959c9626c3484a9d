"""The node tests of the onnx package, through atc and aclmdl. ONNX_NODES is a pattern for their names, such as `.`."""

import os
import re
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from compiled import Model, RefusedError
from onnx.backend.test.case.node import collect_testcases

# Where the package's answer and ours are known to differ. docs/graphs.md gives the causes.
DIFFERENT = re.compile(
    "small_log_probability|sce_small_loss|dft_inverse|causal_fp16_expanded|roialign_mode_max|geglu_double|"
    "maxunpool_export_4d|dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


def is_numeric(case):
    values = [*case.model.graph.input, *case.model.graph.output]
    return all(
        v.type.HasField("tensor_type") and v.type.tensor_type.elem_type != onnx.TensorProto.STRING for v in values
    )


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def compare(case, got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if want.dtype.kind in "iub":
        np.testing.assert_array_equal(got, want)
    else:
        # As the package's own runner does, this allows BFLOAT16 two units in the last place.
        rtol = max(case.rtol, 2**-6) if want.dtype.name == "bfloat16" else case.rtol
        np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol=rtol, atol=case.atol)


def outcome(acl, case, compiling):
    try:
        with Model(acl, compiling.result()) as model:
            for inputs, outputs in case.data_sets:
                for got, want in zip(model.run(*map(as_array, inputs)), outputs, strict=True):
                    compare(case, got, as_array(want))
    except RefusedError as error:
        return "refused" if "not implemented" in str(error) else "failed", str(error)
    except AssertionError as error:
        return "failed", str(error)
    return "passed", ""


def test_nodes(acl, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        cases = list(filter(is_numeric, collect_testcases()))
    pattern = os.environ.get("ONNX_NODES")
    cases = [case for case in cases if re.search(pattern, case.name)] if pattern else cases[::5]

    def compiled(case):
        onnx.save(case.model, tmp_path / f"{case.name}.onnx")
        return acl.atc(tmp_path / f"{case.name}.onnx", soc_version="Ascend910B3")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [(case, pool.submit(compiled, case)) for case in cases]
        outcomes = {case.name: outcome(acl, case, job) for case, job in jobs}
    for name, (kind, cause) in outcomes.items():
        if kind != "passed":
            print(kind, name, " ".join(cause.split())[:330])
    counts = Counter(kind for kind, _ in outcomes.values())
    print(counts)
    assert [name for name, (kind, _) in outcomes.items() if kind == "failed" and not DIFFERENT.search(name)] == []
    assert counts["passed"] >= 0.85 * len(cases)
