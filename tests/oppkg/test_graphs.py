"""A package's operator in an ONNX model, through the package's plugin."""

import shutil
import sys

from conftest import HERE

PLUGIN = """
#include <register/register.h>

REGISTER_CUSTOM_OP("Scale").FrameworkType(domi::ONNX).OriginOpType("ai.onnx::11::Thrice").ParseParamsByOperatorFn(
    [](const ge::Operator&, ge::Operator& target) { return target.SetAttr("factor", 3.0F), domi::SUCCESS; });
"""
RUN = """
import os, pathlib, numpy
from compiled import Acl, Model
acl = Acl(pathlib.Path(os.environ["ASCEND_HOME_PATH"]))
print(Model(acl, acl.atc(pathlib.Path("m.onnx"), soc_version="Ascend910B1")).run(numpy.arange(-1, 2, dtype="f"))[0])
"""
MODEL = """
import onnx
text = '<ir_version: 8, opset_import: ["": 11]> g (float[3] x) => (float[3] y) { a = Thrice(x)  y = Abs(a) }'
onnx.save(onnx.parser.parse_model(text), "m.onnx")
"""


def test_a_plugin_maps_a_node_to_the_operator(built, shell):
    shutil.copytree(built.package, shell.folder / "package")
    shell.write("plugin.cpp", PLUGIN)
    shell.write("run.py", MODEL + RUN)
    printed = shell(
        "mkdir -p package/framework/onnx; "
        'c++ -shared -fPIC -I"$ASCEND_HOME_PATH/include" plugin.cpp -o package/framework/onnx/libplugin.so '
        '-L"$ASCEND_HOME_PATH/lib64" -lregister; '
        f'ASCEND_CUSTOM_OPP_PATH="$PWD/package" PYTHONPATH="{HERE}/../../tools/operators" "{sys.prefix}-bench/bin/python" run.py'
    )
    # Scale adds its default steps, and 100 for the absent bias.
    assert printed.strip() == "[ 98. 102. 106.]"
