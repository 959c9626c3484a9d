#include "primitives/copy.h"

#include <cstring>

#include "backends/cpu/kernel.h"
#include "backends/cpu/sweep.h"

namespace uncanny::cpu {
namespace {

void require_whole_bytes(const Tensor& tensor) {
  require(tensor.dtype != Dtype::i4, Status::op_unsupported, "a copy of INT4 elements is not implemented");
}

void run(const prim::Copy& /*copy*/, Operands inputs, Operands outputs) {
  require_whole_bytes(inputs[0]);
  require_whole_bytes(outputs[0]);
  const Sweep<2> sweep({outputs.data(), inputs.data()});
  const int64_t cost = std::max(bytes_of(inputs[0].dtype), bytes_of(outputs[0].dtype));
  sweep.run(cost, [&](const auto& planes, int64_t rows, int64_t columns) {
    copy_plane(planes[0], planes[1], rows, columns, sweep.streams());
  });
}

void run(const prim::Fill& fill, Operands /*inputs*/, Operands outputs) {
  require_whole_bytes(outputs[0]);
  const Sweep<1> sweep({outputs.data()});
  sweep.run(bytes_of(outputs[0].dtype), [&](const auto& planes, int64_t rows, int64_t columns) {
    copy_plane(planes[0], Plane::filled_with(fill.value), rows, columns, sweep.streams());
  });
}

void run(const prim::Literal& literal, Operands /*inputs*/, Operands outputs) {
  std::memcpy(outputs[0].data, literal.bytes.data(), outputs[0].count() * bytes_of(outputs[0].dtype));
}

}  // namespace

UNCANNY_IMPLEMENT(Copy);
UNCANNY_IMPLEMENT(Fill);
UNCANNY_IMPLEMENT(Literal);

}  // namespace uncanny::cpu
