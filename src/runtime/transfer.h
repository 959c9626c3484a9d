// Copies and fills. Each is checked when it is made, and can be done at once or enqueued.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "runtime/stream.h"
#include "runtime/task.h"

namespace uncanny::runtime {

enum class Side { host, device };

class Copy {
 public:
  using Shape = CopyShape;

  Copy(void* destination, const void* source, Shape shape);

  // Throws unless the pointers are where the caller says they are.
  void expect(Side destination, Side source) const;

  // Copies in stream order. It also waits for the copy if asked to or, as the device does, if ordinary host memory is
  // involved.
  void enqueue_on(Stream& stream, bool wait) const;

  void run_now() const;
  void operator()() const;
  std::span<const Access> accesses() const { return accesses_; }

 private:
  template <typename Visit>
  void for_each_side(const Visit& visit) const;

  std::byte* destination_;
  const std::byte* source_;
  Shape shape_;
  std::array<Access, 2> accesses_;
  bool is_pageable_ = false;
};

class Fill {
 public:
  // The destination is device or pinned memory.
  Fill(void* destination, std::byte value, size_t bytes);

  void run_now() const;
  void operator()() const;
  std::span<const Access> accesses() const { return {&access_, 1}; }

 private:
  std::byte* destination_;
  std::byte value_;
  Access access_;
};

}  // namespace uncanny::runtime
