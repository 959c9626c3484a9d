"""DVPP's channel interface, against OpenCV and Pillow."""

import ctypes
import io
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from compiled import Handle, RefusedError
from images import photograph
from PIL import Image, ImageOps

GREY, NV12, NV21, YUV444, YUYV, RGB, BGR, ARGB, RGBA = 0, 1, 2, 5, 7, 12, 13, 14, 16


def made(acl, family, kind, **fields):
    handle = acl.value(Handle, f"acl{family}Create{kind}")
    for name, value in fields.items():
        getattr(acl, f"acl{family}Set{kind}{name}")(handle, value)
    return handle


@pytest.fixture
def channel(acl):
    handle = made(acl, "dvpp", "ChannelDesc")
    acl.acldvppCreateChannel(handle)
    return handle


def picture(acl, rows, layout, width, height):
    """`rows` are the bytes, with no padding below the first plane."""
    sizes = {"Width": width, "Height": height, "WidthStride": rows.shape[1], "HeightStride": height}
    return made(acl, "dvpp", "PicDesc", Data=acl.upload(rows), Size=rows.size, Format=layout, **sizes)


def field(acl, handle, name):
    return acl.value(Handle if name == "Data" else ctypes.c_uint32, f"acldvppGetPicDesc{name}", handle)


def rows_of(acl, handle):
    acl.aclrtSynchronizeStream(None)
    return acl.download(field(acl, handle, "Data"), [field(acl, handle, "Size")], np.uint8).reshape(
        -1, field(acl, handle, "WidthStride")
    )


