// Turns activations into integers, and multiplies a few rows of them by quantised weights where those lie.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/whole_columns.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/dots/whole-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

void order_as_nibbles(int16_t* run) {
  const hn::Full128<int16_t> d;
  hn::Vec<decltype(d)> quarters[4];
  hn::LoadInterleaved4(d, run, quarters[0], quarters[1], quarters[2], quarters[3]);
  for (int i = 0; i < 4; ++i) hn::StoreU(quarters[i], d, run + 8 * i);
}

template <typename T>
bool make_row_whole(const Product& product, int64_t row) {
  constexpr int kVectors = kRun / kLanes;
  constexpr int32_t kOne = 127, kBits = 14, kNotFinite = 255;
  const Floats d;
  const WholeRows whole = product.whole_left;
  const bool has_nibbles = product.right.dtype == Dtype::i4, has_offsets = product.offsets.data != nullptr;
  const T* from = reinterpret_cast<const T*>(product.left.at(row, 0));
  auto* const to = reinterpret_cast<float*>(whole.words + row * whole.pitch);
  auto highest = hn::Zero(Ints());
  for (int64_t run = 0, runs = product.k / kRun; run < runs; ++run, from += kRun) {
    FloatVector values[kVectors];
    auto largest = hn::Set(Ints(), (kBits + 1) << 23);  // so that the scale is a normal number
    for (int i = 0; i < kVectors; ++i) {
      values[i] = load_floats<T>(from + i * kLanes);
      largest = hn::Max(largest, as<int32_t>(hn::Abs(values[i])));
    }
    const auto exponent = hn::ShiftRight<23>(hn::MaxOfLanes(Ints(), largest));
    highest = hn::Max(highest, exponent);
    const FloatVector inverse = as<float>(hn::ShiftLeft<23>(hn::Sub(hn::Set(Ints(), 2 * kOne + kBits), exponent)));
    const float scale = hn::GetLane(as<float>(hn::ShiftLeft<23>(hn::Sub(exponent, hn::Set(Ints(), kBits)))));
    auto* const shorts = reinterpret_cast<int16_t*>(to + run * kRunWords);
    auto sum = hn::Zero(Ints());
    for (int i = 0; i < kVectors; i += 2) {
      const auto low = hn::NearestInt(hn::Mul(values[i], inverse)),
                 high = hn::NearestInt(hn::Mul(values[i + 1], inverse));
      hn::Store(hn::OrderedDemote2To(Shorts(), low, high), Shorts(), shorts + i * kLanes);
      sum = hn::Add(sum, hn::Add(low, high));
    }
    if (has_nibbles) order_as_nibbles(shorts);
    to[whole.scales_at + run] = scale;
    if (has_offsets) to[whole.sums_at + run] = hn::GetLane(hn::ConvertTo(d, hn::SumOfLanes(Ints(), sum))) * scale;
  }
  return hn::GetLane(highest) != kNotFinite;
}

bool make_whole(const Product& product, int64_t begin, int64_t end) {
  const auto make = product.left.dtype == Dtype::f16 ? make_row_whole<F16> : make_row_whole<BF16>;
  while (begin < end && make(product, begin)) ++begin;
  return begin == end;
}

