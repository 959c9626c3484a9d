"""New projects: the JSON that describes them, and their builds."""

import json
import re

import numpy as np
import pytest
from caller import Package, Tensor
from conftest import HERE

GENERATE = "msopgen gen -i op.json -c ai_core-Ascend910B1 -lan cpp -out New"
X, Y = {"name": "x", "type": ["fp16", "float"]}, {"name": "y", "type": "float16,float"}


def described(**changes):
    return json.dumps([{"op": "MyOp", "input_desc": [X], "output_desc": [Y]} | changes])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"op": "MyOp",\n "input_desc": [}]', r"op.json:2:17: Expecting value, in MyOp"),
        ("", "op.json:1:1: Expecting value"),
        ("[]", "lists no operator"),
        ("[3]", "operator 1 must be an object"),
        ("[" * 100_000, "nested too deeply"),
        (b'[{"op": "\xff"}]', "can't decode"),
        (described(op="a;b"), 'the "op" of operator 1 must be a C identifier, but is "a;b"'),
        (described(output_desc=[]), 'MyOp has no "output_desc"'),
        (described(input_desc={}), 'the "input_desc" of MyOp must be a list'),
        (described(input_desc=[{"name": "x"}]), 'the input x of MyOp has no "type"'),
        (described(input_desc=[X | {"type": ["flaot"]}]), 'a "type" of the input x of MyOp is "flaot"; choose among'),
        (described(input_desc=[X | {"format": ["ND"] * 3}]), 'MyOp has 3 variants, but the "type" of x lists 2'),
        (described(input_desc=[X | {"param_type": 1}]), 'the "param_type" of the input x of MyOp is 1'),
        (described(input_desc=[X, X]), "two inputs or attributes of MyOp are named x"),
        (described(attr=[{"name": "n", "type": "int", "default_value": "1); evil("}]), "attribute n of MyOp .* no Int"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_malformed_json_names_the_operator_and_the_cause(shell, text, message):
    shell.write("op.json", text)
    assert re.search(message, shell(GENERATE, ok=False))
    assert not (shell.folder / "New").exists()


def test_it_writes_over_nothing_and_can_add_an_operator(shell):
    shell.write("op.json", described())
    shell(GENERATE)
    kernel = shell.write("New/op_kernel/my_op.cpp", "mine")
    assert "exists" in shell(GENERATE, ok=False)
    assert "my_op.cpp exists" in shell(f"{GENERATE} -m 1", ok=False)
    shell.write("op.json", described(op="ThreeNNGrad"))
    shell(f"{GENERATE} -m 1")
    assert kernel.read_text() == "mine"
    assert kernel.with_name("three_nn_grad.cpp").exists()


def test_any_signature_builds_as_generated(shell):
    text = 'say "你好"\\\n'
    inputs = [
        X,
        {"name": "count", "type": "int8", "param_type": "optional"},
        X | {"name": "more", "param_type": "dynamic"},
    ]
    attributes = [
        {"name": "label", "type": "string", "param_type": "optional", "default_value": text},
        {"name": "default", "type": "list_int", "param_type": "optional", "default_value": "[1, -2]"},
        {"name": "is_on", "dtype": "bool", "default_value": "True"},
    ]
    content = described(input_desc=inputs, output_desc=[X, Y | {"type": "bool,int64"}], attr=attributes)
    shell.write("op.json", "\ufeff" + content.replace(", ", ",\r\n").replace("[1,\r\n", "[1,"))
    shell(f"{GENERATE}; bash New/build.sh")
    (operator,) = json.loads((shell.folder / "New/build_out/autogen/uncanny_operators.json").read_text())["operators"]
    assert [attribute["default"] for attribute in operator["attributes"]] == [text, [1, -2], True]


def test_edits_reach_the_package_and_a_broken_one_leaves_it_alone(shell, monkeypatch):
    shell.write("op.json", (HERE.parents[1] / "examples/operator/add.json").read_text())
    shell(f"{GENERATE}; bash New/build.sh")
    kernel, host = (shell.folder / "New" / side / "add_custom.cpp" for side in ("op_kernel", "op_host"))
    (installer,) = shell.folder.glob("New/build_out/*.run")
    first, skeleton = installer.read_bytes(), kernel.read_text()

    kernel.write_text(skeleton.replace("Zero(z, count);", "Add(z, x, why, count);"))
    assert re.search(
        r"(?s)add_custom.cpp:\d+.*why.*the kernel of AddCustom .* does not compile",
        shell("bash New/build.sh", ok=False),
    )
    kernel.write_text(skeleton.replace("void add_custom(", "void other("))
    assert "no kernel named add_custom" in shell("bash New/build.sh", ok=False)
    kernel.write_text(skeleton.replace("Pipe pipe", "constexpr int k = 1; TILING_KEY_IS(k); Pipe pipe"))
    assert "AddCustom: TILING_KEY_IS takes numbers" in shell("bash New/build.sh", ok=False)
    assert installer.read_bytes() == first

    kernel.write_text("\ufeff" + skeleton.replace("Zero(z, count);", "Add(z, x, y, count); // 加"), newline="\r\n")
    host.write_text(host.read_text().replace("    SetInferShape", '    Attr("added").Int();\n    SetInferShape'))
    shell("mv New Moved; bash Moved/build.sh; Moved/build_out/custom_opp_*.run")
    monkeypatch.setenv("ASCEND_OPP_PATH", str(shell.opp))
    operators = Package(shell.opp / "vendors/customize")
    for count in (1, 17, 4096, 1_000_003):
        for dtype in (np.float16, np.float32):
            x, y = np.random.default_rng(count).normal(size=(2, count)).astype(dtype)
            z = Tensor(np.zeros_like(x))
            operators.AddCustom(x, y, 0, z)
            np.testing.assert_array_equal(z.value(), x + y)


def test_a_library_for_aclnn_alone_needs_no_installing(shell):
    shell.write("op.json", described(input_desc=[X | {"type": "float"}], output_desc=[Y | {"type": "float"}]))
    shell(f"{GENERATE} -f aclnn; bash New/build.sh; mv New/build_out/op_api .; rm -r New")
    y = Tensor(np.ones(3, np.float32))
    Package(shell.folder).MyOp(np.ones(3, np.float32), y)
    assert y.value().tolist() == [0, 0, 0]
