// The scalar unit: its accesses to memory, and the core's registers.
#include <chrono>
#include <cstring>

#include "aicore/instructions/issue.h"
#include "aicore/names.h"

namespace uncanny::aicore {
namespace {

[[gnu::noinline]] void* access(Core& core, isa::Memory memory, uint64_t address, int64_t extent, uint64_t bytes,
                               bool writes) {
  Operand operand{"a value", writes ? Use::write : Use::read, memory, address, extent, 8, Selection::rows(1, bytes)};
  operand.alignment = 1;
  const Statement<1> statement{"scalar code", isa::Pipe::s, Flow::none, {operand}};
  check_operands(core, statement);
  if (bytes != 0) notify(&Observer::executes, core.actor(), StatementView(statement));
  return core.locate(operand);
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
  core.require(which == isa::Memory::ub || bytes == 0, "scalar code cannot reach {}", name_of(which));
  return access(core, which, offset, isa::kUnknownLocalExtent, bytes, writes);
}

void* uncanny_core_global_address(isa::Global at, uint32_t bytes, bool writes) {
  Core& core = current_core(UNCANNY_SITE);
  const auto address = reinterpret_cast<uintptr_t>(at.address);
  Trail* trail = core.global.find(UNCANNY_SITE, address, bytes);
  if (writes) {
    core.stored_bytes += bytes;
    core.publish_stores();
  } else if (trail != nullptr) {
    if (core.should_poll(address <= std::exchange(trail->last, address))) core.poll();
    std::atomic_thread_fence(std::memory_order_acquire);
  }
  if (isa::runs_directly(core) && trail != nullptr) return reinterpret_cast<void*>(address);
  return access(core, isa::Memory::global, address, at.extent, bytes, writes);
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
  notify(&Observer::flushes_cache, core.actor(), address);
  // A loop that reads a flag through a raw pointer has only this call in it.
  if (core.should_poll(true)) core.poll();
}

void uncanny_core_poll() { current_core(UNCANNY_SITE).poll(); }

void uncanny_core_fault(isa::Fault fault, const char* cause, int64_t first, int64_t second, int64_t third) {
  current_core(UNCANNY_SITE).fault(fault, fmt::runtime(cause), first, second, third);
}
