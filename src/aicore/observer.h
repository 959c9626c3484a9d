#pragma once

#include <cstdint>
#include <span>

#include "aicore/statement.h"
#include "ascendc/isa/kernel.h"
#include "ascendc/isa/sync.h"

namespace uncanny::aicore {

// The return address of the kernel's call to an instruction.
using Site = const void*;

// Who acts, and from which line. The state's address tells live cores apart.
struct Actor {
  const isa::CoreState& core;
  Site site;
};

// Sees everything that kernels do. A pipe's events come in the order in which it performs them, each just before it
// takes effect, except that a wait comes once it is satisfied. Different cores call from different threads at once.
// An observer must not throw.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void launch_began(const isa::Kernel& /*kernel*/, uint32_t /*blocks*/) {}
  virtual void launch_ended(const isa::Kernel& /*kernel*/) {}
  virtual void core_began(const isa::CoreState& /*core*/) {}
  virtual void core_ended(const isa::CoreState& /*core*/) {}

  // Copies, vector work and scalar accesses, after the device's own checks.
  virtual void executes(Actor /*actor*/, const StatementView& /*statement*/) {}

  virtual void sets_flag(Actor /*actor*/, isa::Flag /*flag*/) {}
  virtual void awaited_flag(Actor /*actor*/, isa::Flag /*flag*/) {}
  virtual void barrier(Actor /*actor*/, isa::Pipe /*pipe*/) {}
  virtual void sets_cross_flag(Actor /*actor*/, isa::CrossCoreMode /*mode*/, isa::Pipe /*pipe*/, uint32_t /*id*/) {}
  virtual void awaited_cross_flag(Actor /*actor*/, uint32_t /*id*/) {}
  virtual void flushes_cache(Actor /*actor*/, const void* /*address*/) {}

  virtual void creates_buffer(Actor /*actor*/, const isa::Buffer& /*buffer*/) {}
  virtual void steps_buffer(Actor /*actor*/, isa::BufferStep /*step*/, const isa::Buffer& /*buffer*/) {}
  virtual void releases_buffers(Actor /*actor*/) {}
};

// Only while no kernel runs.
UNCANNY_EXPORT void attach(Observer& observer);
UNCANNY_EXPORT void detach(Observer& observer);

std::span<Observer* const> observers();

template <typename... Parameters, typename... Args>
void notify(void (Observer::*event)(Parameters...), const Args&... args) {
  for (Observer* observer : observers()) (observer->*event)(args...);
}

}  // namespace uncanny::aicore
