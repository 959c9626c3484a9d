// Turns the profiler on in each process that `uncanny profile` starts.
#include <fmt/format.h>

#include "profile/journal.h"
#include "runtime/per_process.h"

namespace uncanny::profile {
namespace {

using Outcome = Journal::Outcome;

Journal& journal() { return runtime::per_process<Journal>(); }

class ProfiledLaunch final : public Recording {
 public:
  using Recording::Recording;

  void ends(const aicore::Failure* failure) override {
    // A launch can also end early for a cause that is no core's.
    const auto has_ended = [&](const BlockRecord& block) {
      return std::ranges::count(block.tracks, true, &Track::is_whole) == shape.cube_cores + shape.vector_cores;
    };
    try {
      if (failure != nullptr || !std::ranges::all_of(blocks, has_ended)) {
        journal().end_launch(kernel, blocks.size(), Outcome::faulted);
      } else if (budget.is_exceeded()) {
        journal().end_launch(kernel, blocks.size(), Outcome::too_long);
      } else {
        journal().estimate_launch(*this);
      }
    } catch (const std::exception& error) {
      fmt::println(stderr, "uncanny profile: cannot estimate {}: {}", kernel.name, error.what());
    }
  }
};

class Profiler final : public aicore::Observer {
 public:
  std::unique_ptr<aicore::LaunchObserver> observe(const isa::Kernel& kernel, uint32_t blocks) override {
    if (journal().begin_launch(kernel, blocks) < most_launches) return std::make_unique<ProfiledLaunch>(kernel, blocks);
    journal().end_launch(kernel, blocks, Outcome::passed_over);
    return nullptr;
  }
  std::unique_ptr<aicore::CoreObserver> make_core_observer() override { return make_recorder(); }

  uint64_t most_launches = UINT64_MAX;  // of each kernel
};

// There is room for one observer, and the checker has it if both are asked for.
[[gnu::constructor]] void start() {
  static constinit Profiler profiler;
  if (profile_folder().empty() || aicore::observer() != nullptr) return;
  const char* most = std::getenv("UNCANNY_PROFILE_LAUNCHES");
  if (most != nullptr && *most != '\0') profiler.most_launches = std::strtoull(most, nullptr, 10);
  aicore::set_observer(&profiler);
  runtime::keep_time = [](runtime::Activity activity, const char* name, runtime::Moment start) {
    journal().add_time(activity, name, start);
  };
}

[[gnu::destructor]] void finish() {
  if (runtime::keep_time != nullptr) journal().write_totals();
}

}  // namespace
}  // namespace uncanny::profile
