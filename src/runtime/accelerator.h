// What the runtime needs of a back end that has memory and queues of its own, as a GPU does.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace uncanny::runtime {

struct CopyShape {
  size_t row_bytes;
  size_t rows = 1;
  size_t destination_pitch = row_bytes;
  size_t source_pitch = row_bytes;
};

// A place in a queue.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual bool has_happened() const = 0;
  virtual void wait() const = 0;
  // False if the time came first.
  bool wait_until(std::chrono::steady_clock::time_point deadline) const;
  // Of a timed marker that has happened.
  virtual std::chrono::steady_clock::time_point time() const = 0;
};

// Work that its queue can take again, as a whole.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

// The accelerator's side of a stream. The stream's tasks hand it work in their turn, and do not wait for that work.
// Nothing in it waits for the host, so it always drains.
class Queue {
 public:
  virtual ~Queue() = default;

  // Either side may be any memory. The two may overlap.
  virtual void copy(void* destination, const void* source, const CopyShape& shape) = 0;
  virtual void fill(void* destination, std::byte value, size_t bytes) = 0;

  // Device memory for the work between the two calls.
  virtual void* borrow(size_t bytes) = 0;
  virtual void give_back(void* borrowed) noexcept = 0;

  virtual std::unique_ptr<Marker> mark(bool timed) = 0;
  virtual void await(const Marker& marker) = 0;

  // Keeps the work that the function hands over, and does not do it. Null if some of it cannot be kept.
  virtual std::unique_ptr<Recording> record(const std::function<void()>& issue) = 0;

  // Any thread may call these three at any time.
  virtual bool is_idle() = 0;
  virtual void drain() = 0;
  // Throws the first fault that finished work has raised since the last call.
  virtual void throw_fault() = 0;

  // False if the time came first.
  bool drain_by(std::chrono::steady_clock::time_point deadline);

  // The operator whose work is being handed over, for the messages of its faults.
  const char* activity = "";
};

// Device memory for the work that is handed to a queue while this lives.
class Borrowed {
 public:
  Borrowed(Queue& queue, size_t bytes) : memory_(queue.borrow(bytes), {&queue}) {}
  void* get() const { return memory_.get(); }

 private:
  struct GiveBack {
    void operator()(void* memory) const { queue->give_back(memory); }
    Queue* queue;
  };
  std::unique_ptr<void, GiveBack> memory_;
};

// Gives parts of a heap's addresses the memory that the accelerator reaches.
class Backing {
 public:
  virtual ~Backing() = default;
  // False if there is no room.
  virtual bool attach(uintptr_t begin, size_t bytes) = 0;
  // Work that was handed over before the call still finds the memory there.
  virtual void detach(uintptr_t begin, size_t bytes) = 0;
};

class Accelerator {
 public:
  struct Range {
    uintptr_t begin;
    size_t bytes;
  };
  using Pages = uint64_t;

  virtual ~Accelerator() = default;

  virtual std::unique_ptr<Queue> make_queue() = 0;

  // Holds all device memory. The host has the same addresses reserved, and cannot access them.
  virtual Range device_addresses() const = 0;
  virtual Backing& device_backing() = 0;
  // For host memory, of which it takes whole pages.
  virtual Backing& pinning() = 0;
  virtual size_t free_bytes() const = 0;

  // Memory that is not tied to an address, in multiples of 2 MB. 0 if there is no room.
  virtual Pages create_pages(size_t bytes) = 0;
  virtual void destroy_pages(Pages pages) = 0;
  virtual void map(uintptr_t begin, size_t bytes, Pages pages) = 0;
  virtual void unmap(uintptr_t begin, size_t bytes) = 0;

  // These two move device memory to and from ordinary host memory at once, whatever the queues hold. The second stores
  // only the bytes in which `now` differs from `before`. The runtime makes one call about memory at a time.
  virtual void fetch(std::byte* to, uintptr_t address, size_t bytes) = 0;
  virtual void store_changes(uintptr_t address, const std::byte* now, const std::byte* before, size_t bytes) = 0;
};

// Null for a back end that works in the host's memory. Throws if the one that UNCANNY_BACKEND names cannot start.
Accelerator* accelerator();

// Chooses the CPU back end, whatever UNCANNY_BACKEND says. False if another has been chosen already.
bool keep_to_cpu();

// Of the back end's library, which is loaded for it. Null if there is none.
void* backend_symbol(const char* name);

// The queue of the stream whose task this thread is running. Null without an accelerator.
[[gnu::visibility("default")]] Queue* current_queue();

// For a task that works on the host, and so must wait for what earlier tasks have handed over.
void drain_current_queue();

// Makes a queue the current one for a time. Without an accelerator it costs a test.
class QueueScope {
 public:
  explicit QueueScope(Queue* queue) : is_set_(queue != nullptr), outer_(is_set_ ? exchange(queue) : nullptr) {}
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;
  ~QueueScope() {
    if (is_set_) exchange(outer_);
  }

 private:
  static Queue* exchange(Queue* queue);

  bool is_set_;
  Queue* outer_;
};

}  // namespace uncanny::runtime

// A back end with an accelerator exports this.
extern "C" [[gnu::visibility("default")]] uncanny::runtime::Accelerator* uncanny_backend_accelerator();
