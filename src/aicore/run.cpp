#include "aicore/run.h"

#include <algorithm>
#include <cstdio>

#include "aicore/core.h"
#include "aicore/loaded_code.h"
#include "aicore/watchdog.h"
#include "aicore/worker.h"
#include "base/chip.h"
#include "runtime/ipc.h"
#include "runtime/pool.h"

namespace uncanny::aicore {
namespace {

using namespace std::chrono_literals;

// Bringing in other threads costs one to three microseconds, by how far apart their CPUs are.
constexpr auto kWorthSharing = 4000ns;

// A kernel may poll for the host, so polling alone is no proof of a deadlock until it has lasted.
constexpr auto kLongestIdlePolling = 10s;

constexpr size_t kMostHeldOutput = 16 << 20;

using runtime::pool;

// How quick this thread has found a kernel to be.
struct History {
  static constexpr uint8_t kFullTrust = 2;  // one slow launch may be an interrupt's doing
  const isa::Kernel* kernel;
  uint8_t trust;
  uint8_t close_calls;

  static History& of(const isa::Kernel& kernel) {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local std::array<History, 13> slots = {};
    History& slot = slots[reinterpret_cast<uintptr_t>(&kernel) % slots.size()];
    if (slot.kernel != &kernel) slot = {&kernel, 0, 0};
    return slot;
  }

