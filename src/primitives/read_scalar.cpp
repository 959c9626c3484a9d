#include "primitives/read_scalar.h"

#include <bit>
#include <cstring>

#include "base/error.h"

namespace uncanny {
namespace {

template <typename T>
T read(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace

Scalar read_scalar(const void* value, Dtype dtype) {
  const auto real = [&](double number) {
    Scalar scalar(number);
    scalar.dtype = dtype;
    return scalar;
  };
  switch (dtype) {
    case Dtype::f16:
      return real(static_cast<float>(read<_Float16>(value)));
    case Dtype::bf16:
      return real(std::bit_cast<float>(uint32_t{read<uint16_t>(value)} << 16));
    case Dtype::f32:
      return real(read<float>(value));
    case Dtype::f64:
      return real(read<double>(value));
    case Dtype::boolean:
      return Scalar::whole(read<uint8_t>(value) != 0 ? 1 : 0, dtype);
    default:
      require((kIntegers | kWideUnsigned).has(dtype), Status::op_unsupported, "a scalar of {} is not implemented",
              dtype);
      uint64_t bits = 0;
      std::memcpy(&bits, value, bytes_of(dtype));
      const int64_t spare = dtype == Dtype::u8 || kWideUnsigned.has(dtype) ? 0 : 64 - bits_of(dtype);
      return Scalar::whole(static_cast<int64_t>(bits << spare) >> spare, dtype);
  }
}

}  // namespace uncanny
