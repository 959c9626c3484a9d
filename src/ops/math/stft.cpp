// The short-time Fourier transform, as a product of the frames with a matrix of waves.
#include <cmath>
#include <numbers>

#include "ops/complex.h"
#include "ops/declared/matmul/matmul.h"
#include "ops/places.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

// With a last dimension for the real and the imaginary part. It has a length of 1 for real numbers.
Tensor in_parts(const Tensor& tensor) {
  if (!kComplex.has(tensor.dtype)) return tensor.unsqueezed(-1);
  const Tensor real = parts_of(tensor)[0];
  return real.restrided(real.shape + Dims{2}, real.strides + Dims{1});
}

Tensor ramp(Plan& plan, int64_t count, double start, double step) {
  const Tensor numbers = plan.temporary({count}, Dtype::f64);
  plan.add(prim::Ramp{start, step}, {}, {numbers});
  return numbers;
}

// [samples, their parts, 2, bins]. Each of the four ways from a part to a part is a cosine, shifted by quarter turns.
// Whole turns are dropped in DOUBLE, so that high bins are as accurate as low ones.
Tensor waves_of(Plan& plan, int64_t length, int64_t parts, int64_t count, int64_t first_sample, int64_t period,
                double gain, Dtype dtype) {
  const Tensor samples = ramp(plan, length, static_cast<double>(first_sample), 1), bins = ramp(plan, count, 0, 1);
  const Tensor shifts = plan.temporary({parts, 2, 1}, Dtype::f64);
  map(plan, Formula::add, Dtype::f64,
      {ramp(plan, 2, 0, 0.25).unsqueezed(1), ramp(plan, parts, 0, 0.25).unsqueezed(1).unsqueezed(1), -1}, shifts);
  const Tensor turns = plan.temporary({length, parts, 2, count}, Dtype::f64);
  map(plan, Formula::add_product, Dtype::f64,
      {shifts, samples.restrided({length, 1, 1, 1}, {1, 0, 0, 0}), bins, 1 / static_cast<double>(period)}, turns);
  const Tensor waves = plan.temporary(turns.shape, dtype);
  map(plan, Formula::frac, Dtype::f64, {turns}, waves);
  map(plan, Formula::multiply, dtype, {waves, 2 * std::numbers::pi}, waves);
  map(plan, Formula::cos, dtype, {waves}, waves);
  if (gain != 1) map(plan, Formula::multiply, dtype, {waves, gain}, waves);
  return waves;
}

}  // namespace

// As in PyTorch, a short window lies in the middle of its frame.
ACLNN(Stft, stft)(Plan& plan, const Tensor& self, const Optional& window_optional, const Out& out, int64_t n_fft,
                  int64_t hop_length, int64_t win_length, bool normalized, bool onesided, bool return_complex) {
  require_dtype(self, kComplex | Dtypes{Dtype::f32, Dtype::f64});
  require_rank(self, 1, 2);
  require(n_fft > 0 && n_fft <= self.shape[-1], "nFft is {}; it must be 1 to {}", n_fft, self.shape[-1]);
  require(hop_length > 0, "hopLength is {}; it must be positive", hop_length);
  require(win_length > 0 && win_length <= n_fft, "winLength is {}; it must be 1 to nFft, which is {}", win_length,
          n_fft);
  require(!onesided || !kComplex.has(self.dtype), "onesided must be false, since self is {}", self.dtype);
  require_same_dtype(window_optional, self);
  require_shape(window_optional, {win_length});
  const Dtype real = in_parts(self).dtype;
  require_dtype(out, {return_complex ? promoted(real, Dtype::c64) : real});
  const int64_t count = (self.shape[-1] - n_fft) / hop_length + 1, bins = onesided ? n_fft / 2 + 1 : n_fft;
  const Dims batch = self.shape.without(-1);
  require_shape(out, batch + Dims{bins, count} + (return_complex ? Dims{} : Dims{2}));
  if (out.is_empty()) return;

  const int64_t margin = (n_fft - win_length) / 2, step = self.strides[-1];
  const Tensor frames = self.sliced(-1, margin, win_length)
                            .restrided(batch + Dims{count, win_length},
                                       self.strides.without(-1) + Dims{count > 1 ? hop_length * step : 0, step});
  const Tensor weighted = plan.temporary(frames.shape, self.dtype);
  window_optional ? map(plan, Formula::multiply, self.dtype, {frames, window_optional}, weighted)
                  : plan.copy(frames, weighted);
  const int64_t rows = batch.product() * count, parts = in_parts(self).shape[-1];
  const double gain = normalized ? 1 / std::sqrt(static_cast<double>(n_fft)) : 1;
  const Tensor waves = waves_of(plan, win_length, parts, bins, margin, n_fft, gain, real);
  const Tensor spectra = plan.temporary({rows, 2 * bins}, real);
  Matmul(plan, plan.reshaped(in_parts(weighted), {rows, win_length * parts}),
         plan.reshaped(waves, {win_length * parts, 2 * bins}), spectra, 1);
  plan.copy(plan.reshaped(spectra, batch + Dims{count, 2, bins}).moved(self.rank() + 1, self.rank() - 1),
            return_complex ? in_parts(out) : out);
}

}  // namespace uncanny::ops
