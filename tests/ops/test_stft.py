import ctypes

import pytest
import torch
from cases import assert_close, refused
from client import Call, Handle

DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]


@pytest.mark.parametrize("dtype", DTYPES)
def test_stft(npu, cases, dtype):
    for _ in range(8):
        size, hop = cases.choice([1, 2, 7, 16, 33, 400]), cases.choice([1, 3, 160, 1 << 40])
        length, normalized, as_complex = cases.randint(1, size), cases.random() < 0.5, cases.random() < 0.5
        x = cases.tensor(cases.choice([[], [1], [3]]) + [size + cases.choice([0, 5, 170])], dtype)
        window = cases.choice([None, cases.tensor([length], dtype)])
        onesided, exact = not dtype.is_complex and cases.random() < 0.5, torch.promote_types(dtype, torch.float64)
        weights = torch.ones(length, dtype=exact) if window is None else window.to(exact)
        wanted = torch.stft(x.to(exact), size, hop, length, weights, False, "constant", normalized, onesided, True)
        parts = torch.view_as_real(wanted)
        out = cases.tensor(*(wanted.shape, dtype.to_complex()) if as_complex else (parts.shape, dtype.to_real()))
        npu.Stft(x, window, out, size, hop, length, normalized, onesided, as_complex)
        ulps = 16 if out.real.dtype == torch.float32 else 16 * size
        assert_close(torch.view_as_real(out) if as_complex else out, parts, ulps, scale=parts.abs().max())


def test_stft_under_the_name_that_cann_gives_it(npu):
    x, out = torch.tensor([1.0, 2.0, 4.0]), torch.empty(2, 2, dtype=torch.complex64)
    with Call(npu) as call:
        arguments = call.arguments("Stft", [x, None, out, 2, 1, 2, False, True, True])
        size, executor = ctypes.c_uint64(), Handle()
        npu.check("aclStftGetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
        npu.check("aclStft", call.allocate(size.value), size, executor, npu.stream)
        npu.check("aclrtSynchronizeStream", npu.stream)
        call.bring_back()
    torch.testing.assert_close(out, torch.tensor([[3, 6], [-1, -2]], dtype=out.dtype))


@pytest.mark.parametrize(
    ("words", "size", "hop", "length"),
    [("nFft is 9", 9, 1, 4), ("hopLength is 0", 4, 0, 4), ("winLength is 5", 4, 1, 5), ("out has the shape", 4, 1, 4)],
)
def test_stft_refuses_lengths_that_do_not_fit(npu, words, size, hop, length):
    with refused(words):
        npu.Stft(torch.zeros(8), None, torch.zeros(3, 3, 2), size, hop, length, False, True, False)
