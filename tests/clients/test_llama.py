"""llama-cpp-python from PyPI, built unmodified for CANN, against its own CPU back end."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from convert import convert
from huggingface_hub import snapshot_download

PACKAGE = "llama-cpp-python==0.3.38"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BUILDS = {"eager": "-DGGML_CANN=on", "graph": "-DGGML_CANN=on -DUSE_ACL_GRAPH=ON"}

TOOLKIT = Path(os.environ["ASCEND_TOOLKIT_HOME"])
KEPT = Path(os.environ["UNCANNY_CLIENTS"])
MODELS = tempfile.TemporaryDirectory()


def run(*command, **variables):
    result = subprocess.run(command, env=os.environ | variables, check=False, capture_output=True, errors="replace")
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result


@functools.cache
def installed(build):
    """A build takes minutes, so it is kept until the headers change."""
    headers = b"".join(path.read_bytes() for path in sorted(TOOLKIT.glob("include/acl*/**/*.h")))
    target = KEPT / build
    stamp = target / hashlib.sha256(PACKAGE.encode() + headers).hexdigest()
    if not stamp.exists():
        shutil.rmtree(target, ignore_errors=True)
        options = ["--no-cache-dir", "--no-binary=llama-cpp-python", f"--target={target}"]
        run(sys.executable, "-m", "pip", "install", *options, PACKAGE, CMAKE_ARGS=BUILDS[build])
        stamp.touch()
    return target


@functools.cache
def model(kind, as_floats=False):
    target = Path(MODELS.name) / f"{kind}-{as_floats}.gguf"
    convert(Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])), kind, target, as_floats)
    return target


@functools.cache
def measure(build, path, flash_attention, devices):
    command = [sys.executable, Path(__file__).with_name("perplexity.py"), path]
    command += ["--flash-attention"] * flash_attention
    package = installed(build)
    # The package misspells ggml-cann in its list of libraries, and so leaves that one where it does not look.
    libraries = f"{package / 'lib'}:{os.environ['LD_LIBRARY_PATH']}"
    result = run(*command, PYTHONPATH=str(package), LD_LIBRARY_PATH=libraries, ASCEND_RT_VISIBLE_DEVICES=devices)
    assert "uncanny: error" not in result.stderr
    return float(result.stdout), result.stderr


def check(build, kind, flash_attention, devices):
    wanted, cpu_log = measure("eager", model(kind), flash_attention, devices="none")
    got, log = measure(build, model(kind), flash_attention, devices)
    # The CPU back end rounds activations to 8 bits, which alone moves its answer by up to 1%. This one is exact.
    exact, _ = measure("eager", model(kind, as_floats=True), False, devices="none")
    print(f"perplexity {got:.4f}; on the CPU back end {wanted:.4f}, and {exact:.4f} in float32")
    assert "CANN0" not in cpu_log
    assert re.search(r"offloaded (\d+)/\1 layers", log)
    assert f"execution mode is {build.upper()}" in log or build == "eager"
    # The CPU looks up the embeddings. Any further split would be an operation that fell back to it.
    assert set(re.findall(r"graph: .*splits = (.*?),", log)) == {str(1 + len(devices.split(",")))}
    assert wanted < 30, "the model was converted wrongly"
    assert got == pytest.approx(exact, rel=0.003)
    assert got == pytest.approx(wanted, rel=0.01)


@pytest.mark.parametrize("flash_attention", [False, True], ids=["plain", "flash"])
@pytest.mark.parametrize("kind", ["F16", "Q8_0", "Q4_0"])
@pytest.mark.parametrize("build", BUILDS)
def test_perplexity_matches_the_cpu_back_end(build, kind, flash_attention):
    check(build, kind, flash_attention, devices="0")


@pytest.mark.parametrize("build", BUILDS)
def test_layers_can_be_split_among_devices(build):
    check(build, "Q8_0", True, devices="0,1,2")
