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
          .cube_cores = cube_cores,
          .vector_cores = 2 * cube_cores,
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

// The 910_93 clocks are unpublished; these follow from the products' stated peak rates.
constexpr std::array kChips = {
    atlas_a2("Ascend910B1", 24, 1850, 64),    atlas_a2("Ascend910B2", 24, 1800, 64),
    atlas_a2("Ascend910B2C", 24, 1800, 64),   atlas_a2("Ascend910B3", 20, 1800, 64),
    atlas_a2("Ascend910B4", 20, 1650, 32),    atlas_a2("Ascend910B4-1", 20, 1650, 64),
    atlas_a2("Ascend910_9362", 20, 1500, 64), atlas_a2("Ascend910_9363", 20, 1500, 64),
    atlas_a2("Ascend910_9372", 20, 1500, 64), atlas_a2("Ascend910_9381", 24, 1800, 64),
    atlas_a2("Ascend910_9382", 24, 1800, 64), atlas_a2("Ascend910_9391", 24, 1800, 64),
    atlas_a2("Ascend910_9392", 24, 1800, 64),
};

}  // namespace

std::span<const Chip> all_chips() { return kChips; }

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
    return chip_named(name != nullptr ? name : "Ascend910B3");
  }();
  return chip;
}

}  // namespace uncanny
