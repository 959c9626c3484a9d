// The files that one process leaves for `uncanny profile`.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "profile/kernel_record.h"
#include "runtime/stopwatch.h"

namespace uncanny::profile {

class Journal {
 public:
  // What became of a launch.
  enum class Outcome : uint8_t { estimated, passed_over, faulted, too_long };

  // Counts it, and returns how many of its kernel, on as many blocks, came before.
  uint64_t begin_launch(const isa::Kernel& kernel, uint32_t blocks);
  void end_launch(const isa::Kernel& kernel, uint32_t blocks, Outcome outcome);
  // Each kernel's slowest launch is kept in full, and is written at once so that a crash cannot lose it.
  void estimate_launch(const Recording& recording);

  void add_time(runtime::Activity activity, const char* name, runtime::Moment start);

  void write_totals();

 private:
  struct Launches {
    size_t number;
    uint64_t begun = 0;
    std::array<uint64_t, 4> outcomes = {};
    Cycles total = 0, least = UINT64_MAX, most = 0, recorded = 0;
    std::unordered_map<uint64_t, Cycles> known = {};  // by fingerprint
  };
  struct Total {
    uint64_t count = 0;
    std::chrono::nanoseconds time = {};
  };
  struct Event {
    runtime::Activity activity;
    const std::string* name;
    int thread;
    std::chrono::nanoseconds start, time;
  };

  Launches& launches_of(const isa::Kernel& kernel, uint32_t blocks);
  void write(std::string_view suffix, std::string_view bytes) const;

  std::mutex mutex_;
  std::string stem_ = new_stem();
  std::map<std::pair<std::string, uint32_t>, Launches> kernels_;
  std::array<std::map<std::string, Total, std::less<>>, runtime::kActivities> totals_;
  std::vector<Event> events_;  // the first few

  static std::string new_stem();
};

// Where the files go. It is empty unless the process runs under `uncanny profile`.
std::string_view profile_folder();

}  // namespace uncanny::profile
