// Copies between memories.
#include "aicore/instructions/move.h"

#include <cstring>

#include "aicore/instructions/atomic.h"
#include "aicore/instructions/issue.h"
#include "aicore/names.h"

namespace uncanny::aicore {
namespace {

using isa::Memory;
using simd::Byte;

// The element's bytes over and over.
uint64_t pattern_of(uint64_t element, uint32_t element_bytes) {
  constexpr uint64_t kRepeaters[] = {0x0101010101010101, 0x0001000100010001, 0x0000000100000001, 1};
  const size_t size = size_index(element_bytes | 8);
  return (element & ~uint64_t{0} >> (64 - (8 << size))) * kRepeaters[size];
}

void pad_to_block(Byte* burst, uint64_t bytes, uint64_t pattern) {
  simd::kernels.pad_block(burst + (bytes & -uint64_t{isa::kBlockBytes}), bytes % isa::kBlockBytes, pattern);
}

// Moves the site's trail on. Returns the rows of the copy after this one, as far as they can be told.
const Byte* next_rows(Trail& trail, uint64_t address) {
  trail.advance(address);
  return reinterpret_cast<const Byte*>(address + trail.stride);
}

void load(Core& core, const isa::Move& move, Trail& trail, Byte* dst, const Byte* src) {
  const uint64_t bytes = move.burst_bytes;
  const isa::Move::Padding& padding = move.padding;
  const bool pads = padding.left_bytes + padding.right_bytes != 0;
  const uint64_t pattern = pads ? pattern_of(padding.value, padding.element_bytes) : 0;
  if (core.should_poll(move.src.address <= trail.last)) core.poll();
  for (uint64_t burst = 0; padding.left_bytes != 0 && burst < move.bursts; ++burst) {
    simd::kernels.pad_block(dst + burst * move.dst.pitch, 0, pattern);
  }
  simd::kernels.copy_rows({dst + padding.left_bytes, move.dst.pitch, src, move.src.pitch,
                           next_rows(trail, move.src.address), move.src.pitch, move.bursts, bytes});
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!pads && bytes % isa::kBlockBytes == 0) return;
  const uint64_t end = padding.left_bytes + bytes;
  for (uint64_t burst = 0; burst < move.bursts; ++burst, dst += move.dst.pitch, src += move.src.pitch) {
    if (!pads) {
      pad_with_first_element(dst, src, bytes, padding.element_bytes);
      continue;
    }
    for (uint64_t done = end; done < isa::whole_blocks(end + padding.right_bytes); done = isa::whole_blocks(done + 1)) {
      pad_to_block(dst, done, pattern);
    }
  }
}

void store(Core& core, const isa::Move& move, Trail& trail, Byte* dst, const Byte* src) {
  if (move.atomic == isa::Atomic::none) {
    const bool streams = begin_store(core, trail, move.burst_bytes, move.bursts);
    (streams ? simd::kernels.stream_rows
             : simd::kernels.copy_rows)({dst, move.dst.pitch, src, move.src.pitch, next_rows(trail, move.dst.address),
                                         move.dst.pitch, move.bursts, move.burst_bytes});
    return;
  }
  core.stored_bytes += move.burst_bytes;
  core.publish_stores();
  for (uint64_t burst = 0; burst < move.bursts; ++burst) {
    update_atomically(move.atomic, move.atomic_type, dst + burst * move.dst.pitch, src + burst * move.src.pitch,
                      move.burst_bytes);
  }
}

bool has_path(const Core& core, Memory from, Memory to) {
  if (from == Memory::global) return to == Memory::ub || to == Memory::l1;
  if (from == Memory::ub) return to == Memory::global || to <= Memory::l1 || (to == Memory::l0c && core.has_both_units);
  if (from != Memory::l1) return false;
  return core.has_both_units ? to == Memory::ub : to >= Memory::bias_table;
}

struct MoveKind {
  static constexpr uint32_t kMostBursts = 4095;
  static constexpr uint32_t kLongestBurst = (1 << 21) - 1;

