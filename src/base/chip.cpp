#include "base/chip.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <ranges>

#include "base/error.h"

// Defined by kernels that were built for a named chip.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char uncanny_built_for_chip[];

namespace uncanny {
namespace {

constexpr uint32_t kKiB = 1024;

constexpr Chip atlas_a2(const char* name, uint32_t cube_cores, uint32_t clock_mhz, uint64_t memory_gib) {
  return {.name = name,
          .family = isa::Family::ascend910b,
          .cube_cores = cube_cores,
          .vector_cores = 2 * cube_cores,
          .extra_vector_cores = 0,
          .clock_mhz = clock_mhz,
          .memory_bytes = memory_gib << 30,
          .memory_bytes_per_second = (memory_gib << 40) / 40,  // 1.6 TiB/s with 64 GiB, and half with half
          .l2_bytes = (3 * memory_gib) << 20,  // the manual's 192 MiB; the half for the 32 GiB card is assumed
          .l2_bytes_per_second = 7'000'000'000'000,
          .ub_bytes = 192 * kKiB,
          .l1_bytes = 512 * kKiB,
          .l0a_bytes = 64 * kKiB,
          .l0b_bytes = 64 * kKiB,
          .l0c_bytes = 128 * kKiB,
          .bias_table_bytes = 1 * kKiB,
          .fixpipe_buffer_bytes = 2 * kKiB};
}

// The memory is an Atlas 300I Pro's. The figures for L2 are assumed.
constexpr Chip atlas_inference(const char* name, uint32_t clock_mhz) {
  return {.name = name,
          .family = isa::Family::ascend310p,
          .cube_cores = 8,
          .vector_cores = 8,
          .extra_vector_cores = 7,
          .clock_mhz = clock_mhz,
          .memory_bytes = uint64_t{24} << 30,
          .memory_bytes_per_second = 204'800'000'000,
          .l2_bytes = 16 << 20,
          .l2_bytes_per_second = 1'000'000'000'000,
          .ub_bytes = 256 * kKiB,
          .l1_bytes = 1024 * kKiB,
          .l0a_bytes = 64 * kKiB,
          .l0b_bytes = 64 * kKiB,
          .l0c_bytes = 256 * kKiB,
          .bias_table_bytes = 0,
          .fixpipe_buffer_bytes = 0};
}

// The 910_93 clocks are unpublished; these follow from the products' stated peak rates.
constexpr std::array kChips = {
    atlas_a2("Ascend910B1", 24, 1850, 64),    atlas_a2("Ascend910B2", 24, 1800, 64),
    atlas_a2("Ascend910B2C", 24, 1800, 64),   atlas_a2("Ascend910B3", 20, 1800, 64),
    atlas_a2("Ascend910B4", 20, 1650, 32),    atlas_a2("Ascend910B4-1", 20, 1650, 64),
    atlas_a2("Ascend910_9362", 20, 1500, 64), atlas_a2("Ascend910_9363", 20, 1500, 64),
    atlas_a2("Ascend910_9372", 20, 1500, 64), atlas_a2("Ascend910_9381", 24, 1800, 64),
    atlas_a2("Ascend910_9382", 24, 1800, 64), atlas_a2("Ascend910_9391", 24, 1800, 64),
    atlas_a2("Ascend910_9392", 24, 1800, 64), atlas_inference("Ascend310P1", 1060),
    atlas_inference("Ascend310P2", 1060),     atlas_inference("Ascend310P3", 1060),
    atlas_inference("Ascend310P4", 1060),     atlas_inference("Ascend310P5", 800),
    atlas_inference("Ascend310P7", 550),
};

}  // namespace

std::span<const Chip> all_chips() { return kChips; }

const char* name_of(isa::Family family) {
  return family == isa::Family::ascend310p ? "the 310P" : "the 910B and 910_93";
}

const Chip& default_chip(isa::Family family) {
  return chip_named(family == isa::Family::ascend310p ? "Ascend310P3" : "Ascend910B3");
}

const Chip& chip_named(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const Chip& chip : kChips) {
    if (std::ranges::equal(name, std::string_view(chip.name), {}, lower, lower)) return chip;
  }
  fail(Status::invalid_parameter, "the chip \"{}\" is not supported; choose one of {}", name,
       fmt::join(kChips | std::views::transform(&Chip::name), ", "));
}

const Chip& current_chip() {
  static const Chip& chip = []() -> const Chip& {
    const char* name = std::getenv("SOC_VERSION");
    if (name == nullptr || *name == '\0') name = uncanny_built_for_chip;
    return name != nullptr ? chip_named(name) : default_chip(isa::Family::ascend910b);
  }();
  return chip;
}

}  // namespace uncanny
