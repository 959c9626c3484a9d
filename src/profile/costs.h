// What things cost on a chip, in cycles of its clock. docs/profile.md says where each figure comes from.
#pragma once

#include <span>
#include <string_view>

#include "ascendc/isa/types.h"
#include "base/chip.h"

namespace uncanny::profile {

using Cycles = uint64_t;

// Global memory moves in whole pieces of this size.
inline constexpr uint32_t kGranuleBytes = 128;

struct Path {
  isa::Memory from, to;
  bool reorders;  // between ND and NZ
  uint32_t setup;
  float bytes_per_cycle;
};

// Cycles for each repeat of 256 bytes, with no bank conflict.
struct Rate {
  std::string_view name;
  float narrow, wide;  // for lanes of up to 16 bits, and for wider ones
  bool is_assumed = false;
};

struct Costs {
  bool is_calibrated;
  std::span<const Path> paths;
  std::span<const Rate> rates;

  float miss_slowdown;  // of one core's load, for the bytes that are not in L2

  uint32_t instruction_issue, flag_issue;  // of the scalar unit, with the arithmetic that leads up to them
  uint32_t scalar_access, scalar_miss;
  uint32_t cross_flag_latency;
  uint32_t vector_latency;  // after which what an instruction wrote can be read
  uint32_t shortest_vector;
  uint32_t mmad_setup;
  uint32_t float_steps;  // that a product of fp32 fractals takes

  uint32_t bank_groups;  // 0 if the banks are not published
  uint32_t bank_tier_bytes;
  float read_write_conflict;  // added to a repeat

  Path path(isa::Memory from, isa::Memory to, bool reorders) const;
  Rate rate(std::string_view name) const;
};

const Costs& costs_of(const Chip& chip);

}  // namespace uncanny::profile
