"""Operator types of the graph IR. The operators beneath have tests of their own; these check each adapter."""

import aclop
import pytest
import torch
from aclop import check
from cases import NOT_IMPLEMENTED, refused
from torch.nn import functional

GENERATOR = torch.Generator().manual_seed(0)


def random(*shape):
    return torch.rand(shape, generator=GENERATOR) * 1.8 - 0.9


def gradients(function, inputs, grad):
    inputs = [each.clone().requires_grad_() for each in inputs]
    return torch.autograd.grad(function(*inputs), inputs, grad)


X, Y, Z, GRAD = random(3, 4, 5), random(4, 1), random(5), random(3, 4, 5)
WHOLE, BITS = (X * 100).int(), (Z * 5).int().abs()


def test_elementwise(npu):
    unary = "Abs Neg Sign Reciprocal Sqrt Rsqrt Square Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh"
    unary += " Asinh Atanh Erf Erfc Erfinv Floor Ceil Trunc Round IsFinite"
    for name in unary.split():
        check(npu, name, [X], getattr(torch, name.lower())(X))
    binary = {"RealDiv": "div", "FloorDiv": "floor_divide", "Mod": "fmod", "FloorMod": "remainder", "Equal": "eq"}
    binary |= {"NotEqual": "ne", "LessEqual": "le", "GreaterEqual": "ge"}
    for name in [*binary, *["Add", "Sub", "Mul", "Pow", "Xlogy", "Atan2", "Maximum", "Minimum", "Less", "Greater"]]:
        check(
            npu, name, [X, X.round(decimals=1)], getattr(torch, binary.get(name, name.lower()))(X, X.round(decimals=1))
        )
    wanted = {"BitwiseAnd": WHOLE & BITS, "BitwiseOr": WHOLE | BITS, "BitwiseXor": WHOLE ^ BITS}
    for name, result in (wanted | {"LeftShift": WHOLE << BITS, "RightShift": WHOLE >> BITS}).items():
        check(npu, name, [WHOLE, BITS], result)
    check(npu, "Invert", [WHOLE], ~WHOLE)
    check(npu, "Acosh", [X + 2], (X + 2).acosh())
    check(npu, "Log", [X], X.log2(), base=2.0)
    check(npu, "Sub", [2.5, X], 2.5 - X)
    check(npu, "AxpyV2", [X, Y, 3.0], X + 3 * Y)
    check(npu, "Addcmul", [X, Y, Z, 3.0], X + 3 * Y * Z)
    check(npu, "Addcdiv", [X, Y, Z, 3.0], X + 3 * Y / Z)
    check(npu, "Lerp", [X, Y, Z], X.lerp(Y, Z))
    check(npu, "LogicalNot", [X > 0], X <= 0)
    check(npu, "LogicalAnd", [X > 0, Y > 0], (X > 0) & (Y > 0))
    check(npu, "LogicalOr", [X > 0, Y > 0], (X > 0) | (Y > 0))
    check(npu, "MaskedFill", [X, Y > 0, 7.0], X.masked_fill(Y > 0, 7))
    for version in ("", "V2"):
        check(npu, f"ClipByValue{version}", [X, -0.5, Y], X.clamp(min=-0.5).minimum(Y))
        check(npu, f"Select{version}", [X > 0, Y, Z], torch.where(X > 0, Y, Z))


def test_activations_and_their_gradients(npu):
    functions = {
        name: getattr(functional, name.lower()) for name in ["Relu", "Gelu", "Mish", "HardSigmoid", "HardSwish"]
    }
    functions |= {"Swish": functional.silu, "FastGelu": lambda x: x * (1.702 * x).sigmoid()}
    for name, function in (functions | {"LeakyRelu": lambda x: functional.leaky_relu(x, 0.25)}).items():
        check(npu, name, [5 * X], function(5 * X), negative_slope=0.25)
        check(npu, f"{name}Grad", [GRAD, 5 * X], gradients(function, [5 * X], GRAD), negative_slope=0.25)
    check(npu, "SiluGrad", [GRAD, X], gradients(functional.silu, [X], GRAD))
    check(npu, "Sigmoid", [X], X.sigmoid())
    check(npu, "SigmoidGrad", [X.sigmoid(), GRAD], gradients(torch.sigmoid, [X], GRAD))
    check(npu, "TanhGrad", [X.tanh(), GRAD], gradients(torch.tanh, [X], GRAD))


