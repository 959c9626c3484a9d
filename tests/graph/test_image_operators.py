"""The acldvpp operators, against OpenCV, NumPy and Pillow."""

import colorsys
import ctypes
import io

import cv2
import numpy as np
import pytest
from compiled import RefusedError
from images import NCHW, ND, NHWC, Operators, photograph
from PIL import Image

GREY = np.array([0.2989, 0.587, 0.114])
AFFINE, PERSPECTIVE = [0.9, 0.2, -3.0, -0.1, 1.1, 2.5], [0.9, 0.2, -3.0, -0.1, 1.1, 2.5, 0.001, 0.002, 1.0]
FILL = [10.0, 20.0, 30.0]


def blend(x, other, factor):
    return np.clip(factor * x + (1 - factor) * other, 0, 255 if x.max() > 1 else 1)


def shifted_hue(x, shift):
    def pixel(rgb):
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((hue + shift) % 1, saturation, value)

    return np.apply_along_axis(pixel, -1, x)


def warped(x, matrix, mode="edge"):
    """Bilinear in FLOAT64, since OpenCV rounds places to a 32nd."""
    rows, columns = np.indices(x.shape[:2])
    u, v, w = np.tensordot(np.linalg.inv(np.reshape([*matrix, 0, 0, 1][:9], (3, 3))), [columns, rows, rows * 0 + 1], 1)
    framed = np.pad(x - FILL, ((1, 2), (1, 2), (0, 0)), mode) + FILL
    (down, top), (across, left) = (
        np.modf(np.clip(v / w + 1, 0, len(x) + 1)),
        np.modf(np.clip(u / w + 1, 0, x.shape[1] + 1)),
    )
    corners = [(i, j, (down if i else 1 - down) * (across if j else 1 - across)) for i in (0, 1) for j in (0, 1)]
    return sum(framed[top.astype(int) + i, left.astype(int) + j] * share[..., None] for i, j, share in corners)


def padded(x, mode):
    return np.pad(x, ((2, 4), (1, 3), (0, 0)), mode)


def white(x):
    return 255 if x.max() > 1 else 1


CASES = [
    ("AdjustBrightness", [1.3], lambda x: blend(x, 0, 1.3)),
    ("AdjustContrast", [0.6], lambda x: blend(x, (x @ GREY).mean(), 0.6)),
    ("AdjustSaturation", [1.4], lambda x: blend(x, (x @ GREY)[..., None], 1.4)),
    ("AdjustHue", [-0.3], lambda x: shifted_hue(x, -0.3)),
    ("Crop", [3, 5, 11, 7], lambda x: x[3:14, 5:12]),
    ("CropAndResize", [3, 5, 11, 7, [20, 9], 0], lambda x: cv2.resize(x[3:14, 5:12], (9, 20))),
    ("GaussianBlur", [[5, 3], [1.5, 0.8], 2], lambda x: cv2.GaussianBlur(x, (5, 3), 1.5, sigmaY=0.8)),
    ("HorizontalFlip", [], lambda x: x[:, ::-1]),
    ("VerticalFlip", [], lambda x: x[::-1]),
    ("Invert", [], lambda x: white(x) - x),
    ("Pad", [[1, 2, 3, 4], 0, FILL], lambda x: padded(x - FILL, "constant") + FILL),
    *[
        ("Pad", [[1, 2, 3, 4], i, None], lambda x, m=m: padded(x, m))
        for i, m in enumerate(["edge", "reflect", "symmetric"], 1)
    ],
    ("Resize", [0], lambda x: cv2.resize(x, (83, 9))),
    ("Resize", [0], lambda x: cv2.resize(x, (6, 70))),
    ("Resize", [1], lambda x: cv2.resize(x, (16, 64), interpolation=cv2.INTER_NEAREST)),
    ("Resize", [2], lambda x: cv2.resize(x, (50, 13), interpolation=cv2.INTER_CUBIC)),
    ("RgbToGrayscale", [1], lambda x: (x @ GREY)[..., None]),
    ("Rotate", [90.0, 0, True, None, 1, None], np.rot90),
    (
        "Rotate",
        [30.0, 0, False, [9, 4], 0, FILL],
        lambda x: warped(x, cv2.getRotationMatrix2D((8.5, 3.5), 30, 1).flat, "constant"),
    ),
    ("Solarize", [[0.5, 130.0]], lambda x: np.where((x >= 0.5) & (x <= 130), white(x) - x, x)),
    ("WarpAffine", [[1.0, 0, 2.2, 0, 1, -0.9], 1, 1, None], lambda x: warped(x, [1, 0, 2, 0, 1, -1])),
    ("WarpAffine", [AFFINE, 0, 0, FILL], lambda x: warped(x, AFFINE, "constant")),
    ("WarpPerspective", [PERSPECTIVE, 0, 1, None], lambda x: warped(x, PERSPECTIVE)),
]


