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

struct MoveKind : MoveForm {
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
