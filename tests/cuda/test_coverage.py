"""Runs after the conformance tests, in their process."""

import ctypes
import os


def test_every_kernel_has_run():
    backend = ctypes.CDLL(f"{os.environ['UNCANNY_TOOLKIT']}/lib64/libuncanny_cuda_on_host.so")
    backend.uncanny_idle_primitive.restype = ctypes.c_char_p
    assert backend.uncanny_idle_primitive() is None
