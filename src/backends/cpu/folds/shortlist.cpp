// Top k and top p without a sort: each is a search for the value at which a running weight reaches a target.
#include "primitives/shortlist.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/shortlist.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/ranks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using prim::Shortlist;

constexpr Floats d;
constexpr float kInfinity = std::numeric_limits<float>::infinity(), kNan = std::numeric_limits<float>::quiet_NaN();
constexpr size_t kAll = SIZE_MAX;
constexpr size_t kBlock = 16 * kLanes;

// Numbers, and then NaN up to a whole vector, which fails every comparison.
struct List {
  HWY_INLINE Vector at(size_t i) const { return hn::Load(d, values + i); }
  void end() const { hn::StoreU(all(kNan), d, values + count); }

  float* values;
  size_t count;
};

// All that are above the value are kept, and some of its equals.
struct Cut {
  float value = -kInfinity;
  size_t kept_equals = kAll, equals = kAll;
};

// The room may be the list's own.
template <class Test>
HWY_INLINE List those_that(const Test& passes, const List from, float* room) {
  List to = {room, 0};
  for (size_t i = 0; i < from.count; i += kLanes) {
    const Vector x = from.at(i);
    const auto mask = passes(x);
    hn::StoreU(hn::Compress(x, mask), d, room + to.count);
    to.count += hn::CountTrue(d, mask);
  }
  to.end();
  return to;
}

List those_above(float bar, const List& from, float* room) {
  return those_that([bar](Vector x) UNCANNY_IN_LOOP { return hn::Gt(x, all(bar)); }, from, room);
}

// What each element counts for.
struct Weights {
  enum class Kind : uint8_t { one, itself, exponential };

  HWY_INLINE Vector of(Vector x) const {
    if (kind != Kind::exponential) return kind == Kind::one ? all(1) : x;
    return exponential_of_difference(hn::IfThenZeroElse(hn::Eq(x, all(max)), hn::Sub(x, all(max))));
  }

  // Of those above the bar. A short stretch at a time keeps it accurate.
  HWY_NOINLINE double total(const List list, float bar, bool takes_equals) const {
    constexpr size_t kStretch = 64 * kLanes;
    const Weights own = *this;
    const Vector equal = all(takes_equals ? bar : kNan);
    double sum = 0;
    for (size_t first = 0; first < list.count; first += kStretch) {
      Vector sums = all(0);
      for (size_t i = first, end = std::min(first + kStretch, list.count); i < end; i += kLanes) {
        const Vector x = list.at(i);
        sums = hn::Add(sums, hn::IfThenElseZero(hn::Or(hn::Gt(x, all(bar)), hn::Eq(x, equal)), own.of(x)));
      }
      sum += hn::ReduceSum(d, sums);
    }
    return sum;
  }

  Kind kind;
  float max = 0;
};

// Keeps each element whose betters weigh less than the target, by quickselect. The room may be the list's own.
Cut find_cut(List list, const Weights& weights, double target, float* room) {
  for (uint64_t random = 1;;) {
    random = random * 6364136223846793005 + 1442695040888963407;
    const float pivot = list.values[(random >> 32) * list.count >> 32];
    size_t above = 0, equals = 0;
    for (size_t i = 0; i < list.count; i += kLanes) {
      above += hn::CountTrue(d, hn::Gt(list.at(i), all(pivot)));
      equals += hn::CountTrue(d, hn::Eq(list.at(i), all(pivot)));
    }
    const double left =
        target - (weights.kind == Weights::Kind::one ? static_cast<double>(above) : weights.total(list, pivot, false));
    if (above != 0 && left <= 0) {
      list = those_above(pivot, list, room);
      continue;
    }
    const double each = hn::GetLane(weights.of(all(pivot)));
    target = left - each * static_cast<double>(equals);
    if (left <= 0) return {pivot, 1, equals};
    if (target <= 0) return {pivot, std::clamp<size_t>(static_cast<size_t>(std::ceil(left / each)), 1, equals), equals};
    if (above + equals == list.count) return {pivot, equals, equals};
    list = those_that([pivot](Vector x) UNCANNY_IN_LOOP { return hn::Lt(x, all(pivot)); }, list, room);
  }
}

// One thread's work on one row after another.
class Lister {
 public:
  Lister(const Shortlist& options, Operands inputs, Operands outputs)
      : options_(options),
        inputs_(inputs),
        outputs_(outputs),
        room_(hwy::RoundUpTo(inputs[0].shape[1], kBlock) + kBlock),
        memory_(room_ * (sizeof(uint64_t) + 2 * sizeof(float) + sizeof(uint32_t)) + room_ / kBlock * sizeof(Vector)),
        keys_(memory_.as<uint64_t>()),
        row_{reinterpret_cast<float*>(keys_ + room_), static_cast<size_t>(inputs[0].shape[1])},
        spare_(row_.values + room_),
        indices_(reinterpret_cast<uint32_t*>(spare_ + room_)),
        peaks_{reinterpret_cast<float*>(indices_ + room_), (room_ / kBlock - 1) * kLanes} {}

