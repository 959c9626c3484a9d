#include "primitives/write_scalar.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace uncanny {

void write_scalar(const Scalar& value, Dtype dtype, void* element) {
  const auto store = [&](auto number) {
    std::memcpy(element, &number, std::min<size_t>(sizeof number, bytes_of(dtype)));
  };
  switch (dtype) {
    case Dtype::f16:
      return store(static_cast<_Float16>(value.real));
    case Dtype::bf16:
      return store(static_cast<__bf16>(static_cast<float>(value.real)));
    case Dtype::f32:
      return store(static_cast<float>(value.real));
    case Dtype::f64:
      return store(value.real);
    case Dtype::boolean:
      return store(value.real != 0);
    default:
      require((kIntegers | kWideUnsigned).has(dtype), Status::op_unsupported, "a scalar of {} is not implemented",
              dtype);
      return store(value.integer);
  }
}

}  // namespace uncanny
