"""Hand-written aclnn functions, and operators that run by their own host functions."""

import ctypes
import itertools
import re
import sys
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest
from caller import DTYPES, Package, Refused, Tensor, acl, allocate, argument, create, longs, must
from conftest import HERE, PACKAGES, TOOLKIT

NCHW, NHWC, ND, NC1HWC0, NZ = 0, 1, 2, 3, 29
ONES = np.ones((2, 3), np.float32)
ctypes.CDLL(str(TOOLKIT / "lib64/libopapi.so"))  # the package needs it, and this process has no LD_LIBRARY_PATH


@pytest.fixture
def operators(built, monkeypatch):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(built.package))
    package = Package(built.package)
    acl.aclGetRecentErrMsg()
    return package


class View(Tensor):
    """The array in a larger storage, with its axes in a random order, and gaps."""

    def __init__(self, random, array):
        order, step = random.permutation(array.ndim), int(random.integers(1, 3))
        super().__init__(np.full([array.shape[axis] * step + 1 for axis in order], 77, array.dtype))
        self.view = self.array[(..., *[slice(1, None, step)] * array.ndim)].transpose(np.argsort(order))
        self.view[...] = array
        self._copy(self.address, c_void_p(self.array.ctypes.data), 1)
        strides = longs([stride // array.itemsize for stride in self.view.strides])
        offset = c_int64((self.view.ctypes.data - self.array.ctypes.data) // array.itemsize)
        view = (longs(array.shape), c_uint64(array.ndim), DTYPES[array.dtype.name], strides, offset, ND)
        self.handle = create("Tensor", *view, longs([self.array.size]), c_uint64(1), self.address)

    def value(self):
        super().value()
        inside = self.view.copy()
        self.view[...] = 77
        assert (self.array == 77).all()
        return inside


def placed(random, array):
    return View(random, array) if random.integers(2) else Tensor(array)


def handles(*values):
    return [value.handle if isinstance(value, Tensor) else value for value in values]


def prepare(operators, name, *values):
    size, executor = c_uint64(), c_void_p()
    arguments = [each if isinstance(each, c_void_p) else argument(each) for each in handles(*values)]
    must(operators.library[f"aclnn{name}GetWorkspaceSize"](*arguments, byref(size), byref(executor)))
    return executor, size


def launch(operators, name, executor, size):
    must(operators.library[f"aclnn{name}"](allocate(size.value), size, executor, None))
    must(acl.aclrtSynchronizeStream(None))


def run(operators, name, *values):
    launch(operators, name, *prepare(operators, name, *values))


@pytest.mark.parametrize("seed", range(40))
def test_a_kernel_between_casts_and_copies(operators, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(0 if seed < 4 else 1, 5, random.integers(0, 5)))
    x = np.array(random.integers(-9, 9, shape), random.choice(["f4", "f2", "i4"]))
    other = np.array(
        random.integers(-9, 9, shape[random.integers(len(shape) + 1) :]), random.choice(["f4", "i1", "f8"])
    )
    out = placed(random, np.zeros(shape, random.choice(["f4", "f2", "f8"])))
    run(operators, "Blend", placed(random, x), placed(random, other), np.float16(0.5), out)
    np.testing.assert_array_equal(out.value(), x * 0.5 + other)


def test_the_kernel_writes_the_output_itself_and_the_executor_repeats(operators):
    x, other, out = Tensor(ONES), Tensor(ONES[0]), Tensor(ONES)
    executor, size = prepare(operators, "Blend", x, other, np.int32(2), out)
    assert size.value == 0
    must(acl.aclSetAclOpExecutorRepeatable(executor))
    for turn in range(3):
        new_x, new_other, new_out = Tensor(ONES * turn), Tensor(ONES[0] * 10), Tensor(ONES)
        must(acl.aclSetInputTensorAddr(executor, c_size_t(0), x.handle, new_x.address))
        must(acl.aclSetTensorAddr(executor, c_size_t(1), other.handle, new_other.address))
        must(acl.aclSetOutputTensorAddr(executor, c_size_t(0), out.handle, new_out.address))
        launch(operators, "Blend", executor, size)
        np.testing.assert_array_equal(new_out.value(), ONES * turn * 2 + 10)
    np.testing.assert_array_equal(out.value(), ONES)
    must(acl.aclDestroyAclOpExecutor(executor))
    with pytest.raises(Refused, match="already been run or destroyed"):
        launch(operators, "Blend", executor, size)


@pytest.mark.parametrize("seed", range(300))
def test_steps_take_effect_in_order_whichever_copies_are_left_out(operators, seed):
    random = np.random.default_rng(seed)
    first = [random.integers(-9, 9, (2, 3)).astype(np.float32) for _ in range(4)]
    values, steps = dict(enumerate(first)), []
    for _ in range(random.integers(1, 8)):
        kind, a, b, to = random.integers(3), *random.choice([0, *values], 2), random.integers(4, 7)
        if random.integers(2):
            kind, a, to = 2, max(values), random.integers(4)
        if kind != 2 or a != to:
            values[to] = values[a] if kind == 2 else values[a] + values[b]
            steps += map(int, (kind, a, b, to))
    tensors = [Tensor(each) for each in first]
    members = create("TensorList", (c_void_p * 4)(*handles(*tensors)), c_uint64(4))
    executor, size = prepare(operators, "Steps", members, tuple(steps))
    if seed % 2:
        must(acl.aclSetAclOpExecutorRepeatable(executor))
        tensors = [Tensor(each) for each in first]
        for index, tensor in enumerate(tensors):
            must(acl.aclSetDynamicOutputTensorAddr(executor, c_size_t(0), c_size_t(index), members, tensor.address))
    launch(operators, "Steps", executor, size)
    np.testing.assert_array_equal([tensor.value() for tensor in tensors], [values[index] for index in range(4)])


@pytest.mark.parametrize("seed", range(30))
def test_reshape_transpose_slice_and_pad(operators, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 6, random.integers(1, 5))
    x = random.integers(-99, 99, shape[::-1]).astype(random.choice(list(DTYPES)))
    order = random.permutation(x.ndim)
    starts = random.integers(shape[order])
    sizes = random.integers(-1, shape[order] - starts + 1)
    paddings = random.integers(3, size=(x.ndim, 2))
    part = tuple(slice(start, None if size < 0 else start + size) for start, size in zip(starts, sizes, strict=True))
    expected = np.pad(x.reshape(shape).transpose(order)[part], paddings)
    lists = [
        tuple(map(int, each)) for each in ((-1, *shape[1:]), order - seed % 2 * x.ndim, starts, sizes, paddings.flat)
    ]
    out = placed(random, np.full_like(expected, 5))
    run(operators, "Rearrange", placed(random, x), *lists, out)
    np.testing.assert_array_equal(out.value(), expected)


@pytest.mark.parametrize(("dtype", "is_special", "block"), [("f2", False, 16), ("f4", False, 8), ("f4", True, 16)])
def test_private_formats(operators, dtype, is_special, block):
    x = np.random.default_rng(0).integers(-99, 99, (2, 19, 3, 21)).astype(dtype)

    def in_blocks(array, axis, length):
        padded = np.pad(array, [(0, -size % length * (i == axis)) for i, size in enumerate(array.shape)])
        return padded.reshape(*array.shape[:axis], -1, length, *array.shape[axis + 1 :])

    nhwc = x.transpose(0, 2, 3, 1)
    images = in_blocks(x, 1, block).transpose(0, 1, 3, 4, 2)
    fractals = in_blocks(in_blocks(x, 3, block), 2, 16).transpose(0, 1, 4, 2, 3, 5)
    for given, formats, packed, back in [
        (x, (NCHW, NC1HWC0, NHWC), images, nhwc),
        (nhwc, (NHWC, NC1HWC0, ND), images, nhwc),
        (x, (ND, NZ, ND), fractals, x),
        (x, (NCHW, NHWC, NCHW), nhwc, x),
    ]:
        stored, out = Tensor(np.ones(packed.shape, dtype)), Tensor(np.ones(back.shape, dtype))
        run(operators, "Pack", given.copy(), *formats, is_special, stored, out)
        np.testing.assert_array_equal(stored.value(), packed)
        np.testing.assert_array_equal(out.value(), back)


def test_a_computed_shape_and_a_workspace_of_ones_own(operators):
    x = np.random.default_rng(1).normal(size=50).astype(np.float32)
    for route in (0, 1):
        out = Tensor(np.zeros_like(x))
        run(operators, "Above", x, np.float64(0.25), route, out)
        assert out.shape() == [(x > 0.25).sum()]
        np.testing.assert_array_equal(out.value()[: out.shape()[0]], x[x > 0.25])
    with pytest.raises(Refused, match="after a kernel has computed its shape is not implemented"):
        run(operators, "Above", x, np.float64(0.25), 2, x.astype(np.float16))


@pytest.mark.parametrize(("axes", "keeps"), list(itertools.product([(0,), (-1, 1), ()], [False, True])))
def test_a_built_in_operator_and_the_shape_of_a_reduction(operators, axes, keeps):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    expected = np.array(x.sum(axes or None, keepdims=keeps))
    out = Tensor(np.zeros_like(expected))
    run(operators, "Total", x, axes, keeps, out)
    np.testing.assert_array_equal(out.value(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("route", "obstacle"), [(0, None), (1, "from the host"), (2, "from the host"), (3, "neither")])
def test_tensors_from_the_host(operators, dtype, route, obstacle):
    values = tuple(range(-50, 51))
    out = Tensor(np.zeros(len(values), dtype))
    executor, size = prepare(operators, "FromHost", values, route, out)
    if obstacle:
        with pytest.raises(Refused, match=f"aclnnFromHost cannot be repeated: .*{obstacle}"):
            must(acl.aclSetAclOpExecutorRepeatable(executor))
    else:
        must(acl.aclSetAclOpExecutorRepeatable(executor))
    launch(operators, "FromHost", executor, size)
    np.testing.assert_array_equal(out.value(), (3, *values[1:]))


MISTAKES = [
    "561112 .*no package .* has the operator Missing.*not built in",
    "161001 .*Blend: other is null",
    "161002 .*OP_INPUT has 3 arguments; the definition has 2",
    "161002 .*the attribute factor has the wrong type",
    "161002 .*OP_OUTSHAPE must name",
    "561000 .*SoftmaxV2: .*without OP_ATTR_NAMES is not implemented",
    "561000 .*Add: INFER_SHAPE for a built-in operator is not implemented",
    "161002 .*a view that spans 28 bytes, of a tensor that has 24",
    r"161002 .*x has the shape \[2, 3\] and the strides \[1, 2\]; call l0op::Contiguous",
    r"161002 .*Reshape: x has the shape \[2, 3\], which cannot become",
    "161002 .*ViewCopy: out is FLOAT, but what is copied to it is INT32",
    "161002 .*negative number",
    "161001 .*x is null",
    "161002 .*x has 2 dimensions, so its format cannot be NCHW",
    "561000 .*paddings anywhere but on the host is not implemented",
    r"561001 Blend: input 1 has the shape \[5\], which does not broadcast with \[2,3\]\n.*shape function of Blend",
    r"161002 .*more than 2\^48 elements",
]


@pytest.mark.parametrize(("which", "message"), list(enumerate(MISTAKES)))
def test_a_failure_that_the_first_phase_ignores_stops_the_second(operators, which, message):
    executor, size = prepare(operators, "Mistake", ONES, which, ONES)
    with pytest.raises(Refused, match=message):
        launch(operators, "Mistake", executor, size)
    must(acl.aclDestroyAclOpExecutor(executor))


@pytest.mark.parametrize(
    ("x", "other", "alpha", "message"),
    [
        (None, ONES, 1, "161001 aclnnBlendGetWorkspaceSize: self is null"),
        (ONES.astype("i1"), ONES, 1, r"161002 IsValid: self is DT_INT8; it must be one of \[DT_FLOAT,DT_FLOAT16,"),
        (ONES, ONES.T, 1, r"self has the shape \[2, 3\], which does not broadcast with \[3, 2\]"),
        (ONES[0], ONES[0], 1, r"out has the shape \[2, 3\]; it must be \[3\]"),
        (ONES[None, None, None], ONES, 1, "self has 5 dimensions; it must have at most 4"),
        (ONES, ONES, 13, "Blend: EZ0002: the value of factor is 13; it should be luckier\n.*tiling function of Blend"),
    ],
)
def test_what_host_code_logs_reaches_the_caller(operators, capfd, x, other, alpha, message):
    with pytest.raises(Refused, match=message):
        prepare(operators, "Blend", x, other, np.int32(alpha), ONES)
    assert re.search(r"\[ERROR\] .*\.cpp:\d+ ", capfd.readouterr().err)


def test_utilities(operators):
    library = operators.library
    numbers = {**DTYPES, "uint8": 4, "int16": 6, "bool": 12, "complex64": 16, "complex128": 17}
    for a, b in itertools.product(numbers, repeat=2):
        # Unlike NumPy, PyTorch does not widen a float for an integer's sake.
        floats = [name for name in (a, b) if np.dtype(name).kind in "fc"]
        assert library.promoted(numbers[a], numbers[b]) == numbers[np.result_type(*(floats or (a, b))).name]
    assert library.promoted(7, 0) == 28
    for value in [*map(np.int64, (127, 128, -128, -129, 2**32 - 1, 2**32)), *map(np.float64, (65504, 2**63, -0.5))]:
        ranges = [np.iinfo("i1"), np.iinfo("u4"), np.iinfo("i8"), np.finfo("f2")]
        outside = [not int(each.min) <= value.item() <= int(each.max) for each in ranges]
        assert library.overflows(argument(value)) == np.dot(outside, [1, 2, 4, 8])
    library.facts.restype = library.managed.restype = ctypes.c_char_p
    assert library.managed() == b"sfgf"
    assert library.facts(argument(ONES.T)).decode() == (
        "DT_FLOAT [3, 2] in ND, strides [1, 3], offset 0, storage [6]; dense [2, 1]; nyyn; Ascend910B Ascend910B3"
    )


def by_type(name, inputs, out, **attributes):
    """Tuples stay on the host."""

    def describe(values):
        descriptions, buffers = [], []
        for value in values:
            array = np.array(value) if isinstance(value, tuple) else value.array
            descriptions.append(create("TensorDesc", DTYPES[array.dtype.name], array.ndim, longs(array.shape), ND))
            must(acl.aclSetTensorPlaceMent(descriptions[-1], int(isinstance(value, tuple))))
            kept.append(longs(value) if isinstance(value, tuple) else value.address)
            buffers.append(create("DataBuffer", kept[-1], c_size_t(array.nbytes)))
        return len(values), (c_void_p * len(values))(*descriptions), (c_void_p * len(values))(*buffers)

    kept = []
    acl.aclopCreateAttr.restype = c_void_p
    attr = c_void_p(acl.aclopCreateAttr())
    for key, value in attributes.items():
        kind, number = ("Bool", ctypes.c_uint8) if isinstance(value, bool) else ("Float", ctypes.c_float)
        must(acl[f"aclopSetAttr{kind}"](attr, key.encode(), number(value)))
    must(acl.aclopCompileAndExecute(name.encode(), *describe(inputs), *describe([out]), attr, 0, 0, None, None))
    must(acl.aclrtSynchronizeStream(None))
    return out.value()


def test_an_operator_that_executes_itself(operators, capfd):
    def free_bytes():
        free, total = c_size_t(), c_size_t()
        must(acl.aclrtGetMemInfo(1, byref(free), byref(total)))
        return free.value

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    inputs, out = [Tensor(x), Tensor(x[0])], Tensor(x)
    before = free_bytes()
    np.testing.assert_array_equal(by_type("Blend", inputs, out, factor=3.0), x * 3 + x[0])
    assert "Blend: deterministic 0, hf32 10, precision 0" in capfd.readouterr().err
    assert free_bytes() == before
    for option, value in [(0, b"allow_fp32_to_fp16"), (11, b"1"), (14, b"01")]:
        must(acl.aclSetCompileopt(option, value))
    with pytest.raises(Refused, match="execute function of Blend returned GRAPH_FAILED after .*do not broadcast"):
        by_type("Blend", [Tensor(x), Tensor(x.T.copy())], out)
    assert "Blend: deterministic 1, hf32 01, precision 1" in capfd.readouterr().err


def test_an_operator_that_executes_itself_in_two_stages(operators, capfd):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    total = by_type("Total", [Tensor(x), (0, 2)], Tensor(np.zeros(3, np.float32)), keep_dims=False)
    np.testing.assert_array_equal(total, x.sum((0, 2)))
    with pytest.raises(Refused, match="prepare function of Total"):
        by_type("Total", [Tensor(x), (5,)], Tensor(x), keep_dims=False)
    assert capfd.readouterr().err.count("the parameters are deleted") == 2


def test_the_checker_sees_a_race_between_two_calls(built):
    built.write(
        "race.py",
        f"""import sys
sys.path += [{str(HERE)!r}, {str(PACKAGES)!r}]
from test_nnopbase import *
from pathlib import Path
operators, streams = Package(Path(sys.argv[1])), [c_void_p(), c_void_p()]
outs = [Tensor(ONES.astype("f2")), Tensor(ONES.astype("f2"))]
for stream, out in zip(streams, outs):
    must(acl.aclrtCreateStream(byref(stream)))
for stream, out in zip(streams + streams, outs + outs[::-1]):
    executor, size = prepare(operators, "Blend", ONES, ONES, np.int32(1), out)
    must(operators.library.aclnnBlend(allocate(size.value), size, executor, stream))
must(acl.aclrtSynchronizeDevice())
""",
    )
    printed = built(
        f'export ASCEND_CUSTOM_OPP_PATH="{built.package}" UNCANNY_TOOLKIT="{TOOLKIT}"\n'
        f'uncanny check "{sys.executable}" race.py "{built.package}"',
        ok=False,
    )
    assert "stream-race" in printed
    assert "aclnnBlend writes out on stream 2" in printed


def test_the_package_has_the_header_that_was_written_by_hand(built):
    assert "written by hand" in (built.package / "op_api/include/aclnn_blend.h").read_text()


def test_the_headers_are_cxx11_for_either_string_abi(built):
    folders = ["aclnn/opdev", "aclnn_kernels", "op_common", "base", "toolchain", "platform", "experiment", "exe_graph"]
    headers = [path for folder in folders for path in sorted((TOOLKIT / "include" / folder).rglob("*.h"))]
    built.write("all.cpp", "".join(f'#include "{header}"\n' for header in headers))
    built(
        'c++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$0/include" all.cpp'
    )
