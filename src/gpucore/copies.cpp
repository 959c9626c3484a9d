// Copies between global memory and UB, and within UB.
#include "aicore/forms/move.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

constexpr uint32_t kWidest = sizeof(Words4);

// How many strides ahead of a load its prefetch is.
constexpr uint64_t kLead = 2;

template <typename T>
UNCANNY_INLINE UNCANNY_GLOBAL T& in_global(uint64_t address) {
  return *reinterpret_cast<UNCANNY_GLOBAL T*>(address);
}

struct Bursts {
  // Of a piece of a burst: the widest that both sides of every burst are aligned to.
  UNCANNY_INLINE uint32_t unit(uint32_t also = 0) const {
    const auto bits = static_cast<uint32_t>(global | (count > 1 ? global_pitch : 0)) | also | kWidest;
    return bits & -bits;
  }

  // Calls `visit(offset in UB, global address, position in the burst)` for `pieces` pieces of each burst.
  template <typename Visit>
  UNCANNY_INLINE void for_each_piece(uint32_t pieces, uint32_t piece_bytes, const Visit& visit) const {
    const uint32_t shift = count == 1 || pieces >= kWorkers ? std::countr_zero(kWorkers) : std::bit_width(pieces >> 1);
#pragma nounroll
    for (uint32_t burst = worker() >> shift; burst < count; burst += kWorkers >> shift) {
      const uint32_t first = worker() & ((1U << shift) - 1);
      const uint64_t address = global + burst * global_pitch;
#pragma nounroll
      for (uint32_t at = first * piece_bytes; at < pieces * piece_bytes; at += piece_bytes << shift) {
        visit(local + burst * local_pitch + at, address + at, at);
      }
    }
  }

  uint32_t local, bytes;
  uint64_t global;
  uint32_t local_pitch, count;
  uint64_t global_pitch;
};

struct Load {
  Bursts bursts;
  uint64_t ahead;  // from `global` to the bursts to prefetch, or 0
  uint32_t left_bytes, padded_bytes;
  uint64_t pattern;
  uint32_t element_bytes;  // if the padding is the first element
};

// To what a load is likely to want later, or 0.
UNCANNY_INLINE uint64_t distance_ahead(const Trail& trail, uint64_t address, uint64_t span) {
  const uint64_t lead = kLead * (address - trail.last);
  return trail.window.covers(address + lead, span) ? lead : 0;
}

UNCANNY_INLINE void prefetch(const Bursts& bursts, uint64_t ahead) {
  // A warp begins one at a time, so neighbouring bursts go to different warps.
  constexpr uint32_t kWarps = kWorkers / kWarpThreads;
#pragma nounroll
  for (uint32_t burst = worker() % kWarpThreads * kWarps + worker() / kWarpThreads; burst < bursts.count;
       burst += kWorkers) {
    const uint64_t address = bursts.global + ahead + burst * bursts.global_pitch;
    const uint32_t skew = address % kWidest;
    uncanny_gpu_prefetch(address - skew, (skew + bursts.bytes + kWidest - 1) & -kWidest);
  }
}

UNCANNY_INLINE void load(const Load& fields, uint32_t /*key*/) {
  Bursts bursts = fields.bursts;
  const uint32_t left = fields.left_bytes;
  const uint32_t padded = fields.padded_bytes;
  const uint64_t ahead = fields.ahead;
  const uint32_t unit = bursts.unit(left);
  bursts.local += left;
  const auto copy = [&](uint32_t bytes) {
    bursts.for_each_piece(bursts.bytes / bytes, bytes, [&](uint32_t offset, uint64_t address, uint32_t /*at*/) {
      if (bytes >= 4) uncanny_gpu_begin_copy(ub(offset), address, bytes);
      if (bytes == 2) in_ub<uint16_t>(offset) = in_global<uint16_t>(address);
      if (bytes == 1) in_ub<uint8_t>(offset) = in_global<uint8_t>(address);
    });
    return bursts.bytes / bytes * bytes;
  };
  const uint32_t done = unit == 16 ? copy(16) : unit >= 4 ? copy(4) : unit == 2 ? copy(2) : copy(1);
  if (ahead != 0) prefetch(bursts, ahead);
  if (done == padded) return;

  // What is left of each burst goes a byte at a time: the left padding, and all after the whole pieces.
  const uint32_t element_bytes = fields.element_bytes;
  bursts.for_each_piece(padded - done, 1, [&](uint32_t offset, uint64_t address, uint32_t at) {
    const uint32_t place = at < left ? at : at + done;
    const uint32_t source = element_bytes != 0 && place >= bursts.bytes ? place & (element_bytes - 1) : place - left;
    in_ub<uint8_t>(offset - at - left + place) =
        source < bursts.bytes ? in_global<uint8_t>(address - at + source) : fields.pattern >> place % 8 * 8;
  });
}