def encoded(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def decoded(acl, channel, kind, file, layout):
    size = ctypes.c_uint32()
    getattr(acl, f"acldvpp{kind}PredictDecSize")(file, len(file), layout, ctypes.byref(size))
    out = made(acl, "dvpp", "PicDesc", Data=acl.allocate(size.value), Size=size, Format=layout)
    getattr(acl, f"acldvpp{kind}DecodeAsync")(channel, acl.upload(np.frombuffer(file, np.uint8)), len(file), out, None)
    return rows_of(acl, out), *(field(acl, out, name) for name in ("Width", "Height", "HeightStride"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "sampling"), [("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 0)])
def test_jpegd(acl, channel, mode, sampling, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    size = (45, 71) if sampling == 0 else (46, 70)
    file = encoded(Image.fromarray(photograph(*size)).convert(mode), subsampling=sampling, exif=exif)
    image = Image.open(io.BytesIO(file))
    image.draft("YCbCr", None)
    want = np.asarray(ImageOps.exif_transpose(image).convert("YCbCr"))
    rows, width, height, stride = decoded(acl, channel, "Jpeg", file, NV12)
    assert (height, width, stride % 16, rows.shape[1] % 64) == (len(want) & -2, want.shape[1] & -2, 0, 0)
    np.testing.assert_array_equal(rows[:height, :width], want[:height, :width, 0])
    colours = want[:height, :width, 1:].reshape(height // 2, 2, width // 2, 2, 2).mean((1, 3))
    np.testing.assert_allclose(rows[stride : stride + height // 2, :width].reshape(colours.shape), colours, atol=4)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_pngd(acl, channel, mode):
    image = Image.fromarray(photograph(41, 53)).convert(mode)
    for layout, name in ((RGB, "RGB"), (RGBA, "RGBA")):
        rows = decoded(acl, channel, "Png", encoded(image, "PNG"), layout)[0]
        np.testing.assert_array_equal(rows[:41, : 53 * len(name)], np.asarray(image.convert(name)).reshape(41, -1))


def test_files_that_are_refused(acl, channel):
    image = Image.fromarray(photograph(64, 64))
    for kind, file, status, cause in [
        ("Jpeg", encoded(image, progressive=True), 148052, "progressive"),
        ("Jpeg", encoded(image.crop((0, 0, 31, 40))), 100000, "31x40"),
        ("Jpeg", b"no picture", 100000, "damaged"),
        ("Png", encoded(image, "PNG")[:-500], 161002, "ends too soon"),
        ("Png", encoded(Image.new("1", (5000, 40)), "PNG"), 100000, "5000x40"),
    ]:
        with pytest.raises(RefusedError, match=cause) as caught:
            decoded(acl, channel, kind, file, NV12 if kind == "Jpeg" else RGB)
        assert caught.value.status == status


def planes(rows):
    return rows[: len(rows) // 3 * 2], rows[len(rows) // 3 * 2 :].reshape(len(rows) // 3, -1, 2)


@pytest.mark.parametrize("layout", [NV12, NV21])
def test_crop_resize_and_paste(acl, channel, random, layout):
    x = random.integers(0, 256, (90, 96), np.uint8)
    out = picture(acl, np.full((60, 64), 7, np.uint8), layout, 64, 40)
    areas = [acl.value(Handle, "acldvppCreateRoiConfig", *sides) for sides in ((4, 83, 2, 51), (16, 45, 6, 37))]
    acl.acldvppVpcCropAndPasteAsync(channel, picture(acl, x, NV12, 90, 60), out, *areas, None)
    for got, plane, step in zip(planes(rows_of(acl, out)), planes(x), (1, 2), strict=True):
        want = np.full_like(got, 7)
        small = cv2.resize(plane[2 // step : 52 // step, 4 // step : 84 // step], (30 // step, 32 // step))
        want[6 // step : 38 // step, 16 // step : 46 // step] = (
            small[..., ::-1] if (layout, step) == (NV21, 2) else small
        )
        np.testing.assert_allclose(got, want, atol=1)


@pytest.mark.parametrize("width", [32, 208])
def test_colours(acl, channel, width):
    rgb = photograph(20, width)
    yuv = np.asarray(Image.fromarray(rgb).convert("YCbCr"))
    forms = {
        RGB: rgb.reshape(20, -1),
        BGR: rgb[..., ::-1].reshape(20, -1),
        ARGB: np.dstack([np.full((20, width), 255, np.uint8), rgb]).reshape(20, -1),
        YUV444: np.vstack([yuv[..., 0], yuv[..., 1:].reshape(40, width)]),
    }
    pairs = yuv[..., 1:].reshape(20, -1, 2, 2).mean(2).reshape(20, width)
    fewer = {GREY: yuv[..., 0], YUYV: np.dstack([yuv[..., 0], pairs]).reshape(20, -1)}
    fewer[NV21] = np.vstack([yuv[..., 0], pairs.reshape(10, 2, -1, 2).mean(1)[..., ::-1].reshape(10, -1)])
    for source, x in forms.items():
        for target, want in (forms | fewer).items():
            out = picture(acl, np.zeros(want.shape, np.uint8), target, width, 20)
            acl.acldvppVpcConvertColorAsync(channel, picture(acl, x, source, width, 20), out, None)
            np.testing.assert_allclose(rows_of(acl, out), want, atol=3, err_msg=f"{source} to {target}")


def test_420_to_rgb_as_opencv(acl, channel, random):
    x, narrow = random.integers(16, 236, (30, 272), np.uint8), ctypes.c_uint32(1)
    acl.acldvppSetChannelDescParam(channel, 0, ctypes.c_size_t(4), ctypes.byref(narrow))
    out = picture(acl, np.zeros((20, 272 * 3), np.uint8), BGR, 272, 20)
    acl.acldvppVpcConvertColorAsync(channel, picture(acl, x, NV12, 272, 20), out, None)
    np.testing.assert_allclose(rows_of(acl, out), cv2.cvtColor(x, cv2.COLOR_YUV2BGR_NV12).reshape(20, -1), atol=1)


def test_border_and_pyramid(acl, channel, random):
    x = random.integers(0, 256, (20, 32), np.uint8)
    for number, border in enumerate(
        [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_REFLECT_101]
    ):
        out = picture(acl, np.zeros((26, 48), np.uint8), GREY, 48, 26)
        config = made(acl, "dvpp", "BorderConfig", BorderType=number, Top=2, Bottom=4, Left=6, Right=10)
        acl.acldvppSetBorderConfigValue(config, 0, ctypes.c_double(9))
        acl.acldvppVpcMakeBorderAsync(channel, picture(acl, x, GREY, 32, 20), out, config, None)
        np.testing.assert_array_equal(rows_of(acl, out), cv2.copyMakeBorder(x, 2, 4, 6, 10, border, value=9))
    out = picture(acl, np.zeros((10, 16), np.uint8), GREY, 16, 10)
    acl.acldvppVpcPyrDownAsync(channel, picture(acl, x, GREY, 32, 20), out, None, None)
    np.testing.assert_array_equal(rows_of(acl, out), cv2.pyrDown(x))


def test_batch_of_crops(acl, channel, random):
    x = random.integers(0, 256, (2, 20, 32), np.uint8)
    batches = [acl.value(Handle, "acldvppCreateBatchPicDesc", count) for count in (2, 3)]
    for batch, arrays in zip(batches, (x, np.zeros((3, 8, 16), np.uint8)), strict=True):
        for index, rows in enumerate(arrays):
            model, member = (
                picture(acl, rows, GREY, *rows.shape[::-1]),
                acl.value(Handle, "acldvppGetPicDesc", batch, index),
            )
            for name in ("Data", "Size", "Width", "Height", "WidthStride", "HeightStride"):
                getattr(acl, f"acldvppSetPicDesc{name}")(member, field(acl, model, name))
    areas = (Handle * 3)(*(acl.value(Handle, "acldvppCreateRoiConfig", i, i + 15, 2 * i, 2 * i + 7) for i in range(3)))
    acl.acldvppVpcBatchCropAsync(channel, batches[0], (ctypes.c_uint32 * 2)(1, 2), 2, batches[1], areas, None)
    for i, source in enumerate((0, 1, 1)):
        got = rows_of(acl, acl.value(Handle, "acldvppGetPicDesc", batches[1], i))
        np.testing.assert_array_equal(got, x[source, 2 * i : 2 * i + 8, i : i + 16])


def test_a_buffer_that_is_too_small_is_refused(acl, channel):
    rows = np.zeros((20, 32), np.uint8)
    with pytest.raises(RefusedError, match=r"100000.*the output has the size 640; its strides need 960"):
        acl.acldvppVpcConvertColorAsync(
            channel, picture(acl, rows, GREY, 32, 20), picture(acl, rows, NV12, 32, 20), None
        )


def test_strides_of_the_chip(acl, channel):
    source, target = (picture(acl, np.zeros((20, 24), np.uint8), GREY, 24, 20) for _ in range(2))
    status = acl.value(ctypes.c_int, "acldvppVpcConvertColorAsync", channel, source, target, None)
    is_310p = acl.value(ctypes.c_char_p, "aclrtGetSocName").startswith(b"Ascend310P")
    assert status == (100000 if is_310p else 0)


def nv12(rgb):
    yuv = np.asarray(Image.fromarray(rgb).convert("YCbCr"))
    return np.vstack([yuv[..., 0], yuv[::2, ::2, 1:].reshape(len(rgb) // 2, -1)])


def test_jpege(acl, channel):
    rgb = photograph(48, 64)
    source, config = picture(acl, nv12(rgb), NV12, 64, 48), made(acl, "dvpp", "JpegeConfig", Level=98)
    size = ctypes.c_uint32()
    acl.acldvppJpegPredictEncSize(source, config, ctypes.byref(size))
    data = acl.allocate(size.value)
    acl.acldvppJpegEncodeAsync(channel, source, data, ctypes.byref(size), config, None)
    acl.aclrtSynchronizeStream(None)
    got = np.asarray(Image.open(io.BytesIO(acl.download(data, [size.value], np.uint8))))
    assert np.abs(got.astype(int) - rgb).mean() < 5


@contextmanager
def video_channel(acl, family, callback, **fields):
    done = threading.Event()

    def serve():
        acl.aclrtSetDevice(0)
        while not done.is_set():
            acl.value(ctypes.c_int, "aclrtProcessReport", 20)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        function = ctypes.CFUNCTYPE(None, Handle, Handle, Handle)(lambda *given: callback(*map(Handle, given)))
        handle = made(acl, family, "ChannelDesc", ThreadId=ctypes.c_uint64(thread.ident), Callback=function, **fields)
        getattr(acl, f"acl{family}CreateChannel")(handle)
        yield handle
        getattr(acl, f"acl{family}DestroyChannel")(handle)
    finally:
        done.set()
        thread.join()


def test_video_there_and_back(acl, tmp_path):
    frames = [nv12(np.roll(photograph(128, 160), 2 * i, 1)) for i in range(6)]
    packets, results = [], []

    def keep_packet(_source, packet, _):
        size = acl.value(ctypes.c_uint32, "acldvppGetStreamDescSize", packet)
        packets.append(acl.download(acl.value(Handle, "acldvppGetStreamDescData", packet), [size], np.uint8))

    with video_channel(acl, "venc", keep_packet, EnType=2, PicWidth=160, PicHeight=128, KeyFrameInterval=4) as encoder:
        for rows in frames:
            acl.aclvencSendFrame(
                encoder, picture(acl, rows, NV12, 160, 128), None, made(acl, "venc", "FrameConfig"), None
            )
    (tmp_path / "clip.h264").write_bytes(b"".join(map(bytes, packets)))
    reader = cv2.VideoCapture(str(tmp_path / "clip.h264"))
    assert [reader.read()[0] for _ in range(7)] == [True] * 6 + [False]

    with video_channel(acl, "vdec", lambda _packet, out, _: results.append(out), EnType=2) as decoder:
        for data in [*packets, np.full(100, 7, np.uint8)]:
            packet = made(acl, "dvpp", "StreamDesc", Data=acl.upload(data), Size=data.size)
            out = made(acl, "dvpp", "PicDesc", Data=acl.allocate(frames[0].size), Size=frames[0].size)
            acl.aclvdecSendFrame(decoder, packet, out, None, None)
    whole = [out for out in results if field(acl, out, "RetCode") == 0]
    assert len(results) == 7
    for out, rows in zip(whole, frames, strict=True):
        assert np.abs(rows_of(acl, out).astype(int) - rows).mean() < 4
