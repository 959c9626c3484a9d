"""Makes an operator's two phases and the wait into one call from Python, as PyTorch's operator is."""

import ctypes
import functools
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any

import torch
from client import Call, Client, Handle
from generate import C_TYPES, Operator
from harness import ROOT, SCRATCH, TOOLKIT

from ops.case import Run

# A slot holds an argument in its low bytes. The workspace and the stream come first.
PRELUDE = """
#include "acl/acl.h"
#define SLOT(type, index) (*(type*)&slots[index])
"""


def source_of(operator: Operator, waits: bool) -> str:
    slots = (f"SLOT({C_TYPES.get(each.kind, each.kind)}, {3 + i}), " for i, each in enumerate(operator.parameters))
    return f"""
#include "aclnnop/aclnn_{operator.headers[0]}.h"
int call_{operator.name}(uint64_t* slots) {{
  uint64_t size;
  aclOpExecutor* executor;
  int status = aclnn{operator.name}GetWorkspaceSize({"".join(slots)}&size, &executor);
  if (!status) status = aclnn{operator.name}(SLOT(void*, 0), slots[1], executor, SLOT(void*, 2));
  return status ? status : {"aclrtSynchronizeStream(SLOT(void*, 2))" if waits else 0};
}}
"""


@functools.cache
def callers(client: Client, waits: bool) -> ctypes.CDLL:
    source, library = SCRATCH / "calls.c", SCRATCH / f"libcalls-{waits:d}.so"
    source.write_text(PRELUDE + "".join(source_of(operator, waits) for operator in client.operators.values()))
    flags = ["-O2", "-shared", "-fPIC", "-fno-strict-aliasing", f"-I{TOOLKIT}/include", f"-L{TOOLKIT}/lib64", "-lopapi"]
    subprocess.run([shutil.which("cc") or ROOT / "build/env/bin/clang", source, *flags, "-o", library], check=True)
    return ctypes.CDLL(str(library))


class ResidentCall(Call):
    """For tensors that are in device memory already."""

    def address_of(self, tensor: torch.Tensor) -> Handle:
        return Handle(tensor.untyped_storage().data_ptr())

    def run_once(self, name: str, arguments: Sequence[object]) -> tuple[Handle, ctypes.c_uint64]:
        """Returns the workspace and its size."""
        client = self._client
        size, executor = ctypes.c_uint64(), Handle()
        client.check(f"aclnn{name}GetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
        workspace = self.allocate(size.value)
        client.check(f"aclnn{name}", workspace, size, executor, client.stream)
        client.check("aclrtSynchronizeStream", client.stream)
        return workspace, size

    def runner(self, name: str, values: Sequence[object], waits: bool = True) -> Run:
        """It is run once here, to see that it works."""
        client, arguments = self._client, self.arguments(name, values)
        fields: list[Any] = [*self.run_once(name, arguments), client.stream, *arguments]
        slots = (ctypes.c_uint64 * len(fields))(*(int.from_bytes(bytes(each), "little") for each in fields))
        self.callback(fields.clear)  # they own what some slots point to
        return functools.partial(callers(client, waits)[f"call_{name}"], slots)