def test_layouts(npu):
    index = torch.tensor([3, 0, 3])
    check(npu, "Cast", [X], X.half())
    check(npu, "AsStrided", [X, [2, 3], [1, 7], 4], X.as_strided([2, 3], [1, 7], 4))
    check(npu, "Slice", [X, [1, 0, 2], [2, -1, 1]], X[1:, :, 2:3])
    check(npu, "StridedSlice", [X, [-1, 2, 1], [0, 3, 9], [1, 1, 3]], X[-1, :3, 1::3], shrink_axis_mask=1, begin_mask=2)
    check(npu, "Pad", [X, [0, 1, 2, 0, 1, 3]], functional.pad(X, [1, 3, 2, 0, 0, 1]))
    check(npu, "PadV3", [Y, [0, 1, 2, 0], torch.tensor([7.0])], functional.pad(Y, [2, 0, 0, 1], value=7))
    check(npu, "BroadcastTo", [Y, [3, 4, 5]], Y.expand(3, 4, 5))
    check(npu, "Fill", [[2, 3], 1.5], torch.full([2, 3], 1.5))
    check(npu, "ZerosLike", [X], torch.zeros_like(X))
    check(npu, "OnesLike", [X], torch.ones_like(X))
    check(npu, "Range", [2, 11, 3], torch.arange(2, 11, 3))
    check(npu, "Transpose", [X, [2, 0, 1]], X.permute(2, 0, 1))
    check(npu, "ConfusionTransposeD", [X], X.view(6, 10).T, perm=[1, 0], shape=[6, 10], transpose_first=False)
    check(npu, "ConfusionTransposeD", [X], X.mT.reshape(6, 10), perm=[0, 2, 1], shape=[6, 10], transpose_first=True)
    check(npu, "ConcatD", [X, GRAD], torch.cat([X, GRAD], 1), concat_dim=1)
    check(npu, "Pack", [X, GRAD], torch.stack([X, GRAD], 1), axis=1)
    check(npu, "Tile", [Y, [2, 3]], Y.repeat(2, 3))
    check(npu, "ReverseV2", [X, [0, 2]], X.flip(0, 2))
    check(npu, "Roll", [X], X.roll(2, 1), shifts=[2], dims=[1])
    check(npu, "Tril", [X], X.tril(1), diagonal=1)
    check(npu, "Triu", [X], X.triu(1), diagonal=1)
    check(npu, "GatherV2", [X, index, [1]], X[:, index])
    check(npu, "GatherElements", [X, X.argsort(1)], X.sort(1).values, dim=1)
    check(npu, "OneHot", [index, 4, 5, 0], 5 * functional.one_hot(index))
    check(npu, "OneHotD", [index, 5, 0], 5 * functional.one_hot(index), depth=4)

    starts, wanted = torch.tensor([[0, 3], [1, 2]], dtype=torch.int32), X.clone()
    wanted[0, :, :2], wanted[1, :, 3:], wanted[0, :, 1:3], wanted[1, :, 2:4] = Z[0], Z[0], Z[1], Z[1]
    check(npu, "MaskedFillRange", [X, starts, starts + 2, Z[:2]], wanted, axis=2)

    got, wanted = X.clone(), X.clone()
    aclop.run(npu, "ViewCopy", [got, [4], [5], 2, Y, [4], [1], 0], [got])
    wanted[0, :, 2] = Y[:, 0]
    assert torch.equal(got, wanted)


