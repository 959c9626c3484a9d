"""Runs a sweep's cases on the device, in a process that may crash. It needs no NumPy, so that it starts quickly."""

import contextlib
import math
import os
from ctypes import byref, c_size_t, c_uint64, c_void_p, create_string_buffer
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from uncanny.calling import acl
from uncanny.sweep.protocol import INFERENCE, KERNEL, TILING, UNWRITTEN, Reply, Request

TO_DEVICE, TO_HOST = 1, 2

# The library keeps pointers to their names.
_sites: dict[str, acl.Site] = {}


class Memory(contextlib.ExitStack):
    """Each tensor has an allocation of its own, so that an overrun is seen."""

    def allocate(self, size: int) -> c_void_p:
        address = c_void_p()
        acl.call("aclrtMalloc", byref(address), c_size_t(max(size, 1)), 0)
        self.callback(acl.call, "aclrtFree", address)
        return address

    def place(self, tensor: acl.Tensor) -> int:
        address = self.allocate(len(tensor.data))
        _copy(address, tensor.data, len(tensor.data), TO_DEVICE)
        return address.value or 0


def _copy(to: Any, source: Any, size: int, kind: int) -> None:
    if size:
        acl.call("aclrtMemcpy", to, c_size_t(size), source, c_size_t(size), kind)


def _fetched(handle: c_void_p, before: acl.Tensor) -> acl.Tensor:
    shape, address = acl.described(handle).shape, c_void_p()
    size = len(before.data) * math.prod(shape) // max(math.prod(before.shape), 1)
    data = create_string_buffer(size)
    acl.call("aclGetRawTensorAddr", handle, byref(address))
    _copy(data, address, size, TO_HOST)
    return before._replace(shape=shape, data=data.raw)


def _inferred(site: acl.Site, request: Request) -> list[list[acl.Tensor]] | str | None:
    try:
        return acl.infer(site, request.given, [len(acl.members(output)) for output in request.outputs])
    except acl.Refusal as refusal:
        return None if "has no InferShape" in str(refusal) else str(refusal)


def _with_room(request: Request, inferred: list[list[acl.Tensor]] | str | None) -> list[Any]:
    """An output whose shape is computed gets the largest that is inferred, or else that of the largest tensor."""
    tensors = [each for value in request.given for each in acl.members(value) if isinstance(each, acl.Tensor)]
    outputs = list(request.outputs)
    for i, (parameter, output) in enumerate(zip(request.operator.outputs, request.outputs, strict=True)):
        if parameter.shape_is_computed and isinstance(output, acl.Tensor):
            choices = inferred[i] if isinstance(inferred, list) else [*tensors, output]
            shape = max((each.shape for each in choices), key=math.prod)
            outputs[i] = output._replace(shape=shape, data=bytes([UNWRITTEN]) * (math.prod(shape) * request.widths[i]))
    return outputs


def _run(request: Request, connection: Connection) -> Reply:
    site = _sites.setdefault(request.operator.type, acl.Site(request.package, request.operator))
    connection.send(INFERENCE)
    inferred = _inferred(site, request)
    values = [*request.given, *_with_room(request, inferred)]
    size, executor = c_uint64(), c_void_p()
    connection.send(TILING)
    with Memory() as memory, acl.Arguments(site, values, memory.place) as arguments:
        acl.call("uncanny_prepare_operator", byref(site), arguments, byref(size), byref(executor))
        connection.send(KERNEL)
        acl.call("uncanny_launch_operator", byref(site), memory.allocate(size.value), size, executor, None)
        acl.call("aclrtSynchronizeStream", None)
        pairs = zip(arguments.tensors, map(acl.members, values), strict=True)
        return Reply(tensors=tuple(list(map(_fetched, *pair)) for pair in pairs), inferred=inferred)


def _has_findings() -> bool:
    log = os.environ.get("UNCANNY_CHECK_LOG")
    return log is not None and b'"kind":' in Path(log).read_bytes()


def main(arguments: list[str]) -> None:
    descriptor, milliseconds = map(int, arguments)
    connection = Connection(descriptor)
    acl.call("aclInit", None)
    acl.call("aclrtSetDevice", 0)
    acl.call("aclrtSetOpExecuteTimeOutWithMs", milliseconds)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            try:
                reply = _run(connection.recv(), connection)
            except acl.Refusal as refusal:
                reply = Reply(str(refusal))
            connection.send(reply._replace(has_findings=_has_findings()))
