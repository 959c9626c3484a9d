"""Times Hugging Face models through torch_npu, beside the same models on PyTorch's CPU device."""

import copy
import functools
import importlib
import itertools
import multiprocessing
import os
import re
import signal
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import transformers as hf
from harness import show_time

Inputs = dict[str, torch.Tensor]
Task = Callable[[Any, Inputs], Callable[[], torch.Tensor]]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
TURNS = 5


@dataclass
class Model:
    name: str
    build: Callable[[], Any]
    inputs: Callable[[], Inputs]  # with labels


def text(batch: int, length: int) -> Inputs:
    tokens = torch.randint(1000, 30000, (batch, length))
    return {"input_ids": tokens, "labels": tokens}


def labelled_text(batch: int, length: int) -> Inputs:
    return text(batch, length) | {"labels": torch.randint(2, (batch,))}


def images(batch: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 224, 224), "labels": torch.randint(1000, (batch,))}


def small_llama() -> Any:
    """The shape of SmolLM2-135M."""
    sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152}
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    return hf.LlamaForCausalLM(hf.LlamaConfig(**sizes, **heads, tie_word_embeddings=True))


MODELS = [
    Model("gpt2 2x128", lambda: hf.GPT2LMHeadModel(hf.GPT2Config()), lambda: text(2, 128)),
    Model("bert 4x128", lambda: hf.BertForSequenceClassification(hf.BertConfig()), lambda: labelled_text(4, 128)),
    Model("llama 1x256", small_llama, lambda: text(1, 256)),
    Model("vit 2x224x224", lambda: hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000)), lambda: images(2)),
    Model(
        "resnet50 8x224x224",
        lambda: hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000)),
        lambda: images(8),
    ),
]


def inference(model: Any, inputs: Inputs) -> Callable[[], torch.Tensor]:
    model.eval()
    unlabelled = {name: value for name, value in inputs.items() if name != "labels"}
    return torch.no_grad()(lambda: model(**unlabelled).logits)  # type: ignore[no-any-return]


def training(model: Any, inputs: Inputs) -> Callable[[], torch.Tensor]:
    model.train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        loss = model(**inputs).loss
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step


def placed(model: Any, inputs: Inputs, dtype: torch.dtype, device: str) -> tuple[Any, Inputs]:
    moved = {name: value.to(device, dtype if value.is_floating_point() else None) for name, value in inputs.items()}
    return copy.deepcopy(model).to(device, dtype), moved


class Side:
    """A device in a process of its own, which is stopped between its turns: torch_npu's threads poll even when idle."""

    call: ClassVar[Callable[[], torch.Tensor]]  # in that process

    def __init__(self, device: str) -> None:
        self._device = device
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._id = self._process.submit(os.getpid).result()

    def _in_turn(self, function: Callable[..., Any], *arguments: object) -> Any:
        os.kill(self._id, signal.SIGCONT)
        try:
            return self._process.submit(function, self._device, *arguments).result()
        finally:
            os.kill(self._id, signal.SIGSTOP)

    def prepare(self, model: int, dtype: torch.dtype, task: Task) -> torch.Tensor:
        """Gives the first result."""
        return torch.tensor(self._in_turn(Side._prepare, model, dtype, task))

    def time(self) -> float:
        return float(self._in_turn(Side._time))

    def close(self) -> None:
        os.kill(self._id, signal.SIGCONT)
        self._process.shutdown()

    @staticmethod
    def _prepare(device: str, model: int, dtype: torch.dtype, task: Task) -> Any:
        # Transformers would take kernels.py here for a package of that name.
        sys.modules["kernels"] = None  # type: ignore[assignment]
        if device == "npu":
            importlib.import_module("torch_npu")
        hf.logging.set_verbosity_error()
        network, inputs = built(model)
        Side.call = task(*placed(network, inputs, dtype, device))
        result = Side.call().float().cpu().flatten()[:4096].tolist()
        Side._time(device)  # an optimiser's second step is its first usual one
        return result

    @staticmethod
    def _time(device: str) -> float:
        start = time.perf_counter()
        Side.call()
        torch.get_device_module(device).synchronize()
        return time.perf_counter() - start


@functools.lru_cache(maxsize=1)
def built(model: int) -> tuple[Any, Inputs]:
    torch.manual_seed(0)
    return MODELS[model].build(), MODELS[model].inputs()


def measure(name: str, sides: list[Side], model: int, dtype: torch.dtype, task: Task) -> float:
    """Dropout differs between the two sides, so their results are compared only roughly."""
    wanted, got = (side.prepare(model, dtype, task) for side in sides)
    if not (got - wanted).norm() <= 0.5 * wanted.norm():
        raise AssertionError(f"{name}: the result differs from PyTorch's")
    turns = [[side.time() for side in sides] for _ in range(TURNS)]
    pytorch, uncanny = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"{name:40}{show_time(uncanny)} {show_time(pytorch)} {pytorch / uncanny:6.2f}x", flush=True)
    return float(pytorch / uncanny)


def run(only: str) -> None:
    ratios = defaultdict(list)
    print(f"\n{'case':40}{'Uncanny':>11} {'PyTorch':>11}")
    with closing(Side("cpu")) as theirs, closing(Side("npu")) as ours:
        for model, kind, task in itertools.product(range(len(MODELS)), DTYPES, (inference, training)):
            name = f"{MODELS[model].name} {kind} {task.__name__}"
            if re.search(only, name):
                ratios[kind].append(measure(name, [theirs, ours], model, DTYPES[kind], task))
    for kind, values in ratios.items():
        print(f"{kind}: geometric mean {statistics.geometric_mean(values):.2f}x, slowest {min(values):.2f}x")
