#include "profile/journal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

namespace uncanny::profile {
namespace {

using nlohmann::json;

constexpr size_t kMostEvents = 20'000, kMostKnownLaunches = 4096;

}  // namespace

std::string_view profile_folder() {
  static const char* const folder = [] {
    const char* given = std::getenv("UNCANNY_PROFILE_FOLDER");
    return strdup(given != nullptr ? given : "");
  }();
  return folder;
}

// Processes in different containers may have the same id.
std::string Journal::new_stem() {
  return fmt::format("{}/{}-{:x}", profile_folder(), getpid(), std::random_device()());
}

void Journal::write(std::string_view suffix, std::string_view bytes) const {
  const std::string path = fmt::format("{}.{}", stem_, suffix), draft = path + ".draft";
  std::ofstream file(draft, std::ios::binary);
  file << bytes;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
    fmt::println(stderr, "uncanny profile: cannot write {}: {}", path, std::strerror(errno));
  }
}

Journal::Launches& Journal::launches_of(const isa::Kernel& kernel, uint32_t blocks) {
  return kernels_.try_emplace({kernel.name, blocks}, Launches{kernels_.size()}).first->second;
}

uint64_t Journal::begin_launch(const isa::Kernel& kernel, uint32_t blocks) {
  const std::scoped_lock lock(mutex_);
  return launches_of(kernel, blocks).begun++;
}

void Journal::end_launch(const isa::Kernel& kernel, uint32_t blocks, Outcome outcome) {
  const std::scoped_lock lock(mutex_);
  ++launches_of(kernel, blocks).outcomes[static_cast<size_t>(outcome)];
}

void Journal::estimate_launch(const Recording& recording) {
  std::unique_lock lock(mutex_);
  Launches& launches = launches_of(recording.kernel, recording.blocks.size());
  const bool is_first = launches.outcomes[static_cast<size_t>(Outcome::estimated)] == 0;
  const uint64_t fingerprint = recording.fingerprint();
  Estimate found;
  if (const auto known = launches.known.find(fingerprint); known != launches.known.end()) {
    found.cycles = known->second;
  } else {
    lock.unlock();
    found = estimate(recording, current_chip(), /*with_spans=*/is_first);
    lock.lock();
    if (launches.known.size() == kMostKnownLaunches) launches.known.clear();
    launches.known[fingerprint] = found.cycles;
  }
  const bool has_record = launches.outcomes[static_cast<size_t>(Outcome::estimated)]++ != 0;
  launches.total += found.cycles;
  launches.least = std::min(launches.least, found.cycles);
  launches.most = std::max(launches.most, found.cycles);
  // The margin keeps launches that grow step by step from being written each time.
  if (has_record && found.cycles <= launches.recorded + launches.recorded / 20) return;
  launches.recorded = found.cycles;
  if (!is_first) found = estimate(recording, current_chip(), /*with_spans=*/true);
  const KernelRecord record = record_of(recording, found, current_chip());
  const auto spans = std::as_bytes(std::span(record.spans));
  // The facts are one line.
  write(fmt::format("{}.kernel", launches.number),
        record.facts + '\n' + std::string(reinterpret_cast<const char*>(spans.data()), spans.size()));
}

void Journal::add_time(runtime::Activity activity, const char* name, runtime::Moment start) {
  const auto time = runtime::Moment::clock::now() - start;
  const std::scoped_lock lock(mutex_);
  auto& totals = totals_[static_cast<size_t>(activity)];
  auto total = totals.find(std::string_view(name));
  if (total == totals.end()) total = totals.emplace(name, Total{}).first;
  ++total->second.count;
  total->second.time += time;
  if (events_.size() < kMostEvents)
    events_.push_back({activity, &total->first, gettid(), start.time_since_epoch(), time});
}

void Journal::write_totals() {
  const std::scoped_lock lock(mutex_);
  json all{{"process", getpid()}, {"launches", json::array()}, {"totals", json::array()}, {"events", json::array()}};
  for (const auto& [kernel, launches] : kernels_) {
    const auto [estimated, passed_over, faulted, too_long] = launches.outcomes;
    all["launches"].push_back({{"name", kernel.first},
                               {"blocks", kernel.second},
                               {"estimated", estimated},
                               {"passed_over", passed_over},
                               {"faulted", faulted},
                               {"too_long", too_long},
                               {"total", launches.total},
                               {"least", launches.least},
                               {"most", launches.most}});
  }
  for (size_t activity = 0; activity < totals_.size(); ++activity) {
    for (const auto& [name, total] : totals_[activity]) {
      all["totals"].push_back({activity, name, total.count, total.time.count()});
    }
  }
  for (const auto& [activity, name, thread, start, time] : events_) {
    all["events"].push_back({activity, *name, thread, start.count(), time.count()});
  }
  write("totals", all.dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace uncanny::profile
