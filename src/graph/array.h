// Tensors on the host.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "primitives/tensor.h"

namespace uncanny::graph {

// The importers are a library of their own.
#pragma GCC visibility push(default)

struct Type {
  int64_t bytes() const { return shape.product() * bytes_of(dtype); }
  // Throws unless a tensor of a graph can have it.
  void validate() const;
  bool operator==(const Type&) const = default;

  Dims shape = {};
  Dtype dtype = Dtype::undefined;
};

// From CANN's number. Throws for one that graphs do not compute in.
Dtype dtype_numbered(int64_t number);

// Dense, and never changed once it is filled. Copies share the elements.
class Array {
 public:
  // The most that are read or made one by one on the host, as shapes and tables are.
  static constexpr int64_t kMostListed = 1 << 24;

  Array() = default;
  // Throws unless there are just as many bytes as the type takes. They are copied.
  Array(const Type& type, std::span<const std::byte> bytes);
  // Shares them.
  Array(const Type& type, std::shared_ptr<const std::byte> bytes);
  // Converts.
  static Array of(const Type& type, std::span<const Scalar> elements);

  const std::byte* data() const { return data_.get(); }
  std::span<const std::byte> bytes() const { return {data(), static_cast<size_t>(type.bytes())}; }
  std::vector<Scalar> elements() const;
  // The same for arrays that are known to be equal, and otherwise all but surely not.
  uint64_t identity() const;

  Type type;

 private:
  std::shared_ptr<const std::byte> data_;
  uint64_t serial_ = 0;
};

#pragma GCC visibility pop

}  // namespace uncanny::graph
