// Products with quantised weights, in integers, at twice the rate of float.
//
// The weights are exact. Each run of 32 activations is rounded to 15 bits below its largest, which errs less than the
// device does when it rounds each dequantised weight to 11.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/whole.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

using Shorts = hn::ScalableTag<int16_t>;
using Ints = hn::ScalableTag<int32_t>;

constexpr int64_t kRun = WholeRows::kRun;
constexpr int64_t kRunWords = kRun / 2;
constexpr int kRunVectors = kRunWords / kLanes;

struct ShortProducts {
  using Sums = Ints;
  static HWY_INLINE hn::Vec<Ints> add(Words a, Words b, hn::Vec<Ints> sums) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // The compiler would split it in two, and run out of registers.
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
#else
    return lanes::Int16Products::add(a, b, sums);
#endif
  }
};

// One of a run's vectors. Nibbles come in the order 0, 4 ... 28, 1, 5 ..., which takes no shuffle.
template <int bits>
HWY_INLINE Words load_weights(const uint8_t* run, int64_t vector) {
  const Shorts d;
  if constexpr (bits == 8) {
    return as<uint32_t>(hn::PromoteTo(d, lanes::load(hn::Rebind<int8_t, Shorts>(), run, vector * 2 * kLanes)));
  } else {
    static constexpr auto kShifts = [] {
      std::array<int16_t, kRun> shifts{};
      for (int i = 0; i < kRun; ++i)
        shifts[i] = static_cast<int16_t>(kLanes == 16 ? 12 - i / 8 * 4 : 4096 >> (i / 8 * 4));
      return shifts;
    }();
    const auto nibbles = as<int16_t>(hn::LoadDup128(hn::ScalableTag<uint8_t>(), run));
    const auto shifts = hn::LoadU(d, kShifts.data() + vector * 2 * kLanes);
    return as<uint32_t>(hn::ShiftRight<12>(kLanes == 16 ? hn::Shl(nibbles, shifts) : hn::Mul(nibbles, shifts)));
  }
}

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

// Gives one column's scales or offsets for a vector of runs.
template <typename T>
class PerRun {
 public:
  PerRun(const Grid& grid, int64_t group, int64_t k)
      : grid_(grid), runs_(k / kRun), runs_per_group_(group / kRun), is_direct_(group == kRun && grid.row_step == 1) {}

  HWY_INLINE FloatVector at(int64_t column, int64_t run) const {
    const uint16_t* values = reinterpret_cast<const uint16_t*>(grid_.data) + column * grid_.column_step;
    if (is_direct_) return load_floats<T>(values + run, runs_ - run);
    if (runs_per_group_ >= runs_) return lanes::scalar_as<T>(Floats(), *values);
    return repeated(values, run);
  }

 private:
  HWY_NOINLINE FloatVector repeated(const uint16_t* values, int64_t run) const {
    const hn::Rebind<uint16_t, Floats> d;
    auto result = hn::Zero(d);
    for (int64_t group = run / runs_per_group_; group * runs_per_group_ < std::min(run + kLanes, runs_); ++group) {
      const auto earlier = hn::FirstN(d, std::max<int64_t>(group * runs_per_group_ - run, 0));
      result = hn::IfThenElse(earlier, result, hn::Set(d, values[group * grid_.row_step]));
    }
    return lanes::widen<T>(Floats(), result);
  }

  Grid grid_;
  int64_t runs_, runs_per_group_;
  bool is_direct_;
};

