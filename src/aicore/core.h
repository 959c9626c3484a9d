#pragma once

#include <fmt/format.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "aicore/cross_core.h"
#include "aicore/fiber.h"
#include "aicore/forms/form.h"
#include "aicore/global_memory.h"
#include "aicore/pipes.h"
#include "aicore/prefetcher.h"
#include "ascendc/isa/core.h"

namespace uncanny::aicore {

class Run;

// A core of any kind: its memories, its registers and the fiber that runs the kernel. A thread reuses one for block
// after block, and needs more only while blocks wait for each other.
class Core : public isa::CoreState {
 public:
  enum class Status : uint8_t { running, polling, waiting, finished, faulted, crashed };

  struct Crash {
    int signal;
    uintptr_t address;
  };

  // Vector code may run a little past the end of a memory.
  static constexpr size_t kGapBytes = 4096;

  Core();

  // Makes this member `member` of the block: 0 is its cube core, 1 and 2 are its vector cores.
  void assign(Run& run, uint32_t block, uint32_t member);

  // Forgets what held only for the last launch.
  void begin_launch();

  Run& run() const { return *run_; }
  uint32_t block() const { return block_index / sub_block_count; }
  uint32_t member() const { return is_cube ? 0 : 1 + sub_block_index; }
  Site origin() const { return caller != nullptr ? caller : site; }
  std::string name() const;

  uint8_t* memory(isa::Memory which) const { return memories_[static_cast<size_t>(which)]; }
  uint8_t* locate(const Operand& operand) const {
    return operand.memory == isa::Memory::global ? reinterpret_cast<uint8_t*>(operand.address)
                                                 : memory(operand.memory) + operand.address;
  }
  uint64_t& result(isa::Result which) { return results_[static_cast<size_t>(which)]; }

  template <typename... Parameters, typename... Args>
  void tell(void (CoreObserver::*event)(Site, Parameters...), const Args&... args) const {
    if (observer != nullptr) (observer->*event)(origin(), args...);
  }
  void begin_observation();
  void end_observation(bool finished);

  // Opens or closes the short cuts, and picks the bodies of Map.
  void choose_path();

  // Leave the fiber. Only a polling or waiting core comes back.
  void pause(Status why) {
    status = why;
    fiber.leave();
  }
  template <typename... Args>
  [[noreturn, gnu::cold, gnu::noinline]] void fault(isa::Fault kind, fmt::format_string<Args...> text, Args... args) {
    record_fault(kind, fmt::format(text, std::move(args)...));
    pause(Status::faulted);
    __builtin_unreachable();
  }
  template <typename... Args>
  void require(bool condition, fmt::format_string<Args...> text, Args... args) {
    if (!condition) [[unlikely]] {
      fault(isa::Fault::exception, text, args...);
    }
  }
  void record_fault(isa::Fault kind, const std::string& cause);

  // A core that keeps going back over global memory may be waiting for another to change it.
  bool should_poll(bool goes_back) { return goes_back && --patience_ <= 0; }
  void poll();
  // Whether the core did anything between its last two polls.
  bool polled_in_vain() const { return polled_in_vain_; }
  void allow_reads(int32_t count) { patience_ = std::max(patience_, count); }

  // Makes earlier stores visible to other cores before any later one.
  void publish_stores() {
    if (streams) simd::kernels.fence_streams();
    std::atomic_thread_fence(std::memory_order_release);
  }

  const simd::MapBody* maps = nullptr;  // those of simd::kernels that saturate as this core does
  Site site = nullptr;                  // of the instruction that took the long way last
  Site caller = nullptr;                // the kernel's call that library code is acting for
  CoreObserver* observer = nullptr;
  CoreObserver* quick_observer = nullptr;  // the same, while its short cuts may be taken
  uint64_t stored_bytes = 0;
  bool streams = false;  // has stored past the caches in this launch
  Prefetcher prefetcher;
  GlobalMemory global;
  Pipes pipes;
  // For each pair of pipes, a bit for each id that a freed buffer has set; and those buffers.
  uint8_t draining[isa::kPipes][isa::kPipes] = {};
  const isa::Buffer* drained[isa::kPipes][isa::kPipes][isa::kEventIds];

  Status status = Status::finished;
  uint32_t awaited_cross_flag = 0;
  std::string awaited_of_cores;  // for a poller that only the launch's own cores can release, what a deadlock would say
  std::shared_ptr<BlockFlags> block_flags;  // made on first use by a block of one core
  Crash crash = {};
  std::string output;
  struct alignas(64) Line {
    uint8_t bytes[64];
  };
  std::vector<std::pair<const void*, std::vector<Line>>> own_copies;  // of __BLOCK_LOCAL__ variables
  Fiber fiber;

 private:
  int32_t patience_ = 0;
  bool polled_in_vain_ = false;
  uint64_t last_fingerprint_ = 0;
  Run* run_ = nullptr;
  std::unique_ptr<CoreObserver> kept_observer_;
  uint32_t kept_version_ = 0;
  Pages pages_;
  std::array<uint8_t*, isa::kOnChipMemories> memories_ = {};
  std::array<uint64_t, 6> results_ = {};
};

// Of the current chip's memories.
std::array<uint32_t, isa::kOnChipMemories> capacities();

// The core that this thread is running, or null.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Core* running_core;

[[noreturn]] void refuse_host_call();

inline Core& current_core() {
  if (rarely(running_core == nullptr)) refuse_host_call();
  return *running_core;
}

// For an instruction that may fault or be observed.
inline Core& current_core(Site site) {
  Core& core = current_core();
  core.site = site;
  return core;
}

// In an instruction's entry point.
#define UNCANNY_SITE __builtin_return_address(0)

}  // namespace uncanny::aicore