  void run(int64_t row) {
    const Tensor &x = inputs_[0], &filtered = outputs_[0];
    Byte* const given = x.data + row * x.strides[0] * bytes_of(x.dtype);
    const float max = with_float(x.dtype, [&]<typename T>(T) UNCANNY_IN_LOOP { return load(Row<T>(given)); });
    weights_ = {options_.takes_logits ? Weights::Kind::exponential : Weights::Kind::itself, max};
    apply_rules(inputs_[1] ? inputs_[1].as<int32_t>()[row] : 0, inputs_[2] ? inputs_[2].as<float>()[row] : 1,
                inputs_[3] ? inputs_[3].as<float>()[row] : 0);
    if (cut_.kept_equals < cut_.equals) drop_equals();
    if (filtered) {
      Byte* const out = filtered.data + row * row_.count * bytes_of(filtered.dtype);
      with_float(x.dtype, [&]<typename T>(T) UNCANNY_IN_LOOP {
        filtered.dtype == Dtype::f32 ? filter(Row<T>(given), Row<float>(out)) : filter(Row<T>(given), Row<T>(out));
      });
    }
    if (is_listed()) report(row, make_list());
  }

 private:
  bool is_listed() const { return outputs_[1] || outputs_[2] || outputs_[3]; }

  // Returns the greatest.
  template <typename T>
  float load(const Row<T> given) const {
    const List row = row_;
    Vector max = all(-kInfinity);
    for (size_t first = 0; first < row.count; first += kBlock) {
      Vector peaks = all(-kInfinity);
      const size_t end = std::min(first + kBlock, row.count);
      size_t i = first;
      for (; i + kLanes <= end; i += kLanes) {
        const Vector x = lanes::smaller(given.get(Whole{i}), all(kInfinity));
        hn::Store(x, d, row.values + i);
        peaks = lanes::larger(x, peaks);
      }
      if (i < end) {
        hn::Store(lanes::smaller(given.get(Part{i, end - i}), all(kInfinity)), d, row.values + i);
        row.end();
        peaks = lanes::larger(row.at(i), peaks);
      }
      hn::Store(peaks, d, peaks_.values + first / kBlock * kLanes);
      max = hn::Max(peaks, max);
    }
    return hn::ReduceMax(d, max);
  }

  // Visits the start of each vector of the row that has an element at the bar or above, and says which have.
  template <class Visit>
  HWY_INLINE void for_each_reaching(float bar, const Visit& visit) const {
    const List row = row_, peaks = peaks_;
    for (size_t first = 0; first < row.count; first += kBlock) {
      if (hn::AllFalse(d, hn::Ge(peaks.at(first / kBlock * kLanes), all(bar)))) continue;
      for (size_t i = first, end = std::min(first + kBlock, row.count); i < end; i += kLanes) {
        const auto reaches = hn::Ge(row.at(i), all(bar));
        if (!hn::AllFalse(d, reaches)) visit(i, reaches);
      }
    }
  }

  List those_reaching(float bar) const {
    List list = {spare_, 0};
    for_each_reaching(bar, [&](size_t i, auto reaches) UNCANNY_IN_LOOP {
      hn::StoreU(hn::Compress(row_.at(i), reaches), d, list.values + list.count);
      list.count += hn::CountTrue(d, reaches);
    });
    list.end();
    return list;
  }

  // Returns those that are kept. The k-th peak is a bar that at least k elements reach, and seldom many more.
  List apply_top_k(size_t k) {
    const Weights ones = {Weights::Kind::one};
    const auto target = static_cast<double>(k);
    auto* const room = reinterpret_cast<float*>(keys_);
    const List candidates = those_reaching(k <= peaks_.count ? find_cut(peaks_, ones, target, room).value : -kInfinity);
    cut_ = find_cut(candidates, ones, target, room);
    if (options_.follows_ascending_sort) cut_.kept_equals = cut_.equals;
    List kept = those_above(cut_.value, candidates, spare_);
    std::fill_n(kept.values + kept.count, cut_.kept_equals, cut_.value);
    kept.count += cut_.kept_equals;
    kept.end();
    return kept;
  }

  // The logits below this together have under half of what top p drops.
  float negligible_for(float p) const {
    const double share = (1 - std::max(p, 0.0F)) * total_ / static_cast<double>(2 * row_.count);
    return std::nextafter(weights_.max + static_cast<float>(std::log(share)), -kInfinity);
  }

  void apply_rules(int64_t k, float p, float min_p) {
    const bool has_k = k >= 1 && k <= options_.most_k, has_p = p < 1;
    is_ranked_ = has_k || has_p;
    cut_ = {};
    List kept = has_k ? apply_top_k(k) : row_;
    const bool needs_total = options_.takes_logits && (has_p || is_listed()) && !(p <= 0);
    total_ = needs_total ? weights_.total(kept, -kInfinity, true) : 1;
    if (has_p && !has_k && options_.takes_logits) kept = those_reaching(negligible_for(p));
    if (has_p) narrow_to(find_cut(kept, weights_, p * total_, spare_));
    if (min_p >= 1) {
      cut_ = {weights_.max, 1, kAll};
    } else if (min_p > 0) {
      const float bar = options_.takes_logits ? weights_.max + std::log(min_p) : weights_.max * min_p;
      narrow_to({std::min(bar, weights_.max)});
    }
  }

