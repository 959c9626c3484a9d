// Reductions.
#include <cmath>

#include "aicore/forms/reduce.h"
#include "aicore/instructions/lanewise.h"
#include "aicore/instructions/saturate.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;
using Group = isa::Reduce::Group;
using Output = isa::Reduce::Output;

float value_at(isa::Type type, const Byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, sizeof(float));
  return type == isa::Type::f16 ? static_cast<float>(isa::from_scalar_bits<half>(bits))
                                : isa::from_scalar_bits<float>(bits);
}

uint64_t bits_as(isa::Type type, float value) {
  return type == isa::Type::f16 ? isa::scalar_bits(static_cast<half>(value)) : isa::scalar_bits(value);
}

void store_bits(Byte* dst, uint64_t bits, uint32_t bytes) {
  if (bytes == 2) {
    std::memcpy(dst, &bits, 2);
  } else {
    std::memcpy(dst, &bits, 4);
  }
}

// Folds `count` repeats from `first` on, which must all have the same mask.
void fold_repeats(const Core& core, isa::Type type, isa::Fold fold, Group group, const Operand& src, uint64_t first,
                  uint64_t count, Byte* dst, uint64_t dst_stride) {
  const auto body = simd::kernels.reduce_repeats[row_of(type)][static_cast<size_t>(fold)][static_cast<size_t>(group)];
  const simd::LaneMask mask = src.selection.mask_in(first);
  Stage stage;
  const uint64_t step = src.has_dense_repeats() ? count : 1;
  for (uint64_t done = 0; done < count; done += step) {
    body(dst + done * dst_stride, dst_stride, repeat_of(core, src, first + done, stage), src.repeat_stride, step, mask);
  }
}

// Folds every repeat; only the last can have a mask of its own.
void fold_all_repeats(const Core& core, isa::Type type, isa::Fold fold, Group group, const Operand& src, Byte* dst,
                      uint64_t dst_stride) {
  const Selection& lanes = src.selection;
  const uint64_t alike = lanes.last_lanes == lanes.lanes ? lanes.repeats : lanes.repeats - 1;
  fold_repeats(core, type, fold, group, src, 0, alike, dst, dst_stride);
  fold_repeats(core, type, fold, group, src, alike, lanes.repeats - alike, dst + alike * dst_stride, dst_stride);
}

// The first maximum or minimum among those offered. NaN beats every number.
struct Extreme {
  isa::Fold fold;
  float value = 0;
  uint64_t repeat = UINT64_MAX;

  void offer(float candidate, uint64_t where) {
    const bool keeps = fold == isa::Fold::max ? candidate <= value : candidate >= value;
    if (repeat != UINT64_MAX && (keeps || std::isnan(value))) return;
    value = candidate;
    repeat = where;
  }
};

uint64_t lane_holding(const Core& core, isa::Type type, const Operand& src, uint64_t repeat, float value) {
  Stage stage;
  return simd::kernels.find[row_of(type)](repeat_of(core, src, repeat, stage), src.selection.mask_in(repeat), value);
}

struct ReduceKind : ReduceForm {
  [[gnu::always_inline]] static void execute(Core& core, const isa::Reduce& reduce, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    const Selection& results = dst.selection;
    if (dst.is_empty()) return;
    if (reduce.group == Group::repeat && reduce.fold != isa::Fold::sum) {
      find_extremes(core, reduce, dst, src);
    } else if (!results.sparse && results.last_lanes == results.width) {
      fold_all_repeats(core, reduce.type, reduce.fold, reduce.group, src, core.locate(dst), dst.repeat_stride);
    } else {
      // A group that is wholly masked off leaves its place unwritten.
      Stage stage;
      for (uint64_t repeat = 0; repeat < results.repeats; ++repeat) {
        fold_repeats(core, reduce.type, reduce.fold, reduce.group, src, repeat, 1, stage.bytes, 0);
        store_runs(core, dst, repeat, stage.bytes);
      }
    }
    if (reduce.fold == isa::Fold::sum) saturate_results(core, reduce.type, dst);
  }

  static void find_extremes(Core& core, const isa::Reduce& reduce, const Operand& dst, const Operand& src) {
    const uint32_t bytes = src.lane_bits / 8;
    Extreme overall{reduce.fold};
    uint64_t overall_lane = 0;
    for (uint64_t repeat = 0; repeat < src.selection.repeats; ++repeat) {
      uint64_t bits = 0;
      fold_repeats(core, reduce.type, reduce.fold, Group::repeat, src, repeat, 1, reinterpret_cast<Byte*>(&bits), 0);
      const float value = value_at(reduce.type, reinterpret_cast<Byte*>(&bits));
      overall.offer(value, repeat);
      const bool needs_lane = reduce.output != Output::value || overall.repeat == repeat;
      const uint64_t lane = needs_lane ? lane_holding(core, reduce.type, src, repeat, value) : 0;
      if (overall.repeat == repeat) overall_lane = lane;

      Byte* out = core.locate(dst) + repeat * dst.repeat_stride;
      if (reduce.output == Output::index) {
        store_bits(out, lane, sizeof(uint32_t));
      } else {
        store_bits(out + (reduce.output == Output::index_value ? bytes : 0), bits, bytes);
        if (reduce.output != Output::value)
          store_bits(out + (reduce.output == Output::value_index ? bytes : 0), lane, bytes);
      }
    }
    core.result(isa::Result::extreme) =
        bits_as(reduce.type, overall.value) | (overall.repeat * src.selection.width + overall_lane) << 32;
  }
};

