#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "aicore/cross_core.h"
#include "aicore/observer.h"
#include "base/error.h"
#include "base/thread_pool.h"

namespace uncanny::aicore {

class Core;
class Service;
using Clock = std::chrono::steady_clock;

Status status_of(isa::Fault kind, bool vector_only);
std::string describe_fault(std::string_view kernel, std::string_view core, isa::Fault kind, std::string_view cause);

// The cores of each block.
struct BlockShape {
  uint32_t cube_cores;
  uint32_t vector_cores;

  // Throws if the chip cannot run the kernel's type.
  static BlockShape of(const isa::Kernel& kernel);

  bool is_mixed() const { return cube_cores != 0 && vector_cores != 0; }
  // How many such blocks the chip holds at once.
  uint32_t resident_limit() const;
};

// One launch, as shared by the threads that run it.
class Run final : public ThreadPool::Job {
 public:
  Run(const isa::Kernel& kernel, uint32_t blocks, const void* arguments, Service* service);

  // Runs the launch with this thread as its leader, prints its output, and throws its fault.
  void lead();

  const isa::Kernel& kernel() const { return kernel_; }
  const void* arguments() const { return arguments_; }
  Service* service() const { return service_; }
  uint32_t blocks() const { return blocks_; }
  BlockShape shape() const { return shape_; }
  LaunchObserver* observer() const { return observer_.get(); }
  Clock::time_point start() const { return start_; }

  struct Blocks {
    uint32_t begin;
    uint32_t end;
  };

  // Some blocks of the thread's own share, or if `steals` of any. Shares keep a thread on the same data from one launch
  // to the next.
  Blocks claim(uint32_t thread, bool steals);

  // The chip starts blocks in order, as others end and leave room.
  uint32_t resident_limit() const { return resident_limit_; }
  void count_ended(uint32_t blocks) { ended_ += blocks; }
  bool would_have_started(uint32_t block) const { return block < resident_limit_ + ended_; }

  Rendezvous& rendezvous(bool of_cubes, uint32_t id);

  // Of several faults, the lowest core's is kept, so that reports are the same from run to run.
  void fail(const Core& core, isa::Fault kind, const std::string& cause);
  void fail(const Error& error);
  bool has_failed() const { return failed_.load(std::memory_order_relaxed); }

  void take_output(Core& core);

  // Finds the moment at which no thread can go on. A thread reads `stall_round`, finds nothing to do, and reports in.
  // Whatever might free another thread starts a new round.
  enum class Stall : uint8_t { unknown, all_waiting, all_polling };
  uint32_t stall_round() const { return stall_round_; }
  void note_progress();
  // For a core that polls for work which is under way elsewhere.
  void expect_progress();
  Stall report_idle(uint32_t round, uint32_t& reported_round, bool polls);

 private:
  struct alignas(64) Share {
    std::atomic<uint32_t> next;
    uint32_t end;
  };
  struct Stop {
    uint32_t rank;
    Status status;
    std::string text;
    std::optional<Failure> of_core;
  };
  static constexpr uint32_t kMostShares = 64;

  void help(uint32_t worker) noexcept override;
  void leave();
  void share_out();
  void record(Stop failure);

  const isa::Kernel& kernel_;
  const void* const arguments_;
  Service* const service_;
  const uint32_t blocks_;
  const BlockShape shape_;
  const uint32_t resident_limit_;
  const std::unique_ptr<LaunchObserver> observer_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<bool> failed_ = false;
  uint32_t share_count_ = 0;  // 0 while the leader works alone
  uint32_t next_unshared_ = 0;
  bool offered_ = false;

  alignas(64) std::atomic<uint32_t> ended_ = 0;
  std::atomic<uint32_t> threads_ = 1;
  std::atomic<uint32_t> stall_round_ = 1;
  std::atomic<RendezvousTable*> rendezvous_ = nullptr;

  std::mutex mutex_;
  std::unique_ptr<RendezvousTable> rendezvous_storage_;
  std::optional<Stop> failure_;
  std::map<uint32_t, std::string> output_;
  size_t output_bytes_ = 0;
  uint32_t idle_round_ = 0;
  uint32_t idle_threads_ = 0;
  bool idle_polls_ = false;
  std::optional<Clock::time_point> idle_since_;

  // Left uninitialised until it is needed, since it is large and most small launches are never shared.
  union {
    std::array<Share, kMostShares> shares_;
  };
};

}  // namespace uncanny::aicore
