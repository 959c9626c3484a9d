"""The operators of `project`, through their generated functions, and the package that holds them."""

import json
import re
import shutil
from ctypes import c_int64

import numpy as np
import pytest
from caller import Package, Refused, Tensor, acl
from conftest import HERE

TBE = "op_impl/ai_core/tbe"
INDEX = f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json"
ONES = np.ones(6, np.float32)


@pytest.fixture
def operators(built, monkeypatch):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"/no/such/folder:{built.package}")
    return Package(built.package)


@pytest.fixture
def copy(built, tmp_path, monkeypatch):
    """A copy of the package, which this process has not loaded."""
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "copy"))
    return shutil.copytree(built.package, tmp_path / "copy")


def scale_ones(package):
    y = Tensor(ONES)
    Package(package).Scale(ONES, None, 2.0, False, (0, 0, 0), y)
    return y.value()[0]


@pytest.mark.parametrize("seed", range(24))
def test_variants_keys_attributes_and_tiling_structs(operators, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(0 if seed == 0 else 1, 1 if seed == 0 else 7, random.integers(1, 4)))
    x = random.integers(-9, 9, shape).astype([np.float32, np.float16][seed % 2], order="CF"[seed // 2 % 2])
    bias = random.integers(-9, 9, shape).astype(np.float32) if seed % 3 else None
    steps = tuple(map(int, random.integers(-5, 5, 3))) if seed % 5 else None
    negates, y = bool(random.integers(2)), Tensor(np.zeros(shape, x.dtype))
    operators.Scale(x, bias, 0.5, negates, steps, y)
    expected = x * 0.5 + np.resize(steps or (1, 2, 3), shape) + (100 if bias is None else bias) + (x.dtype == "f2")
    np.testing.assert_array_equal(y.value(), -expected if negates else expected)


@pytest.mark.parametrize("count", [1, 2, 300])
def test_a_list_and_an_initial_value(operators, count):
    terms = np.random.default_rng(count).integers(-99, 99, (count, 2, 3), np.int32)
    total = Tensor(np.full((2, 3), 77, np.int32))
    operators.SumOfList(list(terms), total)
    np.testing.assert_array_equal(total.value(), terms.sum(0))


@pytest.mark.parametrize("least", [-9.0, 0.25, 9.0])
def test_a_scalar_input_and_a_computed_shape(operators, least):
    x = np.random.default_rng(1).normal(size=50).astype(np.float32)
    y = Tensor(x)
    operators.Above(x, np.float64(least), y)
    assert y.shape() == [(x > least).sum()]
    np.testing.assert_array_equal(y.value()[: y.shape()[0]], x[x > least])


@pytest.mark.parametrize("order", "CF")
def test_a_value_for_tiling_a_workspace_and_an_input_that_is_written(operators, order):
    x = Tensor(np.arange(12, dtype=np.float32).reshape(3, 4).copy(order))
    operators.Cumsum(x, (5,))
    assert x.value().ravel().tolist() == [0, 1, 3, 6, 10, *range(5, 12)]


@pytest.mark.parametrize(("dtype", "times", "deterministic"), [("i4", 9, 0), ("i4", 9, 1), ("i1", 3, 0)])
def test_template_instances_an_absent_input_and_the_deterministic_setting(operators, dtype, times, deterministic):
    x = np.arange(10, dtype=dtype)
    y = Tensor(x)
    acl.aclrtSetSysParamOpt(0, c_int64(deterministic))
    operators.Repeat(x, None, x, times, y)
    acl.aclrtSetSysParamOpt(0, c_int64(0))
    np.testing.assert_array_equal(y.value(), x * times + deterministic)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("fails", "561002 .* the tiling function of Scale returned GRAPH_FAILED"),
        ("throws", "561002 .* the tiling function of Scale threw: 形状 is wrong"),
        ("throws a number", "561002 .* the tiling function of Scale threw"),
        ("too much data", "561002 .* the tiling data of Scale has 1048576 bytes; the limit is 65536"),
        ("huge struct", "561002 .* the tiling data of Scale has 160000 bytes; the limit is 65536"),
        ("stray place", "561002 .* the tiling function of Scale gives SetDataPtr a place outside its tiling data"),
        ("no blocks", "561002 .* the tiling function of Scale set no blocks"),
        ("unknown key", "561003 .* the tiling of Scale chose the key 5, but its kernel was built for 1, 2 only"),
    ],
)
def test_a_fault_of_tiling_names_the_operator_and_the_cause(operators, fault, message):
    y = Tensor(ONES)
    with pytest.raises(Refused, match=message):
        operators.ScaleV2(ONES, None, 1.0, False, None, fault, y)
    operators.ScaleV2(ONES, None, 1.0, False, (0, 0, 0), "none", y)
    assert y.value().tolist() == [101] * 6


