"""Hugging Face models through the unmodified torch_npu wheel, against PyTorch's CPU device."""

import copy
import functools
from pathlib import Path

import pytest
import torch
import torch_npu  # noqa: F401
import transformers as hf

TEXT = Path(__file__).with_name("text.txt").read_text()
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
MODELS = {
    GPT2: hf.AutoModelForCausalLM,
    "google-bert/bert-base-uncased": hf.AutoModelForMaskedLM,
    LLAMA: hf.AutoModelForCausalLM,
    "google/vit-base-patch16-224": hf.AutoModelForImageClassification,
    "microsoft/resnet-50": hf.AutoModelForImageClassification,
}
STEPS = 20


@pytest.fixture(autouse=True)
def no_fallback(capfd, recwarn):
    """The wheel warns once for each operator that it runs on the CPU, in Python or on stderr."""
    yield
    printed = capfd.readouterr()
    with capfd.disabled():
        print(printed.out, end="", flush=True)
    said = printed.err + "".join(str(warning.message) for warning in recwarn)
    assert "fall back to run on the CPU" not in said
    assert "uncanny: error" not in said


@functools.cache
def pretrained(name):
    return MODELS[name].from_pretrained(name, dtype=torch.float32).eval()


def padded_text(name):
    tokenizer = hf.AutoTokenizer.from_pretrained(name, padding_side="left" if name in (GPT2, LLAMA) else "right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return dict(tokenizer([TEXT[:300], TEXT[300:450]], padding=True, return_tensors="pt"))


def smooth_images(count, size):
    coarse = torch.randn(count, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    return torch.nn.functional.interpolate(coarse, size, mode="bicubic")


def placed(model, inputs, device, dtype):
    moved = {name: value.to(device, dtype if value.is_floating_point() else None) for name, value in inputs.items()}
    return copy.deepcopy(model).to(device, dtype), moved


@torch.no_grad()
def logits(model, inputs, device, dtype):
    model, moved = placed(model, inputs, device, dtype)
    result = model(**moved).logits.float().cpu()
    return result[inputs["attention_mask"].bool()] if "attention_mask" in inputs else result


def distance(got, wanted):
    return float((got - wanted).norm() / wanted.norm())


@pytest.mark.parametrize("name", MODELS)
def test_logits_match_the_cpus(name):
    takes_images = MODELS[name] is hf.AutoModelForImageClassification
    inputs = {"pixel_values": smooth_images(2, 224)} if takes_images else padded_text(name)
    run = functools.partial(logits, pretrained(name), inputs)
    exact = run("cpu", torch.float32)
    fp32, bf16 = distance(run("npu", torch.float32), exact), distance(run("npu", torch.bfloat16), exact)
    cpus_bf16 = distance(run("cpu", torch.bfloat16), exact)
    print(f"from the CPU's fp32: {fp32:.1e} in fp32 and {bf16:.1e} in bf16, where the CPU's bf16 is {cpus_bf16:.1e}")
    assert fp32 < 1e-4
    assert bf16 < 2 * cpus_bf16


def generated(name, device, **options):
    model, inputs = placed(pretrained(name), padded_text(name), device, torch.float32)
    return model.generate(**inputs, max_new_tokens=12, pad_token_id=model.config.eos_token_id, **options).cpu()


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("name", [GPT2, LLAMA])
def test_generation_gives_the_cpus_tokens(name, beams):
    options = {"do_sample": False, "num_beams": beams}
    assert torch.equal(generated(name, "npu", **options), generated(name, "cpu", **options))


def test_sampling_follows_its_seed():
    def sample(seed):
        torch.manual_seed(seed)
        return generated(GPT2, "npu", do_sample=True, top_k=40, top_p=0.9, temperature=0.8)

    first = sample(1)
    assert torch.equal(first, sample(1))
    assert not torch.equal(first, sample(2))


def losses(model, batches, device, rate):
    model = copy.deepcopy(model).to(device).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate)
    curve = []
    for step in range(STEPS):
        optimiser.zero_grad()
        loss = model(**{name: value.to(device) for name, value in batches[step % len(batches)].items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        curve.append(loss.item())
    return curve


def assert_same_curve(model, batches, rate, tolerance):
    got, wanted = (losses(model, batches, device, rate) for device in ("npu", "cpu"))
    gap = max(abs(ours - theirs) for ours, theirs in zip(got, wanted, strict=True))
    print(f"the loss falls from {got[0]:.4f} to {got[-1]:.4f}, never more than {gap:.1e} from the CPU's")
    assert wanted[-1] < 0.7 * wanted[0]
    assert gap < tolerance


def test_gpt2_trains_as_on_the_cpu():
    """Without dropout, whose random numbers differ between devices."""
    model = hf.AutoModelForCausalLM.from_pretrained(GPT2, resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0)
    tokens = hf.AutoTokenizer.from_pretrained(GPT2)(TEXT, return_tensors="pt").input_ids[0, :192].view(3, 2, 32)
    assert_same_curve(model, [{"input_ids": batch, "labels": batch} for batch in tokens], 5e-5, 1e-3)


def test_resnet18_trains_as_on_the_cpu():
    """A ReLU that rounding tips over changes every later step, so the curves drift further apart."""
    torch.manual_seed(0)
    config = hf.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=10)
    pairs = zip(smooth_images(32, 64).split(16), torch.randint(10, (2, 16)), strict=True)
    batches = [{"pixel_values": pixels, "labels": labels} for pixels, labels in pairs]
    assert_same_curve(hf.ResNetForImageClassification(config), batches, 1e-4, 2e-2)
