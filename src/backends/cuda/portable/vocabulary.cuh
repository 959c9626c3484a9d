// The vocabulary of backends/formulas/rows, for one lane.
#pragma once

#include "backends/cuda/maps/vocabulary.cuh"

#define UNCANNY_LANE_CALL __device__ __noinline__

namespace uncanny::cuda::lane::hn {

UNCANNY_LANE_FUNCTION float Min(float a, float b) { return smaller(a, b); }
UNCANNY_LANE_FUNCTION float AbsDiff(float a, float b) { return fabsf(a - b); }
UNCANNY_LANE_FUNCTION float Floor(float x) { return floorf(x); }
UNCANNY_LANE_FUNCTION float Ceil(float x) { return ceilf(x); }
UNCANNY_LANE_FUNCTION float Round(float x) { return rintf(x); }

}  // namespace uncanny::cuda::lane::hn

namespace uncanny::cuda::portable {

namespace lanes = lane;
namespace hn = lane::hn;

using Vector = float;

UNCANNY_LANE_FUNCTION Vector all(float value) { return value; }

}  // namespace uncanny::cuda::portable
