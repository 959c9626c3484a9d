#include "data/matrices.h"

using namespace model;
using namespace AscendC;

namespace {

// The strides are arbitrary, since TransData reads only the shape.
template <typename... Sizes>
auto layout_of(Sizes... sizes) {
  return MakeLayout(MakeShape(sizes...), MakeStride(sizes...));
}

template <DataFormat format>
void check_conversions() {
  static constexpr TransDataConfig kThere{DataFormat::NCDHW, format}, kBack{format, DataFormat::NCDHW};
  constexpr bool is_fractal = format == DataFormat::FRACTAL_Z_3D;
  for_all_trials(is_fractal ? "FRACTAL_Z_3D" : "NDC1HWC0", [](Trial& trial) {
    const Dtype& type = dtype<half>;
    const uint32_t n = trial.among({1, 3, 16, 17}), c = trial.among({3, 16, 20}), d = n > 3 ? 1 : trial.between(1, 2);
    const uint32_t h = trial.between(1, 4), w = trial.between(1, 6), plane = padded(type, h * w);
    const uint32_t n1 = divide_up(n, 16), c1 = divide_up(c, 16);
    const uint32_t planar_count = n * c * d * plane, blocked_count = (is_fractal ? n1 * 16 : n) * d * c1 * h * w * 16;
    const uint32_t planar = trial.ub.take(planar_count * 2), blocked = trial.ub.take(blocked_count * 2);
    const bool to_blocks = trial.one_in(2);
    trial.note("to blocks, N, C, D, H, W:", {to_blocks, n, c, d, h, w});
    trial.run([&] {
      const auto plain = layout_of(n, c, d, h, w);
      const auto split = [&] {
        if constexpr (is_fractal) {
          return layout_of(d, c1, h, w, n1, Std::Int<16>(), 16);
        } else {
          return layout_of(n, d, c1, h, w, 16);
        }
      }();
      using Plain = decltype(plain);
      using Split = decltype(split);
      if (to_blocks)
        return TransData<kThere>(local<half>(blocked), local<half>(planar),
                                 TransDataParams<Plain, Split>{plain, split});
      TransData<kBack>(local<half>(planar), local<half>(blocked), local<uint8_t>(0),
                       TransDataParams<Split, Plain>{split, plain});
    });
    for (uint32_t i = 0; i < (to_blocks ? blocked_count : planar_count); ++i)
      trial.ub.set(type, to_blocks ? blocked : planar, i, 0);
    for (uint32_t i = 0; i < planar_count; ++i) {
      const uint32_t pixel = i % plane, depth = i / plane % d, channel = i / plane / d % c, batch = i / plane / d / c;
      if (pixel >= h * w) continue;
      const uint32_t place = (depth * c1 + channel / 16) * h * w + pixel;
      const uint32_t j = (is_fractal ? place * n1 * 16 + batch : batch * d * c1 * h * w + place) * 16 + channel % 16;
      if (to_blocks) trial.ub.set(type, blocked, j, trial.ub.get(type, planar, i));
      if (!to_blocks) trial.ub.set(type, planar, i, trial.ub.get(type, blocked, j));
    }
  });
}

}  // namespace

TEST(TransData, BothWaysForBothFormats) {
  check_conversions<DataFormat::NDC1HWC0>();
  check_conversions<DataFormat::FRACTAL_Z_3D>();
}
