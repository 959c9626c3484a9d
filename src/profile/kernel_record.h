// What `uncanny profile` is told of a launch. python/uncanny/profile/records.py reads it.
#pragma once

#include "profile/estimate.h"

namespace uncanny::profile {

struct KernelRecord {
  std::string facts;           // as JSON
  std::vector<int64_t> spans;  // for each: its core, pipe, line or -1, start, end and busy cycles
};

KernelRecord record_of(const Recording& recording, const Estimate& estimate, const Chip& chip);

}  // namespace uncanny::profile
