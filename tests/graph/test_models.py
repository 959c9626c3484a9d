"""ONNX models through atc and aclmdl, against ONNX Runtime."""

import ctypes
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from compiled import Dims, Model, RefusedError, Size
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")
ABS = "g (float[2] x) => (float[2] y) { y = Abs(x) }"


def saved(path, text, weights=None, **options):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17, "own": 1]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in (weights or {}).items())
    onnx.save(model, path, **options)
    return path


def exported(path, network, x, **options):
    torch.onnx.export(network.eval(), (torch.from_numpy(x),), path, input_names=["x"], dynamo=False, **options)
    return path


def assert_as_peer(model, path, x, **options):
    want = onnxruntime.InferenceSession(path).run(None, {"x": x})[0]
    np.testing.assert_allclose(model.run(x, **options)[0], want, atol=1e-4 * np.abs(want).max())


class Residual(nn.Sequential):
    def forward(self, x):
        return super().forward(x) + x


@pytest.mark.parametrize("seed", range(30))
def test_fused_convolutions(acl, tmp_path, seed):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    def activation():
        return pick(nn.ReLU, nn.ReLU6, nn.GELU, nn.SiLU, nn.Identity, nn.Hardswish)()

    first, width, size = pick(1, 3, 16, 21), pick(8, 33, 64, 96), pick(1, 2, 3, 5)
    network = nn.Sequential(
        nn.Conv2d(first, width, size, pick(1, 2, (2, 1)), pick(0, size // 2), pick(1, 1, 2), bias=pick(True, False)),
        activation(),
        Residual(nn.Conv2d(width, width, 3, padding=1, groups=pick(1, 1, 1, width)), nn.BatchNorm2d(width)),
        activation(),
        pick(nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2, ceil_mode=True), nn.Identity()),
        nn.Conv2d(width, pick(5, 48, 130), 1),
    )
    x = random.normal(size=(pick(1, 3), first, *random.integers(11, 45, 2))).astype("f")
    path = exported(tmp_path / "net.onnx", network, x)
    with Model(acl, acl.atc(path)) as model:
        assert_as_peer(model, path, x)


@pytest.mark.parametrize(("opset", "heads", "width"), [(14, 4, 64), (17, 3, 72), (20, 1, 40)])
def test_transformer_of_any_length(acl, tmp_path, random, opset, heads, width):
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv, self.norm = nn.Linear(width, 3 * width), nn.LayerNorm(width)
            self.mlp = Residual(nn.Linear(width, 100), nn.GELU(), nn.Linear(100, width))

        def forward(self, x):
            q, k, v = self.qkv(x).view(x.shape[0], x.shape[1], 3, heads, -1).permute(2, 0, 3, 1, 4)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=heads == 3)
            return self.mlp(self.norm(x + mixed.transpose(1, 2).flatten(2)))

    axes = {"x": {0: "batch", 1: "length"}}
    path = exported(
        tmp_path / "net.onnx", Layer(), np.zeros((2, 5, width), "f"), opset_version=opset, dynamic_axes=axes
    )
    with Model(acl, acl.atc(path, input_shape=f"x:1~4,-1,{width}")) as model:
        for shape in ((1, 1), (3, 70), (2, 17), (3, 70)):
            assert_as_peer(model, path, random.normal(size=(*shape, width)).astype("f"))


def test_gears(acl, tmp_path, random):
    path = saved(tmp_path / "m.onnx", "g (float[N,3] x) => (float[N,3] y) { y = Softmax<axis=0>(x) }")
    with Model(acl, acl.atc(path, input_shape="x:-1,3", dynamic_batch_size="1,2,8")) as model:
        assert (model.dims("Input"), model.sizes("Output")) == (("x", [-1, 3]), [96])
        assert model.dims("Input", 1)[0] == "ascend_mbatch_shape_data"

        def choose(batch):
            return lambda inputs: acl.aclmdlSetDynamicBatchSize(model.id, inputs, Size(1), Size(batch))

        for batch in (2, 8, 1):
            assert_as_peer(model, path, random.normal(size=(batch, 3)).astype("f"), prepare=choose(batch))
        found = Dims()
        acl.aclmdlGetCurOutputDims(model.description, Size(0), ctypes.byref(found))
        assert found.dims[: found.count] == [1, 3]
        with pytest.raises(RefusedError, match="145013"):
            model.run(prepare=choose(3))


