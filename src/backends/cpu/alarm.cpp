#include "backends/alarm.h"

#include "backends/cpu/kernel.h"

namespace uncanny::cpu {
namespace {

void run(const prim::Alarm& alarm, Operands inputs, Operands outputs) {
  const auto level = static_cast<int32_t>(*inputs[0].as<float>());
  *outputs[0].as<int32_t>() = level;
  sound(alarm, level, *inputs[1].as<float>());
}

}  // namespace

UNCANNY_IMPLEMENT(Alarm);

}  // namespace uncanny::cpu