  void narrow_to(const Cut& cut) {
    if (cut.value > cut_.value) cut_ = cut;
    if (cut.value != cut_.value || cut.kept_equals >= cut_.kept_equals) return;
    cut_.kept_equals = cut.kept_equals;
    if (cut_.equals == kAll) cut_.equals = cut.equals;
  }

  // They become NaN.
  void drop_equals() const {
    const size_t first_kept = options_.follows_ascending_sort ? cut_.equals - cut_.kept_equals : 0;
    size_t seen = 0;
    for_each_reaching(cut_.value, [&](size_t i, auto /*reaches*/) UNCANNY_IN_LOOP {
      if (hn::AllFalse(d, hn::Eq(row_.at(i), all(cut_.value)))) return;
      for (float& value : std::span(row_.values + i, kLanes)) {
        if (value == cut_.value && seen++ - first_kept >= cut_.kept_equals) value = kNan;
      }
    });
  }

  template <typename T, typename Out>
  void filter(const Row<T> given, const Row<Out> out) const {
    const List row = row_;
    const Vector bar = all(cut_.value), nothing = all(options_.takes_logits ? -kInfinity : 0);
    for_each_vector<Floats>(row.count, [&](auto at) UNCANNY_IN_LOOP {
      out.put(at, hn::IfThenElse(hn::Ge(row.at(at.index), bar), given.get(at), nothing));
    });
  }

  // Returns the probabilities, and leaves their indices.
  List make_list() const {
    constexpr Words words;
    List list = {spare_, 0};
    for_each_reaching(cut_.value, [&](size_t i, auto is_kept) UNCANNY_IN_LOOP {
      const Vector values = hn::Compress(row_.at(i), is_kept);
      const auto indices = hn::Compress(hn::Iota(words, i), hn::RebindMask(words, is_kept));
      if (is_ranked_) {
        hn::StoreInterleaved2(indices, order_of(values, true), words, reinterpret_cast<uint32_t*>(keys_ + list.count));
      } else {
        hn::StoreU(values, d, list.values + list.count);
        hn::StoreU(indices, words, indices_ + list.count);
      }
      list.count += hn::CountTrue(d, is_kept);
    });
    if (is_ranked_) simd::sort_least(keys_, list.count, list.count);
    for (size_t rank = 0; is_ranked_ && rank < list.count; ++rank) {
      indices_[rank] = keys_[rank] & kPosition;
      list.values[rank] = row_.values[indices_[rank]];
    }
    list.end();
    const Vector total = all(static_cast<float>(total_));
    for (size_t i = 0; i < list.count; i += kLanes) hn::Store(hn::Div(weights_.of(list.at(i)), total), d, spare_ + i);
    return list;
  }

  void report(int64_t row, const List list) const {
    const size_t start = row * row_.count;
    const auto write = [&](const auto* from, auto* out) {
      if (out != nullptr) std::fill(std::copy_n(from, list.count, out + start), out + start + row_.count, 0);
    };
    write(list.values, outputs_[2].as<float>());
    write(indices_, outputs_[3].as<int64_t>());
    if (!outputs_[1]) return;
    if (inputs_[4]) {
      const Row<float> noise(inputs_[4].data + start * sizeof(float));
      for_each_vector<Floats>(list.count, [&](auto at) UNCANNY_IN_LOOP {
        const Vector divisor = hn::Add(hn::Abs(noise.get(at)), all(options_.epsilon));
        hn::Store(hn::Div(list.at(at.index), divisor), d, list.values + at.index);
      });
    }
    rank_narrow<float>(reinterpret_cast<Byte*>(list.values), list.count, 1, true, keys_);
    outputs_[1].as<int64_t>()[row] = indices_[keys_[0] & kPosition];
  }

  const Shortlist options_;
  const Operands inputs_, outputs_;
  const size_t room_;
  const Scratch memory_;
  uint64_t* const keys_;
  const List row_;
  float* const spare_;
  uint32_t* const indices_;
  const List peaks_;  // the greatest in each lane of each block, which let a search pass over most blocks

  Weights weights_ = {};
  Cut cut_;
  double total_ = 1;
  bool is_ranked_ = false;
};

void run_shortlist(const Shortlist& options, Operands inputs, Operands outputs) {
  parallel_for(inputs[0].shape[0], 48 * inputs[0].shape[1], [&](int64_t begin, int64_t end) HWY_ATTR {
    Lister lister(options, inputs, outputs);
    for (int64_t row = begin; row < end; ++row) lister.run(row);
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_shortlist);
void run(const prim::Shortlist& options, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(options, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Shortlist);
}  // namespace uncanny::cpu
#endif
