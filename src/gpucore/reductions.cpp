// Reductions. Sums follow the device's tree of adjacent pairs.
#include "aicore/forms/reduce.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

using isa::Fold;
using Group = isa::Reduce::Group;
using Output = isa::Reduce::Output;

UNCANNY_INLINE float exchange(float value, uint32_t bits) {
  return std::bit_cast<float>(uncanny_gpu_exchange(std::bit_cast<uint32_t>(value), bits));
}

struct Pairs {
  float low, high;
};

// The first maximum or minimum, where NaN beats every number.
struct Extreme {
  static constexpr uint32_t kNowhere = ~0U;

  float value = 0;
  uint32_t place = kNowhere;
};

// What a job's key says.
struct Folding {
  UNCANNY_INLINE explicit Folding(uint32_t key)
      : type(static_cast<isa::Type>(key & 0xf)),
        fold(static_cast<Fold>(key >> 4 & 0xf)),
        group(static_cast<Group>(key >> 8)) {}
  UNCANNY_INLINE static uint32_t key_of(isa::Type type, Fold fold, Group group = Group::repeat) {
    return static_cast<uint32_t>(type) | static_cast<uint32_t>(fold) << 4 | static_cast<uint32_t>(group) << 8;
  }

  UNCANNY_INLINE uint32_t bits() const { return type == isa::Type::f16 ? 16 : 32; }
  UNCANNY_INLINE uint32_t width() const { return 8 * isa::kRepeatBytes / bits(); }
  UNCANNY_INLINE uint32_t quads() const { return width() / kQuadLanes; }
  UNCANNY_INLINE float identity() const {
    return fold == Fold::sum ? -0.0F : fold == Fold::max ? -__builtin_inff() : __builtin_inff();
  }

  // The manual has a finite sum of halves stop at the largest half.
  UNCANNY_INLINE float as_sum(float sum) const {
    constexpr float kLargestHalf = 65504;
    if (type != isa::Type::f16) return sum;
    const float size = __builtin_fabsf(sum);
    return static_cast<half>(size > kLargestHalf && size != __builtin_inff() ? __builtin_copysignf(kLargestHalf, sum)
                                                                             : sum);
  }

  UNCANNY_INLINE float combine(float a, float b) const {
    if (fold == Fold::sum) return as_sum(a + b);
    return fold == Fold::max ? __builtin_elementwise_maximum(a, b) : __builtin_elementwise_minimum(a, b);
  }
  UNCANNY_INLINE float combine(Pairs pairs) const { return combine(pairs.low, pairs.high); }

  UNCANNY_INLINE Extreme combine(Extreme a, Extreme b) const {
    if (b.place < a.place) std::swap(a, b);
    const bool keeps = fold == Fold::max ? b.value <= a.value : b.value >= a.value;
    return b.place == Extreme::kNowhere || keeps || __builtin_isnan(a.value) ? a : b;
  }

  UNCANNY_INLINE Pairs pairs_at(uint32_t offset, uint32_t lanes) const {
    Quad quad = lanes != 0 ? Quad::load(offset, bits()) : Quad();
    const auto lane = [&](uint32_t i) {
      return (lanes >> i & 1) != 0 ? float_from(type, quad.get(i, bits())) : identity();
    };
    return {combine(lane(0), lane(1)), combine(lane(2), lane(3))};
  }

  UNCANNY_INLINE Extreme extreme_at(uint32_t offset, uint32_t lanes, uint32_t first_lane) const {
    Quad quad = lanes != 0 ? Quad::load(offset, bits()) : Quad();
    Extreme best;
#pragma unroll
    for (uint32_t i = 0; i < kQuadLanes; ++i) {
      if ((lanes >> i & 1) != 0) best = combine(best, {float_from(type, quad.get(i, bits())), first_lane + i});
    }
    return best;
  }

  // Each of a run of workers gets the result of all.
  UNCANNY_INLINE float across(uint32_t workers, float value) const {
#pragma unroll
    for (uint32_t bit = 1; bit < kWarpThreads; bit *= 2) {
      if (bit < workers) value = combine(value, exchange(value, bit));
    }
    return value;
  }
  UNCANNY_INLINE Extreme across(uint32_t workers, Extreme value) const {
#pragma unroll
    for (uint32_t bit = 1; bit < kWarpThreads; bit *= 2) {
      if (bit < workers) value = combine(value, {exchange(value.value, bit), uncanny_gpu_exchange(value.place, bit)});
    }
    return value;
  }

