#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ascendc/isa/chip.h"

namespace uncanny {

inline constexpr int kMaxDevices = 8;

struct Chip {
  const char* name;
  isa::Family family;
  uint32_t cube_cores;  // a core that has both units counts in both
  uint32_t vector_cores;
  uint32_t extra_vector_cores;  // outside any AI Core
  uint32_t clock_mhz;
  uint64_t memory_bytes;
  uint64_t memory_bytes_per_second;
  uint64_t l2_bytes;
  uint64_t l2_bytes_per_second;
  uint32_t ub_bytes;
  uint32_t l1_bytes;
  uint32_t l0a_bytes;
  uint32_t l0b_bytes;
  uint32_t l0c_bytes;
  uint32_t bias_table_bytes;
  uint32_t fixpipe_buffer_bytes;
};

std::span<const Chip> all_chips();

// As messages name it, such as "the 310P".
const char* name_of(isa::Family family);

// What a program runs as if its build names only the family.
const Chip& default_chip(isa::Family family);

// Ignores case, as build scripts do. Throws for a name that is not in the table.
const Chip& chip_named(std::string_view name);

// The chip that SOC_VERSION names when this is first called. If it is unset, the chip that the program's kernels were
// built for, or else Ascend910B3.
const Chip& current_chip();

}  // namespace uncanny
