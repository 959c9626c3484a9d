"""Fills FOLDER/corpus with a valid file of each kind that file_fuzzer reads, and with ONNX's node tests."""

import contextlib
import io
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
    models = [case.model.SerializeToString() for case in collect_testcases() if "expanded" not in case.name]
acl = Acl(ROOT / "build/toolkit")
for model in models[::4]:
    (folder / "seed.onnx").write_bytes(model)
    with contextlib.suppress(RefusedError):
        seeds.append(b"m" + acl.atc(folder / "seed.onnx").read_bytes())
for index, seed in enumerate(seeds + [b"o" + model for model in models]):
    (folder / "corpus" / f"seed{index}").write_bytes(seed)