def applied(acl, name, images, arguments, like, layout=NHWC):
    order = (0, 3, 1, 2) if layout == NCHW else (0, 1, 2, 3)
    with Operators(acl) as operators:
        out = operators.tensor(np.zeros_like(like).transpose(order), layout)
        source = operators.tensor(images.transpose(order), layout) if images.ndim == 4 else operators.tensor(images, ND)
        operators.caller(name, source, *arguments, out)()
        return operators.read(out).transpose(np.argsort(order))


@pytest.mark.parametrize("layout", [NHWC, NCHW])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(("name", "arguments", "answer"), CASES, ids=[case[0] for case in CASES])
def test_operator(acl, random, name, arguments, answer, dtype, layout):
    x = (random.random((2, *random.integers(15, 40, 2), 3)) * (256 if dtype == np.uint8 else 1)).astype(dtype)
    want = np.stack([answer(image.astype(np.float64)) for image in x])
    want = want.clip(0, 255) if dtype == np.uint8 else want
    got = applied(acl, name, x, arguments, want.astype(dtype), layout)
    # Those that torchvision truncates may do so twice.
    is_truncated = name.startswith(("Adjust", "Rgb"))
    np.testing.assert_allclose(got, want, atol=(1.41 if is_truncated else 0.51) if dtype == np.uint8 else 5e-4)


@pytest.mark.parametrize("layout", [NHWC, NCHW])
def test_operators_of_bytes(acl, random, layout):
    x = random.integers(0, 256, (2, 17, 23, 3), np.uint8)
    for name, arguments, want in [
        ("Normalize", [FILL, [2.0, 4.0, 5.0]], ((x - FILL) / [2, 4, 5]).astype(np.float32)),
        ("ImgToTensor", [], x / np.float32(255)),
        ("Posterize", [3], x & 0xE0),
    ]:
        np.testing.assert_allclose(applied(acl, name, x, arguments, want, layout), want, atol=1e-5)


def saved(image, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(image).convert(mode).save(file, "JPEG", **options)
    return np.frombuffer(file.getvalue(), np.uint8)


@pytest.mark.parametrize("size", [(33, 47), (375, 501), (1000, 90)])
@pytest.mark.parametrize(
    "options", [{"subsampling": i} for i in range(3)] + [{"mode": "L"}, {"restart_marker_rows": 1}]
)
def test_decoding_gives_pillows_pixels(acl, size, options):
    file = saved(photograph(*size), **options)
    want = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))[None]
    np.testing.assert_array_equal(applied(acl, "DecodeJpeg", file, [3, True], want, NCHW), want)


def test_decoding_in_bands(acl, random):
    for seed in range(60):
        size, noise = random.integers(260, 500, 2), random.choice([0, 3, 255])
        image = photograph(*size, seed) // random.choice([1, 64]) + random.integers(0, noise + 1, (*size, 3))
        options = {"quality": int(random.choice([5, 50, 90, 100])), "optimize": seed % 2, "subsampling": seed % 3}
        options["optimize"] &= options["quality"] < 90  # Pillow's buffer is too small for more
        file = saved(image.astype(np.uint8), random.choice(["RGB", "RGB", "L"]), **options)
        want = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))[None]
        np.testing.assert_array_equal(applied(acl, "DecodeJpeg", file, [3, True], want), want, str(seed))


def test_encoding_shortens_its_output(acl):
    image = photograph(50, 70)
    with Operators(acl) as operators:
        out = operators.tensor(np.zeros(1 << 16, np.uint8), ND)
        operators.caller("EncodeJpeg", operators.tensor(image[None]), 80, out)()
        lengths, rank = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
        acl.aclGetViewShape(out.handle, ctypes.byref(lengths), ctypes.byref(rank))
        file = operators.read(out)[: lengths[0]]
    assert bytes(file[-2:]) == b"\xff\xd9"
    np.testing.assert_array_equal(*(np.asarray(Image.open(io.BytesIO(f))) for f in (file, saved(image, quality=80))))


def test_refusals(acl):
    image = photograph(64, 64)
    huge = saved(image).tobytes().replace(b"\x08\x00\x40\x00\x40", b"\x08\xfd\xe8\xfd\xe8")
    for name, x, arguments, status, cause in [
        ("DecodeJpeg", saved(image, progressive=True), [3, True], 148052, "progressive"),
        ("DecodeJpeg", saved(image, "CMYK"), [3, True], 148052, "CMYK"),
        ("DecodeJpeg", saved(image)[:-300], [3, False], 161002, "Premature end"),
        ("DecodeJpeg", np.frombuffer(huge, np.uint8), [3, True], 161002, "65000x65000"),
        ("DecodeJpeg", saved(image[:40]), [3, True], 161002, "is 64x40"),
        ("Crop", image[None], [1, 0, 64, 64], 106002, "not within"),
        ("WarpAffine", image[None], [[0.0] * 6, 0, 0, None], 106002, "no inverse"),
        ("Normalize", image[None], [None, None], 106001, "null"),
    ]:
        with pytest.raises(RefusedError, match=cause) as caught:
            applied(acl, name, x, arguments, image[None])
        assert caught.value.status == status
