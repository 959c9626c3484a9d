// What makes or takes a bit for each lane: comparing, selecting and packing.
#include "aicore/forms/compare.h"
#include "aicore/forms/gather.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

UNCANNY_INLINE uint8_t* compare_register() { return reinterpret_cast<uint8_t*>(&result(isa::Result::compare_low)); }

UNCANNY_INLINE bool holds(isa::Relation relation, isa::Type type, uint32_t a_bits, uint32_t b_bits) {
  if (type == isa::Type::i32) return a_bits == b_bits;
  const float a = float_from(type, a_bits);
  const float b = float_from(type, b_bits);
  using enum isa::Relation;
  if (a < b) return relation == lt || relation == le || relation == ne;
  if (a > b) return relation == gt || relation == ge || relation == ne;
  return a == b ? relation == eq || relation == le || relation == ge : relation == ne;
}

// Two sources, of which the second may be a scalar.
struct Sources {
  UNCANNY_INLINE std::pair<Quad, Quad> load(uint32_t repeat, uint32_t quad, uint32_t lane_bits) const {
    return {a.load(repeat, quad, lane_bits),
            with_scalar ? Quad::of_copies(scalar, lane_bits) : b.load(repeat, quad, lane_bits)};
  }

  Layout a, b;
  uint32_t scalar;
  bool with_scalar;
};

struct Comparison {
  Sources sources;
  Active active;
  uint32_t dst;
  Order order;
  isa::Relation relation;
  bool to_register;
};

// UB takes whole bytes, with bits for the lanes that are masked off too. The register keeps its own for those.
UNCANNY_INLINE void compare(const Comparison& fields, uint32_t key) {
  const auto type = static_cast<isa::Type>(key);
  const uint32_t lane_bits = isa::bits_of(type);
  const uint32_t width = aicore::width_of(lane_bits / 8);
  sweep(
      fields.active, width, fields.order,
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
        const bool has_byte = (lanes | uncanny_gpu_exchange(lanes, 1)) != 0;
        const uint32_t present = has_byte ? leading(fields.active.lanes_in(repeat), quad) : 0;
        uint32_t bits = 0;
        if (present != 0) {
          auto [a, b] = fields.sources.load(repeat, quad, lane_bits);
#pragma unroll
          for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
            bits |= uint32_t{holds(fields.relation, type, a.get(lane, lane_bits), b.get(lane, lane_bits))} << lane;
          }
        }
        return (bits & present) | lanes << 8;
      },
      [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/, uint32_t own) {
        const uint32_t both = own | uncanny_gpu_exchange(own, 1) << kQuadLanes;
        const uint32_t lanes = both >> 8;
        if (quad % 2 != 0 || lanes == 0) return;
        if (fields.to_register) {
          compare_register()[quad / 2] = (compare_register()[quad / 2] & ~lanes) | (both & lanes);
        } else {
          in_ub<uint8_t>(fields.dst + repeat * width / 8 + quad / 2) = both;
        }
      });
}

UNCANNY_INLINE void move_compare_register(const isa::MoveCompareRegister& move, uint32_t /*key*/) {
  if (worker() >= aicore::MoveCompareRegisterForm::kBytes) return;
  uint8_t& kept = compare_register()[worker()];
  uint8_t& placed = in_ub<uint8_t>(move.place.offset + worker());
  (move.stores ? placed : kept) = move.stores ? kept : placed;
}

struct Choice {
  Sources sources;
  Layout dst, bits;
  Active active;
  Order order;
  bool from_register;
};

UNCANNY_INLINE void choose(const Choice& fields, uint32_t lane_bits) {
  sweep_into(fields.dst, lane_bits, fields.active, aicore::width_of(lane_bits / 8), fields.order,
             [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/) {
               const uint8_t pair = fields.from_register ? compare_register()[quad / 2]
                                                         : in_ub<uint8_t>(fields.bits.byte_at(repeat, quad / 2));
               auto [a, b] = fields.sources.load(repeat, quad, lane_bits);
#pragma unroll
               for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
                 const bool takes_a = (pair >> (quad % 2 * kQuadLanes + lane) & 1) != 0;
                 a.put(lane, lane_bits, takes_a ? a.get(lane, lane_bits) : b.get(lane, lane_bits));
               }
               return a;
             });
}

