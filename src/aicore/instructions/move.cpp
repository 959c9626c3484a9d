// Copies between memories.
#include "ascendc/isa/move.h"

#include <cstring>

#include "aicore/instructions/atomic.h"
#include "aicore/instructions/issue.h"
#include "aicore/names.h"

namespace uncanny::aicore {
namespace {

using isa::Memory;
using simd::Byte;

// Once a thread has stored this much in a launch, the output will not stay in the cache, and reading each line in
// before writing it would only waste bandwidth.
constexpr uint64_t kCachedStoreBytes = 4 << 20;
constexpr uint64_t kShortestStream = 128;

constexpr uint64_t whole_blocks(uint64_t bytes) { return (bytes + isa::kBlockBytes - 1) & -uint64_t{isa::kBlockBytes}; }

// The element's bytes over and over.
uint64_t pattern_of(uint64_t element, uint32_t element_bytes) {
  constexpr uint64_t kRepeaters[] = {0x0101010101010101, 0x0001000100010001, 0x0000000100000001, 1};
  const uint32_t bytes = std::bit_floor(std::min<uint32_t>(element_bytes, 8));
  return (element & ~uint64_t{0} >> (64 - 8 * bytes)) * kRepeaters[size_index(bytes)];
}

void pad_to_block(Byte* burst, uint64_t bytes, uint64_t pattern) {
  simd::kernels.pad_block(burst + (bytes & -uint64_t{isa::kBlockBytes}), bytes % isa::kBlockBytes, pattern);
}

// `first` is read from the source, since the copy's own stores are too recent to read back quickly.
void pad_with_first_element(Byte* burst, const Byte* first, uint64_t bytes, uint32_t element_bytes) {
  uint64_t element = 0;
  if (bytes >= sizeof element) {
    std::memcpy(&element, first, sizeof element);
  } else {
    std::memcpy(&element, first, bytes);
  }
  pad_to_block(burst, bytes, pattern_of(element, element_bytes));
}

[[gnu::always_inline]] inline bool should_stream(Core& core, uint64_t burst_bytes, uint64_t bursts) {
  core.stored_bytes += burst_bytes * bursts;
  if (core.stored_bytes > kCachedStoreBytes && burst_bytes >= kShortestStream) return core.has_streamed = true;
  core.publish_stores();
  return false;
}

// A move together with the registers that it depends on.
struct Transfer : isa::Move {
  isa::Atomic atomic;
  isa::Type atomic_type;
};

struct MoveKind {
  static constexpr uint32_t kMostBursts = 4095;
  static constexpr uint32_t kLongestBurst = (1 << 21) - 1;

  [[gnu::always_inline]] static void validate(Core& core, const Transfer& move) {
    core.require(move.bursts <= kMostBursts, "a copy's blockCount is {}; the limit is {}", move.bursts, kMostBursts);
    core.require(move.burst_bytes <= kLongestBurst, "a copy's length is {} bytes; the limit is {}", move.burst_bytes,
                 kLongestBurst);
    const uint32_t padding = std::max(move.padding.left_bytes, move.padding.right_bytes);
    core.require(padding <= isa::kBlockBytes, "DataCopyPad pads one side with {} bytes; the limit is {}", padding,
                 isa::kBlockBytes);
    const Memory from = move.src.memory;
    const Memory to = move.dst.memory;
    const auto is_outer = [](Memory memory) { return memory == Memory::ub || memory == Memory::l1; };
    if (from == Memory::global ? !is_outer(to)
        : to == Memory::global ? !is_outer(from)
                               : from != Memory::ub || to != Memory::ub) [[unlikely]] {
      core.fault(isa::Fault::exception, "a copy from {} to {} is not supported", name_of(from), name_of(to));
    }
  }

  [[gnu::always_inline]] static Statement<2> describe(const Transfer& move) {
    const auto operand = [&](const char* name, Use use, const isa::Move::Side& side, uint64_t bytes) {
      return Operand{name,      use, side.memory, side.address, side.extent, 8, Selection::rows(move.bursts, bytes),
                     side.pitch};
    };
    const bool stores = move.dst.memory == Memory::global;
    const uint64_t padded =
        whole_blocks(uint64_t{move.padding.left_bytes} + move.burst_bytes + move.padding.right_bytes);
    return {"a copy",
            stores                              ? isa::Pipe::mte3
            : move.src.memory == Memory::global ? isa::Pipe::mte2
                                                : isa::Pipe::v,
            move.padding.left_bytes == 0 ? Flow::lanewise : Flow::rearranged,
            {operand("dst", stores && move.atomic != isa::Atomic::none ? Use::update : Use::write, move.dst,
                     stores || move.burst_bytes == 0 ? move.burst_bytes : padded),
             operand("src", Use::read, move.src, move.burst_bytes)}};
  }

  [[gnu::always_inline]] static void execute(Core& core, const Transfer& move, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    if (src.is_empty()) return;
    Byte* to = core.locate(dst);
    const Byte* from = core.locate(src);
    if (statement.pipe == isa::Pipe::mte2) {
      load(core, move, to, from);
    } else if (statement.pipe == isa::Pipe::mte3) {
      store(core, move, to, from);
    } else {
      for (uint64_t burst = 0; burst < move.bursts; ++burst) {
        std::memmove(to + burst * move.dst.pitch, from + burst * move.src.pitch, move.burst_bytes);
      }
    }
  }

