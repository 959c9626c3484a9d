// Turns rows of a few channels, up to one for each lane, into a vector of floats for each position; and back.
#pragma once

#include "primitives/dtype.h"

namespace uncanny::cpu {

struct ChannelRows {
  uint8_t* data;
  Dtype dtype;   // of kFloats
  int64_t step;  // from one channel to the next, in elements
  int64_t channels, length;
  int64_t ahead = 0;  // the elements from each of these to one that will soon be wanted
};

// `vectors` has room for the length rounded up to the number of lanes. Spare lanes repeat the last channel.
void turn_in(const ChannelRows& rows, float* vectors);
void turn_out(const float* vectors, const ChannelRows& rows, bool adds = false);

}  // namespace uncanny::cpu
