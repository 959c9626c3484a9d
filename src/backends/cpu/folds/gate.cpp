// The grouped gate. A token's scores stay in the first cache from its logits to its weights.
#include "backends/experts.h"
#include "primitives/route.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/gate.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/ranks-inl.h"
#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using prim::Gate;

constexpr float kLowest = -std::numeric_limits<float>::infinity();

Byte* bytes_at(float* numbers) { return reinterpret_cast<Byte*>(numbers); }

// One thread's work on one token after another.
class Chooser {
 public:
  Chooser(const Gate& gate, const Tensor& biases, size_t count, size_t k)
      : gate_(gate),
        biases_(biases.data),
        count_(count),
        k_(k),
        room_(hwy::RoundUpTo(count, kLanes) + kLanes),
        memory_(room_ * (sizeof(uint64_t) + 3 * sizeof(float))),
        keys_(memory_.as<uint64_t>()),
        scores_(reinterpret_cast<float*>(keys_ + room_)),
        biased_(scores_ + room_),
        spare_(biased_ + room_) {}

  void score(Dtype dtype, Byte* logits, Byte* out) {
    // The last vector is filled up with -Inf, which adds nothing to a softmax.
    with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP {
      for_each_vector<Floats>(
          count_, [&](auto at) UNCANNY_IN_LOOP { hn::Store(Row<T>(logits).get(at), Floats(), scores_ + at.index); });
    });
    if (count_ % kLanes != 0) hn::StoreU(all(kLowest), Floats(), scores_ + count_);
    if (gate_.score == Gate::Score::sigmoid) {
      change_scores([](Vector x) UNCANNY_IN_LOOP { return lanes::sigmoid(x); });
    } else if (gate_.score == Gate::Score::root_of_softplus) {
      change_scores([](Vector x) UNCANNY_IN_LOOP { return hn::Sqrt(lanes::softplus(x)); });
    } else {
      take_softmax();
    }
    if (out != nullptr) std::memcpy(out, scores_, count_ * sizeof(float));
  }

  void choose(int32_t* experts) {
    for_each_vector<Floats>(count_, [&](auto at) UNCANNY_IN_LOOP {
      Vector score = hn::Load(Floats(), scores_ + at.index);
      if (biases_ != nullptr) score = hn::Add(score, Row<float>(biases_).get(at));
      hn::Store(lanes::larger(score, all(kLowest)), Floats(), biased_ + at.index);
    });
    if (gate_.chosen_groups < gate_.groups) rule_out_groups();
    rank_narrow<float>(bytes_at(biased_), count_, k_, true, keys_);
    for (size_t rank = 0; rank < k_; ++rank) experts[rank] = static_cast<int32_t>(keys_[rank] & kPosition);
  }

  void weigh(const int32_t* experts, Dtype dtype, Byte* weights) {
    float sum = 0;
    for (size_t rank = 0; rank < k_; ++rank) sum += spare_[rank] = scores_[experts[rank]];
    const Vector divisor = all(gate_.normalizes ? sum + gate_.epsilon : 1);
    with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP {
      for_each_vector<Floats>(k_, [&](auto at) UNCANNY_IN_LOOP {
        Row<T>(weights).put(at, hn::Mul(hn::Div(Row<float>(bytes_at(spare_)).get(at), divisor), all(gate_.scale)));
      });
    });
  }

 private:
  template <class Change>
  HWY_INLINE void change_scores(const Change& change) {
    for (size_t i = 0; i < count_; i += kLanes)
      hn::Store(change(hn::Load(Floats(), scores_ + i)), Floats(), scores_ + i);
  }

  void take_softmax() {
    Vector max = all(kLowest), sum = all(0);
    for (size_t i = 0; i < count_; i += kLanes) max = lanes::larger(hn::Load(Floats(), scores_ + i), max);
    max = hn::MaxOfLanes(Floats(), max);
    change_scores([&](Vector x) UNCANNY_IN_LOOP {
      const Vector power = exponential_of_difference(hn::Sub(x, max));
      sum = hn::Add(sum, power);
      return power;
    });
    const Vector factor = hn::Div(all(1), hn::SumOfLanes(Floats(), sum));
    change_scores([&](Vector power) UNCANNY_IN_LOOP { return hn::Mul(power, factor); });
  }

  float rank_of_group(const float* biased, size_t members) const {
    constexpr Floats d;
    Vector firsts = all(kLowest), seconds = firsts;
    for (size_t i = 0; i < members; i += kLanes) {
      const Vector x = choose_first(members - i, hn::LoadU(d, biased + i));
      seconds = hn::Max(seconds, hn::Min(firsts, x));
      firsts = hn::Max(firsts, x);
    }
    const float best = hn::ReduceMax(d, firsts);
    if (!gate_.adds_best_two) return best;
    const auto is_best = hn::Eq(firsts, all(best));
    const float second = hn::ReduceMax(d, hn::IfThenElse(is_best, seconds, firsts));
    const float sum = best + (hn::CountTrue(d, is_best) > 1 ? best : second);
    return sum == sum ? sum : kLowest;
  }

  static HWY_INLINE Vector choose_first(size_t count, Vector x) {
    return hn::IfThenElse(hn::FirstN(Floats(), std::min(count, kLanes)), x, all(kLowest));
  }

  // The worse groups are the last in rank.
  void rule_out_groups() {
    const size_t groups = gate_.groups, members = count_ / groups;
    for (size_t group = 0; group < groups; ++group) spare_[group] = rank_of_group(biased_ + group * members, members);
    rank_narrow<float>(bytes_at(spare_), groups, groups, true, keys_);
    for (size_t rank = gate_.chosen_groups; rank < groups; ++rank) {
      const Row<float> group(bytes_at(biased_ + (keys_[rank] & kPosition) * members));
      for_each_vector<Floats>(members, [&](auto at) UNCANNY_IN_LOOP { group.put(at, all(kLowest)); });
    }
  }

  const Gate gate_;
  Byte* const biases_;
  const size_t count_, k_, room_;
  const Scratch memory_;
  uint64_t* const keys_;
  float *const scores_, *const biased_, *const spare_;
};

void run_gate(const Gate& gate, Operands inputs, Operands outputs) {
  const Tensor &logits = inputs[0], &given = inputs[2], &scores = outputs[2];
  const int64_t count = logits.shape[1], k = outputs[0].shape[1], size = bytes_of(logits.dtype);
  parallel_for(logits.shape[0], 64 * count + 8192, [&](int64_t begin, int64_t end) HWY_ATTR {
    Chooser chooser(gate, inputs[1], count, k);
    for (int64_t token = begin; token < end; ++token) {
      int32_t* experts = outputs[1].as<int32_t>() + token * k;
      chooser.score(logits.dtype, logits.data + token * logits.strides[0] * size,
                    scores ? bytes_at(scores.as<float>() + token * count) : nullptr);
      if (!given) chooser.choose(experts);
      for (int64_t rank = 0; given && rank < k; ++rank) {
        const int64_t expert = given.as<int64_t>()[token * k + rank];
        if (expert < 0 || expert >= count) fault(prim::kExpertFault, expert, count);
        experts[rank] = static_cast<int32_t>(expert);
      }
      chooser.weigh(experts, logits.dtype, outputs[0].data + token * k * size);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_gate);
void run(const prim::Gate& gate, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(gate, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Gate);
}  // namespace uncanny::cpu
#endif
