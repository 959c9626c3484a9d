// Temporary space for the high-level API: the caller's tensor, or else the UB that InitBuffer has not handed out.
#pragma once

#include "ascendc/basic/lanes.h"
#include "ascendc/frame/pipe.h"

namespace uncanny::adv {

using Scratch = AscendC::LocalTensor<uint8_t>;

UNCANNY_INLINE Scratch stack_scratch() {
  Scratch scratch;
  if (!AscendC::PopStackBuffer<uint8_t, AscendC::TPosition::LCM>(scratch)) {
    uncanny_core_fault(isa::Fault::exception,
                       "a high-level call with no sharedTmpBuffer needs spare UB, and InitBuffer has taken it all");
  }
  return scratch;
}

}  // namespace uncanny::adv
