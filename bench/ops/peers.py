"""ONNX Runtime, oneDNN and ggml, each doing one operator. Each function gives {name: peer}, or nothing for a type that the
peer lacks."""

import ctypes
import functools
import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from harness import ROOT, SCRATCH

from ops.case import Peer, Run

THREADS = len(os.sched_getaffinity(0))
ONNX_TYPES = {torch.float32: 1, torch.int64: 7}
ONEDNN_TYPES = {torch.bfloat16: 2, torch.float32: 3, torch.int32: 4, torch.int8: 5}
GGML_TYPES = {torch.float32: 0, torch.float16: 1, torch.int32: 26, torch.bfloat16: 30}
GGML_Q4_0, GGML_Q8_0 = 2, 8


def onnx_runtime(
    operator: str,
    inputs: Sequence[torch.Tensor],
    outputs: Sequence[torch.Tensor],
    constants: Sequence[torch.Tensor] = (),
    **attributes: Any,
) -> dict[str, Peer]:
    """The node takes the contiguous inputs and then the constants."""
    if any(tensor.dtype not in ONNX_TYPES for tensor in (*inputs, *outputs)):
        return {}

    def set_up() -> Run:
        # Not sooner, since the GPU's benchmarks share the cases and need no peer but PyTorch.
        import onnx
        import onnxruntime

        ins, outs = ({f"{side}{i}": t for i, t in enumerate(group)} for side, group in (("x", inputs), ("y", outputs)))
        held = [onnx.numpy_helper.from_array(tensor.numpy(), f"c{i}") for i, tensor in enumerate(constants)]
        node = onnx.helper.make_node(operator, [*ins, *(each.name for each in held)], [*outs], **attributes)
        describe = onnx.helper.make_tensor_value_info
        sides = [[describe(name, ONNX_TYPES[t.dtype], t.shape) for name, t in side.items()] for side in (ins, outs)]
        graph = onnx.helper.make_graph([node], "peer", sides[0], sides[1], held)
        model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", 23)])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        binding = session.io_binding()
        for bind, side in ((binding.bind_input, ins), (binding.bind_output, outs)):
            for name, tensor in side.items():
                bind(name, "cpu", 0, ONNX_TYPES[tensor.dtype], [*tensor.shape], tensor.data_ptr())
        return lambda: session.run_with_iobinding(binding)

    return {"ONNX Runtime": set_up}


@functools.cache
def native(name: str, *libraries: str, prefix: Path = Path(sys.prefix)) -> ctypes.CDLL:
    """Builds bench/peers/NAME.cpp against the libraries in the prefix."""
    library = SCRATCH / f"lib{name}_peer.so"
    paths = [f"-isystem{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    source = ROOT / "bench" / "peers" / f"{name}.cpp"
    compiler = ROOT / "build" / "env" / "bin" / "clang++"
    subprocess.run([compiler, "-O2", "-shared", "-fPIC", *paths, source, *libraries, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def onednn_product(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> dict[str, Peer]:
    """Of two matrices, with any strides. fp16 operands are copied to fp32, since oneDNN is far faster there."""

    def set_up() -> Run:
        library = native("onednn", "-ldnnl")
        operands = [tensor.float() if tensor.dtype == torch.float16 else tensor for tensor in (a, b, c)]
        fields = [(each.data_ptr(), ONEDNN_TYPES[each.dtype], *each.shape, *each.stride()) for each in operands]
        library.prepare_product((ctypes.c_int64 * 18)(*itertools.chain(*fields)))
        library.operands = operands  # type: ignore[attr-defined]  # keeps the copies alive
        return library.run_product

    return {"oneDNN": set_up}


def ggml_prefix() -> Path:
    """pip compiles ggml for this very CPU, once. conda-forge's build would be a weak peer: it has no AVX-512."""
    prefix = ROOT / "build" / "ggml"
    if not (prefix / "include" / "ggml.h").exists():
        print("Building llama-cpp-python for its ggml, which takes some minutes", file=sys.stderr)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-binary=llama-cpp-python"]
        settings = os.environ | {"CMAKE_ARGS": "-DLLAVA_BUILD=OFF -DLLAMA_BUILD_COMMON=OFF -DCMAKE_INSTALL_LIBDIR=lib"}
        subprocess.run([*pip, f"--target={prefix}", "llama-cpp-python==0.3.38"], env=settings, check=True)
    return prefix


class Ggml:
    """A context in which to build one node: `g.mul_mat(g.tensor(w), g.tensor(x))` calls ggml_mul_mat."""

    def __init__(self) -> None:
        self.library = native("ggml", "-lggml-cpu", "-lggml-base", prefix=ggml_prefix())
        self.library.begin_graph.restype = self.library.new_operand.restype = ctypes.c_void_p
        self._context = ctypes.c_void_p(self.library.begin_graph(THREADS))
        self._kept: list[torch.Tensor] = []

    def tensor(self, values: torch.Tensor, quantised_as: int | None = None) -> ctypes.c_void_p:
        """Its dimensions are in PyTorch's order."""
        values = (values if quantised_as is None else values.float()).contiguous()
        self._kept.append(values)
        lengths = (ctypes.c_int64 * 4)(*reversed([1] * (4 - values.dim()) + [*values.shape]))
        stored = GGML_TYPES[values.dtype] if quantised_as is None else quantised_as
        return ctypes.c_void_p(self.library.new_operand(stored, lengths, ctypes.c_void_p(values.data_ptr())))

    def __getattr__(self, name: str) -> Callable[..., ctypes.c_void_p]:
        function = self.library[f"ggml_{name}"]
        function.restype = ctypes.c_void_p
        return lambda *given: ctypes.c_void_p(
            function(self._context, *(ctypes.c_float(each) if isinstance(each, float) else each for each in given))
        )


def ggml(build: Callable[[Ggml], ctypes.c_void_p], applies: bool = True) -> dict[str, Peer]:
    """ggml aborts on a type that an operator lacks, so `applies` must be false for those."""

    def set_up() -> Run:
        context = Ggml()
        context.library.end_graph(build(context))
        return context.library.run_graph

    return {"ggml": set_up} if applies else {}