  [[gnu::always_inline]] static void validate(Core& core, const isa::Move& move) {
    core.require(move.bursts <= kMostBursts, "a copy's blockCount is {}; the limit is {}", move.bursts, kMostBursts);
    core.require(move.burst_bytes <= kLongestBurst, "a copy's length is {} bytes; the limit is {}", move.burst_bytes,
                 kLongestBurst);
    const uint32_t padding = std::max(move.padding.left_bytes, move.padding.right_bytes);
    core.require(padding <= isa::kBlockBytes, "DataCopyPad pads one side with {} bytes; the limit is {}", padding,
                 isa::kBlockBytes);
    if (rarely(!has_path(core, move.src.memory, move.dst.memory))) {
      refuse_path(core, "a copy", move.src.memory, move.dst.memory);
    }
    core.require(
        move.src.memory != Memory::ub || move.dst.memory != Memory::l1 || move.dst.is_tscm || core.has_both_units,
        "on this chip a copy from UB reaches L1 only at the position TSCM");
  }

  [[gnu::always_inline]] static Statement<2> describe(const isa::Move& move) {
    const bool stores = move.dst.memory == Memory::global;
    const uint64_t padded =
        isa::whole_blocks(uint64_t{move.padding.left_bytes} + move.burst_bytes + move.padding.right_bytes);
    return {"a copy",
            pipe_between(move.src.memory, move.dst.memory),
            move.padding.left_bytes == 0 ? Flow::lanewise : Flow::rearranged,
            {rows_at("dst", stores && move.atomic != isa::Atomic::none ? Use::update : Use::write, move.dst,
                     move.bursts, stores || move.burst_bytes == 0 ? move.burst_bytes : padded),
             rows_at("src", Use::read, move.src, move.bursts, move.burst_bytes)}};
  }

  [[gnu::always_inline]] static void execute(Core& core, const isa::Move& move, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    if (src.is_empty()) return;
    Byte* to = core.locate(dst);
    const Byte* from = core.locate(src);
    if (src.memory != Memory::global && dst.memory != Memory::global) {
      for (uint64_t burst = 0; burst < move.bursts; ++burst) {
        std::memmove(to + burst * move.dst.pitch, from + burst * move.src.pitch, move.burst_bytes);
      }
    } else if (src.memory == Memory::global) {
      load(core, move, core.global.trail_at(core.site, move.src.address), to, from);
    } else {
      store(core, move, core.global.trail_at(core.site, move.dst.address), to, from);
    }
  }
};

}  // namespace

void refuse_path(Core& core, const char* instruction, Memory from, Memory to) {
  core.fault(isa::Fault::exception, "on this chip {} has no path from {} to {}", instruction, name_of(from),
             name_of(to));
}

void issue_move(Core& core, const isa::Move& move) { issue<MoveKind>(core, move); }

// The element comes from the source, since the copy's own stores are too recent to read back quickly.
void pad_with_first_element(Byte* dst, const Byte* src, uint64_t bytes, uint32_t element_bytes) {
  uint64_t element = 0;
  if (bytes >= sizeof element) {
    std::memcpy(&element, src, sizeof element);
  } else {
    std::memcpy(&element, src, bytes);
  }
  pad_to_block(dst, bytes, pattern_of(element, element_bytes));
}

// An output that cannot stay in the cache is streamed, since reading each line in before writing it wastes bandwidth.
// Its allocation may hold much else, so the core must also have stored a good deal.
bool begin_store(Core& core, const Trail& trail, uint64_t burst_bytes, uint64_t bursts) {
  constexpr uint64_t kStoredBeforeStreaming = 1 << 20;
  constexpr uint64_t kShortestStream = 2 * simd::kLineBytes;
  core.stored_bytes += burst_bytes * bursts;
  const bool streams =
      trail.outgrows_cache && burst_bytes >= kShortestStream && core.stored_bytes > kStoredBeforeStreaming;
  if (!streams) {
    core.publish_stores();  // this one may be a signal to another core
  } else if (!std::exchange(core.streams, true)) {
    core.global.drop_store_forecasts();
  }
  return streams;
}

}  // namespace uncanny::aicore

void uncanny_core_move(const uncanny::isa::Move* move) {
  uncanny::aicore::issue_move(uncanny::aicore::current_core(UNCANNY_SITE), *move);
}
