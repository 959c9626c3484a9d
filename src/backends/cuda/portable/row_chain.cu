// A team takes each row through the stages, and keeps it as floats in scratch memory.
#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/row_chain.h"

namespace uncanny::cuda::portable::chain {

#include "backends/formulas/rows/chain-inl.h"

namespace {

class Matrix {
 public:
  Matrix() = default;
  explicit Matrix(const Tensor& tensor)
      : elements_(tensor),
        nibbles_(tensor.dtype == Dtype::i4 ? data_of<int8_t>(tensor) : nullptr),
        pitch_(tensor.strides[0]),
        step_(tensor.rank() == 2 ? tensor.strides[1] : 0),
        length_(tensor.rank() == 2 ? tensor.shape[1] : tensor.rank()) {}

  __device__ explicit operator bool() const { return static_cast<bool>(elements_); }

  __device__ float get(int64_t row, int64_t column, float otherwise = 0) const {
    if (nibbles_ == nullptr) return elements_.get(row * pitch_ + column * step_, otherwise);
    const int8_t pair = nibbles_[(row * pitch_ + column) / 2];
    return (column % 2 == 0 ? static_cast<int8_t>(pair * 16) : pair) >> 4;
  }

  __device__ void put(int64_t row, int64_t column, float value) const { elements_.put(row * pitch_ + column, value); }

  // Puts `value(i)` in so many columns. For INT4, both numbers are even.
  template <typename Value>
  __device__ void put(const Team& team, int64_t row, int64_t first, int64_t count, const Value& value) const {
    if (nibbles_ == nullptr) return team.each(count, [&](int64_t i) { put(row, first + i, value(i)); });
    team.each(count / 2, [&](int64_t i) {
      const int low = static_cast<int>(value(2 * i)), high = static_cast<int>(value(2 * i + 1));
      nibbles_[(row * pitch_ + first) / 2 + i] = static_cast<int8_t>(high * 16 + (low & 15));
    });
  }

  __device__ void clear(const Team& team, int64_t row) const {
    put(team, row, 0, length_, [](int64_t) { return 0.0F; });
  }

 private:
  Elements<float, TypeList<float, BF16, F16, int32_t, int8_t>> elements_;
  int8_t* nibbles_ = nullptr;
  int64_t pitch_ = 0, step_ = 0, length_ = 0;
};

struct Groups {
  static constexpr int64_t kNone = -1;

  __device__ int64_t of(int64_t row) const {
    if (!numbers) return row;
    if (ends == nullptr) {
      const int64_t group = numbers.get(row);
      if (group >= 0 && group < count) return group;
      fault.raise(row, group, 0, count - 1);
      return kNone;
    }
    const int64_t group = count_leading(count, [&](int64_t i) { return ends[i] <= row; });
    return group < count ? group : kNone;
  }

  Wholes numbers;
  int64_t count;
  int64_t* ends = nullptr;
  FaultSink fault = {};
};

Groups groups_of(Step& step, const Chain& chain, const Tensor& numbers, int64_t rows) {
  Groups groups = {Wholes(numbers), chain.group_count};
  if (!numbers) return groups;
  groups.fault = fault_sink(step, std::string(numbers.name) + "[{}] is {}; it must be {} to {}");
  if (chain.grouping == Chain::Grouping::of_each_row) return groups;
  groups.ends = scratch<int64_t>(step, groups.count + 1);
  const bool are_counts = chain.grouping == Chain::Grouping::counts;
  for_each(step, 1, [=] __device__(int64_t) {
    for (int64_t i = 0, start = 0; i < groups.count; ++i) {
      const int64_t base = are_counts ? start : 0, value = groups.numbers.get(i);
      const bool fits = value >= start - base && value <= rows - base;
      if (!fits) groups.fault.raise(i, value, start - base, rows - base);
      groups.ends[i] = start = fits ? base + value : start;
    }
  });
  return groups;
}

struct Job {
  // Each product is rounded before it is added to, as on the CPU, so that ties fall the same way.
  __device__ static float plus(float product, float term) { return fmaf(product, 1, term); }

  __device__ float summed(int64_t row, int64_t group, int64_t i) const {
    const float shifted = in[Chain::x].get(row, i) + in[Chain::shifts].get(group, i, -0.0F);
    const float scaled = shifted * in[Chain::column_scales].get(group, i, 1) * in[Chain::row_scales].get(row, 0, 1);
    const float value = plus(scaled, in[Chain::bias].get(group, i, -0.0F)) + in[Chain::residual].get(row, i, -0.0F);
    out[Chain::sum].put(row, i, value);
    return value;
  }

