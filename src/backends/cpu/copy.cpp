#include "primitives/copy.h"

#include <cstring>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/walk.h"

namespace uncanny::cpu {
namespace {

void run(const prim::Copy& /*copy*/, Operands inputs, Operands outputs) {
  const Tensor& to = outputs[0];
  require(to.dtype == inputs[0].dtype, Status::op_unsupported, "a copy that converts is not implemented");
  const int64_t size = bytes_of(to.dtype);
  const Walk<2> walk({&to, inputs.data()}, to.rank());
  parallel_for(walk.count(), size, [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const auto& at) { std::memmove(at[0], at[1], size); });
  });
}

void run(const prim::Literal& literal, Operands /*inputs*/, Operands outputs) {
  std::memcpy(outputs[0].data, literal.bytes.data(), outputs[0].count() * bytes_of(outputs[0].dtype));
}

}  // namespace

UNCANNY_IMPLEMENT(Copy);
UNCANNY_IMPLEMENT(Literal);

}  // namespace uncanny::cpu