  UNCANNY_INLINE void store(uint32_t offset, uint32_t value) const { store_element(offset, bits() / 8, value); }
  UNCANNY_INLINE void store_value(uint32_t offset, float value) const { store(offset, bits_from(type, value)); }

  isa::Type type;
  Fold fold;
  Group group;
};

// The repeats' sums are added in turn.
UNCANNY_INLINE float sum_of_partials(const Folding& folding, uint32_t count) {
  using Floats4 = float __attribute__((ext_vector_type(4)));
  constexpr uint32_t kStep = 16;
  const float* partials = mailbox().partials;
  float total = -0.0F;
  uint32_t i = 0;
#pragma unroll 2
  for (; i + kStep <= count; i += kStep) {
#pragma unroll
    for (uint32_t j = 0; j < kStep; j += 4) {
      const Floats4 four = *reinterpret_cast<const Floats4*>(partials + i + j);
      total = total + four.x + four.y + four.z + four.w;
    }
  }
#pragma nounroll
  for (; i < count; ++i) total += partials[i];
  return folding.as_sum(total);
}

// For the first warp. The place is the lane's number among all repeats.
UNCANNY_INLINE Extreme extreme_of_partials(const Folding& folding, uint32_t count) {
  Extreme best;
  for (uint32_t i = worker(); i < count; i += kWarpThreads) {
    best = folding.combine(best, {mailbox().partials[i], i * folding.width() + mailbox().partial_lanes[i]});
  }
  return folding.across(kWarpThreads, best);
}

struct Counted {
  uint32_t dst, src, count;
};

UNCANNY_INLINE void reduce_consecutive(const Counted& fields, uint32_t key) {
  const Folding folding(key);
  const auto [dst, src, count] = fields;
  const uint32_t repeats = (count + folding.width() - 1) / folding.width();
  float best = folding.identity();
  const auto fold_quads = [&](uint32_t first, uint32_t low_lanes, uint32_t high_lanes) {
    const uint32_t low = first + worker();
    const uint32_t high = low + kWorkers;
    const float of_low = folding.combine(folding.pairs_at(src + low * (folding.bits() / 2), low_lanes));
    const float of_high = folding.combine(folding.pairs_at(src + high * (folding.bits() / 2), high_lanes));
    if (folding.fold != Fold::sum) {
      best = folding.combine(best, folding.combine(of_low, of_high));
      return;
    }
    // After one step each pair of workers has the same two sums, and each carries one of them on.
    const bool is_odd = worker() % 2 != 0;
    float sum = folding.combine(is_odd ? of_high : of_low, exchange(is_odd ? of_low : of_high, 1));
#pragma unroll
    for (uint32_t bit = 2; bit < kWarpThreads; bit *= 2) {
      if (bit < folding.quads()) sum = folding.combine(sum, exchange(sum, bit));
    }
    if (worker() % folding.quads() < 2) mailbox().partials[(is_odd ? high : low) / folding.quads()] = sum;
  };
  uint32_t first = 0;
#pragma nounroll
  for (; first + 2 * kWorkers <= count / kQuadLanes; first += 2 * kWorkers) fold_quads(first, kWholeQuad, kWholeQuad);
  if (first * kQuadLanes < count) {
    fold_quads(first, leading(count, first + worker()), leading(count, first + kWorkers + worker()));
  }
  constexpr uint32_t kWarps = kWorkers / kWarpThreads;
  if (folding.fold != Fold::sum) {
    best = folding.across(kWarpThreads, best);
    if (worker() % kWarpThreads == 0) mailbox().partials[worker() / kWarpThreads] = best;
  }
  sync_workers();
  if (worker() != 0) return;
  if (folding.fold == Fold::sum) {
    best = sum_of_partials(folding, repeats);
    result(isa::Result::sum) = bits_from(folding.type, best);
  } else {
#pragma unroll
    for (uint32_t warp = 1; warp < kWarps; ++warp) best = folding.combine(best, mailbox().partials[warp]);
  }
  folding.store_value(dst, best);
}

// Each worker reduces the quads that it has just mapped, so none waits in between.
UNCANNY_INLINE void reduce_run(const Run& fields, uint32_t key, Piece piece) {
  map_run(fields, key, piece);
  reduce_consecutive({fields.reduced_dst, fields.reduced_src, fields.count}, key % Run::kKeyStep);
}

struct Grouped {
  Layout dst, src;
  Order order;
  Output output;
  Active active;
};