UNCANNY_INLINE void store(const Bursts& fields, uint32_t /*key*/) {
  Bursts bursts = fields;
  const auto copy = [&]<typename T>(T /*type*/) {
    bursts.for_each_piece(bursts.bytes / sizeof(T), sizeof(T), [&](uint32_t offset, uint64_t address, uint32_t /*at*/) {
      in_global<T>(address) = in_ub<T>(offset);
    });
    return static_cast<uint32_t>(bursts.bytes / sizeof(T) * sizeof(T));
  };
  const uint32_t unit = bursts.unit();
  const uint32_t done = unit == 16 ? copy(Words4()) : unit >= 4 ? copy(uint32_t()) : unit == 2 ? copy(uint16_t()) : 0;
  if (done == bursts.bytes) return;
  bursts.local += done;
  bursts.global += done;
  bursts.bytes -= done;
  copy(uint8_t());
}

// The usual copy is one burst of whole pieces of the widest sort. Every warp would repeat the general case's sums.
struct Stretch {
  uint32_t local, bytes;
  uint64_t global;
};

struct StretchLoad {
  Stretch stretch;
  Trail trail;  // the scalar thread is spared finding what to prefetch
};

UNCANNY_INLINE void load_stretch(const StretchLoad& fields, uint32_t /*key*/) {
  const auto [local, bytes, global] = fields.stretch;
#pragma nounroll
  for (uint32_t at = worker() * kWidest; at < bytes; at += kWorkers * kWidest) {
    uncanny_gpu_begin_copy(ub(local + at), global + at, kWidest);
  }
  if (worker() != 0) return;
  const uint64_t ahead = distance_ahead(fields.trail, global, bytes);
  if (ahead != 0) uncanny_gpu_prefetch((global + ahead) & -uint64_t{kWidest}, bytes);
}

UNCANNY_INLINE void store_stretch(const Stretch& fields, uint32_t /*key*/) {
  const auto [local, bytes, global] = fields;
#pragma nounroll
  for (uint32_t at = worker() * kWidest; at < bytes; at += kWorkers * kWidest) {
    in_global<Words4>(global + at) = in_ub<Words4>(local + at);
  }
}

UNCANNY_INLINE bool is_stretch(const isa::Move& move, const isa::Move::Side& global) {
  return move.bursts == 1 && (global.address | move.burst_bytes) % kWidest == 0;
}

struct Update {
  Bursts bursts;
  isa::Atomic mode;
  isa::Type type;
};

UNCANNY_INLINE uint32_t combine(isa::Atomic mode, isa::Type type, uint32_t old_bits, uint32_t new_bits) {
  const auto pick = [&](auto a, auto b) {
    return __builtin_isnan(static_cast<float>(a)) || (mode == isa::Atomic::max ? a > b : a < b) ? old_bits : new_bits;
  };
  if (type != isa::Type::f32 && type != isa::Type::f16 && type != isa::Type::bf16) {
    const uint32_t spare = 32 - isa::bits_of(type);
    return mode == isa::Atomic::add
               ? old_bits + new_bits
               : pick(static_cast<int32_t>(old_bits << spare), static_cast<int32_t>(new_bits << spare));
  }
  const auto value = [&](uint32_t bits) { return float_from(type, type == isa::Type::bf16 ? bits << 16 : bits); };
  if (mode != isa::Atomic::add) return pick(value(old_bits), value(new_bits));
  const float sum = value(old_bits) + value(new_bits);
  return type == isa::Type::bf16 ? std::bit_cast<uint16_t>(static_cast<bfloat16_t>(sum)) : bits_from(type, sum);
}

// The GPU's own atomic sums flush subnormal numbers to zero, and take few types.
UNCANNY_INLINE void update(const Update& fields, uint32_t /*key*/) {
  const uint32_t bits = isa::bits_of(fields.type);
  const uint32_t ones = ~0U >> (32 - bits);
  fields.bursts.for_each_piece(
      fields.bursts.bytes * 8 / bits, bits / 8, [&](uint32_t offset, uint64_t address, uint32_t) {
        const uint32_t value = in_ub<uint32_t>(offset & -4) >> offset % 4 * 8 & ones;
        const uint32_t shift = address % 4 * 8;
        auto* word = reinterpret_cast<uint32_t*>(address & -4ULL);
        for (uint32_t seen = *const_cast<volatile uint32_t*>(word), expected = ~seen; seen != expected;) {
          expected = seen;
          const uint32_t element = combine(fields.mode, fields.type, seen >> shift & ones, value) & ones;
          seen = uncanny_gpu_compare_and_swap(word, seen, (seen & ~(ones << shift)) | element << shift);
        }
      });
}

struct Shift {
  uint32_t dst, src, dst_pitch, src_pitch, count, bytes;
  bool overlaps;
};

// As if by memmove, burst after burst.
UNCANNY_INLINE void copy_within_ub(const Shift& fields, uint32_t /*key*/) {
  const auto [dst, src, dst_pitch, src_pitch, count, bytes, overlaps] = fields;
  const uint32_t unit = bytes % kWidest == 0 ? kWidest : 1;
  const uint32_t pieces = bytes / unit;
  const uint32_t together = overlaps ? 1 : count;
  for (uint32_t burst = 0; burst < count; burst += together) {
    const bool goes_back = overlaps && dst + burst * dst_pitch > src + burst * src_pitch;
    for (uint32_t first = 0; first < together * pieces; first += kWorkers) {
      const bool takes_part = first + worker() < together * pieces;
      const uint32_t index = goes_back ? pieces - 1 - first - worker() : first + worker();
      const uint32_t row = burst + index / pieces;
      const uint32_t to = dst + row * dst_pitch + index % pieces * unit;
      const uint32_t from = src + row * src_pitch + index % pieces * unit;
      Words4 value = {};
      if (takes_part) value = unit == 1 ? Words4(in_ub<uint8_t>(from)) : in_ub<Words4>(from);
      if (overlaps) sync_workers();
      if (takes_part && unit == 1) in_ub<uint8_t>(to) = value.x;
      if (takes_part && unit != 1) in_ub<Words4>(to) = value;
      if (overlaps) sync_workers();
    }
  }
}

UNCANNY_INLINE uint64_t span_of(const isa::Move& move, const isa::Move::Side& side, uint32_t bytes) {
  return (move.bursts - 1) * side.pitch + bytes;
}

UNCANNY_INLINE Trail& admit(const Core& core, Use use, uint64_t address, uint64_t span) {
  Trail& trail = *uncanny_gpu_trail();
  if (rarely(!trail.window.covers(address, span))) trail.window = find_window(core.site, "a copy", use, address, span);
  return trail;
}

// Bursts that overlap where they are written go one at a time.
template <typename Post>
UNCANNY_INLINE void post_bursts(const isa::Move& move, const isa::Move::Side& local, const isa::Move::Side& global,
                                uint32_t written_bytes, const Post& post_some) {
  const uint32_t together = move.dst.pitch < written_bytes ? 1 : move.bursts;
#pragma nounroll
  for (uint32_t burst = 0; burst < move.bursts; burst += together) {
    post_some(Bursts{static_cast<uint32_t>(local.address + burst * local.pitch), move.burst_bytes,
                     global.address + burst * global.pitch, static_cast<uint32_t>(local.pitch), together,
                     global.pitch});
  }
}

UNCANNY_INLINE void issue_load(const Core& core, const isa::Move& move) {
  const isa::Move::Padding& padding = move.padding;
  const uint32_t padded = isa::whole_blocks(padding.left_bytes + move.burst_bytes + padding.right_bytes);
  const uint64_t local_span = span_of(move, move.dst, padded);
  const uint64_t span = span_of(move, move.src, move.burst_bytes);
  check_in_ub(core, "a copy", "dst", Use::write, move.dst.address, local_span);
  Trail& trail = admit(core, Use::read, move.src.address, span);
  const Trail before{trail.window, std::exchange(trail.last, move.src.address)};
  const bool pads = padding.left_bytes + padding.right_bytes != 0;
  const auto begin = static_cast<uint32_t>(move.dst.address);
  if (!rarely(!is_stretch(move, move.src) || padded != move.burst_bytes)) {
    return post_load<load_stretch>(StretchLoad{{begin, padded, move.src.address}, before}, begin, begin + padded);
  }
  const uint64_t ahead = distance_ahead(before, move.src.address, span);
  post_bursts(move, move.dst, move.src, padded, [&](const Bursts& bursts) {
    post_load<load>(Load{bursts, ahead, padding.left_bytes, padded,
                         pads ? aicore::pattern_of(padding.value, padding.element_bytes) : 0,
                         pads ? 0 : 1U << aicore::size_index(padding.element_bytes | 8)},
                    begin, begin + local_span);
  });
}

UNCANNY_INLINE void issue_store(const Core& core, const isa::Move& move) {
  admit(core, Use::write, move.dst.address, span_of(move, move.dst, move.burst_bytes));
  check_in_ub(core, "a copy", "src", Use::read, move.src.address, span_of(move, move.src, move.burst_bytes));
  if (!rarely(!is_stretch(move, move.dst) || move.atomic != isa::Atomic::none)) {
    return post<store_stretch>(Stretch{static_cast<uint32_t>(move.src.address), move.burst_bytes, move.dst.address});
  }
  post_bursts(move, move.src, move.dst, move.burst_bytes, [&](const Bursts& bursts) {
    if (move.atomic == isa::Atomic::none) return post<store>(bursts);
    const uint32_t element_bytes = isa::bits_of(move.atomic_type) / 8;
    core.require(bursts.unit() >= element_bytes,
                 "an atomic copy writes GM at an address that is not aligned to {} bytes", element_bytes);
    post<update>(Update{bursts, move.atomic, move.atomic_type});
  });
}

UNCANNY_INLINE void issue_within_ub(const Core& core, const isa::Move& move) {
  const auto [dst, src] = checked_operands<aicore::MoveForm>(core, move);
  const bool overlaps = (dst.address < src.address + src.span() && src.address < dst.address + dst.span()) ||
                        (move.bursts > 1 && move.dst.pitch < move.burst_bytes);
  const Layout to = Layout::of(dst);
  const Layout from = Layout::of(src);
  post<copy_within_ub>(
      Shift{to.offset, from.offset, to.repeat_stride, from.repeat_stride, move.bursts, move.burst_bytes, overlaps});
}

// No vector core can read L1, so what it would put there is dropped.
UNCANNY_INLINE void issue(const isa::Move& move) {
  const Core core;
  aicore::MoveForm::validate(core, move);
  if (move.bursts == 0 || move.burst_bytes == 0) return;
  const bool from_ub = move.src.memory == isa::Memory::ub;
  if (move.dst.memory == isa::Memory::ub) return from_ub ? issue_within_ub(core, move) : issue_load(core, move);
  if (move.dst.memory == isa::Memory::global && from_ub) issue_store(core, move);
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using aicore::side_of;

void uncanny_core_move(const isa::Move* move) { gpucore::issue(*move); }

void uncanny_core_load(isa::Local dst, isa::Global src, isa::Burst burst, isa::CoreState* /*state*/) {
  gpucore::issue({side_of(dst), side_of(src), 1, burst.bytes, {static_cast<uint8_t>(burst.element_bytes), 0, 0, 0}});
}

void uncanny_core_store(isa::Global dst, isa::Local src, uint32_t bytes, isa::CoreState* state) {
  gpucore::issue(
      {side_of(dst), side_of(src), 1, bytes, {1, 0, 0, 0}, state->registers.atomic, state->registers.atomic_type});
}
