#include "simd/kernels.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>
#include <ranges>
#include <vector>

#include "base/error.h"

namespace uncanny::simd {
namespace {

void restrict_to_target(const char* name) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const int64_t target : targets) {
    if (strcasecmp(name, hwy::TargetName(target)) == 0) {
      hwy::DisableTargets(~target);
      return;
    }
  }
  fail(Status::invalid_parameter, "UNCANNY_SIMD is \"{}\"; this CPU has {}", name,
       fmt::join(targets | std::views::transform(hwy::TargetName), ", "));
}

}  // namespace

Kernels kernels;

void load_kernels() {
  [[maybe_unused]] static const bool loaded = [] {
    if (const char* name = std::getenv("UNCANNY_SIMD"); name != nullptr && *name != '\0') restrict_to_target(name);
    for (const auto install : {install_maps, install_conversions, install_comparisons, install_reductions,
                               install_rearrangements, install_sorts, install_copies}) {
      install(kernels);
    }
    return true;
  }();
}

}  // namespace uncanny::simd
