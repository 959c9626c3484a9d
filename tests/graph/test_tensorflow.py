"""A frozen graph against TensorFlow's own answer, which frozen/freeze.py recorded."""

from pathlib import Path

import numpy as np
from compiled import Model

FOLDER = Path(__file__).with_name("frozen")


def test_network(acl, tmp_path):
    recorded = np.load(FOLDER / "cnn.npz")
    with Model(acl, acl.atc(FOLDER / "cnn.pb", 3, output=tmp_path / "cnn", input_shape="x:2,19,22,3")) as model:
        np.testing.assert_allclose(model.run(recorded["x"])[0], recorded["y"], rtol=1e-4)
