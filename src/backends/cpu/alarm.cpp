#include "primitives/alarm.h"

#include "backends/cpu/kernel.h"

namespace uncanny::cpu {
namespace {

void run(const prim::Alarm& alarm, Operands inputs, Operands outputs) {
  const auto level = static_cast<int32_t>(*inputs[0].as<float>());
  const float value = *inputs[1].as<float>();
  *outputs[0].as<int32_t>() = level;
  if (level == prim::Alarm::error && alarm.error_is_fault) fault("the feature value {} is a level 1 fault", value);
  if (level == prim::Alarm::normal && !alarm.shows_normal) return;
  constexpr const char* kVerdicts[] = {"normal", "a level 1 fault", "a level 2 warning"};
  fmt::print(stderr, "uncanny: silent check: the feature value {} is {}\n", value, kVerdicts[level]);
}

}  // namespace

UNCANNY_IMPLEMENT(Alarm);

}  // namespace uncanny::cpu
