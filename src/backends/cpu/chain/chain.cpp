#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/chain/chain.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/chain/groups.h"
#include "backends/cpu/chain/stages-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::chain {
namespace {

constexpr std::array kTables = {Chain::shifts, Chain::column_scales, Chain::bias,   Chain::gamma,
                                Chain::beta,   Chain::factors,       Chain::offsets};

// Null for an absent tensor.
uint8_t* line_of(const Tensor& matrix, int64_t index) {
  return matrix ? matrix.data + index * matrix.strides[0] * bits_of(matrix.dtype) / 8 : nullptr;
}

// One thread's row, and the lines of the tables that it last used, as floats.
class Worker {
 public:
  Worker(const Chain& chain, Operands inputs, Operands outputs)
      : chain_(chain),
        inputs_(inputs),
        outputs_(outputs),
        width_(inputs[Chain::x].shape[1]),
        narrowed_(chain.activation == Chain::Activation::swiglu ? width_ / 2 : width_),
        room_(in_whole_vectors(width_) + kSpare),
        scratch_((1 + std::ranges::count_if(kTables, [&](auto table) { return bool(inputs[table]); })) * room_ *
                 sizeof(float)),
        row_(scratch_.as<float>()) {
    // What memory held before might be subnormal, and so slow.
    std::fill_n(row_ + room_ - kSpare, kSpare, 0.0F);
    float* next = row_;
    for (const Chain::Input table : kTables) {
      if (inputs[table]) lines_[table].floats = next += room_;
    }
  }

  void compute(int64_t row, int64_t group) {
    group_ = group;
    const Tensor &x = inputs_[Chain::x], &row_scales = inputs_[Chain::row_scales], &residual = inputs_[Chain::residual];
    read(line_of(x, row), x.dtype, width_, row_);
    scale_and_add(row_, width_, nullptr, 1, line(Chain::shifts));
    scale_and_add(row_, width_, line(Chain::column_scales), row_scales ? row_scales.as<float>()[row] : 1,
                  line(Chain::bias));
    if (residual)
      add_residual(row_, width_, residual.dtype, line_of(residual, row), line_of(outputs_[Chain::sum], row));
    if (inputs_[Chain::gamma]) normalize(row);
    if (chain_.activation != Chain::Activation::none) activate(row_, narrowed_, chain_.activation, chain_.swiglu);
    if (const Tensor& result = outputs_[Chain::result]) write(row_, narrowed_, result.dtype, line_of(result, row));
    if (!outputs_[Chain::quantized]) return;
    const float* factors = line(Chain::factors);
    if (chain_.divides && factors != nullptr) divide(row_, narrowed_, std::exchange(factors, nullptr));
    scale_and_add(row_, narrowed_, factors, 1, line(Chain::offsets));
    quantize(row);
  }

  void clear(int64_t row) const {
    for (const Tensor& out : outputs_) {
      if (out) std::memset(line_of(out, row), 0, (out.rank() == 2 ? out.shape[1] : 1) * bits_of(out.dtype) / 8);
    }
  }

 private:
  struct Line {
    const uint8_t* source = nullptr;
    float* floats = nullptr;
  };

  HWY_INLINE const float* line(Chain::Input table) {
    return inputs_[table] ? widened(inputs_[table], lines_[table]) : nullptr;
  }

  HWY_NOINLINE const float* widened(const Tensor& table, Line& line) const {
    uint8_t* source = line_of(table, group_);
    const int64_t length = table.shape[1];
    const bool repeats = table.strides[1] == 0;
    if (table.dtype == Dtype::f32 && !repeats && length % kLanes == 0) return reinterpret_cast<const float*>(source);
    if (std::exchange(line.source, source) == source) return line.floats;
    read(source, table.dtype, repeats ? 1 : length, line.floats);
    if (repeats) std::fill_n(line.floats, in_whole_vectors(length), float{line.floats[0]});
    return line.floats;
  }

  void normalize(int64_t row) {
    const float rstd = 1 / std::sqrt(sum_of_squares(row_, width_) / static_cast<float>(width_) + chain_.epsilon);
    if (outputs_[Chain::rstd]) outputs_[Chain::rstd].as<float>()[row] = rstd;
    scale_and_add(row_, width_, line(Chain::gamma), rstd, line(Chain::beta));
  }

  void quantize(int64_t row) {
    const Tensor &out = outputs_[Chain::quantized], &scales = outputs_[Chain::scales];
    const Tensor& zero_points = outputs_[Chain::zero_points];
    const float top = top_level_of(out.dtype);
    const int64_t block = chain_.block != 0 ? chain_.block : narrowed_;
    for (int64_t first = 0, at = scales ? row * scales.shape[1] : 0; first < narrowed_; first += block, ++at) {
      float* values = row_ + first;
      const int64_t count = std::min(block, narrowed_ - first);
      Levels levels{top};
      if (zero_points) {
        levels = Levels::asymmetric(top, -greatest_of(values, count, -1), greatest_of(values, count, 1));
        zero_points.as<float>()[at] = levels.zero_point;
      } else if (scales) {
        levels = Levels::symmetric(top, magnitude_of(values, count), chain_);
      }
      if (scales) scales.as<float>()[at] = levels.scale;
      if (chain_.rounding != Chain::Rounding::to_even) {
        round_to_levels(values, count, std::exchange(levels, Levels{top}), chain_.rounding);
      }
      write_levels(values, count, levels, out.dtype, line_of(out, row) + first * bits_of(out.dtype) / 8);
    }
  }

  const Chain& chain_;
  Operands inputs_, outputs_;
  int64_t width_, narrowed_, room_, group_ = 0;
  Scratch scratch_;
  float* row_;
  std::array<Line, Chain::offsets + 1> lines_;
};

void run_chain(const Chain& chain, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[Chain::x].shape;
  const GroupsOfRows groups(chain, inputs[Chain::groups], shape[0]);
  parallel_for(shape[0], 16 * (shape[1] + 64), [&](int64_t begin, int64_t end) HWY_ATTR {
    Worker worker(chain, inputs, outputs);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t group = groups[row];
      group != GroupsOfRows::kNone ? worker.compute(row, group) : worker.clear(row);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::chain
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

void run(const prim::RowChain& primitive, Operands inputs, Operands outputs) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(chain::run_chain)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(RowChain);

}  // namespace uncanny::cpu
#endif