@pytest.mark.parametrize(
    ("x", "bias", "message"),
    [
        (None, None, "161001 .* x "),
        (ONES.astype("i4"), None, r"161002 .* Scale does not take x as int32.* \(float16, float16\) or "),
        (ONES, np.ones((2, 3), "f4", order="F"), "161002 .* bias .* must be contiguous"),
    ],
)
def test_bad_arguments_are_refused(operators, x, bias, message):
    with pytest.raises(Refused, match=message):
        operators.Scale(x, bias, 1.0, False, None, ONES)


def test_a_chip_that_is_not_modelled_is_skipped_with_a_notice(built):
    assert "notice: ascend310b is skipped" in built.output
    assert [path.name for path in (built.package / TBE / "config").iterdir()] == ["ascend910b"]


def edit_index(package, edit):
    index = json.loads((package / INDEX).read_text())
    edit(index["Scale"])
    (package / INDEX).write_text(json.dumps(index))


def cut_binaries(package):
    for path in package.glob(f"{TBE}/kernel/ascend910b/scale/*.o"):
        path.write_bytes(path.read_bytes()[:999])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda package: edit_index(package, lambda entry: entry.pop("uncanny")), "built by CANN for a real card"),
        (
            lambda package: edit_index(package, lambda entry: entry["uncanny"].update(formatVersion="99")),
            "has the format version 99, and this toolkit reads version 2",
        ),
        (lambda package: (package / INDEX).write_text('{"Scale": '), "ops-info.json is damaged"),
        (cut_binaries, r"Scale_0.o is damaged"),
        (lambda package: shutil.rmtree(package / TBE / "op_tiling"), "no host library .* defines Scale"),
        (lambda package: shutil.rmtree(package / TBE / "kernel"), "has no binary of Scale"),
        (lambda package: shutil.rmtree(package / TBE), "no package .* has the operator Scale"),
    ],
)
def test_a_bad_package_is_refused_by_name(copy, damage, message):
    damage(copy)
    with pytest.raises(Refused, match=message) as refusal:
        scale_ones(copy)
    assert str(copy) in str(refusal.value)


def test_a_moved_package_works(copy):
    assert scale_ones(copy) == 102


def test_a_program_gets_the_custom_operator_ahead_of_the_built_in_one(built):
    shutil.copy(HERE / "client.cpp", built.folder)
    printed = built(
        """build/custom_opp_*.run
        api=$ASCEND_OPP_PATH/vendors/tested/op_api
        c++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -Wall -Werror client.cpp -I"$ASCEND_HOME_PATH/include" -I"$api/include" \\
          -L"$NPU_HOST_LIB" -L"$api/lib" -lascendcl -lcust_opapi -lnnopbase -lacl_op_compiler -lregister -o client
        LD_LIBRARY_PATH+=:$api/lib ./client
        LD_LIBRARY_PATH+=:$api/lib SOC_VERSION=Ascend310P3 ./client || true"""
    )
    assert "aclnn 1 3 6 4\naclop 103 108 115 109\nregistry has tiling 1, has Missing 0\n" in printed
    assert re.search("has Cumsum for ascend910b, but the program runs as an Ascend310P3", printed)


@pytest.fixture
def installer(built, shell):
    return shell.write("install.run", next(built.folder.glob("build/*.run")).read_bytes())


def test_the_package_that_was_installed_last_comes_first(shell, installer):
    (shell.opp / "vendors").mkdir(parents=True)
    (shell.opp / "vendors/config.ini").write_bytes(b"# mine\r\nload_priority=a, tested,b\r\n")
    shell("bash install.run --quiet")
    assert (shell.opp / "vendors/config.ini").read_bytes() == b"# mine\r\nload_priority=tested,a,b\n"


def test_installing_elsewhere_gives_a_script_that_finds_the_package(shell, installer):
    printed = shell(
        """bash install.run --install-path="$PWD/a \\$b"; source 'a $b/vendors/tested/bin/set_env.bash'
        ls "$ASCEND_CUSTOM_OPP_PATH/op_api/include" """
    )
    assert "aclnn_scale_v2.h\naclnn_sum_of_list.h" in printed
    assert not shell.opp.exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-3000], lambda data: data[:-900] + bytes(9) + data[-891:]])
def test_a_failed_install_leaves_the_earlier_one_whole(shell, installer, damage):
    def installed():
        return {path: path.is_dir() or path.read_bytes() for path in shell.opp.rglob("*")}

    shell("bash install.run")
    before = installed()
    installer.write_bytes(damage(installer.read_bytes()))
    assert "cannot unpack tested" in shell("bash install.run", ok=False)
    assert installed() == before


def test_only_what_an_edit_reaches_is_compiled_again(built):
    def times():
        return {path: path.stat().st_mtime_ns for path in built.folder.glob("build/kernels.files/cache/*/output")}

    before = times()
    header = built.folder / "project/op_kernel/repeat_keys.h"
    with header.open("a") as file:
        file.write("// edited\n")
    built("cmake --build build --target binary")
    changed = [path for path, time in times().items() if time != before.get(path)]
    assert times().keys() == before.keys()
    assert len(changed) == 4  # the search for its keys, and three instances that both dtypes share