[[gnu::always_inline]] inline void finish_sum(Core& core, isa::Type type, Byte* dst, uint64_t bits) {
  core.result(isa::Result::sum) = bits;
  saturate_results(core, type, dst, 1);
  saturate_results(core, type, &core.result(isa::Result::sum), 1);
}

void store_total(Core& core, isa::Type type, isa::Fold fold, Byte* dst, float total) {
  const uint64_t bits = bits_as(type, total);
  store_bits(dst, bits, isa::bits_of(type) / 8);
  if (fold == isa::Fold::sum) finish_sum(core, type, dst, bits);
}

[[gnu::always_inline]] inline void reduce_count(Core& core, isa::Type type, isa::Fold fold, Byte* dst, const Byte* src,
                                                uint64_t count) {
  const uint64_t bits = simd::kernels.reduce_count[row_of(type)][static_cast<size_t>(fold)](dst, src, count);
  if (fold == isa::Fold::sum) finish_sum(core, type, dst, bits);
}

struct ReduceAllKind : ReduceAllForm {
  static void execute(Core& core, const isa::ReduceAll& reduce, const Statement<3>& statement) {
    const auto& [dst, src, work] = statement.operands;
    if (src.is_empty()) return;
    Stage unseen;
    Byte* out = reduce.to_register ? unseen.bytes : core.locate(dst);
    const auto fold_count = simd::kernels.reduce_count[row_of(reduce.type)][static_cast<size_t>(reduce.fold)];
    if (reduce.lanes.counted && src.is_dense() && !reduce.with_index) {
      reduce_count(core, reduce.type, reduce.fold, out, core.locate(src), src.selection.total());
      return;
    }

    const uint32_t bytes = src.lane_bits / 8;
    uint64_t count = src.selection.repeats;
    fmt::basic_memory_buffer<Byte, 4096> storage;
    storage.resize(count * bytes + simd::kSlackBytes);
    Byte* partials = storage.data();
    fold_all_repeats(core, reduce.type, reduce.fold, Group::repeat, src, partials, bytes);
    if (reduce.with_index) {
      Extreme extreme{reduce.fold};
      for (uint64_t repeat = 0; repeat < count; ++repeat)
        extreme.offer(value_at(reduce.type, partials + repeat * bytes), repeat);
      const uint64_t lane = lane_holding(core, reduce.type, src, extreme.repeat, extreme.value);
      store_total(core, reduce.type, reduce.fold, out, extreme.value);
      store_bits(out + bytes, extreme.repeat * src.selection.width + lane, bytes);
      return;
    }
    if (reduce.fold == isa::Fold::sum && reduce.lanes.counted) {
      float total = value_at(reduce.type, partials);
      for (uint64_t repeat = 1; repeat < count; ++repeat) total += value_at(reduce.type, partials + repeat * bytes);
      constexpr float kLargestHalf = 65504;
      if (bytes == 2 && std::isfinite(total)) total = std::clamp(total, -kLargestHalf, kLargestHalf);
      store_total(core, reduce.type, reduce.fold, out, total);
      return;
    }
    // The repeats' results are themselves folded a repeat at a time, until one is left.
    const uint64_t width = src.selection.width;
    for (; count > 1; count = (count + width - 1) / width) {
      for (uint64_t first = 0; first < count; first += width) {
        fold_count(partials + first / width * bytes, partials + first * bytes, std::min(width, count - first));
      }
    }
    store_total(core, reduce.type, reduce.fold, out, value_at(reduce.type, partials));
  }
};

[[gnu::noinline]] void issue_reduce_all(Core& core, const isa::ReduceAll& reduce) {
  issue<ReduceAllKind>(core, reduce);
}

[[gnu::noinline]] void state_reduce_count(isa::Local dst, isa::Local src, isa::Local work, uint32_t count,
                                          isa::Fold fold, isa::Type type) {
  issue_reduce_all(*running_core,
                   {type, fold, false, dst, work, {src, 1, isa::kRepeatBlocks}, isa::Lanes::first(count)});
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_reduce(const isa::Reduce* reduce) { issue<ReduceKind>(current_core(UNCANNY_SITE), *reduce); }

void uncanny_aiv_reduce_all(const isa::ReduceAll* reduce) { issue_reduce_all(current_core(UNCANNY_SITE), *reduce); }

void uncanny_aiv_reduce_count(isa::Local dst, isa::Local src, isa::Local work, uint32_t count, isa::Fold fold,
                              isa::Type type) {
  Core& core = current_core(UNCANNY_SITE);
  const uint32_t bytes = type == isa::Type::f16 ? 2 : 4;
  // Measures dst and the work tensor by src; the long way is exact.
  const uint64_t end = std::max({dst.offset, src.offset, work.offset}) + uint64_t{count} * bytes;
  const bool aligned = src.offset % isa::kBlockBytes == 0 && ((dst.offset | work.offset) & (bytes - 1)) == 0;
  if (rarely(!aligned) || rarely(count == 0) || rarely(end > core.direct_ub_bytes)) {
    const uint32_t partials = fold == isa::Fold::sum ? 1 : (count * bytes + isa::kRepeatBytes - 1) / isa::kRepeatBytes;
    if (!aligned || count == 0 || !may_pass_quickly(core, 0, end) ||
        !core.quick_observer->passes_vector(core.origin(), dst, src, work,
                                            {bytes, count * bytes, partials * bytes, 0, 1},
                                            isa::Opcode::kCount + static_cast<uint32_t>(fold))) {
      return state_reduce_count(dst, src, work, count, fold, type);
    }
  }
  reduce_count(core, type, fold, core.ub + dst.offset, core.ub + src.offset, count);
}
