"""Runs the operator of `communicating` on several devices. As a program it is one process of a test."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from ctypes import byref, c_void_p
from pathlib import Path

import numpy as np
from caller import Package, Tensor, acl, must

PROGRAMS = ["all_reduce", "all_gather", "reduce_scatter", "all_to_all", "all_to_all_v", "receive_in_steps"]
PROGRAMS += ["send_in_steps", "two_groups", "windows", "batch_write", "pipeline", "other_sender"]
MISTAKES = [None, "no_commit", "extra_commit", "no_finalize", "no_init", "no_sender", "unfilled_tiling"]
MISTAKES += ["too_many_tasks", "trap", "no_sync", "no_wait"]
LENGTH = 512


def x_of(rank):
    return np.random.default_rng(rank).integers(-9, 10, LENGTH, np.int32)


def name_of(comm):
    name = ctypes.create_string_buffer(128)
    must(acl.HcclGetCommName(c_void_p(comm), name))
    return name.value.decode()


def communicate(package, rank, groups, program, mistake=None, **given):
    """Gives y, which starts as -1."""
    orders = {"count": 8, "stride": 0, "repeat": 1, "step": 0, "skips_own": 0, "reduction": 0} | given
    must(acl.aclrtSetDevice(rank))
    y = Tensor(np.full(LENGTH, -1, np.int32))
    package.Communicate(x_of(rank), *groups, (PROGRAMS.index(program), *orders.values(), MISTAKES.index(mistake)), y)
    return y.value()


class Ranks(AbstractContextManager):
    """Each has a thread, a device and two communicators."""

    def __init__(self, folder, size):
        self.package, self.size = Package(folder), size
        self.comms = [(c_void_p * size)() for _ in range(2)]
        for comms in self.comms:
            must(acl.HcclCommInitAll(size, (ctypes.c_int32 * size)(*range(size)), comms))
        self.groups = [name_of(comms[0]) for comms in self.comms]
        self.threads = ThreadPoolExecutor(size)

    def start(self, rank, *values, **orders):
        return self.threads.submit(communicate, self.package, rank, self.groups, *values, **orders)

    def run(self, *values, **orders):
        return np.stack([each.result() for each in [self.start(rank, *values, **orders) for rank in range(self.size)]])

    def __exit__(self, *_):
        self.threads.shutdown()
        for comm in [*self.comms[0], *self.comms[1]]:
            must(acl.HcclCommDestroy(c_void_p(comm)))


def one_of_two_processes(folder, rank):
    """Rank 0 prints the root, and rank 1 reads it."""
    package, root, comm = Package(folder), ctypes.create_string_buffer(4108), c_void_p()
    must(acl.aclrtSetDevice(rank))
    if rank == 0:
        must(acl.HcclGetRootInfo(root))
        print(root.raw.hex(), flush=True)
    else:
        root.raw = bytes.fromhex(input())
    must(acl.HcclCommInitRootInfo(2, root, rank, byref(comm)))
    for program in ["windows", "batch_write", "all_reduce"]:
        y = communicate(package, rank, [name_of(comm.value)] * 2, program)
        wanted = (x_of(0) + x_of(1))[:8] if program == "all_reduce" else [0] * 8 + list(x_of(1 - rank)[:8])
        np.testing.assert_array_equal(y[: len(wanted)], wanted)
    must(acl.HcclCommDestroy(comm))


if __name__ == "__main__":
    if sys.argv[2].isdecimal():
        one_of_two_processes(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        with Ranks(Path(sys.argv[1]), 2) as ranks:
            for word in sys.argv[2:]:
                ranks.run(*word.split(":"), repeat=2, stride=64, step=int("steps" in word))
