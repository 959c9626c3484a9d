"""A Caffe network against OpenCV's dnn."""

import cv2
import numpy as np
from compiled import Model

# Each layer's name, type, bottoms, top and parameters, and the shapes of its weights.
LAYERS = [
    (
        "conv",
        "Convolution",
        "data",
        "a",
        "convolution_param { num_output: 8 kernel_size: 3 pad: 1 stride: 2 }",
        [(8, 3, 3, 3), (8,)],
    ),
    ("norm", "BatchNorm", "a", "a", "", [(8,), (8,), (1,)]),
    ("scale", "Scale", "a", "a", "scale_param { bias_term: true }", [(8,), (8,)]),
    ("relu", "ReLU", "a", "a", "relu_param { negative_slope: 0.1 }", []),
    ("lrn", "LRN", "a", "b", "lrn_param { local_size: 3 alpha: 0.1 }", []),
    (
        "groups",
        "Convolution",
        "b",
        "c",
        "convolution_param { num_output: 8 kernel_size: 1 group: 2 bias_term: false }",
        [(8, 4, 1, 1)],
    ),
    ("sum", "Eltwise", "b c", "d", "", []),
    ("max", "Pooling", "d", "e", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }", []),
    ("mean", "Pooling", "e", "f", "pooling_param { pool: AVE kernel_size: 3 pad: 1 }", []),
    ("join", "Concat", "e f", "g", "", []),
    ("dense", "InnerProduct", "g", "h", "inner_product_param { num_output: 10 }", [(10, 400), (10,)]),
    ("drop", "Dropout", "h", "h", "", []),
    ("prob", "Softmax", "h", "prob", "", []),
]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, contents):
    return varint(number << 3 | 2) + varint(len(contents)) + contents


def network(random):
    text, weights = 'input: "data" input_shape { dim: 2 dim: 3 dim: 20 dim: 20 }\n', b""
    for name, kind, bottoms, top, parameters, shapes in LAYERS:
        links = "".join(f'bottom: "{bottom}" ' for bottom in bottoms.split())
        text += f'layer {{ name: "{name}" type: "{kind}" {links} top: "{top}" {parameters} }}\n'
        layer = field(1, name.encode()) + field(2, kind.encode())
        for shape in shapes:
            values = random.uniform(0.5, 1, shape) if len(shape) == 1 else random.normal(0, 0.1, shape)
            layer += field(7, field(7, field(1, b"".join(map(varint, shape)))) + field(5, values.astype("f").tobytes()))
        weights += field(100, layer)
    return text, weights


def test_network(acl, tmp_path, random):
    text, weights = network(random)
    files = tmp_path / "net.prototxt", tmp_path / "net.caffemodel"
    files[0].write_text(text)
    files[1].write_bytes(weights)
    x = random.normal(size=(2, 3, 20, 20)).astype("f")
    peer = cv2.dnn.readNetFromCaffe(*map(str, files))
    peer.setInput(x)
    with Model(acl, acl.atc(files[0], 0, weight=files[1])) as model:
        np.testing.assert_allclose(model.run(x)[0].reshape(2, 10), peer.forward(), rtol=1e-4)
