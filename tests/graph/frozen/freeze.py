"""Writes cnn.pb, and TensorFlow's answer for it. It needs TensorFlow, so its results are kept."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

tf.keras.utils.set_random_seed(0)
layers = tf.keras.layers
image = tf.keras.Input((19, 22, 3))
x = layers.Conv2D(8, 3, 2, "same")(image)
x = layers.ReLU(6)(layers.BatchNormalization(beta_initializer="normal", moving_mean_initializer="normal")(x))
x = x + layers.DepthwiseConv2D(3, padding="same", activation="swish", bias_initializer="normal")(x)
x = layers.MaxPool2D(3, 2, "same")(layers.ZeroPadding2D(((0, 1), (2, 0)))(x))
x = layers.Concatenate()([layers.AveragePooling2D(2, 1, "same")(x), layers.Conv2D(4, 3, 1, "same", dilation_rate=2)(x)])
x = layers.Conv2DTranspose(6, 3, 2, "same", activation="tanh")(x)
x = layers.Concatenate()([layers.GlobalAveragePooling2D()(x), layers.Flatten()(layers.MaxPool2D(4)(x))])
model = tf.keras.Model(image, layers.Dense(10, activation="softmax")(x))

given = np.random.default_rng(0).normal(size=(2, 19, 22, 3)).astype("f")
traced = tf.function(model).get_concrete_function(tf.TensorSpec((None, 19, 22, 3), name="x"))
folder = Path(__file__).parent
(folder / "cnn.pb").write_bytes(convert_variables_to_constants_v2(traced).graph.as_graph_def().SerializeToString())
np.savez(folder / "cnn.npz", x=given, y=model(given))
