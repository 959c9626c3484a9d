"""The ranks of a communicator, each with a device and a thread of this process."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import torch
from client import Call, Client, Handle

HCCL_DTYPES = {torch.int8: 0, torch.int16: 1, torch.int32: 2, torch.float16: 3, torch.float32: 4, torch.int64: 5}
HCCL_DTYPES |= {torch.uint8: 7, torch.float64: 10, torch.bfloat16: 11}


class Rank(Client):
    def __init__(self, toolkit, number, comm, called):
        super().__init__(toolkit, device=number)
        self.number, self.comm, self.called = number, comm, called
        name = ctypes.create_string_buffer(128)
        self.check("HcclGetCommName", comm, name)
        self.group = name.value.decode()

    def pointer(self, call, tensor):
        call.outputs.append(tensor)
        return Handle((call.address_of(tensor).value or 0) + tensor.storage_offset() * tensor.element_size())

    def hccl(self, name, *values):
        """Takes all but the communicator and the stream. A list is an array of uint64."""
        with Call(self) as call:
            self.check(f"Hccl{name}", *(self.argument(call, value) for value in values), self.comm, self.stream)
            self.check("aclrtSynchronizeStream", self.stream)
            call.bring_back()

    def argument(self, call, value):
        if torch.is_tensor(value):
            return self.pointer(call, value)
        if isinstance(value, list):
            return (ctypes.c_uint64 * len(value))(*value)
        return ctypes.c_uint64(HCCL_DTYPES.get(value, value)) if isinstance(value, int | torch.dtype) else value


class Ranks(AbstractContextManager):
    def __init__(self, toolkit, size, called):
        self.size = size
        self.threads = [ThreadPoolExecutor(1) for _ in range(size)]
        comms = (Handle * size)()
        library = ctypes.CDLL(str(toolkit / "lib64/libopapi.so"))
        assert library.HcclCommInitAll(size, (ctypes.c_int32 * size)(*range(size)), comms) == 0
        self.ranks = [
            thread.submit(Rank, toolkit, number, Handle(comms[number]), called).result()
            for number, thread in enumerate(self.threads)
        ]

    def start(self, work):
        return [thread.submit(work, rank) for thread, rank in zip(self.threads, self.ranks, strict=True)]

    def each(self, work):
        """Runs `work(rank)` on all ranks at once."""
        return [future.result() for future in self.start(work)]

    def errors(self, work):
        return [future.exception() for future in self.start(work)]

    def __exit__(self, *_):
        self.each(lambda rank: rank.check("HcclCommDestroy", rank.comm))
        for thread in self.threads:
            thread.shutdown()
