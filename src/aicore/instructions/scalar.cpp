// The scalar unit: its accesses to memory, and the core's registers.
#include <chrono>
#include <cstring>

#include "aicore/instructions/issue.h"
#include "aicore/names.h"
#include "aicore/run.h"
#include "runtime/memory.h"

namespace uncanny::aicore {
namespace {

using isa::Touch;

[[gnu::noinline]] void* access(Core& core, isa::Memory memory, uint64_t address, int64_t extent, uint64_t bytes,
                               Touch touch) {
  core.require(memory == isa::Memory::ub || memory == isa::Memory::global || bytes == 0, "scalar code cannot reach {}",
               name_of(memory));
  Operand operand{
      "a value", isa::writes(touch) ? Use::write : Use::read, memory, address, extent, 8, Selection::rows(1, bytes)};
  operand.alignment = 1;
  check_operands(core, Statement<1>{"scalar code", isa::Pipe::s, {operand}});
  if (core.run().kernel().auto_sync) core.pipes.order_scalar(core, operand);
  void* place = core.locate(operand);
  return core.observer != nullptr ? core.observer->touches(core.origin(), operand, touch, place) : place;
}

void* access_global(Core& core, isa::Global at, uint64_t bytes, Touch touch) {
  const auto address = reinterpret_cast<uintptr_t>(at.address);
  Trail* trail = core.global.find(core.site, address, bytes);
  if (isa::writes(touch)) {
    core.stored_bytes += bytes;
    core.publish_stores();
  } else if (trail != nullptr) {
    if (core.should_poll(address <= std::exchange(trail->last, address))) core.poll();
    std::atomic_thread_fence(std::memory_order_acquire);
  }
  if (isa::runs_directly(core) && trail != nullptr) return reinterpret_cast<void*>(address);
  return access(core, isa::Memory::global, address, at.extent, bytes, touch);
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

isa::CoreState* uncanny_core_state() {
  if (running_core == nullptr) refuse_host_call();
  return running_core;
}

void* uncanny_core_address(uint32_t memory, uint64_t offset, uint64_t bytes, bool writes) {
  Core& core = current_core(UNCANNY_SITE);
  const auto which = static_cast<isa::Memory>(memory);
  if (which == isa::Memory::ub && offset < core.direct_ub_bytes && bytes <= core.direct_ub_bytes - offset) {
    return core.ub + offset;
  }
  return access(core, which, offset, isa::kUnknownLocalExtent, bytes, writes ? Touch::write : Touch::read);
}

void* uncanny_core_element(isa::Memory memory, isa::Local at, uint32_t bytes, Touch touch) {
  return access(current_core(UNCANNY_SITE), memory, at.offset, at.extent, bytes, touch);
}

void* uncanny_core_global_address(isa::Global at, uint32_t bytes, Touch touch) {
  return access_global(current_core(UNCANNY_SITE), at, bytes, touch);
}

// Host code may share a function with kernels, and most pointers lead to the stack.
void* uncanny_core_plain_address(void* address, uint64_t bytes, bool writes) {
  if (running_core == nullptr || bytes == 0) return address;
  Core& core = current_core(UNCANNY_SITE);
  const Touch touch = writes ? Touch::write : Touch::read;
  if (const auto offset = static_cast<uint64_t>(static_cast<uint8_t*>(address) - core.ub);
      offset < core.capacity[static_cast<size_t>(isa::Memory::ub)] + Core::kGapBytes) {
    return access(core, isa::Memory::ub, offset, isa::kUnknownLocalExtent, bytes, touch);
  }
  if (!runtime::is_device_address(reinterpret_cast<uintptr_t>(address))) return address;
  return access_global(core, {address, isa::kUnknownGlobalExtent}, bytes, touch);
}

void uncanny_core_remark(isa::Remark remark, uint64_t value) {
  if (running_core != nullptr) current_core(UNCANNY_SITE).tell(&CoreObserver::remarks, remark, value);
}

void* uncanny_core_own_copy(const void* variable, uint64_t bytes) {
  auto& copies = current_core(UNCANNY_SITE).own_copies;
  for (auto& [original, copy] : copies) {
    if (original == variable) return copy.data();
  }
  return std::memcpy(copies.emplace_back(variable, bytes / sizeof(Core::Line) + 1).second.data(), variable, bytes);
}

uint64_t uncanny_core_result(isa::Result result) {
  Core& core = current_core(UNCANNY_SITE);
  if (core.pipes.any_stalled()) core.pipes.require_flowing(core, isa::Pipe::v);
  return core.result(result);
}

void uncanny_core_set_workspace(void* workspace) { current_core(UNCANNY_SITE).registers.workspace = workspace; }

void uncanny_core_set_saturation(isa::Saturation saturation) {
  Core& core = current_core(UNCANNY_SITE);
  core.saturation = saturation;
  core.choose_path();
}

int64_t uncanny_core_system_cycle() {
  using Cycles = std::chrono::duration<int64_t, std::ratio<1, 50'000'000>>;
  return std::chrono::duration_cast<Cycles>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void uncanny_core_flush_cache(const void* address) {
  Core& core = current_core(UNCANNY_SITE);
  core.tell(&CoreObserver::flushes_cache, address);
  // A loop that reads a flag through a raw pointer has only this call in it.
  if (core.should_poll(true)) core.poll();
}

void uncanny_core_poll() { current_core(UNCANNY_SITE).poll(); }

void uncanny_core_fault(isa::Fault fault, const char* cause, int64_t first, int64_t second, int64_t third) {
  current_core(UNCANNY_SITE).fault(fault, fmt::runtime(cause), first, second, third);
}