struct Packing {
  Layout src, pattern;
  uint32_t dst, repeats, lanes;
  uint32_t step, phase;  // of a fixed pattern; the step is 0 for bits in UB
  uint32_t site;
};

// How many workers before this one vote yes, and how many in all.
UNCANNY_INLINE std::pair<uint32_t, uint32_t> count_votes(bool vote) {
  auto* counts = reinterpret_cast<uint32_t*>(mailbox().partials);
  const uint32_t warp = worker() / kWarpThreads;
  const uint32_t votes = uncanny_gpu_ballot(vote);
  if (worker() % kWarpThreads == 0) counts[warp] = std::popcount(votes);
  sync_workers();
  uint32_t before = std::popcount(votes & ((1U << worker() % kWarpThreads) - 1));
  uint32_t total = 0;
#pragma unroll
  for (uint32_t other = 0; other < kWorkers / kWarpThreads; ++other) {
    before += other < warp ? counts[other] : 0;
    total += counts[other];
  }
  return {before, total};
}

// All read before any writes, so it may pack in place.
UNCANNY_INLINE void compress(const Packing& fields, uint32_t bytes) {
  const auto [src, pattern, dst, repeats, lanes, step, phase, site] = fields;
  const uint32_t looked_at = step != 0 ? (lanes + step - 1 - phase) / step : lanes;
  uint32_t kept = 0;
  for (uint64_t first = 0; first < uint64_t{repeats} * looked_at; first += kWorkers) {
    const uint32_t index = first + worker();
    const uint32_t repeat = index / looked_at;
    const uint32_t lane = step != 0 ? index % looked_at * step + phase : index % looked_at;
    const bool keeps =
        repeat < repeats &&
        (step != 0 ||
         (in_ub<uint8_t>(pattern.offset + repeat * pattern.repeat_stride + lane / 8) >> lane % 8 & 1) != 0);
    const uint32_t value = keeps ? load_element(src.byte_at(repeat, lane * bytes), bytes) : 0;
    const auto [before, total] = count_votes(keeps);
    const bool fits = dst + (kept + total) * bytes <= kUbBytes;
    if (keeps && fits) store_element(dst + (kept + before) * bytes, bytes, value);
    sync_workers();
    WorkerCore{site}.require(fits, "GatherMask writes dst from offset {} past the {} bytes of UB", dst, kUbBytes);
    if (!fits) break;
    kept += total;
  }
  if (worker() == 0) result(isa::Result::kept_count) = kept;
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_compare(const isa::Compare* given) {
  const auto [dst, a, b] = checked_operands<aicore::CompareForm>(Core(), *given);
  if (a.is_empty()) return;
  const Sources sources{Layout::of(a), Layout::of(b), static_cast<uint32_t>(given->scalar), given->with_scalar};
  post<compare>(Comparison{sources, Active::of(a.selection), given->dst.offset,
                           given->to_register ? Order{} : Order::of(dst, a, b), given->relation, given->to_register},
                static_cast<uint32_t>(given->type));
}

void uncanny_aiv_move_compare_register(const isa::MoveCompareRegister* move) {
  checked_operands<aicore::MoveCompareRegisterForm>(Core(), *move);
  post<move_compare_register>(*move);
}

void uncanny_aiv_select(const isa::Select* given) {
  const auto [dst, a, b, bits] = checked_operands<aicore::SelectForm>(Core(), *given);
  if (dst.is_empty()) return;
  const Sources sources{Layout::of(a), Layout::of(b), static_cast<uint32_t>(given->scalar), given->with_scalar};
  post<choose>(Choice{sources, Layout::of(dst), Layout::of(bits), Active::of(dst.selection), Order::of(dst, a, b, bits),
                      given->source == isa::Select::Bits::compare_register},
               dst.lane_bits);
}

void uncanny_aiv_compress(const isa::Compress* given) {
  const Core core;
  const auto [dst, src, pattern] = checked_operands<aicore::CompressForm>(core, *given);
  const aicore::CompressForm::Period period(given->fixed_pattern);
  post<compress>(Packing{Layout::of(src), Layout::of(pattern), given->dst.offset, given->repeats, given->repeat_lanes,
                         given->fixed_pattern != 0 ? static_cast<uint32_t>(period.step) : 0,
                         static_cast<uint32_t>(period.phase), core.site},
                 given->element_bytes);
}