def test_branches_and_shapes_that_the_data_decide(acl, tmp_path):
    text = """g (float[4] x) => (int64[1,N] y) {
        sum = ReduceSum<keepdims=0>(x)  zero = Constant<value=float {0}>()  is_up = Greater(sum, zero)
        z = If(is_up) <then_branch = a () => (float[4] p) { p = Relu(x) },
                       else_branch = b () => (float[4] q) { q = Min(x, zero) }>
        y = NonZero(z) }"""
    path = saved(tmp_path / "m.onnx", text)
    with Model(acl, acl.atc(path)) as model:
        for x in ([1, -2, 3, 4], [-5, 1, 0, -1]):
            assert_as_peer(model, path, np.array(x, "f"))


AIPP = """aipp_op { # 中文
  aipp_mode: static  input_format: RGB888_U8  src_image_size_w: 8  src_image_size_h: 6  rbuv_swap_switch: true
  crop: true  load_start_pos_w: 2  load_start_pos_h: 1  crop_size_w: 5  crop_size_h: 4
  mean_chn_0: 10  mean_chn_1: 20  mean_chn_2: 30  var_reci_chn_0: 0.5  var_reci_chn_1: 0.25  var_reci_chn_2: 2
}"""


@pytest.mark.parametrize("saving", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}, {"encoding": "gbk"}])
def test_aipp(acl, tmp_path, random, saving):
    path = saved(tmp_path / "模型 1.onnx", "g (float[1,3,4,5] x) => (float[1,3,4,5] y) { y = Neg(x) }")
    (tmp_path / "aipp.cfg").write_text(AIPP, **saving)
    x = random.integers(0, 256, (1, 6, 8, 3), np.uint8)
    with Model(acl, acl.atc(path, insert_op_conf=tmp_path / "aipp.cfg")) as model:
        assert model.sizes("Input") == [x.size]
        want = (x[:, 1:5, 2:7, ::-1] - [10, 20, 30]) * [0.5, 0.25, 2]
        np.testing.assert_array_equal(model.run(x)[0], -want.transpose(0, 3, 1, 2))


