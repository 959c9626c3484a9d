// How checkers and profilers see what the host does. No observer may throw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/error.h"

namespace uncanny::runtime {

class Stream;

// A task's place in its stream, counted from 1.
using Ticket = uint64_t;

// Runs of `bytes`, repeated along each axis.
struct Region {
  struct Axis {
    uint64_t count, step;
  };

  const void* begin;
  uint64_t bytes;
  std::span<const Axis> axes;
  bool writes;
  const char* name;
};

class Observer {
 public:
  // These three are called with or without the stream's mutex, and must not use the stream's tasks.
  virtual void enqueues(Stream& stream, Ticket ticket) = 0;
  virtual void begins(const Stream& stream, Ticket ticket) = 0;
  virtual void ends(const Error* error) = 0;

  // The running task is about to, or outside a task the host.
  virtual void touches(const char* user, const Region& region) = 0;
  // The copy has returned without waiting for the stream.
  virtual void leaves_pending(const Stream& stream, Ticket ticket, const Region& region) = 0;
  // The running task calls the program back.
  virtual void calls_host() = 0;
  // Returns whether the fault was the observer's own doing, and the access may be made again.
  virtual bool mends_fault(const void* address) = 0;

  // The waiter's later tasks follow the other stream's up to the ticket.
  virtual void orders(const Stream& waiter, const Stream& other, Ticket ticket) = 0;
  virtual void host_awaited(const Stream& stream, Ticket ticket) = 0;

  // What the program must give back. The second is false for one that it does not hold.
  virtual void creates(const char* kind, const void* handle) = 0;
  virtual bool destroys(const void* handle) = 0;
  virtual void allocated(void* memory) = 0;
  virtual void frees(const char* function, const void* memory) = 0;
  // The program has reset a device or called aclFinalize, and so means to end cleanly.
  virtual void cleans_up() = 0;

  virtual void refuses(const char* function, const Error& error) = 0;

 protected:
  ~Observer() = default;
};

// Set before the first call, if at all.
inline constinit Observer* observer = nullptr;

template <typename Result, typename... Parameters, typename... Args>
[[gnu::always_inline]] inline void tell(Result (Observer::*event)(Parameters...), Args&&... args) {
  if (observer != nullptr) [[unlikely]] {
    (observer->*event)(std::forward<Args>(args)...);
  }
}

template <typename T>
T* tell_created(const char* kind, T* handle) {
  tell(&Observer::creates, kind, handle);
  return handle;
}

}  // namespace uncanny::runtime
