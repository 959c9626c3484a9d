#include "runtime/transfer.h"

#include <cstring>

#include "runtime/memory.h"
#include "runtime/peers.h"
#include "runtime/per_thread.h"

namespace uncanny::runtime {
namespace {

size_t extent(const Copy::Shape& shape, size_t pitch) {
  require(shape.row_bytes <= pitch, Status::invalid_parameter, "rows of {} bytes do not fit a pitch of {}",
          shape.row_bytes, pitch);
  size_t bytes = 0;
  require(!__builtin_mul_overflow(shape.rows - 1, pitch, &bytes) &&
              !__builtin_add_overflow(bytes, shape.row_bytes, &bytes) && bytes <= PTRDIFF_MAX,
          Status::invalid_parameter, "{} rows with a pitch of {} bytes exceed any memory", shape.rows, pitch);
  return bytes;
}

void expect_side(const void* pointer, Side side, const char* role) {
  const bool on_device = is_device_address(reinterpret_cast<uintptr_t>(pointer));
  require(on_device == (side == Side::device), Status::rt_invalid_parameter,
          "the {} {} is {} memory, but the kind of copy says {}", role, pointer, on_device ? "device" : "host",
          on_device ? "host" : "device");
}

// For transfers that belong to no stream.
struct ThreadsQueue {
  std::unique_ptr<Queue> queue = accelerator()->make_queue();
};

template <typename Transfer>
void run_and_wait(const Transfer& transfer) {
  const QueueScope scope(accelerator() != nullptr ? per_thread<ThreadsQueue>().queue.get() : nullptr);
  transfer();
  drain_current_queue();
}

}  // namespace

Copy::Copy(void* destination, const void* source, Shape shape)
    : destination_(static_cast<std::byte*>(destination)),
      source_(static_cast<const std::byte*>(source)),
      shape_(shape),
      accesses_{{{destination, extent(shape, shape.destination_pitch), true},
                 {source, extent(shape, shape.source_pitch), false}}} {
  const auto to = check_range(destination, accesses_[0].bytes, "destination");
  const auto from = check_range(source, accesses_[1].bytes, "source");
  is_pageable_ = !to || !from;
  if (to && from && to->device != kHost && from->device != kHost) check_peer_access(from->device, to->device);
}

template <typename Visit>
void Copy::for_each_side(const Visit& visit) const {
  const Region::Axis from{shape_.rows, shape_.source_pitch};
  const Region::Axis to{shape_.rows, shape_.destination_pitch};
  visit({source_, shape_.row_bytes, {&from, 1}, false, "its source"});
  visit({destination_, shape_.row_bytes, {&to, 1}, true, "its destination"});
}

void Copy::expect(Side destination, Side source) const {
  expect_side(destination_, destination, "destination");
  expect_side(source_, source, "source");
}

void Copy::enqueue_on(Stream& stream, bool wait) const {
  if (!wait && !is_pageable_) {
    const Ticket ticket = stream.run_or_enqueue(*this);
    if (observer != nullptr && ticket != 0) {
      for_each_side([&](const Region& side) { observer->leaves_pending(stream, ticket, side); });
    }
    return;
  }
  stream.refuse_if_captured("a copy that waits, as those of ordinary host memory do,");
  Capture::check_synchronous_transfer();
  const auto kept = stream.shared_from_this();  // waiting runs earlier tasks, which may name other streams
  const Ticket ticket = stream.run_or_enqueue(*this);
  stream.wait(ticket);
  stream.drain();
  tell(&Observer::host_awaited, stream, ticket);
  stream.throw_error_up_to(ticket);
}

void Copy::run_now() const { run_and_wait(*this); }

void Copy::operator()() const {
  if (observer != nullptr) for_each_side([](const Region& side) { observer->touches("a copy", side); });
  if (Queue* queue = current_queue()) return queue->copy(destination_, source_, shape_);
  for (size_t row = 0; row < shape_.rows; ++row) {
    std::memmove(destination_ + row * shape_.destination_pitch, source_ + row * shape_.source_pitch, shape_.row_bytes);
  }
}

Fill::Fill(void* destination, std::byte value, size_t bytes)
    : destination_(static_cast<std::byte*>(destination)), value_(value), access_{destination, bytes, true} {
  require(check_range(destination, bytes, "destination").has_value(), Status::rt_invalid_parameter,
          "{} is ordinary host memory, not from aclrtMalloc or aclrtMallocHost", destination);
}

void Fill::run_now() const { run_and_wait(*this); }

void Fill::operator()() const {
  tell(&Observer::touches, "a fill", Region{destination_, access_.bytes, {}, true, "its destination"});
  if (Queue* queue = current_queue()) return queue->fill(destination_, value_, access_.bytes);
  std::memset(destination_, static_cast<int>(value_), access_.bytes);
}

}  // namespace uncanny::runtime
