#include "backends/alarm.h"
#include "backends/cuda/portable/operands.cuh"

namespace uncanny::cuda::portable::alarms {
namespace {

void run(Step& step, const prim::Alarm& alarm, Operands inputs, Operands outputs) {
  float level = 0, value = 0;
  step.read_back(&level, inputs[0].data, sizeof level);
  step.read_back(&value, inputs[1].data, sizeof value);
  fill(step, outputs[0], level);
  sound(alarm, static_cast<int32_t>(level), value);
}

}  // namespace

UNCANNY_IMPLEMENT(Alarm);

}  // namespace uncanny::cuda::portable::alarms