UNCANNY_INLINE Extreme extreme_of_repeat(const Folding& folding, const Layout& src, uint32_t repeat, uint32_t quad,
                                         uint32_t lanes) {
  const Extreme best = folding.across(
      folding.quads(), folding.extreme_at(src.at(repeat, quad, folding.bits()), lanes, quad * kQuadLanes));
  if (lanes != 0 && best.place / kQuadLanes == quad) {
    mailbox().partials[repeat] = best.value;
    mailbox().partial_lanes[repeat] = best.place;
  }
  return best;
}

// A warp may have two repeats, and one that is idle has no lanes. So whether a group has any says who writes.
UNCANNY_INLINE bool leads_group(uint32_t workers, uint32_t lanes) {
  const uint32_t votes = uncanny_gpu_ballot(lanes != 0) >> worker() % kWarpThreads;
  return worker() % workers == 0 && (votes & ~0U >> (kWarpThreads - workers)) != 0;
}

UNCANNY_INLINE void find_extremes(const Grouped& fields, uint32_t key) {
  const Folding folding(key);
  const uint32_t bytes = folding.bits() / 8;
  const Output output = fields.output;
  sweep(
      fields.active, folding.width(), fields.order,
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
        return extreme_of_repeat(folding, fields.src, repeat, quad, lanes);
      },
      [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/, Extreme best) {
        if (quad != 0 || best.place == Extreme::kNowhere) return;
        const uint32_t out = fields.dst.byte_at(repeat, 0);
        if (output == Output::index) in_ub<uint32_t>(out) = best.place;
        if (output == Output::index) return;
        folding.store_value(out + (output == Output::index_value ? bytes : 0), best.value);
        if (output != Output::value) folding.store(out + (output == Output::value_index ? bytes : 0), best.place);
      });
  sync_workers();
  if (worker() >= kWarpThreads) return;
  const Extreme best = extreme_of_partials(folding, fields.active.repeats);
  if (worker() == 0) result(isa::Result::extreme) = bits_from(folding.type, best.value) | uint64_t{best.place} << 32;
}

// A group that is wholly masked off leaves its place unwritten.
UNCANNY_INLINE void reduce_groups(const Grouped& fields, uint32_t key) {
  const Folding folding(key);
  const uint32_t bytes = folding.bits() / 8;
  const uint32_t workers = folding.quads() / (folding.group == Group::block ? isa::kRepeatBlocks : 1);
  sweep(
      fields.active, folding.width(), fields.order,
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
        return folding.pairs_at(fields.src.at(repeat, quad, folding.bits()), lanes);
      },
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes, Pairs pairs) {
        const uint32_t out = fields.dst.byte_at(repeat, 0);
        if (folding.group == Group::pair) {
          if ((lanes & 3) != 0) folding.store_value(out + 2 * quad * bytes, pairs.low);
          if (lanes >> 2 != 0) folding.store_value(out + (2 * quad + 1) * bytes, pairs.high);
          return;
        }
        const float value = folding.across(workers, folding.combine(pairs));
        if (leads_group(workers, lanes)) folding.store_value(out + quad / workers * bytes, value);
      });
}

struct Whole {
  Layout src;
  uint32_t dst;
  Active active;
  bool is_counted, with_index, to_register;
};

// For the first warp. The repeats' sums are themselves folded a repeat at a time, until one is left.
UNCANNY_INLINE float tree_of_partials(const Folding& folding, uint32_t count) {
  volatile float* partials = mailbox().partials;
  const uint32_t width = folding.width();
  for (; count > 1; count = (count + width - 1) / width) {
    for (uint32_t first = 0; first < count; first += width) {
      const auto at = [&](uint32_t lane) {
        const uint32_t i = first + worker() % folding.quads() * kQuadLanes + lane;
        return i < count ? partials[i] : -0.0F;
      };
      const Pairs pairs{folding.combine(at(0), at(1)), folding.combine(at(2), at(3))};
      const float sum = folding.across(folding.quads(), folding.combine(pairs));
      uncanny_gpu_arrive_and_wait(kWorkersBarrier, kWarpThreads);
      if (worker() == 0) partials[first / width] = sum;
      uncanny_gpu_arrive_and_wait(kWorkersBarrier, kWarpThreads);
    }
  }
  return partials[0];
}

