#include "api/acl/task_queue.h"

#include <sched.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

namespace uncanny::api {
namespace {

std::string name_of(const std::filesystem::path& thread) {
  std::string name;
  std::getline(std::ifstream(thread / "comm"), name);
  return name;
}

// Whether every queue's poller has been found.
bool quieten_pollers() {
  int missing = 0;
  std::error_code no_proc;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", no_proc)) {
    const std::string name = name_of(thread);
    if (name == "acl_thread") ++missing;
    if (name != "release_thread") continue;
    --missing;
    const pid_t id = std::stoi(thread.path().filename());
    const sched_param no_priority{};
    if (sched_getscheduler(id) == SCHED_OTHER) sched_setscheduler(id, SCHED_BATCH, &no_priority);
  }
  return missing <= 0;
}

}  // namespace

void quieten_task_queue() {
  thread_local bool seen = false;
  if (std::exchange(seen, true) || name_of("/proc/thread-self") != "acl_thread") return;
  // The poller is started just after the consumer.
  for (int turn = 0; turn < 50 && !quieten_pollers(); ++turn) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace uncanny::api
