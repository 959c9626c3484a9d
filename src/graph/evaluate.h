// Computes values while a graph is traced, apart from any stream.
#pragma once

#include "graph/value.h"

namespace uncanny::graph {

// Afterwards each is on the device. So are those on the way that something else still holds, to spare doing them again.
void evaluate(const Values& values);

// The operations that the values wait for, each after those that it reads. `stops` cuts the search short.
std::vector<std::shared_ptr<Operation>> schedule(const Values& values, bool (*stops)(const Datum&));

std::shared_ptr<void> device_memory(int64_t bytes);
// Both wait for the copy.
void copy_now(void* to, const void* from, int64_t bytes);
Array downloaded(const Type& type, const void* address);

}  // namespace uncanny::graph
