"""Times Hugging Face models through torch_npu, beside the same models on PyTorch's CPU device."""

import copy
import importlib
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf
from harness import show_time

Inputs = dict[str, torch.Tensor]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
TURNS = 3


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


def time_of(call: Callable[[], torch.Tensor]) -> float:
    time.sleep(0.05)  # the other side's workers stop spinning
    start = time.perf_counter()
    call()
    torch.npu.synchronize()
    return time.perf_counter() - start


def measure(name: str, theirs: Callable[[], torch.Tensor], ours: Callable[[], torch.Tensor]) -> float:
    """The first calls warm up. Dropout differs between the two, so their results are compared only roughly."""
    wanted, got = theirs().float(), ours().float().cpu()
    if not (got - wanted).norm() <= 0.5 * wanted.norm():
        raise AssertionError(f"{name}: the result differs from PyTorch's")
    turns = [(time_of(theirs), time_of(ours)) for _ in range(TURNS)]
    pytorch, uncanny = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"{name:40}{show_time(uncanny)} {show_time(pytorch)} {pytorch / uncanny:6.2f}x", flush=True)
    return float(pytorch / uncanny)


def run(only: str) -> None:
    importlib.import_module("torch_npu")
    hf.logging.set_verbosity_error()
    torch.manual_seed(0)
    ratios = defaultdict(list)
    print(f"\n{'case':40}{'Uncanny':>11} {'PyTorch':>11}")
    for model in MODELS:
        cases = [
            (f"{model.name} {kind} {task.__name__}", kind, task) for kind in DTYPES for task in (inference, training)
        ]
        cases = [case for case in cases if re.search(only, case[0])]
        if not cases:
            continue
        built, inputs = model.build(), model.inputs()
        for name, kind, task in cases:
            calls = [task(*placed(built, inputs, DTYPES[kind], device)) for device in ("cpu", "npu")]
            ratios[kind].append(measure(name, *calls))
    for kind, values in ratios.items():
        print(f"{kind}: geometric mean {statistics.geometric_mean(values):.2f}x, slowest {min(values):.2f}x")
