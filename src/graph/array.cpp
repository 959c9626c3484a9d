#include "graph/array.h"

#include "ops/operator.h"
#include "primitives/read_scalar.h"
#include "primitives/write_scalar.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 40;
constexpr size_t kMostComparedBytes = 1024;

std::shared_ptr<std::byte> allocated(const Type& type) {
  type.validate();
  const std::shared_ptr<std::byte[]> bytes(new std::byte[type.bytes()]);
  return {bytes, bytes.get()};
}

std::shared_ptr<const std::byte> copied(const Type& type, std::span<const std::byte> bytes) {
  type.validate();
  ops::require(std::ssize(bytes) == type.bytes(), "{} bytes are no {} tensor of shape {}", bytes.size(), type.dtype,
               type.shape);
  const std::shared_ptr<std::byte> copy = allocated(type);
  std::ranges::copy(bytes, copy.get());
  return copy;
}

}  // namespace

Dtype dtype_numbered(int64_t number) {
  const auto dtype = static_cast<Dtype>(number >= 0 && number < 32 ? number : -1);
  ops::require_implemented(kAnyDtype.has(dtype), "a graph with the data type {}", number);
  return dtype;
}

void Type::validate() const {
  dtype_numbered(fmt::underlying(dtype));
  ops::require(shape.size() <= kMostDimensions, "the shape {} has more than {} dimensions", shape, kMostDimensions);
  // The lengths of an empty tensor count too, since strides are made of them.
  Dims filled = shape;
  for (int64_t& length : filled) {
    ops::require(length >= 0, "the shape {} has a negative length", shape);
    length = std::max<int64_t>(length, 1);
  }
  ops::require(filled.product() <= kMostElements, "the shape {} has more than 2^40 elements", shape);
}

Array::Array(const Type& type, std::span<const std::byte> bytes) : Array(type, copied(type, bytes)) {}

Array::Array(const Type& type, std::shared_ptr<const std::byte> bytes) : type(type), data_(std::move(bytes)) {
  static constinit std::atomic<uint64_t> count = 0;
  type.validate();
  serial_ = ++count;
}

Array Array::of(const Type& type, std::span<const Scalar> elements) {
  ops::require(std::ssize(elements) == type.shape.product(), "{} numbers are no tensor of shape {}", elements.size(),
               type.shape);
  const std::shared_ptr<std::byte> bytes = allocated(type);
  for (std::byte* next = bytes.get(); const Scalar& element : elements) {
    write_scalar(element, type.dtype, std::exchange(next, next + bytes_of(type.dtype)));
  }
  return {type, bytes};
}

std::vector<Scalar> Array::elements() const {
  ops::require(type.shape.product() <= kMostListed, "a tensor of shape {} is too large for a list", type.shape);
  std::vector<Scalar> all(type.shape.product());
  for (const std::byte* next = data(); Scalar& element : all) {
    element = read_scalar(std::exchange(next, next + bytes_of(type.dtype)), type.dtype);
  }
  return all;
}

uint64_t Array::identity() const {
  std::string key = fmt::format("{}{}", type.dtype, type.shape);
  if (bytes().size() > kMostComparedBytes) {
    key += std::to_string(serial_);
  } else {
    key.append(reinterpret_cast<const char*>(data()), bytes().size());
  }
  return std::hash<std::string>()(key);
}

}  // namespace uncanny::graph