// A sum's lanes each take two products of every run.
template <typename T, int bits>
void multiply_columns(const Product& product, const Block& block) {
  constexpr int kColumns = 4;
  constexpr int64_t kRunBytes = kRun * bits / 8, kBytesAhead = 4096;
  const Floats d;
  const WholeRows whole = product.whole_left;
  const int64_t runs = product.k / kRun, padded_runs = rounded_up(runs, kLanes), pitch = product.right.pitch * bits / 8;
  const int64_t ahead = std::max<int64_t>(kBytesAhead, kColumns * pitch);
  const PerRun<T> scales(product.scales, product.group, product.k), offsets(product.offsets, product.group, product.k);
  const bool has_offsets = product.offsets.data != nullptr;
  const bool has_dense_scales =
      !has_offsets && product.group == kRun && product.scales.row_step == 1 && product.scales.column_step == runs;
  const Scratch room((kColumns * padded_runs + block.rows * kColumnUnit * kLanes) * sizeof(float));
  float* const factors = room.as<float>();
  float* const sums = factors + kColumns * padded_runs;
  for (int64_t first = block.column, end = first + block.columns; first < end; first += kColumnUnit) {
    const int64_t columns = std::min(kColumnUnit, end - first);
    for (int64_t column = first; column < first + columns; column += kColumns) {
      const uint8_t* lines[kColumns];
      for (int i = 0; i < kColumns; ++i) lines[i] = product.right.data + std::min(column + i, end - 1) * pitch;
      for (int64_t row = 0; row < block.rows; ++row) {
        const auto* left = reinterpret_cast<const float*>(whole.words + (block.row + row) * whole.pitch);
        Tile<lanes::FloatProducts, 1, kColumns> tile;
        const auto scale_runs = [&](const auto& scale_at, bool adds_offsets) HWY_ATTR {
          for (int64_t run = 0; run < runs; run += kLanes) {
            const FloatVector left_scales = load_floats<float>(left + whole.scales_at + run, runs - run);
            tile.for_each([&](FloatVector& sum, int /*row*/, int i) HWY_ATTR {
              const FloatVector scale = scale_at(i, run);
              hn::Store(hn::Mul(scale, left_scales), d, factors + i * padded_runs + run);
              if (!adds_offsets) return;
              const FloatVector left_sums = load_floats<float>(left + whole.sums_at + run, runs - run);
              sum = hn::MulAdd(hn::Mul(scale, offsets.at(std::min(column + i, end - 1), run)), left_sums, sum);
            });
          }
        };
        // Short columns feel every branch here. Scales past a column's last are the next one's, and go unused.
        if (has_dense_scales && column + kColumns + kLanes <= product.n) {
          const auto* values = reinterpret_cast<const T*>(product.scales.data) + column * runs;
          scale_runs(
              [=](int i, int64_t run) HWY_ATTR {
                __builtin_prefetch(values + i * runs + run + ahead / kRunBytes);
                return load_floats<T>(values + i * runs + run);
              },
              false);
        } else {
          scale_runs([&](int i, int64_t run) HWY_ATTR { return scales.at(std::min(column + i, end - 1), run); },
                     has_offsets);
        }
        const uint8_t* next = lines[0] + ahead;
        HWY_UNROLL(1)
        for (int64_t run = 0; run < runs; ++run) {
          for (int64_t i = 0; i < kColumns * kRunBytes; i += 64, next += 64) __builtin_prefetch(next);
          tile.for_each([&](FloatVector& sum, int /*row*/, int i) HWY_ATTR {
            auto dots = hn::Zero(Ints());
            for (int vector = 0; vector < kRunVectors; ++vector) {
              const Words activations = as<uint32_t>(hn::Load(d, left + run * kRunWords + vector * kLanes));
              dots =
                  lanes::Int16Products::add(activations, load_weights<bits>(lines[i] + run * kRunBytes, vector), dots);
            }
            sum = hn::MulAdd(hn::ConvertTo(d, dots), hn::Set(d, factors[i * padded_runs + run]), sum);
          });
        }
        tile.store(sums + (row * kColumnUnit + column - first) * kLanes, 0, false);
      }
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      float* const partial = sums + row * kColumnUnit * kLanes;
      for (int64_t i = 0; i < columns; i += kLanes) hn::Store(sums_of_lanes(partial + i * kLanes), d, partial + i);
    }
    write_out(product, {block.row, block.rows, first, columns}, sums, kColumnUnit * kLanes);
  }
}

// Calls `body.operator()<T, bits>()`.
template <class Body>
void with_types(const Product& product, const Body& body) {
  const auto with_bits = [&]<typename T>() HWY_ATTR {
    product.right.dtype == Dtype::i8 ? body.template operator()<T, 8>() : body.template operator()<T, 4>();
  };
  product.scales.dtype == Dtype::f16 ? with_bits.template operator()<F16>() : with_bits.template operator()<BF16>();
}

void multiply_whole_columns(const Product& product, const Block& block) {
  with_types(product, [&]<typename T, int bits>() HWY_ATTR { multiply_columns<T, bits>(product, block); });
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(make_whole);
HWY_EXPORT(multiply_whole_columns);

bool make_whole(const Product& product, int64_t begin, int64_t end) {
  return HWY_DYNAMIC_DISPATCH(make_whole)(product, begin, end);
}
void multiply_whole_columns(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_whole_columns)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif
