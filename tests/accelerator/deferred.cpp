// An accelerator that does each piece of work as late as it may, in memory that the host cannot reach. So a wait that
// the runtime omits always shows. It has no primitives.
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/accelerator.h"

namespace {

using namespace uncanny::runtime;
using Work = std::function<void()>;

constexpr size_t kRangeBytes = size_t{16} << 30;

std::byte* reserve(int protection) {
  return static_cast<std::byte*>(
      mmap(nullptr, kRangeBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

struct Lane {
  void run_to(size_t count) {
    for (; done < count; ++done) work[done]();
  }

  std::deque<Work> work;
  size_t done = 0;
};

struct State {
  std::byte* stored(const void* pointer) const {
    auto* bytes = static_cast<std::byte*>(const_cast<void*>(pointer));
    return bytes >= addresses && bytes < addresses + kRangeBytes ? storage + (bytes - addresses) : bytes;
  }
  std::byte* stored(uintptr_t address) const { return stored(reinterpret_cast<const void*>(address)); }

  void drain_all() {
    const std::scoped_lock lock(mutex);
    for (const auto& lane : lanes) lane->run_to(lane->work.size());
  }

  std::recursive_mutex mutex;
  std::byte* const addresses = reserve(PROT_NONE);
  std::byte* const storage = reserve(PROT_READ | PROT_WRITE);
  std::set<std::shared_ptr<Lane>> lanes;
};

State& state() {
  static auto* instance = new State;
  return *instance;
}

struct LateMarker final : Marker {
  // Not at the first asking, so that a caller which takes that for an answer fails.
  bool has_happened() const override {
    const std::scoped_lock lock(state().mutex);
    const bool had = lane->done >= place;
    wait();
    return had;
  }
  void wait() const override {
    const std::scoped_lock lock(state().mutex);
    lane->run_to(place);
  }
  std::chrono::steady_clock::time_point time() const override { return *stamp; }

  std::shared_ptr<Lane> lane;
  size_t place = 0;
  std::shared_ptr<std::chrono::steady_clock::time_point> stamp;
};

class LateQueue final : public Queue {
 public:
  LateQueue() {
    const std::scoped_lock lock(state().mutex);
    state().lanes.insert(lane_);
  }

  void copy(void* destination, const void* source, const CopyShape& shape) override {
    add([to = state().stored(destination), from = state().stored(source), shape] {
      for (size_t row = 0; row < shape.rows; ++row) {
        std::memmove(to + row * shape.destination_pitch, from + row * shape.source_pitch, shape.row_bytes);
      }
    });
  }
  void fill(void* destination, std::byte value, size_t bytes) override {
    add([=] { std::memset(state().stored(destination), static_cast<int>(value), bytes); });
  }
  void* borrow(size_t bytes) override { return borrowed_.emplace_back(bytes).data(); }
  void give_back(void* /*borrowed*/) noexcept override {}

  std::unique_ptr<Marker> mark(bool /*timed*/) override {
    const std::scoped_lock lock(state().mutex);
    auto marker = std::make_unique<LateMarker>();
    marker->stamp = std::make_shared<std::chrono::steady_clock::time_point>();
    add([stamp = marker->stamp] { *stamp = std::chrono::steady_clock::now(); });
    marker->lane = lane_;
    marker->place = lane_->work.size();
    return marker;
  }
  void await(const Marker& marker) override {
    add([awaited = static_cast<const LateMarker&>(marker)] { awaited.wait(); });
  }

  std::unique_ptr<Recording> record(const Work& issue) override {
    auto kept = std::make_unique<Kept>();
    kept->queue = this;
    recording_ = &kept->work;
    issue();
    recording_ = nullptr;
    return kept;
  }

  bool is_idle() override {
    const std::scoped_lock lock(state().mutex);
    const bool was = lane_->done == lane_->work.size();
    drain();
    return was;
  }
  void drain() override {
    const std::scoped_lock lock(state().mutex);
    lane_->run_to(lane_->work.size());
  }
  void throw_fault() override {}

 private:
  struct Kept final : Recording {
    void replay() override {
      for (const Work& each : work) queue->add(each);
    }
    LateQueue* queue = nullptr;
    std::deque<Work> work;
  };

  void add(Work work) {
    const std::scoped_lock lock(state().mutex);
    (recording_ != nullptr ? *recording_ : lane_->work).push_back(std::move(work));
  }

  const std::shared_ptr<Lane> lane_ = std::make_shared<Lane>();
  std::deque<Work>* recording_ = nullptr;
  std::vector<std::vector<std::byte>> borrowed_;
};

class LateAccelerator final : public Accelerator, Backing {
 public:
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<LateQueue>(); }

  Range device_addresses() const override {
    constexpr size_t kGranule = 2 << 20;
    return {(reinterpret_cast<uintptr_t>(state().addresses) / kGranule + 1) * kGranule, kRangeBytes / 2};
  }
  Backing& device_backing() override { return *this; }
  Backing& pinning() override { return *this; }
  size_t free_bytes() const override { return kRangeBytes; }

  Pages create_pages(size_t bytes) override {
    pages_.emplace_back(bytes);
    return pages_.size();
  }
  void destroy_pages(Pages pages) override { pages_[pages - 1] = {}; }
  void map(uintptr_t begin, size_t bytes, Pages pages) override {
    std::memcpy(state().stored(begin), pages_[pages - 1].data(), bytes);
    mapped_[begin] = pages;
  }
  void unmap(uintptr_t begin, size_t bytes) override {
    state().drain_all();
    std::memcpy(pages_[mapped_.at(begin) - 1].data(), state().stored(begin), bytes);
  }

  void fetch(std::byte* to, uintptr_t address, size_t bytes) override {
    const std::scoped_lock lock(state().mutex);
    std::memcpy(to, state().stored(address), bytes);
  }
  void store_changes(uintptr_t address, const std::byte* now, const std::byte* before, size_t bytes) override {
    const std::scoped_lock lock(state().mutex);
    std::byte* to = state().stored(address);
    for (size_t i = 0; i < bytes; ++i) {
      if (now[i] != before[i]) to[i] = now[i];
    }
  }

 private:
  bool attach(uintptr_t /*begin*/, size_t /*bytes*/) override { return true; }
  void detach(uintptr_t /*begin*/, size_t /*bytes*/) override { state().drain_all(); }

  std::vector<std::vector<std::byte>> pages_;
  std::map<uintptr_t, Pages> mapped_;
};

}  // namespace

Accelerator* uncanny_backend_accelerator() { return new LateAccelerator; }