// A sum's lanes each take two products of every run.
template <typename T, int bits>
void multiply_columns(const Product& product, const Block& block) {
  constexpr int kColumns = 4;
  constexpr int64_t kRunBytes = kRun * bits / 8, kBytesAhead = 4096;
  const Floats d;
  const WholeRows whole = product.whole_left;
  const int64_t runs = product.k / kRun, padded_runs = rounded_up(runs, kLanes), pitch = product.right.pitch * bits / 8;
  const int64_t ahead = std::max(kBytesAhead, kColumns * pitch);
  const PerRun<T> scales(product.scales, product.group, product.k), offsets(product.offsets, product.group, product.k);
  const bool has_offsets = product.offsets.data != nullptr;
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
        for (int64_t run = 0; run < runs; run += kLanes) {
          const FloatVector left_scales = load_floats<float>(left + whole.scales_at + run, runs - run);
          tile.for_each([&](FloatVector& sum, int /*row*/, int i) HWY_ATTR {
            const int64_t at = std::min(column + i, end - 1);
            const FloatVector scale = scales.at(at, run);
            __builtin_prefetch(product.scales.at(run, at + 4 * kColumns));
            hn::Store(hn::Mul(scale, left_scales), d, factors + i * padded_runs + run);
            if (has_offsets) {
              sum = hn::MulAdd(hn::Mul(scale, offsets.at(at, run)),
                               load_floats<float>(left + whole.sums_at + run, runs - run), sum);
            }
          });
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

// Integer sums stay in registers for a run, and are then scaled and added to those in L1.
class WholePanels {
 public:
  static constexpr int64_t kRuns = 20;
  static constexpr int64_t kDepthUnit = kRun;
  static constexpr int64_t kDepth = kRuns * kRun;
  static constexpr int64_t kColumns = 256;
  static constexpr int64_t kRoomWords = kRuns * (kRunWords + 2) * kTileColumns;

  WholePanels(const Product& product, float* room)
      : product_(product),
        scales_(room),
        offsets_(room + kRuns * kTileColumns),
        panel_(room + 2 * kRuns * kTileColumns) {}

  void take_left(const Block& block) {
    left_ = reinterpret_cast<const float*>(product_.whole_left.words) + block.row * product_.whole_left.pitch;
    first_run_ = block.column / kRun;
    runs_ = block.columns / kRun;
  }

  void take_right(const Block& block) {
    product_.right.dtype == Dtype::i8 ? take_weights<8>(block) : take_weights<4>(block);
    const auto take =
        product_.scales.dtype == Dtype::f16 ? &WholePanels::take_per_run<F16> : &WholePanels::take_per_run<BF16>;
    (this->*take)(product_.scales, block, scales_);
    if (product_.offsets.data == nullptr) return;
    (this->*take)(product_.offsets, block, offsets_);
    for (int64_t i = 0; i < runs_ * kTileColumns; i += kLanes) {
      hn::Store(hn::Mul(hn::Load(Floats(), offsets_ + i), hn::Load(Floats(), scales_ + i)), Floats(), offsets_ + i);
    }
  }

  template <int rows, int vectors>
  HWY_NOINLINE void multiply(int64_t first_row, float* sums, bool adds) const {
    const Floats d;
    const int64_t pitch = product_.whole_left.pitch;
    const float* const left = left_ + first_row * pitch;
    const auto in = [](const float* panel) HWY_ATTR {
      return [=](int64_t step, int vector)
                 HWY_ATTR { return hn::Load(Floats(), panel + step * kTileColumns + vector * kLanes); };
    };
    if (const bool has_offsets = product_.offsets.data != nullptr; has_offsets || !adds) {
      Tile<lanes::FloatProducts, rows, vectors> start;
      start.multiply(left + product_.whole_left.sums_at + first_run_, pitch, has_offsets ? runs_ : 0, in(offsets_));
      start.store(sums, kTileColumns, adds);
    }
    const float *words = left + first_run_ * kRunWords,
                *left_scales = left + product_.whole_left.scales_at + first_run_;
    const float *panel = panel_, *scales = scales_;
    HWY_UNROLL(1)
    for (int64_t run = 0, runs = runs_; run < runs; ++run) {
      Tile<ShortProducts, rows, vectors> tile;
      tile.multiply(words + run * kRunWords, pitch, kRunWords, in(panel + run * kRunWords * kTileColumns));
      FloatVector right_scales[vectors], left_scale[rows];
      for (int vector = 0; vector < vectors; ++vector) right_scales[vector] = in(scales)(run, vector);
      tile.for_each([&](hn::Vec<Ints> dots, int row, int vector) HWY_ATTR {
        if (vector == 0) left_scale[row] = hn::Set(d, left_scales[row * pitch + run]);
        float* const sum = sums + row * kTileColumns + vector * kLanes;
        hn::Store(hn::MulAdd(hn::Mul(hn::ConvertTo(d, dots), left_scale[row]), right_scales[vector], hn::Load(d, sum)),
                  d, sum);
      });
    }
  }

 private:
  template <int bits>
  void take_weights(const Block& block) {
    const uint8_t* first = product_.right.at(block.column, block.row);
    const int64_t pitch = product_.right.pitch * bits / 8;
    pack(block.columns, runs_ * kRunWords, true, panel_, kTileColumns, [=](int64_t line, uint64_t word) HWY_ATTR {
      return load_weights<bits>(first + line * pitch + word / kRunWords * (kRun * bits / 8), word % kRunWords / kLanes);
    });
  }

  template <typename T>
  void take_per_run(const Grid& grid, const Block& block, float* to) const {
    const PerRun<T> values(grid, product_.group, product_.k);
    pack(block.columns, runs_, true, to, kTileColumns,
         [&](int64_t line, int64_t run) HWY_ATTR { return values.at(block.column + line, first_run_ + run); });
  }

  const Product& product_;
  float *scales_, *offsets_, *panel_;
  const float* left_ = nullptr;
  int64_t first_run_ = 0, runs_ = 0;
};

void multiply_whole_panels(const Product& product, const Block& block) { multiply_panels<WholePanels>(product, block); }

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(make_whole);
HWY_EXPORT(multiply_whole_columns);
HWY_EXPORT(multiply_whole_panels);

bool make_whole(const Product& product, int64_t begin, int64_t end) {
  return HWY_DYNAMIC_DISPATCH(make_whole)(product, begin, end);
}
void multiply_whole_columns(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_whole_columns)(product, block);
}
void multiply_whole_panels(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_whole_panels)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif
