// How the workers share an instruction's lanes. Each takes a quad: four lanes, which never span two blocks.
#pragma once

#include "gpucore/checks.h"
#include "gpucore/run.h"

namespace uncanny::gpucore {

inline constexpr uint32_t kQuadLanes = 4;
inline constexpr uint32_t kWholeQuad = 0xf;

using Words2 = uint32_t __attribute__((ext_vector_type(2)));
using Words4 = uint32_t __attribute__((ext_vector_type(4)));

template <typename T>
UNCANNY_INLINE T& in_ub(uint32_t offset) {
  return *reinterpret_cast<T*>(ub(offset));
}

UNCANNY_INLINE uint32_t load_element(uint32_t offset, uint32_t bytes) {
  return bytes == 1 ? in_ub<uint8_t>(offset) : bytes == 2 ? in_ub<uint16_t>(offset) : in_ub<uint32_t>(offset);
}

UNCANNY_INLINE void store_element(uint32_t offset, uint32_t bytes, uint32_t value) {
  if (bytes == 1) in_ub<uint8_t>(offset) = value;
  if (bytes == 2) in_ub<uint16_t>(offset) = value;
  if (bytes == 4) in_ub<uint32_t>(offset) = value;
}

// Lanes of 4 to 64 bits. The width is a constant wherever this is used, so it lives in registers.
struct alignas(16) Quad {
  UNCANNY_INLINE static Quad load(uint32_t offset, uint32_t lane_bits) {
    Quad quad;
    // clang-format off
    if (lane_bits == 4) quad.as<uint16_t>(0) = in_ub<uint16_t>(offset);
    if (lane_bits == 8) quad.as<uint32_t>(0) = in_ub<uint32_t>(offset);
    if (lane_bits == 16) quad.set(in_ub<Words2>(offset));
    if (lane_bits >= 32) quad.set(in_ub<Words4>(offset), 0);
    if (lane_bits == 64) quad.set(in_ub<Words4>(offset + 16), 4);
    // clang-format on
    return quad;
  }

  // `lanes` has a bit for each that is stored. Lanes of 4 bits go in pairs.
  UNCANNY_INLINE void store(uint32_t offset, uint32_t lane_bits, uint32_t lanes = kWholeQuad) {
    if (lanes == kWholeQuad) {
      // clang-format off
      if (lane_bits == 4) in_ub<uint16_t>(offset) = as<uint16_t>(0);
      if (lane_bits == 8) in_ub<uint32_t>(offset) = words[0];
      if (lane_bits == 16) in_ub<Words2>(offset) = Words2{words[0], words[1]};
      if (lane_bits >= 32) in_ub<Words4>(offset) = Words4{words[0], words[1], words[2], words[3]};
      if (lane_bits == 64) in_ub<Words4>(offset + 16) = Words4{words[4], words[5], words[6], words[7]};
      // clang-format on
      return;
    }
#pragma unroll
    for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
      if ((lanes >> lane & 1) == 0) continue;
      // clang-format off
      if (lane_bits <= 8) in_ub<uint8_t>(offset + lane * lane_bits / 8) = as<uint8_t>(lane * lane_bits / 8);
      if (lane_bits == 16) in_ub<uint16_t>(offset + 2 * lane) = as<uint16_t>(lane);
      if (lane_bits == 32) in_ub<uint32_t>(offset + 4 * lane) = words[lane];
      if (lane_bits == 64) in_ub<uint64_t>(offset + 8 * lane) = as<uint64_t>(lane);
      // clang-format on
    }
  }

  template <typename T>
  UNCANNY_INLINE T& as(uint32_t lane) {
    return reinterpret_cast<T*>(words)[lane];
  }
  UNCANNY_INLINE uint8_t* bytes() { return &as<uint8_t>(0); }

  // These take lanes of 16 or 32 bits.
  UNCANNY_INLINE static Quad of_copies(uint32_t value, uint32_t lane_bits) {
    Quad quad;
#pragma unroll
    for (uint32_t lane = 0; lane < kQuadLanes; ++lane) quad.put(lane, lane_bits, value);
    return quad;
  }
  UNCANNY_INLINE uint32_t get(uint32_t lane, uint32_t lane_bits) {
    return lane_bits == 16 ? as<uint16_t>(lane) : words[lane];
  }
  UNCANNY_INLINE void put(uint32_t lane, uint32_t lane_bits, uint32_t value) {
    if (lane_bits == 16) as<uint16_t>(lane) = value;
    if (lane_bits == 32) words[lane] = value;
  }

  uint32_t words[8] = {};

 private:
  UNCANNY_INLINE void set(Words2 pair) { words[0] = pair.x, words[1] = pair.y; }
  UNCANNY_INLINE void set(Words4 four, uint32_t at) {
    words[at] = four.x, words[at + 1] = four.y, words[at + 2] = four.z, words[at + 3] = four.w;
  }
};

UNCANNY_INLINE float float_from(isa::Type type, uint32_t bits) {
  return type == isa::Type::f16 ? static_cast<float>(isa::from_scalar_bits<half>(bits)) : std::bit_cast<float>(bits);
}

UNCANNY_INLINE uint32_t bits_from(isa::Type type, float value) {
  return type == isa::Type::f16 ? std::bit_cast<uint16_t>(static_cast<half>(value)) : std::bit_cast<uint32_t>(value);
}

// A bit for each lane of the quad that is among the first `lanes`.
UNCANNY_INLINE uint32_t leading(uint32_t lanes, uint32_t quad) {
  const uint32_t first = quad * kQuadLanes;
  return lanes >= first + kQuadLanes ? kWholeQuad : lanes > first ? (1U << (lanes - first)) - 1 : 0;
}

UNCANNY_INLINE void map_run(const Run& fields, uint32_t /*key*/, Piece piece) {
  const uint32_t quads = fields.count / kQuadLanes;
#pragma nounroll
  for (uint32_t quad = worker(); quad < quads; quad += kWorkers) {
    piece(ub(0), reinterpret_cast<const uint8_t*>(&fields), nullptr, quad, kQuadLanes);
  }
}

// An operand that is known to be in bounds.
struct Layout {
  UNCANNY_INLINE static Layout of(const Operand& operand) {
    return {static_cast<uint32_t>(operand.address), static_cast<uint32_t>(operand.block_stride),
            static_cast<uint32_t>(operand.repeat_stride)};
  }

  UNCANNY_INLINE uint32_t byte_at(uint32_t repeat, uint32_t byte) const {
    return offset + repeat * repeat_stride + byte / isa::kBlockBytes * block_stride + byte % isa::kBlockBytes;
  }
  UNCANNY_INLINE uint32_t at(uint32_t repeat, uint32_t quad, uint32_t lane_bits) const {
    return byte_at(repeat, quad * kQuadLanes * lane_bits / 8);
  }
  UNCANNY_INLINE Quad load(uint32_t repeat, uint32_t quad, uint32_t lane_bits) const {
    return Quad::load(at(repeat, quad, lane_bits), lane_bits);
  }

  uint32_t offset, block_stride, repeat_stride;
};

// A Selection.
struct Active {
  UNCANNY_INLINE static Active of(const Selection& selection) {
    const simd::LaneMask mask = selection.sparse ? selection.mask : simd::LaneMask{~uint64_t{0}, ~uint64_t{0}};
    return {static_cast<uint32_t>(selection.repeats), static_cast<uint32_t>(selection.lanes),
            static_cast<uint32_t>(selection.last_lanes), mask};
  }

  UNCANNY_INLINE uint32_t lanes_in(uint32_t repeat) const { return repeat + 1 == repeats ? last_lanes : lanes; }
  UNCANNY_INLINE uint32_t in(uint32_t repeat, uint32_t quad) const {
    return reinterpret_cast<const uint8_t*>(&mask)[quad / 2] >> quad % 2 * kQuadLanes & leading(lanes_in(repeat), quad);
  }

  uint32_t repeats, lanes, last_lanes;
  simd::LaneMask mask;
};

// On the device each repeat reads, then writes, and then the next begins. This is how much of that can be told.
struct Order {
  template <typename... Sources>
  UNCANNY_INLINE static Order of(const Operand& dst, const Sources&... sources) {
    const bool is_single = dst.selection.repeats == 1;
    const bool blocks_collide = dst.block_stride == 0 && dst.blocks_of(dst.selection.lanes) > 1;
    const bool repeats_collide =
        !is_single && dst.repeat_stride < repeat_span(dst) &&
        (dst.repeat_stride < isa::kBlockBytes || dst.block_stride < dst.selection.repeats * dst.repeat_stride);
    const bool own = ((are_apart(dst, sources) || are_same(dst, sources)) && ...);
    const bool trails = ((are_apart(dst, sources) || are_same(dst, sources) || stays_behind(dst, sources)) && ...);
    return {blocks_collide || repeats_collide || !trails,
            blocks_collide || !own || (repeats_collide && dst.repeat_stride != 0), blocks_collide};
  }

  bool in_turn;    // one repeat at a time
  bool fenced;     // all read before any writes
  bool by_blocks;  // the last block to be written stays

 private:
  UNCANNY_INLINE static uint32_t repeat_span(const Operand& operand) {
    const uint32_t earlier_blocks = operand.blocks_of(operand.selection.lanes) - 1;
    const uint32_t bytes = operand.bytes_of(operand.selection.lanes);
    return std::max<uint32_t>(earlier_blocks * (operand.block_stride - operand.block_bytes) + bytes,
                              std::min(bytes, operand.block_bytes));
  }

  // Two sets of columns of one matrix count too.
  UNCANNY_INLINE static bool are_apart(const Operand& dst, const Operand& source) {
    if (source.is_empty()) return true;
    const auto to = static_cast<uint32_t>(dst.address);
    const auto from = static_cast<uint32_t>(source.address);
    if (to + static_cast<uint32_t>(dst.span()) <= from || from + static_cast<uint32_t>(source.span()) <= to)
      return true;
    const auto stride = static_cast<uint32_t>(dst.repeat_stride);
    const auto precedes = [&](uint32_t first, uint32_t first_span, uint32_t second, uint32_t second_span) {
      return first + first_span <= second && second + second_span <= first + stride;
    };
    return dst.repeat_stride == source.repeat_stride && (precedes(to, repeat_span(dst), from, repeat_span(source)) ||
                                                         precedes(from, repeat_span(source), to, repeat_span(dst)));
  }

  // Then a worker reads only the lanes that it writes.
  UNCANNY_INLINE static bool are_same(const Operand& dst, const Operand& source) {
    return dst.address == source.address && dst.lane_bits == source.lane_bits &&
           dst.selection.width == source.selection.width && dst.block_stride == source.block_stride &&
           dst.repeat_stride == source.repeat_stride;
  }

  // No repeat writes what a later one reads.
  UNCANNY_INLINE static bool stays_behind(const Operand& dst, const Operand& source) {
    return dst.repeat_stride <= source.repeat_stride &&
           dst.address + repeat_span(dst) <= source.address + source.repeat_stride;
  }
};

// Calls `read(repeat, quad, lanes)` and then `write` with those and what it returned. Every worker makes every call,
// with no lanes if it has no part, so they may exchange values.
template <typename Read, typename Write>
UNCANNY_INLINE void sweep(const Active& active, uint32_t width, Order order, const Read& read, const Write& write) {
  const uint32_t quads = width / kQuadLanes;
  const uint32_t quad = worker() % quads;
  const uint32_t at_once = order.in_turn ? 1 : kWorkers / quads;
  const uint32_t repeats = active.repeats;
  const bool takes_part = worker() / quads < at_once;
  if (order.in_turn && !order.fenced && worker() >= kWarpThreads) return;
#pragma nounroll
  for (uint32_t first = 0; first < repeats; first += at_once) {
    const uint32_t repeat = first + worker() / quads;
    const uint32_t lanes = takes_part && repeat < repeats ? active.in(repeat, quad) : 0;
    auto value = read(repeat, quad, lanes);
    if (order.fenced) sync_workers();
    write(repeat, quad, lanes, value);
    if (order.fenced) sync_workers();
  }
}

// The usual sort: `compute(repeat, quad, lanes)` gives a Quad of the destination, of whose blocks `block_bytes` are
// used.
template <typename Compute>
UNCANNY_INLINE void sweep_into(const Layout& dst, uint32_t lane_bits, const Active& active, uint32_t width, Order order,
                               const Compute& compute, uint32_t block_bytes = isa::kBlockBytes) {
  sweep(
      active, width, order,
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
        return lanes != 0 ? compute(repeat, quad, lanes) : Quad();
      },
      [&](uint32_t repeat, uint32_t quad, uint32_t lanes, Quad& value) {
        const uint32_t byte = quad * kQuadLanes * lane_bits / 8;
        const uint32_t own_turn = order.by_blocks ? byte / block_bytes : 0;
        const uint32_t at = dst.byte_at(repeat, byte / block_bytes * isa::kBlockBytes + byte % block_bytes);
#pragma nounroll
        for (uint32_t turn = 0;; ++turn) {
          if (lanes != 0 && turn == own_turn) value.store(at, lane_bits, lanes);
          if (!order.by_blocks || turn + 1 == isa::kRepeatBlocks) break;
          sync_workers();
        }
      });
}

}  // namespace uncanny::gpucore
