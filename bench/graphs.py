"""Times pretrained models through atc and aclmdl, beside ONNX Runtime on the same files."""

import re
import statistics
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pipeline
import torch
from compiled import Acl, Model
from harness import SCRATCH, TOOLKIT, show_time, time_side_by_side

Inputs = dict[str, torch.Tensor]


class Named(torch.nn.Module):  # type: ignore[misc]
    """A Transformers model as a function of its inputs in order."""

    def __init__(self, loader: str, name: str, inputs: list[str], part: str = "") -> None:
        super().__init__()
        sys.modules["kernels"] = None  # type: ignore[assignment]  # or Transformers takes kernels.py for that package
        import transformers

        self.network = getattr(transformers, loader).from_pretrained(name, use_kernels=False).get_submodule(part)
        self.inputs = inputs

    def forward(self, *values: torch.Tensor) -> Any:
        return self.network(**dict(zip(self.inputs, values, strict=True)))[0]


def resnet(batch: int) -> tuple[Callable[[], Any], Inputs]:
    inputs = {"pixel_values": torch.randn(batch, 3, 224, 224)}
    return lambda: Named("ResNetForImageClassification", "microsoft/resnet-50", list(inputs)), inputs


def bert(batch: int, length: int) -> tuple[Callable[[], Any], Inputs]:
    mask = (torch.arange(length) < length - 5).long().repeat(batch, 1)
    inputs = {"input_ids": torch.randint(1000, 30000, (batch, length)), "attention_mask": mask}
    return lambda: Named("BertModel", "google-bert/bert-base-uncased", list(inputs)), inputs


def whisper(size: str) -> tuple[Callable[[], Any], Inputs]:
    inputs = {"input_features": torch.randn(1, 80, 3000) / 2}
    return lambda: Named("WhisperModel", f"openai/whisper-{size}", list(inputs), "encoder"), inputs


CASES: dict[str, Callable[[], tuple[Callable[[], Any], Inputs]]] = {
    "resnet50 1x224x224": lambda: resnet(1),
    "resnet50 8x224x224": lambda: resnet(8),
    "bert 1x32": lambda: bert(1, 32),
    "bert 1x128": lambda: bert(1, 128),
    "bert 4x384": lambda: bert(4, 384),
    "whisper-tiny encoder": lambda: whisper("tiny"),
    "whisper-base encoder": lambda: whisper("base"),
}


def exported(name: str, build: Callable[[], Any], inputs: Inputs) -> Path:
    path = SCRATCH / f"{name}.onnx"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            arguments = tuple(inputs.values())
            torch.onnx.export(build().eval(), arguments, path, input_names=list(inputs), opset_version=17, dynamo=False)
    return path


def measure(acl: Acl, name: str) -> float:
    torch.manual_seed(0)
    build, inputs = CASES[name]()
    path, arrays = exported(name, build, inputs), {key: value.numpy() for key, value in inputs.items()}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # its workers spin within a run alone
    peer = onnxruntime.InferenceSession(path, options)
    with ExitStack() as stack:
        compiled = acl.atc(path)
        stack.callback(compiled.unlink)
        model = stack.enter_context(Model(acl, compiled))
        given, taken = model.datasets(list(arrays.values()))
        calls = [lambda: peer.run(None, arrays), lambda: acl.aclmdlExecute(model.id, given, taken)]
        theirs, ours = time_side_by_side(calls, seconds=3)
        got, want = model.results(taken)[0], peer.run(None, arrays)[0]
    error = np.abs(got - want).max() / np.abs(want).max()
    if not error < 1e-3:
        raise AssertionError(f"{name}: the result differs from ONNX Runtime's by {error:.1e} of the largest value")
    print(f"{name:32}{show_time(ours)} {show_time(theirs)} {theirs / ours:6.2f}x {error:9.0e}", flush=True)
    return theirs / ours


def run(only: str) -> None:
    acl = Acl(TOOLKIT)
    print(f"\n{'case':32}{'Uncanny':>11} {'ORT':>11} {'':7} {'apart':>9}")
    if ratios := [measure(acl, name) for name in CASES if re.search(only, name)]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, slowest {min(ratios):.2f}x")
    pipeline.run(acl, only)