def test_all_missing_operators_are_listed(acl, tmp_path):
    path = saved(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { a = own.First(x)  y = own.Second(a) }")
    with pytest.raises(RefusedError, match=r"own::First.*own::Second"):
        acl.atc(path)
    assert list(tmp_path.iterdir()) == [path]


def test_external_data_stay_in_the_folder(acl, tmp_path):
    (tmp_path / "in").mkdir()
    text, weights = "g (float[2] x) => (float[2] y) { y = Mul(x, w) }", {"w": np.array([2, 3], "f")}
    path = saved(tmp_path / "in/m.onnx", text, weights, save_as_external_data=True, location="w", size_threshold=0)
    with Model(acl, acl.atc(path)) as model:
        assert model.run(np.ones(2, "f"))[0].tolist() == [2, 3]
    (tmp_path / "in/w").rename(tmp_path / "w")
    (tmp_path / "in/w").symlink_to(tmp_path / "w")
    for location in ("w", "../w", str(tmp_path / "w")):
        stored = onnx.load(path, load_external_data=False)
        stored.graph.initializer[0].external_data[0].value = location
        path.write_bytes(stored.SerializeToString())
        with pytest.raises(RefusedError, match="folder"):
            acl.atc(path)


def test_files_that_are_no_models(acl, tmp_path):
    path = acl.atc(saved(tmp_path / "m.onnx", ABS))
    whole = path.read_bytes()
    for contents, cause in [
        (whole[:-1], "damaged"),
        (whole[:-1] + b"\xff", "checksum"),
        (b"IMOD" + whole, "real card"),
        (whole[:8] + b"\x09" + whole[9:], "version 9"),
        (b"", "too few"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(RefusedError, match=rf"m\.om.*{cause}"):
            Model(acl, path)


def test_a_model_of_version_1_still_runs(acl):
    with Model(acl, Path(__file__).with_name("version_1.om")) as model:
        assert model.run(np.array([[1, -2]], "f"))[0].tolist() == [[0, 1]]


def test_dynamic_aipp_of_yuv(acl, tmp_path, random):
    path = saved(tmp_path / "m.onnx", "g (float[1,3,6,8] x) => (float[1,3,6,8] y) { y = Neg(x) }")
    (tmp_path / "aipp.cfg").write_text("aipp_op { aipp_mode: dynamic  max_src_image_size: 200 }")
    x = random.integers(0, 256, (9, 8), np.uint8)
    matrix, zero = np.array([[256, 0, 359], [256, -88, -183], [256, 454, 0]]), [0, 128, 128]
    settings = acl.value(ctypes.c_void_p, "aclmdlCreateAIPP", Size(1))
    acl.aclmdlSetAIPPInputFormat(settings, 1)
    acl.aclmdlSetAIPPSrcImageSize(settings, 8, 6)
    acl.aclmdlSetAIPPCscParams(settings, 1, *matrix.ravel().tolist(), 0, 0, 0, *zero)
    acl.aclmdlSetAIPPPixelVarReci(settings, *[ctypes.c_float(0.5)] * 4, Size(0))
    with Model(acl, acl.atc(path, insert_op_conf=tmp_path / "aipp.cfg")) as model:
        got = model.run(x, prepare=lambda inputs: acl.aclmdlSetInputAIPP(model.id, inputs, Size(1), settings))[0]
    yuv = np.dstack([x[:6], x[6:].reshape(3, 4, 2).repeat(2, 0).repeat(2, 1)])
    want = np.clip((yuv - zero) @ matrix.T / 256, 0, 255) / 2
    np.testing.assert_allclose(got[0], -want.transpose(2, 0, 1), atol=0.5)


def test_other_outputs_and_dtypes(acl, tmp_path):
    path = saved(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { a = Neg(x)  y = own.Missing(a) }")
    with Model(acl, acl.atc(path, out_nodes="a", output_type="FP16", input_fp16_nodes="x")) as model:
        np.testing.assert_array_equal(model.run(np.array([1, 2], "f2"))[0], np.array([-1, -2], "f2"), strict=True)


def test_gears_of_image_sizes_on_a_stream(acl, tmp_path, random):
    path = saved(tmp_path / "m.onnx", "g (float[1,2,H,W] x) => (float[1,2,1,1] y) { y = GlobalMaxPool(x) }")
    with Model(acl, acl.atc(path, input_shape="x:1,2,-1,-1", dynamic_image_size="4,6;9,5")) as model:
        images = [random.normal(size=(1, 2, *size)).astype("f") for size in ((4, 6), (9, 5))]
        calls = [model.datasets([x]) for x in images]
        for x, (inputs, outputs) in zip(images, calls, strict=True):
            acl.aclmdlSetDynamicHWSize(model.id, inputs, Size(1), *map(Size, x.shape[2:]))
            acl.aclmdlExecuteAsync(model.id, inputs, outputs, None)
        acl.aclrtSynchronizeStream(None)
        for x, (_, outputs) in zip(images, calls, strict=True):
            np.testing.assert_array_equal(model.results(outputs)[0], x.max((2, 3), keepdims=True))


def test_a_norm_of_an_empty_batch(acl, tmp_path):
    text = "g (float[N,4] x) => (float[N,4] y) { y = LayerNormalization(x, w) }"
    with Model(acl, acl.atc(saved(tmp_path / "m.onnx", text, {"w": np.ones(4, "f")}))) as model:
        assert model.run(np.zeros((0, 4), "f"))[0].shape == (0, 4)