def test_folds(npu):
    for name, function in {"Sum": torch.sum, "Mean": torch.mean, "Max": torch.amax, "Min": torch.amin}.items():
        check(npu, f"Reduce{name}", [X, [0, -1]], function(X, [0, 2]))
    check(npu, "ReduceAll", [X > -0.7, [1]], (X > -0.7).all(1, keepdim=True))
    check(npu, "ReduceAny", [X > 0.7, [1]], (X > 0.7).any(1))
    check(npu, "ArgMaxV2", [X, 1], X.argmax(1).int())
    check(npu, "ArgMin", [X, 1], X.argmin(1).int())
    check(npu, "ArgMaxWithValue", [X], (X.argmax(1).int(), X.amax(1)), dimension=1)
    check(npu, "ArgMinWithValue", [X], (X.argmin(1).int(), X.amin(1)), dimension=1)
    check(npu, "TensorEqual", [X, GRAD], torch.tensor([False]))
    check(npu, "Cumsum", [X, 1], X.cumsum(1))
    check(npu, "Sort", [X], (X.sort(1).values, X.argsort(1).int()), axis=1)
    check(npu, "SortV2", [X], X.sort(descending=True).values, descending=True)
    check(npu, "TopKV2", [X, [2]], (X.topk(2).values, X.topk(2).indices.int()))
    check(npu, "SoftmaxV2", [X], X.softmax(1), axes=[1])
    check(npu, "LogSoftmaxV2", [X], X.log_softmax(-1))
    check(npu, "SoftmaxGrad", [X.softmax(1), GRAD], gradients(lambda x: x.softmax(1), [X], GRAD), axes=[1])
    check(npu, "LogSoftmaxGrad", [GRAD, X.log_softmax(1)], gradients(lambda x: x.log_softmax(1), [X], GRAD), axis=[1])

    x, labels, target, weight = X[0], GRAD[0].softmax(1), torch.tensor([4, 0, 2, 2]), Z.abs()
    wanted = functional.cross_entropy(x, labels, reduction="none"), x.softmax(1) - labels
    check(npu, "SoftmaxCrossEntropyWithLogits", [x, labels], wanted)
    total, one = weight[target].sum(), torch.tensor(1.0)
    check(npu, "NLLLoss", [x, target, weight], (functional.nll_loss(x, target, weight), total))
    wanted = gradients(lambda x: functional.nll_loss(x, target, weight), [x], one)
    check(npu, "NLLLossGrad", [x, one, target, weight, total], wanted)


def test_matrix_products(npu):
    for version in ("", "V2"):
        check(npu, f"MatMul{version}", [X[0], X[1], Z], X[0].T @ X[1] + Z, transpose_x1=True)
        check(npu, f"BatchMatMul{version}", [X, GRAD, Y[:, 0]], X @ GRAD.mT + Y[:, 0], adj_x2=True)
    check(npu, "BiasAddGrad", [X], X.sum([0, 2]), data_format="NCHW")


@pytest.mark.parametrize(("axes", "format"), [(2, "NCHW"), (3, "NCDHW")])
def test_convolutions(npu, axes, format):
    strides, padding, dilations = [2, 1, 1][:axes], [1, 0, 2][:axes], [1, 2, 1][:axes]
    geometry = {"strides": [1, 1, *strides], "dilations": [1, 1, *dilations], "groups": 2, "data_format": format}
    geometry["pads"] = [side for side in padding for _ in range(2)]
    x, weight, bias = random(2, 4, *[7] * axes), random(6, 2, *[3] * axes), random(6)

    def convolve(x, weight):
        return torch.convolution(x, weight, bias, strides, padding, dilations, False, [0] * axes, 2)

    y = convolve(x, weight)
    of_x, of_weight = gradients(convolve, [x, weight], y)
    check(npu, f"Conv{axes}D", [x, weight, bias], y, 1e-4, **geometry)
    check(npu, f"Conv{axes}DTranspose", [x.shape, y, weight], of_x, 1e-4, **geometry)
    check(npu, f"Conv{axes}DBackpropInput", [x.shape, weight, y], of_x, 1e-4, **geometry)
    check(npu, f"Conv{axes}DBackpropFilter", [x, weight.shape, y], of_weight, 1e-3, **geometry)


