"""One rank, as a process. It evaluates each line of its input, and prints the result or the error as JSON."""

import ctypes
import json
import os
import sys
import time
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

INT32, SUM, TO_DEVICE, TO_HOST = 2, 0, 1, 2
library = ctypes.CDLL(f"{os.environ['UNCANNY_TOOLKIT']}/lib64/libhccl.so")
library.aclGetRecentErrMsg.restype = ctypes.c_char_p
stream, comms = c_void_p(), {}


class StatusError(Exception):
    pass


def call(name, *arguments):
    if status := library[name](*arguments):
        raise StatusError(status, library.aclGetRecentErrMsg().decode())


def root_info():
    info = ctypes.create_string_buffer(4108)
    call("HcclGetRootInfo", info)
    return info.raw.hex()


def join(info, rank, ranks):
    call("HcclCommInitRootInfo", ranks, bytes.fromhex(info), rank, byref(comms.setdefault("world", c_void_p())))


def join_by_table(path, rank):
    call("HcclCommInitClusterInfo", os.fsencode(path), rank, byref(comms.setdefault("world", c_void_p())))


def split(name, members, place):
    """The configuration's head is what HcclCommConfigInit writes."""
    config = (ctypes.c_uint32 * 256)(32, 0, 0xF0F0F0F0, 1, 0, 0, 200)
    ids, made = (ctypes.c_uint32 * len(members))(*members), comms.setdefault(name, c_void_p())
    call("HcclCreateSubCommConfig", byref(comms["world"]), len(members), ids, c_uint64(7), place, config, byref(made))


def all_reduce(value, count=1000, name="world", times=1):
    """Gives the distinct sums of `value`, once each element's index is taken out of them."""
    ranks, device = ctypes.c_uint32(), c_void_p()
    call("HcclGetRankSize", comms[name], byref(ranks))
    host = np.arange(count, dtype=np.int32) + value
    size, pointer = c_size_t(host.nbytes), c_void_p(host.ctypes.data)
    call("aclrtMalloc", byref(device), size, 0)
    call("aclrtMemcpy", device, size, pointer, size, TO_DEVICE)
    for _ in range(times):
        call("HcclAllReduce", device, device, c_uint64(count), INT32, SUM, comms[name], stream)
        call("aclrtSynchronizeStream", stream)
    call("aclrtMemcpy", pointer, size, device, size, TO_HOST)
    return np.unique(host - np.arange(count) * ranks.value).tolist()


def leave(name="world"):
    call("HcclCommDestroy", comms.pop(name))


def fork(seconds):
    """The child ends as a program does, with its exit handlers."""
    if child := os.fork():
        return child if seconds else os.waitpid(child, 0)[1]
    time.sleep(seconds)
    sys.exit()


def listeners():
    """The local addresses of this process's listening sockets, as /proc writes them."""
    own = {os.readlink(path) for path in Path("/proc/self/fd").iterdir() if path.exists()}
    rows = [line.split() for table in Path("/proc/self/net").glob("tcp*") for line in table.read_text().splitlines()]
    return sorted({row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own})


call("aclInit", None)
call("aclrtSetDevice", 0)
call("aclrtCreateStream", byref(stream))
for line in sys.stdin:
    function, *values = json.loads(line)
    try:
        print(json.dumps({"result": globals()[function](*values)}), flush=True)
    except StatusError as error:
        print(json.dumps({"error": error.args}), flush=True)
