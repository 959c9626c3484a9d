#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "ascendc/lanes.h"

using namespace model;
using AscendC::ReduceOrder;

namespace {

enum class Fold : uint8_t { sum, max, min };

// A lane's value, unless it is masked off.
using Slot = std::optional<Real>;

constexpr Leeway kEitherZero{.either_zero = true};
constexpr Real kLargestHalf = 65504;

Real rounded_sum(const Dtype& type, Real exact) {
  return type.result(type.bits == 16 && std::isfinite(exact) ? std::clamp(exact, -kLargestHalf, kLargestHalf) : exact);
}

// `width` is a power of two. Slots past the end count as masked.
Slot tree_sum(const Dtype& type, std::span<const Slot> slots, size_t width) {
  if (slots.empty()) return {};
  if (width == 1) return slots[0];
  const size_t middle = std::min(width / 2, slots.size());
  const Slot left = tree_sum(type, slots.first(middle), width / 2);
  const Slot right = tree_sum(type, slots.subspan(middle), width / 2);
  if (left && right) return rounded_sum(type, *left + *right);
  return left ? left : right;
}

std::vector<Slot> sums_of_repeats(const Dtype& type, std::span<const Slot> slots) {
  const size_t width = kRepeat / type.bytes();
  std::vector<Slot> sums;
  for (size_t i = 0; i < slots.size(); i += width) {
    sums.push_back(tree_sum(type, slots.subspan(i, std::min(width, slots.size() - i)), width));
  }
  return sums;
}

struct Result {
  Slot value;
  uint32_t index = 0;
};

// The first NaN, or else the first of the extreme values.
Result extreme(Fold fold, std::span<const Slot> slots) {
  Result best;
  for (uint32_t i = 0; i < slots.size() && !(best.value && std::isnan(*best.value)); ++i) {
    if (!slots[i]) continue;
    const Real value = *slots[i];
    if (!best.value || std::isnan(value) || (fold == Fold::max ? value > *best.value : value < *best.value)) {
      best = {value, i};
    }
  }
  return best;
}

Result folded(Fold fold, const Dtype& type, std::span<const Slot> slots) {
  return fold == Fold::sum ? Result{tree_sum(type, slots, slots.size())} : extreme(fold, slots);
}

struct Case {
  Case(Trial& trial, const Lanes& lanes, Fold fold, const Operand& layout) : lanes(lanes), fold(fold) {
    const Values kind = trial.among({Values::moderate, Values::few, Values::large, Values::ordered, Values::any});
    src = placed(trial, layout, lanes, kind);
    for (uint32_t repeat = 0; repeat < lanes.repeats; ++repeat) {
      for (uint32_t lane = 0; lane < lanes.per_repeat; ++lane) {
        slots.push_back(lanes.is_on(repeat, lane) ? Slot(trial.ub.value(src.type, src.address, src.index(repeat, lane)))
                                                  : std::nullopt);
      }
    }
  }