  __device__ void normalize(const Team& team, int64_t row, int64_t group, float* values) const {
    const float squares = team.sum(width, [&](int64_t i) { return values[i] * values[i]; });
    const float rstd = 1 / sqrtf(squares / static_cast<float>(width) + chain.epsilon);
    if (team.leads()) out[Chain::rstd].put(row, 0, rstd);
    team.each(width, [&](int64_t i) {
      values[i] = plus(values[i] * in[Chain::gamma].get(group, i) * rstd, in[Chain::beta].get(group, i, -0.0F));
    });
  }

  __device__ float activated(const float* values, int64_t i) const {
    using Gate = Chain::Swiglu::Gate;
    if (chain.activation == Chain::Activation::none) return values[i];
    if (chain.activation == Chain::Activation::gelu) return values[i] * erfcf(values[i] * -0x1.6a09e6p-1F) / 2;
    if (chain.activation == Chain::Activation::tanh_gelu) return tanh_gelu(values[i]);
    if (chain.swiglu.gate == Gate::even_columns) return swiglu(values[2 * i], values[2 * i + 1], chain.swiglu);
    const int64_t gate = chain.swiglu.gate == Gate::first_half ? 0 : narrowed;
    return swiglu(values[gate + i], values[narrowed - gate + i], chain.swiglu);
  }

  __device__ Levels levels_of(const Team& team, const float* values, int64_t count) const {
    const auto greatest = [&](const auto& term) {
      return team.fold(count, -INFINITY, term, [](float a, float b) { return lanes::maximum(a, b); });
    };
    if (!out[Chain::scales]) return {top};
    if (!out[Chain::zero_points]) {
      return Levels::symmetric(top, greatest([&](int64_t i) { return fabsf(values[i]); }), chain);
    }
    const float least = -greatest([&](int64_t i) { return -values[i]; });
    return Levels::asymmetric(top, least, greatest([&](int64_t i) { return values[i]; }));
  }

  __device__ void quantize(const Team& team, int64_t row, const float* values) const {
    const int64_t block = chain.block != 0 ? chain.block : narrowed;
    for (int64_t first = 0; first < narrowed; first += block) {
      const int64_t count = std::min(block, narrowed - first);
      const Levels levels = levels_of(team, values + first, count);
      if (team.leads()) {
        out[Chain::scales].put(row, first / block, levels.scale);
        out[Chain::zero_points].put(row, first / block, levels.zero_point);
      }
      out[Chain::quantized].put(team, row, first, count,
                                [&](int64_t i) { return rounded(levels(values[first + i]), chain.rounding); });
    }
  }

  __device__ void operator()(const Team& team, int64_t row) const {
    const int64_t group = groups.of(row);
    if (group == Groups::kNone) {
      for (const Matrix& matrix : out) matrix.clear(team, row);
      return;
    }
    float *values = room + row * pitch, *results = values + pitch - narrowed;
    team.each(width, [&](int64_t i) { values[i] = summed(row, group, i); });
    if (in[Chain::gamma]) normalize(team, row, group, values);
    team.sync();
    team.each(narrowed, [&](int64_t i) {
      const float value = activated(values, i), factor = in[Chain::factors].get(group, i, 1);
      out[Chain::result].put(row, i, value);
      results[i] = plus(chain.divides ? value / factor : value * factor, in[Chain::offsets].get(group, i));
    });
    team.sync();
    if (out[Chain::quantized]) quantize(team, row, results);
  }

  Chain chain;
  Groups groups;
  int64_t width, narrowed, pitch;
  float* room;
  float top;
  std::array<Matrix, Chain::offsets + 1> in = {};
  std::array<Matrix, Chain::zero_points + 1> out = {};
};

void run(Step& step, const Chain& chain, Operands inputs, Operands outputs) {
  const int64_t rows = inputs[Chain::x].shape[0], width = inputs[Chain::x].shape[1];
  const bool halves = chain.activation == Chain::Activation::swiglu;
  const int64_t narrowed = halves ? width / 2 : width, pitch = halves ? width + narrowed : width;
  Job job = {.chain = chain,
             .groups = groups_of(step, chain, inputs[Chain::groups], rows),
             .width = width,
             .narrowed = narrowed,
             .pitch = pitch,
             .room = scratch<float>(step, rows * pitch),
             .top = top_level_of(outputs[Chain::quantized].dtype)};
  std::ranges::transform(inputs, job.in.begin(), [](const Tensor& tensor) { return Matrix(tensor); });
  std::ranges::transform(outputs, job.out.begin(), [](const Tensor& tensor) { return Matrix(tensor); });
  for_each_team(step, rows, team_size(chain.block != 0 ? std::min(chain.block, width) : width), job);
}

}  // namespace

UNCANNY_IMPLEMENT(RowChain);

}  // namespace uncanny::cuda::portable::chain
