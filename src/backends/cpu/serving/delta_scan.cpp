// A thread takes some rows of one head's state through a whole sequence. It holds them transposed, so that sums run
// down the lanes, and makes one pass over them for each token. That is no more arithmetic than the chunked form of the
// rule.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/delta_scan.cpp"
#include "primitives/delta_rule.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/planes.h"
#include "backends/cpu/serving/stage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

using Scan = prim::DeltaScan;

constexpr int kVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kRows = kVectors * kLanes;

// A token's change to the state is the product of its key and its `change`. That is added in the next token's pass.
class StateRows {
 public:
  explicit StateRows(int64_t key_width)
      : key_width_(key_width),
        pitch_(in_whole_vectors(key_width)),
        memory_((key_width * kRows + 3 * pitch_) * sizeof(float)),
        state_(memory_.as<float>()),
        query_(state_ + key_width * kRows),
        key_(query_ + pitch_),
        last_key_(key_ + pitch_) {
    std::fill(state_, last_key_ + pitch_, 0.0F);
  }

  Plane plane() const { return Plane::dense(state_, Dtype::f32, kRows).transposed(); }

  // `values` become the results.
  void advance(uint8_t* query, uint8_t* key, float* values, float beta, float decay, float scale) {
    stage_in(Dtype::bf16, query, key_width_, query_);
    stage_in(Dtype::bf16, key, key_width_, key_);
    Vector overlap = all(0), change[kVectors], recalled[kVectors], answer[kVectors];
    for (int64_t i = 0; i < pitch_; i += kLanes) overlap = hn::MulAdd(load(key_ + i), load(query_ + i), overlap);
    for (int v = 0; v < kVectors; ++v) {
      change[v] = hn::Mul(load(change_ + v * kLanes), all(decay));
      recalled[v] = answer[v] = all(0);
    }
    const float *keys = key_, *queries = query_, *last_keys = last_key_;
    float* column = state_;
    HWY_UNROLL(1)
    for (int64_t k = 0, width = key_width_; k < width; ++k, column += kRows) {
      const Vector last = all(last_keys[k]), own = all(keys[k]), asked = all(queries[k]);
      for (int v = 0; v < kVectors; ++v) {
        const Vector element = hn::MulAdd(last, change[v], hn::Mul(load(column + v * kLanes), all(decay)));
        store(element, column + v * kLanes);
        recalled[v] = hn::MulAdd(element, own, recalled[v]);
        answer[v] = hn::MulAdd(element, asked, answer[v]);
      }
    }
    overlap = hn::SumOfLanes(Floats(), overlap);
    for (int v = 0; v < kVectors; ++v) {
      change[v] = hn::Mul(hn::Sub(load(values + v * kLanes), recalled[v]), all(beta));
      store(change[v], change_ + v * kLanes);
      store(hn::Mul(hn::MulAdd(change[v], overlap, answer[v]), all(scale)), values + v * kLanes);
    }
    std::swap(key_, last_key_);
  }

  void add_last_change() const {
    for (int64_t i = 0; i < key_width_ * kRows; i += kLanes) {
      store(hn::MulAdd(all(last_key_[i / kRows]), load(change_ + i % kRows), load(state_ + i)), state_ + i);
    }
  }

 private:
  HWY_ALIGN float change_[kRows] = {};
  int64_t key_width_, pitch_;
  Scratch memory_;
  float *state_, *query_, *key_, *last_key_;
};

Plane rows_of(const Tensor& states, int64_t sequence, int64_t head, int64_t first) {
  const RowFinder rows(states);
  return {rows(sequence, head, first), states.dtype, bytes_of(states.dtype), rows.step(2)};
}

void find_bounds(const Tensor& lengths, int64_t tokens, int64_t* bounds) {
  const prim::WholeTable table(lengths);
  bounds[0] = 0;
  for (int64_t i = 0; i < lengths.count(); ++i) {
    const int64_t left = tokens - bounds[i];
    if (table(i) < 0 || table(i) > left) fault("{} holds {}, where {} tokens are left", lengths.name, table(i), left);
    bounds[i + 1] = bounds[i] + table(i);
  }
  const int64_t total = bounds[lengths.count()];
  if (total != tokens) fault("{} adds up to {}, and there are {} tokens", lengths.name, total, tokens);
}

void scan_sequences(const Scan& scan, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[Scan::states].shape;
  const int64_t tokens = inputs[Scan::value].shape[0], sequences = shape[0], heads = shape[1], key_width = shape[3];
  const int64_t sharers = heads / inputs[Scan::key].shape[1], parts = (shape[2] + kRows - 1) / kRows;
  const Scratch scratch((sequences + 1) * sizeof(int64_t));
  auto* const bounds = scratch.as<int64_t>();
  find_bounds(inputs[Scan::lengths], tokens, bounds);
  const RowFinder queries(inputs[Scan::query]), keys(inputs[Scan::key]), values(inputs[Scan::value]);
  const RowFinder betas(inputs[Scan::beta]), decays(inputs[Scan::decay]), results(outputs[0]);
  const int64_t cost = 8 * kRows * key_width * (tokens / sequences + 4);
  // Sequences differ in length, so they vary fastest.
  parallel_for(heads * parts * sequences, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t sequence = item % sequences, head = item / sequences / parts, key_head = head / sharers;
      const int64_t first = item / sequences % parts * kRows, rows = std::min(kRows, shape[2] - first);
      StateRows state(key_width);
      HWY_ALIGN float row[kRows] = {};
      copy_plane(state.plane(), rows_of(inputs[Scan::states], sequence, head, first), rows, key_width);
      for (int64_t token = bounds[sequence]; token < bounds[sequence + 1]; ++token) {
        stage_in(Dtype::bf16, values(token, head, first), rows, row);
        const float beta = inputs[Scan::beta] ? hn::GetLane(Row<BF16>(betas(token, head)).repeated(0)) : 1;
        const Vector decay = inputs[Scan::decay] ? Row<float>(decays(token, head)).repeated(0) : all(0);
        state.advance(queries(token, key_head), keys(token, key_head), row, beta,
                      hn::GetLane(lanes::exponential(decay)), scan.scale);
        stage_out(row, rows, Dtype::bf16, results(token, head, first));
        std::fill(row + rows, row + kRows, 0.0F);
      }
      state.add_last_change();
      copy_plane(rows_of(outputs[1], sequence, head, first), state.plane(), rows, key_width);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(scans, float_rows::scan_sequences);

void run(const prim::DeltaScan& scan, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(scans)(scan, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(DeltaScan);

}  // namespace uncanny::cpu
#endif
