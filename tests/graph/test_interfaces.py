"""The C++ graph interface, and single operators that atc has compiled."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from compiled import Handle, Model, RefusedError, Size


@pytest.mark.parametrize("abi", [0, 1])
def test_graphs_in_a_session_and_in_a_file(acl, tmp_path, abi):
    script = (
        f'. "$0/set_env.sh" && c++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI={abi} -I"$0/include" "$1" -L"$0/lib64" '
        "-lgraph -lge_runner -lge_compiler -o client && ./client"
    )
    command = ["bash", "-c", script, acl.toolkit, Path(__file__).with_name("client.cpp")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200, check=False)
    assert result.stdout.splitlines() == ["4 0", "2 4 0 4", "11 22", "12 24", "192", "120"], result.stderr
    with Model(acl, tmp_path / "built.om") as model:
        assert model.run(np.ones((1, 2), "f"))[0].tolist() == [[4, 0]]


def test_single_operators(acl, tmp_path):
    tensor = {"format": "ND", "shape": [2, 3], "type": "int32"}
    (tmp_path / "ops.json").write_text(json.dumps([{"op": "Add", "input_desc": [tensor] * 2, "output_desc": [tensor]}]))
    command = [acl.toolkit / "bin/atc", "--singleop=ops.json", "--output=models", "--soc_version=Ascend310"]
    subprocess.run(command, cwd=tmp_path, check=True)
    acl.aclopSetModelDir(bytes(tmp_path / "models"))

    def doubled(x):
        addresses = [acl.upload(x) for _ in range(2)]
        source, target = (acl.value(Handle, "aclCreateDataBuffer", each, Size(x.nbytes)) for each in addresses)
        described = (Handle * 2)(acl.describe(x), acl.describe(x))
        acl.aclopExecuteV2(
            b"Add", 2, described, (Handle * 2)(source, source), 1, described, (Handle * 1)(target), None, None
        )
        acl.aclrtSynchronizeStream(None)
        return acl.download(addresses[1], x.shape, x.dtype)

    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    np.testing.assert_array_equal(doubled(x), 2 * x)
    with pytest.raises(RefusedError, match="100024"):
        doubled(x[:1])