def test_optimisers(npu):
    m, v = GRAD / 3, X.square()
    mean, square = 0.9 * m + 0.1 * GRAD, 0.99 * v + 0.01 * GRAD.square()
    stepped = X - 0.1 * (1 - 0.25) ** 0.5 / (1 - 0.5) * mean / (square.sqrt() + 1e-8)
    check(npu, "ApplyAdamD", [X, m, v, 0.5, 0.25, 0.1, 0.9, 0.99, 1e-8, GRAD], (stepped, mean, square))
    stepped = X * (1 - 0.1 * 0.2) - 0.1 / (1 - 0.5 * 0.9) * mean / ((square / (1 - 0.25 * 0.99)).sqrt() + 1e-8)
    check(npu, "ApplyAdamW", [X, m, v, 0.5, 0.25, 0.1, 0.2, 0.9, 0.99, 1e-8, GRAD, None], (stepped, mean, square))
    stepped = X - 0.1 * (mean / (square.sqrt() + 1e-8) + 0.2 * X)
    check(npu, "ApplyAdamV2", [X, m, v, 0.1, 0.9, 0.99, 1e-8, 4 * GRAD, 0.5, 2.0, 0.2], (stepped, mean, square))


def test_dropout(npu):
    ones, out = torch.ones(4096), torch.empty(4096)
    bits, first, second = (torch.empty(size, dtype=torch.uint8) for size in (512, 4096, 4096))
    aclop.run(npu, "StatelessDropOutGenMask", [[4096], 0.25, 7, 0, [0, 12]], [bits])
    aclop.run(npu, "DropOutDoMask", [ones, bits, 0.25], [out])
    assert (out.unique().tolist(), out.mean().item()) == ([0, 4], pytest.approx(1, abs=0.1))
    for mask in (first, second):
        aclop.run(npu, "DropOutGenMaskV3", [[4096], 0.25], [mask], seed=2)
        assert mask.float().mean().item() == pytest.approx(0.25, abs=0.03)
    assert not torch.equal(first, second)

    kept, weights = first[:60].view(X.shape) * 4, (X + 2 * GRAD).softmax(-1)
    check(npu, "DropOutDoMaskV3", [X, first, 0.25], X * kept)
    options = {"alpha": 2.0, "input_keep_prob": 0.25}
    check(npu, "AxpyWithSoftmaxAndDropOutDoMask", [X, GRAD, first], (weights, weights * kept), **options)
    wanted = gradients(lambda y: (X + 2 * y).softmax(-1) * kept, [GRAD], X)
    check(npu, "DropoutWithMulsAndSoftmaxGrad", [X, first, weights], wanted, **options)


def test_signs(npu):
    x = torch.tensor([0.0, -1, 2, -3, -4, -5, -6, 7, -8, 9])
    packed = torch.tensor([0b10000101, 0b10], dtype=torch.uint8)
    check(npu, "SignBitsPack", [x], packed)
    check(npu, "SignBitsUnpack", [packed], functional.pad((x + 0.5).sign(), [0, 6], value=-1).view(2, 8))
    check(npu, "NPUAllocFloatStatus", [], torch.zeros(8))


def test_layer_norm(npu):
    weight, bias = random(4, 5), random(4, 5)
    wanted = torch.native_layer_norm(X, [4, 5], weight, bias, 0.01)
    check(npu, "LayerNormV3", [X, weight, bias], tuple(wanted), begin_norm_axis=1, begin_params_axis=-2, epsilon=0.01)


def test_a_value_that_decides_the_shape_may_be_on_the_device(npu):
    check(npu, "Transpose", [Y, torch.tensor([1, 0])], Y.T)


def test_refusals(npu):
    with refused("the operator type Nonesuch is not implemented", NOT_IMPLEMENTED):
        check(npu, "Nonesuch", [X], X)
    with refused("Add: input 1 is missing"):
        check(npu, "Add", [X], X)
    with refused(r"output 0 has the shape \[5\], not \[3, 4, 5\]"):
        check(npu, "Abs", [X], Z)
    with refused("the attribute concat_dim is missing"):
        check(npu, "ConcatD", [X], X)
    with refused("the attribute diagonal has the wrong type"):
        check(npu, "Tril", [X], X, diagonal=1.0)
    with refused("does not fit input 0"):
        check(npu, "AsStrided", [Z, [5], [2], 0], Z)
    with refused("has no 5 elements from 1"):
        check(npu, "Slice", [Z, [1], [5]], Z)
    with refused("does not fit its 20 bytes"):
        aclop.run(npu, "Abs", [Z.expand(2, 5)], [torch.ones(2, 5)])