  void note(Clock::duration work) {
    trust = work < kWorthSharing ? kFullTrust : work < 10 * kWorthSharing && trust != 0 ? trust - 1 : 0;
    // Sharing slows the leader's own blocks, which can make a quick kernel look worth it. So it is tried alone again.
    if (trust == 0 && work < 3 * kWorthSharing && ++close_calls % 128 == 0) trust = kFullTrust;
  }
};

uint32_t rank_of(const Core& core) { return core.block() * 3 + core.member(); }

void print(std::map<uint32_t, std::string>& output) {
  for (const auto& [rank, text] : output) std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  output.clear();
}

}  // namespace

Status status_of(isa::Fault kind, bool vector_only) {
  switch (kind) {
    case isa::Fault::trap:
      return vector_only ? Status::vector_trap : Status::cube_trap;
    case isa::Fault::deadlock:
    case isa::Fault::timeout:
      return vector_only ? Status::vector_timeout : Status::cube_timeout;
    default:
      return vector_only ? Status::vector_exception : Status::cube_exception;
  }
}

std::string describe_fault(std::string_view kernel, std::string_view core, isa::Fault kind, std::string_view cause) {
  return fmt::format("kernel {}, {}: {}{}", kernel, core, kind == isa::Fault::deadlock ? "deadlock: " : "", cause);
}

BlockShape BlockShape::of(const isa::Kernel& kernel) {
  const isa::KernelCode* any = kernel.vector != nullptr ? kernel.vector : kernel.cube;
  require(any != nullptr, Status::rt_invalid_parameter, "kernel {} has no code", kernel.name);
  if (kernel.family == isa::Family::ascend310p) return {0, 1};
  const bool uses_cube = kernel.cube != nullptr && (kernel.cube->uses_own_unit || kernel.vector == nullptr);
  const bool uses_vector = kernel.vector != nullptr && kernel.vector->uses_own_unit;
  switch (any->declared_type) {
    case KERNEL_TYPE_AIV_ONLY:
    case KERNEL_TYPE_MIX_AIV_1_0:
      return {0, 1};
    case KERNEL_TYPE_AIC_ONLY:
    case KERNEL_TYPE_MIX_AIC_1_0:
      return {1, 0};
    case KERNEL_TYPE_MIX_AIC_1_1:
      return {1, 1};
    case KERNEL_TYPE_MIX_AIC_1_2:
      return {1, 2};
    case KERNEL_TYPE_MAX:
      return uses_cube ? BlockShape{1, uses_vector ? 2U : 0U} : BlockShape{0, 1};
    default:
      uncanny::fail(Status::rt_unsupported, "kernel {} declares a task type that {} does not have", kernel.name,
                    current_chip().name);
  }
}

uint32_t BlockShape::resident_limit() const {
  return cube_cores != 0 ? current_chip().cube_cores : current_chip().vector_cores;
}

Run::Run(const isa::Kernel& kernel, uint32_t blocks, const void* arguments, Service* service)
    : kernel_(kernel),
      arguments_(arguments),
      service_(service),
      blocks_(blocks),
      shape_(BlockShape::of(kernel)),
      resident_limit_(shape_.resident_limit()),
      observer_(aicore::observer() != nullptr ? aicore::observer()->observe(kernel, blocks) : nullptr) {}

void Run::lead() {
  Worker& worker = Worker::of_this_thread();
  History& history = History::of(kernel_);
  if (history.trust == 0) share_out();
  // Only the leader's own blocks are timed, lest the cost of sharing keep a quick kernel shared.
  const Clock::time_point begun = offered_ ? Clock::now() : start_;
  const uint32_t done = worker.work_on(*this, 0);
  history.note((Clock::now() - begun) * (done < blocks_ ? share_count_ : 1));
  if (offered_) {
    leave();
    pool().withdraw();
  }
  const Failure* of_core = failure_ && failure_->of_core ? &*failure_->of_core : nullptr;
  if (observer_) observer_->ends(of_core);
  if (!output_.empty()) print(output_);
  if (failure_) throw Error(failure_->status, failure_->text + (of_core != nullptr ? source_lines(of_core->site) : ""));
}

void Run::help(uint32_t worker) noexcept {
  if (worker >= share_count_) return;
  ++threads_;
  try {
    Worker::of_this_thread().work_on(*this, worker);
  } catch (...) {
    fail(current_error());
  }
  leave();
}

// The threads that stay must find a deadlock without this one.
void Run::leave() {
  ++stall_round_;
  --threads_;
}

void Run::share_out() {
  const uint32_t left = blocks_ - next_unshared_;
  const uint32_t count = std::min({left, pool().threads(), kMostShares});
  if (count < 2) return;
  for (uint32_t i = 0; i < count; ++i) {
    new (&shares_[i]) Share{next_unshared_ + left * i / count, next_unshared_ + left * (i + 1) / count};
  }
  share_count_ = count;
  offered_ = pool().offer(*this);
}

Run::Blocks Run::claim(uint32_t thread, bool steals) {
  // A kernel that was quick may have been given more data this time, which its first block shows.
  if (share_count_ == 0 && next_unshared_ == 1 && blocks_ > 2 && Clock::now() - start_ > kWorthSharing) share_out();
  if (share_count_ == 0) {
    const uint32_t end = next_unshared_ == 0 ? 1 : blocks_;
    return {std::exchange(next_unshared_, end), end};
  }
  for (uint32_t i = 0; i < (steals || !offered_ ? share_count_ : 1); ++i) {
    Share& share = shares_[thread + i < share_count_ ? thread + i : thread + i - share_count_];
    const uint32_t next = share.next.load(std::memory_order_relaxed);
    if (next >= share.end) continue;
    // An atomic step waits for all of the core's stores, so it takes several blocks while many are left. A block
    // with a cube core is long enough not to mind.
    const uint32_t count = shape_.cube_cores != 0 ? 1 : (share.end - next + 2) / 3;
    const uint32_t first = share.next.fetch_add(count);
    if (first < share.end) return {first, std::min(first + count, share.end)};
  }
  return {};
}

Rendezvous& Run::rendezvous(bool of_cubes, uint32_t id) {
  if (rendezvous_ == nullptr) {
    const std::lock_guard lock(mutex_);
    if (!rendezvous_storage_) rendezvous_storage_ = std::make_unique<RendezvousTable>();
    rendezvous_ = rendezvous_storage_.get();
  }
  return (*rendezvous_)[of_cubes ? 1 : 0][id];
}

void Run::fail(const Core& core, isa::Fault kind, const std::string& cause) {
  record({rank_of(core), status_of(kind, shape_.cube_cores == 0 && !core.has_both_units),
          describe_fault(kernel_.name, core.name(), kind, cause), Failure{kind, core.name(), cause, core.origin()}});
}

void Run::fail(const Error& error) { record({UINT32_MAX, error.status(), error.what(), std::nullopt}); }

void Run::record(Stop failure) {
  const std::lock_guard lock(mutex_);
  // A core that is stopped for another's fault has none of its own.
  const bool is_consequence = failure.status == Status::vector_timeout || failure.status == Status::cube_timeout;
  if (!failure_ || (failure.rank < failure_->rank && (!is_consequence || failure.status == failure_->status))) {
    failure_ = std::move(failure);
  }
  if (!failed_.exchange(true)) Watch::end_soon(*this);
}

void Run::take_output(Core& core) {
  const std::lock_guard lock(mutex_);
  output_bytes_ += core.output.size();
  output_[rank_of(core)] += core.output;
  core.output.clear();
  if (output_bytes_ > kMostHeldOutput || kernel_.cpu_debug) {
    print(output_);
    output_bytes_ = 0;
  }
}

void Run::note_progress() {
  const std::lock_guard lock(mutex_);
  ++stall_round_;
  idle_since_.reset();
}

void Run::expect_progress() {
  const std::lock_guard lock(mutex_);
  idle_since_.reset();
}

Run::Stall Run::report_idle(uint32_t round, uint32_t& reported_round, bool polls) {
  const std::lock_guard lock(mutex_);
  const uint32_t threads = threads_;
  if (round != stall_round_) return Stall::unknown;
  if (idle_round_ != round) {
    idle_round_ = round;
    idle_threads_ = 0;
    idle_polls_ = false;
  }
  if (std::exchange(reported_round, round) != round) ++idle_threads_;
  idle_polls_ |= polls;
  if (idle_threads_ < threads) return Stall::unknown;
  if (!idle_polls_) return Stall::all_waiting;
  const Clock::time_point now = Clock::now();
  if (!idle_since_ || Watch::sees_another(*this)) idle_since_ = now;
  if (now - *idle_since_ > kLongestIdlePolling) {
    if (!runtime::has_live_sharers()) return Stall::all_polling;
    idle_since_ = now;
  }
  ++stall_round_;
  return Stall::unknown;
}

}  // namespace uncanny::aicore