  Lanes lanes;
  Fold fold;
  Operand src;
  std::vector<Slot> slots;
  uint32_t dst = 0, dst_stride = 0, work = 0;
  ReduceOrder order = ReduceOrder::ORDER_ONLY_VALUE;
  Bits result_register[2] = {};
};

const Dtype& index_type(const Dtype& type) { return type.bits == 16 ? dtype<uint16_t> : dtype<uint32_t>; }

uint32_t result_bytes(const Dtype& type, ReduceOrder order) {
  if (order == ReduceOrder::ORDER_ONLY_INDEX) return 4;
  return type.bytes() * (order == ReduceOrder::ORDER_ONLY_VALUE ? 1 : 2);
}

void expect_result(Image& ub, const Dtype& type, uint32_t address, const Result& result, ReduceOrder order) {
  if (!result.value) return;
  if (order == ReduceOrder::ORDER_ONLY_INDEX) {
    ub.set(dtype<uint32_t>, address, 0, result.index);
    return;
  }
  const uint32_t value_at = order == ReduceOrder::ORDER_INDEX_VALUE ? 1 : 0;
  ub.set_result(type, address, value_at, type.encode(*result.value), kEitherZero);
  if (order != ReduceOrder::ORDER_ONLY_VALUE) ub.set(index_type(type), address, 1 - value_at, result.index);
}

template <typename T, bool sets_mask>
void reduce_groups_with(Case& c, uint32_t width) {
  using namespace AscendC;
  const auto dst = local<T>(c.dst);
  const auto src = local<T>(c.src.address);
  const auto mask = c.lanes.mask();
  const int32_t repeats = c.lanes.repeat_argument();
  const int32_t block = c.src.block_stride;
  const int32_t repeat = c.src.repeat_stride;
  if (width == 2) {
    PairReduceSum<T, sets_mask>(dst, src, repeats, mask, c.dst_stride, block, repeat);
  } else if (width < c.lanes.per_repeat) {
    if (c.fold == Fold::sum) BlockReduceSum<T, sets_mask>(dst, src, repeats, mask, c.dst_stride, block, repeat);
    if (c.fold == Fold::max) BlockReduceMax<T, sets_mask>(dst, src, repeats, mask, c.dst_stride, block, repeat);
    if (c.fold == Fold::min) BlockReduceMin<T, sets_mask>(dst, src, repeats, mask, c.dst_stride, block, repeat);
  } else if (c.fold != Fold::sum) {
    if (c.fold == Fold::max)
      WholeReduceMax<T, sets_mask>(dst, src, mask, repeats, c.dst_stride, block, repeat, c.order);
    if (c.fold == Fold::min)
      WholeReduceMin<T, sets_mask>(dst, src, mask, repeats, c.dst_stride, block, repeat, c.order);
    T value, index;
    GetReduceMaxMinCount(value, index);
    c.result_register[0] = to_bits(value);
    c.result_register[1] = to_bits(index);
  } else if (c.lanes.kind == Lanes::Kind::leading && c.lanes.count % 2 == 0) {
    RepeatReduceSum<T, sets_mask>(dst, src, repeats, c.lanes.count_argument(), 0, block, c.dst_stride, repeat);
  } else {
    WholeReduceSum<T, sets_mask>(dst, src, mask, repeats, c.dst_stride, block, repeat);
  }
}

template <typename T>
void reduce_groups(Case& c, uint32_t width) {
  c.lanes.is_preset ? reduce_groups_with<T, false>(c, width) : reduce_groups_with<T, true>(c, width);
}

// Each `width` lanes give one result.
void check_groups(const Dtype& type, void (*call)(Case&, uint32_t), Fold fold, uint32_t width) {
  const std::string name = std::string(type.name) + " fold " + std::to_string(static_cast<int>(fold));
  for_all_trials(name, [&](Trial& trial) {
    const Lanes lanes = Lanes::random(trial, kRepeat / type.bytes(), {.count = false});
    Case c(trial, lanes, fold, random_operand(trial, type, lanes));
    const uint32_t groups = lanes.per_repeat / width;
    const bool has_index = groups == 1 && fold != Fold::sum;
    if (has_index) c.order = static_cast<ReduceOrder>(trial.between(0, 3));
    const uint32_t size = result_bytes(type, c.order);
    c.dst_stride = lanes.is_long() ? 1 : trial.among({0U, 1U, 1U, 1U, trial.between(2, 9)});
    const bool in_place = c.dst_stride == 1 && c.src.block_stride == 1 && c.src.repeat_stride == 8 && trial.one_in(3);
    c.dst = in_place ? c.src.address : trial.ub.take((lanes.repeats * c.dst_stride + 2) * groups * size);
    if (!in_place && width != 2) c.dst += trial.between(0, 1) * groups * size;
    trial.note("dst, its stride, order:", {c.dst, c.dst_stride, static_cast<uint64_t>(c.order)});
    trial.run([&] {
      lanes.set_registers();
      call(c, width);
    });
    for (uint32_t group = 0; group < lanes.repeats * groups; ++group) {
      expect_result(trial.ub, type, c.dst + (group / groups * c.dst_stride * groups + group % groups) * size,
                    folded(fold, type, std::span(c.slots).subspan(group * width, width)), c.order);
    }
    if (const Result overall = extreme(fold, c.slots); has_index && overall.value) {
      trial.expect_result("the register's value", type, c.result_register[0], type.encode(*overall.value), kEitherZero);
      trial.expect_equal("the register's index", c.result_register[1], overall.index);
    }
  });
}

void check_groups_of(Fold fold, uint32_t half_width, uint32_t float_width) {
  check_groups(dtype<half>, reduce_groups<half>, fold, half_width);
  check_groups(dtype<float>, reduce_groups<float>, fold, float_width);
}

template <typename T>
void reduce_all(Case& c) {
  using namespace AscendC;
  const auto dst = local<T>(c.dst);
  const auto src = local<T>(c.src.address);
  const auto work = local<T>(c.work);
  const bool with_index = c.order == ReduceOrder::ORDER_VALUE_INDEX;
  const auto count = static_cast<int32_t>(c.lanes.count_argument());
  const auto repeats = static_cast<int32_t>(c.lanes.repeats);
  if (c.lanes.is_count_form) {
    if (c.fold == Fold::max) ReduceMax(dst, src, work, count, with_index);
    if (c.fold == Fold::min) ReduceMin(dst, src, work, count, with_index);
    if (c.fold == Fold::sum)
      c.lanes.is_preset ? ReduceSum<T, false>(dst, src, work, count) : ReduceSum(dst, src, work, count);
    c.result_register[0] = to_bits(GetAccVal<T>());
  } else {
    if (c.fold == Fold::max) ReduceMax(dst, src, work, c.lanes.mask(), repeats, c.src.repeat_stride, with_index);
    if (c.fold == Fold::min) ReduceMin(dst, src, work, c.lanes.mask(), repeats, c.src.repeat_stride, with_index);
    if (c.fold == Fold::sum) ReduceSum(dst, src, work, c.lanes.mask(), repeats, c.src.repeat_stride);
  }
}

Slot total(const Dtype& type, const Case& c) {
  std::vector<Slot> sums = sums_of_repeats(type, c.slots);
  if (sums.empty()) return {};
  if (c.lanes.kind == Lanes::Kind::counter) {
    Real running = 0;
    for (const Slot& sum : sums) running = dtype<float>.result(running + *sum);
    return rounded_sum(type, running);
  }
  while (sums.size() > 1) sums = sums_of_repeats(type, sums);
  return sums[0];
}

void check_all(const Dtype& type, void (*call)(Case&), Fold fold, bool with_index) {
  const std::string name =
      std::string(type.name) + " fold " + std::to_string(static_cast<int>(fold)) + (with_index ? " with index" : "");
  for_all_trials(name, [&](Trial& trial) {
    Lanes lanes =
        Lanes::random(trial, kRepeat / type.bytes(), {.preset_mask = false, .preset_count = fold == Fold::sum});
    if (lanes.kind != Lanes::Kind::counter && trial.one_in(8)) lanes.repeats = trial.between(60, 300);
    Operand layout = random_operand(trial, type, lanes);
    layout.block_stride = 1;
    Case c(trial, lanes, fold, layout);
    if (with_index) c.order = ReduceOrder::ORDER_VALUE_INDEX;
    const uint32_t work_bytes = lanes.repeats * 16 + kRepeat;
    c.work = trial.ub.take(work_bytes);
    c.dst = trial.one_in(4) ? trial.among({c.src.address, c.work}) : trial.ub.take(kBlock) + 8 * trial.between(0, 3);
    trial.note("repeats, dst, work:", {lanes.repeats, c.dst, c.work});
    trial.run([&] {
      lanes.set_registers();
      call(c);
    });
    trial.ub.unspecified(dtype<uint8_t>, c.work, 0, work_bytes);
    const Result result = fold == Fold::sum ? Result{total(type, c)} : extreme(fold, c.slots);
    expect_result(trial.ub, type, c.dst, result, c.order);
    if (fold == Fold::sum && lanes.is_count_form && result.value) {
      trial.expect_result("GetAccVal", type, c.result_register[0], type.encode(*result.value), kEitherZero);
    }
  });
}

void check_all(Fold fold, bool with_index) {
  check_all(dtype<half>, reduce_all<half>, fold, with_index);
  check_all(dtype<float>, reduce_all<float>, fold, with_index);
}

}  // namespace

TEST(Reduce, Pairs) { check_groups_of(Fold::sum, 2, 2); }

TEST(Reduce, Blocks) {
  for (const Fold fold : {Fold::sum, Fold::max, Fold::min}) check_groups_of(fold, 16, 8);
}

TEST(Reduce, Repeats) {
  for (const Fold fold : {Fold::sum, Fold::max, Fold::min}) check_groups_of(fold, 128, 64);
}

TEST(Reduce, Everything) {
  for (const Fold fold : {Fold::sum, Fold::max, Fold::min}) check_all(fold, false);
}

TEST(Reduce, EverythingWithAnIndex) {
  for (const Fold fold : {Fold::max, Fold::min}) check_all(fold, true);
}
