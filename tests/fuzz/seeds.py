"""Fills FOLDER/corpus with a valid file of each kind that file_fuzzer reads, and with ONNX's node tests."""

import contextlib
import copy
import io
import random
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx.backend.test.case.node import collect_testcases
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tools/operators"), str(ROOT / "tests/graph")]

from compiled import Acl, RefusedError
from images import photograph
from test_caffe import network
from test_models import AIPP

EXTREMES = [0, -1, 1, 2, -9, 1000, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def odd(model):
    """With one odd length or attribute, which changes of bytes seldom come to."""
    model, value = copy.deepcopy(model), random.choice(EXTREMES)
    lengths = [length for each in model.graph.input for length in each.type.tensor_type.shape.dim]
    attributes = [each for node in model.graph.node for each in node.attribute]
    if lengths and (not attributes or random.random() < 0.5):
        random.choice(lengths).dim_value = value % 4
    elif attributes and (attribute := random.choice(attributes)).ints:
        attribute.ints[random.randrange(len(attribute.ints))] = value
    elif attributes:
        attribute.i = value
    return model.SerializeToString()


random.seed(0)
folder = Path(sys.argv[1])
(folder / "corpus").mkdir(parents=True, exist_ok=True)
text, weights = network(np.random.default_rng(0))
seeds = [b"a" + AIPP.encode(), b"c" + text.encode() + b"\0" + weights]
seeds.append(b"t" + (ROOT / "tests/graph/frozen/cnn.pb").read_bytes())
for kind, name in ((b"j", "JPEG"), (b"p", "PNG")):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = 6
    Image.fromarray(photograph(300, 300) // 64 * 64).save(file, name, exif=exif, quality=10)
    seeds.append(kind + file.getvalue())

with warnings.catch_warnings(action="ignore"):
    cases = [case.model for case in collect_testcases() if "expanded" not in case.name]
models = [model.SerializeToString() for model in cases]
acl = Acl(ROOT / "build/toolkit")
for model in models[::4]:
    (folder / "seed.onnx").write_bytes(model)
    with contextlib.suppress(RefusedError):
        seeds.append(b"m" + acl.atc(folder / "seed.onnx").read_bytes())
models += [odd(model) for model in cases * 8]
for index, seed in enumerate(seeds + [b"o" + model for model in models]):
    (folder / "corpus" / f"seed{index}").write_bytes(seed)
