#include "aicore/core.h"

#include <cstdlib>
#include <cstring>
#include <numeric>

#include "aicore/run.h"
#include "base/chip.h"

namespace uncanny::aicore {
namespace {

// How many reads that do not move forward a core may make before others get a turn, and how many once it is seen to
// do nothing else.
constexpr int32_t kPatience = 1 << 14;
constexpr int32_t kPollerPatience = 16;

static_assert(Core::kGapBytes >= simd::kSlackBytes);

size_t total_bytes() {
  const auto sizes = capacities();
  return std::accumulate(sizes.begin(), sizes.end(), sizes.size() * Core::kGapBytes);
}

}  // namespace

std::array<uint32_t, isa::kOnChipMemories> capacities() {
  const Chip& chip = current_chip();
  return {chip.ub_bytes,  chip.l1_bytes,         chip.l0a_bytes,           chip.l0b_bytes,
          chip.l0c_bytes, chip.bias_table_bytes, chip.fixpipe_buffer_bytes};
}

constinit thread_local Core* running_core = nullptr;

Core::Core() : isa::CoreState{}, pages_(total_bytes()) {
  const auto sizes = capacities();
  uint8_t* next = pages_.begin();
  for (size_t i = 0; i < sizes.size(); ++i) {
    capacity[i] = sizes[i];
    memories_[i] = next;
    next += sizes[i] + kGapBytes;
  }
  ub = memory(isa::Memory::ub);
  has_both_units = current_chip().family == isa::Family::ascend310p;
}

void Core::assign(Run& run, uint32_t block, uint32_t member) {
  run_ = &run;
  is_cube = member == 0;
  is_mixed = run.shape().is_mixed();
  sub_block_count = is_cube ? 1 : run.shape().vector_cores;
  sub_block_index = is_cube ? 0 : member - 1;
  block_index = block * sub_block_count + sub_block_index;
  block_count = run.blocks();
  registers = {};
  saturation = has_both_units ? isa::Saturation::all : isa::Saturation::none;
  site = nullptr;
  caller = nullptr;
  status = Status::running;
  patience_ = kPatience;
  awaited_of_cores.clear();
  block_flags.reset();
  own_copies.clear();
  prefetcher.clear();
  pipes.clear();
  std::memset(draining, 0, sizeof draining);
  choose_path();
}

void Core::begin_launch() {
  stored_bytes = 0;
  if (std::exchange(streams, false)) global.drop_store_forecasts();
}

void Core::begin_observation() {
  if (std::exchange(kept_version_, observer_version()) != observer_version()) {
    kept_observer_ = aicore::observer()->make_core_observer();
  }
  observer = kept_observer_.get();
  observer->begins(*run_->observer(), *this, memories_);
  choose_path();
}

void Core::end_observation(bool finished) {
  if (observer == nullptr) return;
  quick_observer = nullptr;
  std::exchange(observer, nullptr)->ends(finished);
}

std::string Core::name() const {
  return fmt::format("{} {}", has_both_units ? "AI Core" : is_cube ? "cube core" : "vector core", block_index);
}

void Core::choose_path() {
  const uint32_t direct_bytes = is_cube ? 1 : capacity[static_cast<size_t>(isa::Memory::ub)];
  direct_ub_bytes = run_->observer() != nullptr || pipes.any_stalled() ? 0 : direct_bytes;
  quick_observer = pipes.any_stalled() || is_cube ? nullptr : observer;
  detour = direct_ub_bytes > 1 ? 0 : 1;
  const bool saturates = saturation != isa::Saturation::none;
  fusion_target = detour == 0 && !saturates ? simd::kernels.fusion_target : 0;
  maps = saturates ? simd::kernels.saturating_map[saturation == isa::Saturation::all ? 1 : 0] : simd::kernels.map;
}

void Core::record_fault(isa::Fault kind, const std::string& cause) { run_->fail(*this, kind, cause); }

void Core::poll() {
  pipes.catch_up(*this);
  const uint64_t fingerprint = global.fingerprint() ^ stored_bytes << 32;
  polled_in_vain_ = fingerprint == last_fingerprint_;
  last_fingerprint_ = fingerprint;
  patience_ = polled_in_vain_ ? kPollerPatience : kPatience;
  publish_stores();
  pause(Status::polling);
}

void refuse_host_call() {
  std::fputs("uncanny: error: host code called an Ascend C function, which only a launched kernel may do\n", stderr);
  std::exit(EXIT_FAILURE);
}

}  // namespace uncanny::aicore
