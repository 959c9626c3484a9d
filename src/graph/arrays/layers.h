// The layers of neural networks, on traced values. Images are [count, channels, one to three lengths].
#pragma once

#include "graph/arrays/arrays.h"
#include "primitives/pool.h"

namespace uncanny::graph {

// How windows slide, with an entry for each of an image's dimensions. An empty list takes the usual values.
struct Sliding {
  // Fills in the empty lists, and checks them all.
  void complete(const Value& images);
  // So that there is a window for each stride. An odd element goes at the end, unless `at_start`.
  void pad_to_same(const Value& images, bool at_start = false);
  int64_t span(size_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }

  static Sliding read(const AttributeReader& attributes);
  Attributes written() const;
  prim::Windows windows() const;

  List sizes = {}, strides = {}, dilations = {};
  List pads = {};  // before and after, for each dimension in turn
  bool rounds_up = false;
};

// The weights are [outputs, inputs / groups, sizes], and the bias may be absent. The sizes are taken from the weights.
Value convolve(const Value& x, const Value& weights, const Value& bias, Sliding sliding, int64_t groups);
// Here they are [inputs, outputs / groups, sizes]. A negative padding at the end adds outputs.
Value convolve_transposed(const Value& x, const Value& weights, const Value& bias, Sliding sliding, int64_t groups);

Value pool(const Value& x, prim::Pool::Kind kind, Sliding sliding, int64_t divisor = 0);
// Where each maximum is in its plane, as INT32.
Value places_of_maxima(const Value& x, Sliding sliding);

// Any of the four may be absent, and may be of another dtype.
Value batch_norm(const Value& x, const Value& scale, const Value& shift, const Value& mean, const Value& variance,
                 double epsilon, int64_t axis = 1);
// Over the axes from `first` on. The scale and the shift broadcast, and may be absent.
Value layer_norm(const Value& x, int64_t first, const Value& scale, const Value& shift, double epsilon);
Value rms_norm(const Value& x, int64_t first, const Value& scale, double epsilon);
Value group_norm(const Value& x, int64_t groups, const Value& scale, const Value& shift, double epsilon);
// In FLOAT at least, with the axes kept.
struct Moments {
  Value mean, variance;
};
Moments moments(const Value& x, const List& axes);
// x / (bias + alpha * the sum of the squares of the channels from `before` it to `after` it)^beta.
Value response_norm(const Value& x, int64_t before, int64_t after, double bias, double alpha, double beta);

// The operands are [batch, heads, length, width], and consecutive heads may share keys. The bias may be absent.
Value attend(const Value& query, const Value& key, const Value& value, const Value& bias, double scale);

// As ONNX's Resize, along one axis.
struct Resizing {
  enum class Mode : uint8_t { nearest, linear, cubic };
  enum class Centres : uint8_t { half_pixel, symmetric, pytorch, corners, asymmetric, tf_nearest, cropped };
  enum class Rounding : uint8_t { half_down, half_up, down, up };

  struct Axis {
    int64_t axis, length;
    double scale;
    double from = 0, to = 1;  // of a crop
  };

  Mode mode = Mode::nearest;
  Centres centres = Centres::half_pixel;
  Rounding rounding = Rounding::half_down;
  double cubic_slope = -0.75, outside = 0;
  bool excludes_outside = false, smooths = false;
};
Value resize(const Value& x, const Resizing& resizing, const std::vector<Resizing::Axis>& axes);

}  // namespace uncanny::graph