UNCANNY_INLINE void reduce_whole(const Whole& fields, uint32_t key) {
  const Folding folding(key);
  const uint32_t repeats = fields.active.repeats;
  sweep(
      fields.active, folding.width(), Order{},
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
        if (folding.fold != Fold::sum) return extreme_of_repeat(folding, fields.src, repeat, quad, lanes).value;
        return folding.across(folding.quads(),
                              folding.combine(folding.pairs_at(fields.src.at(repeat, quad, folding.bits()), lanes)));
      },
      [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/, float sum) {
        if (folding.fold == Fold::sum && quad == 0 && repeat < repeats) mailbox().partials[repeat] = sum;
      });
  sync_workers();
  if (worker() >= kWarpThreads) return;
  Extreme total;
  if (folding.fold != Fold::sum) {
    total = extreme_of_partials(folding, repeats);
  } else {
    total.value = fields.is_counted ? sum_of_partials(folding, repeats) : tree_of_partials(folding, repeats);
  }
  if (worker() != 0) return;
  if (folding.fold == Fold::sum) result(isa::Result::sum) = bits_from(folding.type, total.value);
  if (!fields.to_register) folding.store_value(fields.dst, total.value);
  if (fields.with_index) folding.store(fields.dst + folding.bits() / 8, total.place);
}

[[noreturn, gnu::noinline]] UNCANNY_SELDOM void refuse_counted(uint32_t site, isa::Type type, Fold fold, uint32_t dst,
                                                               uint32_t src, uint32_t work, uint32_t count) {
  checked_operands<aicore::ReduceAllForm>(
      Core{site},
      isa::ReduceAll{
          type, fold, false, {dst, 0}, {work, 0}, {{src, 0}, 1, isa::kRepeatBlocks}, isa::Lanes::first(count)});
  stop();
}

UNCANNY_INLINE void require_room_for_partials(const Core& core, const Operand& src) {
  core.require(src.selection.repeats <= kMostPartials, "a reduction has {} repeats; on a GPU the limit is {}",
               src.selection.repeats, kMostPartials);
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_reduce(const isa::Reduce* reduce) {
  const Core core;
  const auto [dst, src] = checked_operands<aicore::ReduceForm>(core, *reduce);
  if (dst.is_empty()) return;
  const Grouped fields{Layout::of(dst), Layout::of(src), Order::of(dst, src), reduce->output,
                       Active::of(src.selection)};
  const uint32_t key = Folding::key_of(reduce->type, reduce->fold, reduce->group);
  if (reduce->group != Group::repeat || reduce->fold == Fold::sum) return post<reduce_groups>(fields, key);
  require_room_for_partials(core, src);
  post<find_extremes>(fields, key);
}

void uncanny_aiv_reduce_all(const isa::ReduceAll* reduce) {
  const Core core;
  const auto [dst, src, work] = checked_operands<aicore::ReduceAllForm>(core, *reduce);
  if (src.is_empty()) return;
  require_room_for_partials(core, src);
  post<reduce_whole>(Whole{Layout::of(src), reduce->dst.offset, Active::of(src.selection), reduce->lanes.counted,
                           reduce->with_index, reduce->to_register},
                     Folding::key_of(reduce->type, reduce->fold));
}

void uncanny_aiv_reduce_count(isa::Local dst, isa::Local src, isa::Local work, uint32_t count, isa::Fold fold,
                              isa::Type type) {
  const uint32_t key = Folding::key_of(type, fold);
  uncanny_gpu_reduce(key, dst.offset, src.offset, work.offset, Folding(key).bits(), count, uncanny_gpu_site());
}

bool uncanny_gpu_can_reduce(uint32_t key, uint32_t dst, uint32_t src, uint32_t work, uint32_t bits, uint32_t count) {
  const Folding folding(key);
  const uint32_t partials = folding.fold == Fold::sum ? 1 : (count - 1) / folding.width() + 1;
  bool is_wrong = is_amiss(src, count, bits);
  is_wrong |= is_amiss(dst, 1, bits, bits / 8);
  is_wrong |= is_amiss(work, partials, bits, bits / 8);
  return !is_wrong;
}

[[gnu::noinline]] void uncanny_gpu_reduce(uint32_t key, uint32_t dst, uint32_t src, uint32_t work, uint32_t bits,
                                          uint32_t count, uint32_t site) {
  if (count == 0) return;
  if (rarely(!uncanny_gpu_can_reduce(key, dst, src, work, bits, count))) {
    refuse_counted(site, Folding(key).type, Folding(key).fold, dst, src, work, count);
  }
  post<reduce_consecutive>(Counted{dst, src, count}, key);
}

Run* uncanny_gpu_begin_reduced_run(uint32_t key) { return open_slot<Run>(after_loads(job_of<reduce_run, Run>(key))); }