  static void load(Core& core, const Transfer& move, Byte* dst, const Byte* src) {
    const uint64_t bytes = move.burst_bytes;
    const isa::Move::Padding& padding = move.padding;
    Trail& trail = core.global.trail(core.site);
    if (core.should_poll(trail, move.src.address)) core.poll();
    if (trail.advance(move.src.address)) core.prefetcher.expect_rows(trail, move.bursts, bytes, move.src.pitch);

    const uint64_t end = padding.left_bytes + bytes;
    const bool pads = padding.left_bytes + padding.right_bytes != 0;
    const uint64_t pattern = pads ? pattern_of(padding.value, padding.element_bytes) : 0;
    for (uint64_t burst = 0; padding.left_bytes != 0 && burst < move.bursts; ++burst) {
      simd::kernels.pad_block(dst + burst * move.dst.pitch, 0, pattern);
    }
    simd::kernels.copy_rows(dst + padding.left_bytes, move.dst.pitch, src, move.src.pitch, move.bursts, bytes);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (!pads && bytes % isa::kBlockBytes == 0) return;
    for (uint64_t burst = 0; burst < move.bursts; ++burst, dst += move.dst.pitch, src += move.src.pitch) {
      if (!pads) {
        pad_with_first_element(dst, src, bytes, padding.element_bytes);
        continue;
      }
      for (uint64_t done = end; done < whole_blocks(end + padding.right_bytes); done = whole_blocks(done + 1)) {
        pad_to_block(dst, done, pattern);
      }
    }
  }

  static void store(Core& core, const Transfer& move, Byte* dst, const Byte* src) {
    if (move.atomic != isa::Atomic::none) {
      core.stored_bytes += move.burst_bytes;
      core.publish_stores();
      for (uint64_t burst = 0; burst < move.bursts; ++burst) {
        update_atomically(move.atomic, move.atomic_type, dst + burst * move.dst.pitch, src + burst * move.src.pitch,
                          move.burst_bytes);
      }
      return;
    }
    const auto copy =
        should_stream(core, move.burst_bytes, move.bursts) ? simd::kernels.stream_rows : simd::kernels.copy_rows;
    copy(dst, move.dst.pitch, src, move.src.pitch, move.bursts, move.burst_bytes);
  }
};

[[gnu::noinline]] void issue_move(Core& core, const isa::Move& move) {
  issue<MoveKind>(core, Transfer{move, core.registers.atomic, core.registers.atomic_type});
}

isa::Move::Side side_of(isa::Local at) { return {Memory::ub, at.offset, at.extent, 0}; }
isa::Move::Side side_of(isa::Global at) {
  return {Memory::global, reinterpret_cast<uintptr_t>(at.address), at.extent, 0};
}

[[gnu::noinline]] void load_the_long_way(isa::Local dst, isa::Global src, uint32_t bytes, uint32_t element_bytes) {
  issue_move(*running_core, {side_of(dst), side_of(src), 1, bytes, {static_cast<uint8_t>(element_bytes), 0, 0, 0}});
}

[[gnu::noinline]] void store_the_long_way(isa::Global dst, isa::Local src, uint32_t bytes) {
  issue_move(*running_core, {side_of(dst), side_of(src), 1, bytes, {1, 0, 0, 0}});
}

[[gnu::noinline]] void load_with_part_block(Byte* dst, const Byte* src, uint64_t bytes, uint32_t element_bytes) {
  simd::kernels.copy(dst, src, bytes);
  pad_with_first_element(dst, src, bytes, element_bytes);
}

[[gnu::always_inline]] inline bool fits_ub(const Core& core, isa::Local at, uint64_t bytes) {
  return at.offset % isa::kBlockBytes == 0 && at.offset + whole_blocks(bytes) <= core.direct_ub_bytes;
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_core_move(const isa::Move* move) { issue_move(current_core(UNCANNY_SITE), *move); }

void uncanny_core_load(isa::Local dst, isa::Global src, uint32_t bytes, uint32_t element_bytes) {
  Core& core = current_core(UNCANNY_SITE);
  Trail& trail = core.global.trail(UNCANNY_SITE);
  const auto address = reinterpret_cast<uintptr_t>(src.address);
  if (!fits_ub(core, dst, bytes) || !trail.window.covers(address, bytes) || core.should_poll(trail, address))
      [[unlikely]] {
    load_the_long_way(dst, src, bytes, element_bytes);
    return;
  }
  if (trail.advance(address)) core.prefetcher.expect(trail, bytes);
  const auto* from = static_cast<const Byte*>(src.address);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (bytes % isa::kBlockBytes != 0) {
    load_with_part_block(core.ub + dst.offset, from, bytes, element_bytes);
  } else {
    simd::kernels.copy(core.ub + dst.offset, from, bytes);
  }
}

void uncanny_core_store(isa::Global dst, isa::Local src, uint32_t bytes) {
  Core& core = current_core(UNCANNY_SITE);
  const auto address = reinterpret_cast<uintptr_t>(dst.address);
  if (!fits_ub(core, src, bytes) || !core.global.trail(UNCANNY_SITE).window.covers(address, bytes) ||
      core.registers.atomic != isa::Atomic::none) [[unlikely]] {
    store_the_long_way(dst, src, bytes);
  } else if (should_stream(core, bytes, 1)) {
    simd::kernels.stream_rows(reinterpret_cast<Byte*>(address), 0, core.ub + src.offset, 0, 1, bytes);
  } else {
    simd::kernels.copy(reinterpret_cast<Byte*>(address), core.ub + src.offset, bytes);
  }
}
