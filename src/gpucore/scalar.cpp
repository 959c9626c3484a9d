// The scalar unit: its accesses to memory, the core's registers, its flags and its buffers.
#include "aicore/forms/sync.h"
#include "ascendc/isa/debug.h"
#include "gpucore/checks.h"

namespace uncanny::gpucore {
namespace {

constexpr uint32_t kTicksBetweenLooks = 1024;

// Once one block has run out of time, so have those that are yet to start.
[[gnu::noinline]] UNCANNY_SELDOM void look_at_the_time(uint32_t site) {
  const Launch& launch = mailbox().launch;
  volatile uint32_t& overdue = launch.board->overdue_launch;
  if (overdue != launch.serial && uncanny_gpu_nanoseconds() < mailbox().deadline) return;
  overdue = launch.serial;
  Core{site}.fault(isa::Fault::timeout, "");
}

// An access that a GPU would refuse would spoil the whole process's use of it.
[[gnu::noinline]] UNCANNY_SELDOM void check_pointer(uint32_t site, uint64_t address, uint64_t bytes, uint32_t alignment,
                                                    bool writes) {
  const Use use = writes ? Use::write : Use::read;
  const uint64_t offset = address - reinterpret_cast<uint64_t>(ub(0));
  const Core core{site};
  if (bytes == 0) return;
  if (offset < 2 * kUbBytes) return check_in_ub(core, "scalar code", "a value", use, offset, bytes, alignment);
  if (!mailbox().last_window.covers(address, bytes)) {
    mailbox().last_window = find_window(site, "scalar code", use, address, bytes);
  }
  core.require((address & (alignment - 1)) == 0, "scalar code {} GM at an address that is not aligned to {} bytes",
               aicore::verb_of(use), alignment);
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_gpu_begin() {
  isa::CoreState& state = isa::core();
  state.ub = ub(0);
  state.direct_ub_bytes = state.capacity[0] = kUbBytes;
#pragma unroll
  for (uint32_t memory = 1; memory < isa::kOnChipMemories; ++memory) {
    state.capacity[memory] = mailbox().launch.capacity[memory];
  }
  state.block_index = uncanny_gpu_block();
  state.block_count = mailbox().launch.blocks;
  state.sub_block_count = 1;
}

void uncanny_gpu_tick(uint32_t site) {
  if (rarely(++uncanny_gpu_issuer.ticks % kTicksBetweenLooks == 0)) look_at_the_time(site);
}

[[gnu::noinline]] void uncanny_gpu_trap(uint32_t site) {
  Core{site}.fault(isa::Fault::exception, "the kernel reached a trap, or code whose behaviour is undefined");
}

void uncanny_gpu_guard(const void* address, uint64_t bytes, uint32_t alignment, bool writes, const void* home,
                       uint32_t home_bytes, uint32_t site) {
  const auto number = reinterpret_cast<uint64_t>(address);
  const auto lies_in = [&](const void* object, uint64_t size) {
    return bytes <= size && number - reinterpret_cast<uint64_t>(object) <= size - bytes && number % alignment == 0;
  };
  if (__builtin_expect(lies_in(home, home_bytes), 1)) return;
  settle();
  if (home_bytes != 0 || !lies_in(ub(0), kUbBytes)) check_pointer(site, number, bytes, alignment, writes);
}

void* uncanny_core_address(uint32_t memory, uint64_t offset, uint64_t bytes, bool writes) {
  const Core core;
  const auto which = static_cast<isa::Memory>(memory);
  core.require(which == isa::Memory::ub || bytes == 0, "scalar code cannot reach {}", aicore::name_of(which));
  // A pointer into another memory can only be cast back.
  if (which == isa::Memory::ub) {
    check_in_ub(core, "scalar code", "a value", writes ? Use::write : Use::read, offset, bytes, 1);
  }
  return uncanny_gpu_ub + offset;
}

void* uncanny_core_element(isa::Memory memory, isa::Local at, uint32_t bytes, isa::Touch touch) {
  return uncanny_core_address(static_cast<uint32_t>(memory), at.offset, bytes, isa::writes(touch));
}

void uncanny_core_remark(isa::Remark /*remark*/, uint64_t /*value*/) {}

// The access itself is guarded.
void* uncanny_core_global_address(isa::Global at, uint32_t /*bytes*/, isa::Touch /*touch*/) {
  return const_cast<void*>(at.address);
}

uint64_t uncanny_core_result(isa::Result which) {
  settle();
  return result(which);
}

void uncanny_core_set_workspace(void* workspace) { isa::registers().workspace = workspace; }

int64_t uncanny_core_system_cycle() {
  constexpr int64_t kCycleNanoseconds = 20;
  return static_cast<int64_t>(uncanny_gpu_nanoseconds()) / kCycleNanoseconds;
}

void uncanny_core_flush_cache(const void* /*address*/) {
  settle();
  uncanny_gpu_fence();
}

void uncanny_core_fault(isa::Fault fault, const char* cause, int64_t first, int64_t second, int64_t third) {
  Core().fault(fault, cause, first, second, third);
}

void uncanny_core_assert_failed(const char* file, int line, const char* condition, const char* /*format*/,
                                const isa::PrintArgument* /*arguments*/, uint32_t /*count*/) {
  Core().fault(isa::Fault::trap, "{}:{}: the assertion {} failed", file, line, condition);
}

// Instructions run in program order, so a flag is only counted, and a wait cannot come before its set.

void uncanny_core_set_flag(isa::Flag flag) {
  const Core core;
  aicore::validate_flag(core, flag);
  if (isa::pending_sets(isa::core(), flag) != UINT8_MAX) ++isa::pending_sets(isa::core(), flag);
}

void uncanny_core_wait_flag(isa::Flag flag) {
  const Core core;
  aicore::validate_flag(core, flag);
  if (rarely(isa::pending_sets(isa::core(), flag) == 0)) aicore::never_set(core, flag);
  --isa::pending_sets(isa::core(), flag);
}

void uncanny_core_barrier(isa::Pipe pipe) {
  const Core core;
  aicore::validate_barrier(core, pipe);
}

void uncanny_core_create_buffers(isa::Buffer* buffers, uint32_t count, uint32_t bytes, isa::Memory memory,
                                 uint32_t* offset, uint32_t limit) {
  const Core core;
  const uint64_t size = isa::whole_blocks(bytes);
  const uint32_t start = *offset;
  if (rarely(start + count * size > limit)) {
    aicore::refuse_buffers(core, count, size, memory, start, limit,
                           mailbox().launch.capacity[static_cast<uint8_t>(memory)]);
  }
  isa::lay_buffers(buffers, count, size, memory, start, isa::Buffer::State::free);
  *offset = start + count * size;
}

void uncanny_core_release_buffers(const isa::Buffer* /*pool*/, uint32_t /*count*/) {}

isa::Buffer* uncanny_core_buffer_step(isa::BufferStep step, isa::Buffer* buffer, isa::Pipe /*from*/, isa::Pipe /*to*/) {
  const Core core;
  return step == isa::BufferStep::allocate ? aicore::first_idle(core, buffer) : buffer;
}
