// Stands for the AI CPU, which carries out a kernel's collectives while its cores go on.
#pragma once

#include <deque>
#include <mutex>

#include "aicore/launch.h"
#include "aicore/observer.h"
#include "mc2/rounds.h"

namespace uncanny::mc2 {

// It lasts for one launch. It has no thread: rounds start whenever a core commits or asks after one.
class Server final : public aicore::Service {
 public:
  // Runs a checked launch whose groups are these communicators. If it fails, they fail on every rank.
  static void run_kernel(const isa::Kernel& kernel, uint32_t blocks, const void* arguments,
                         std::span<const runtime::Handle> communicators);

  uint32_t groups() const { return static_cast<uint32_t>(groups_.size()); }
  isa::Membership membership(uint32_t group) const;
  Bytes window(uint32_t group, uint32_t rank, bool is_out) const;

  // `sender` names the core, which must be the same each time.
  void prepare(uint32_t group, const std::string& sender, const isa::Collective& collective);
  // Calls `announce` before the round can start.
  void commit(uint32_t group, uint32_t task, const std::function<void(const aicore::Transfer&)>& announce);
  void follow(uint32_t group, uint32_t other_group, uint32_t task);
  void close(uint32_t group);

  struct Progress {
    uint32_t finished = 0;    // of the task's rounds
    uint32_t last_round = 0;  // the number of the last of those among the group's rounds, from 1
    bool is_moving = false;   // or else nothing more will finish until the kernel commits
  };
  Progress progress(uint32_t group, uint32_t task);
  // Why the task's next round cannot finish, if it is not moving.
  std::string describe_stall(uint32_t group, uint32_t task);

 private:
  struct Place {
    uint32_t group, task;
  };
  struct Task {
    const char* name;
    uint32_t first_round, rounds;
    std::vector<Place> follows;
    uint32_t committed = 0;
  };
  struct Step {
    Round round;
    uint32_t task;
    collectives::Communicator::Number number = 0;
  };
  struct Group {
    std::shared_ptr<collectives::Communicator> communicator;
    const collectives::Windows* windows = nullptr;
    std::vector<Task> tasks = {};
    std::deque<Step> steps = {};
    uint32_t started = 0, finished = 0, messages = 0;
    std::vector<Place> follows = {};  // for the next task
    std::string sender = {};
    bool is_closed = false;
  };

  explicit Server(std::span<const runtime::Handle> communicators);

  Group& open_group(uint32_t group);
  bool has_finished(Place place) const;
  bool may_start(const Group& group) const;
  bool advance(Group& group);
  bool advance();
  std::string describe_stall(const Group& group) const;
  void finish(const isa::Kernel& kernel);

  std::mutex mutex_;
  std::vector<Group> groups_;
};

}  // namespace uncanny::mc2
