// How a profiler learns what the host's work takes.
#pragma once

#include <chrono>
#include <cstdint>

namespace uncanny::runtime {

enum class Activity : uint8_t { call, operation, kernel };
inline constexpr size_t kActivities = 3;

using Moment = std::chrono::steady_clock::time_point;

// Is told of work as it ends. Set before the first call, if at all.
inline constinit void (*keep_time)(Activity activity, const char* name, Moment start) = nullptr;

// Times its own life.
class Stopwatch {
 public:
  Stopwatch(Activity activity, const char* name)
      : activity_(activity), name_(name), start_(keep_time != nullptr ? Moment::clock::now() : Moment()) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (start_ != Moment()) [[unlikely]] {
      keep_time(activity_, name_, start_);
    }
  }

 private:
  Activity activity_;
  const char* name_;
  Moment start_;
};

}  // namespace uncanny::runtime
