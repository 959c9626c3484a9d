"""What a project that brings its own CMake template asks of op_build and opc."""

import configparser
import json
import shutil

import numpy as np
from caller import Package, Tensor
from conftest import HERE

HOST = 'c++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -fPIC -shared -I"$ASCEND_HOME_PATH/include" -L"$NPU_HOST_LIB"'
OP_BUILD = '"$ASCEND_HOME_PATH/toolkit/tools/opbuild/op_build"'
TBE = "package/op_impl/ai_core/tbe"
ADAPTER = """
from tbe.common.platform import get_soc_spec
from tbe.common.utils import para_check
from tbe.tikcpp import OpInfo, compile_op
from impl.util.platform_adapter import tbe_register

@tbe_register.register_operator("Scale")
@para_check.check_op_params(para_check.REQUIRED_INPUT)
def scale(x, bias, y, factor, kernel_name):
    assert x["param_name"] == "x_in__" and get_soc_spec("SHORT_SOC_VERSION") == "ascend910b"
    compile_op("project/op_kernel/scale.cpp", "scale", OpInfo(), ["-x", "cce", "-DOFFSET=7"], None, "{}")
"""


def test_the_tools_make_a_package_that_runs(shell, monkeypatch):
    shutil.copytree(HERE / "project", shell.folder / "project")
    x, bias, y = ({"name": name, "dtype": "float32", "format": "ND"} for name in ("x", "bias", "y"))
    request = {"bin_filename": "Scale_a", "inputs": [x, bias], "outputs": [y], "attrs": [{"value": 0.0}]}
    shell.write("gen/request.json", json.dumps({"op_type": "Scale", "op_list": [request]}))
    shell.write("Scale.py", ADAPTER)
    printed = shell(
        f"""tiling={TBE}/op_tiling/lib/linux/$(uname -m); mkdir -p autogen $tiling package/op_api/lib
        {HOST} project/op_host/operators.cpp -lexe_graph -lregister -ltiling_api -o $tiling/libhost.so
        {OP_BUILD} $tiling/libhost.so autogen
        {HOST} autogen/aclnn_scale.cpp -lnnopbase -o package/op_api/lib/libcust_opapi.so
        for chip in Ascend910B1 Ascend310B1; do
          opc Scale.py --main_func=scale --input_param=gen/request.json --soc_version=$chip --output={TBE}/kernel/$chip --op_mode=dynamic
        done"""
    )
    assert "notice: Scale is skipped for Ascend310B1" in printed
    index = configparser.ConfigParser()
    index.optionxform = str
    index.read(shell.folder / "autogen/aic-ascend910b-ops-info.ini")
    entry = index["Scale"]
    assert (entry["input0.dtype"], entry["input1.paramType"]) == ("float32,float16", "optional")
    assert (entry["attr_steps.type"], entry["attr_steps.defaultValue"]) == ("listInt", "[1,2,3]")

    version = {"uncanny": {"formatVersion": entry["uncanny.formatVersion"]}}
    shell.write(f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json", json.dumps({"Scale": version}))
    binaries = {"Scale": {"binaryList": [{"binPath": "Ascend910B1/Scale_a.o"}]}}
    shell.write(f"{TBE}/kernel/config/ascend910b/binary_info_config.json", json.dumps(binaries))
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(shell.folder / "package"))
    operators = Package(shell.folder / "package")
    result = Tensor(np.zeros(3, np.float32))
    operators.Scale(np.ones(3, np.float32), None, 2.0, False, None, result)
    assert result.value().tolist() == [10, 11, 12]


def test_a_bad_definition_and_clashing_structs_are_named(shell):
    structure = """#include "register/tilingdata_base.h"
        namespace optiling { BEGIN_TILING_DATA_DEF(Same) TILING_DATA_FIELD_DEF_ARR(int, %d, a); END_TILING_DATA_DEF;
        REGISTER_TILING_DATA_CLASS(%s, Same) }"""
    shell.write("a.cpp", structure % (1, "A"))
    definition = """
        #include "register/op_def_registry.h"
        struct B : ops::OpDef {
          explicit B(const char* name) : OpDef(name) {
            Input("x").DataType({ge::DT_FLOAT, ge::DT_INT8, ge::DT_BOOL});
            Output("y").DataType({ge::DT_FLOAT, ge::DT_INT8});
            AICore().AddConfig("ascend910b");
          }
        };
        OP_ADD(B);"""
    shell.write("b.cpp", structure % (2, "B") + definition)
    printed = shell(f"{HOST} a.cpp b.cpp -lregister -o host.so; {OP_BUILD} host.so autogen", ok=False)
    assert "the definition of B: y lists 2 data types, but x has 3 variants" in printed
    assert "warning" in printed and "Same" in printed
