// A core's view of global memory: which allocation each line of the kernel uses, and where it will go next.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "aicore/observer.h"

namespace uncanny::aicore {

// Addresses that a kernel may touch.
struct Window {
  uintptr_t begin = 0;
  uint64_t bytes = 0;

  bool covers(uintptr_t address, uint64_t length) const {
    return address - begin <= bytes && length <= bytes - (address - begin);
  }
};

// A site's walk through one allocation.
struct Trail {
  Site site = nullptr;
  Window window;
  bool outgrows_cache = false;
  uintptr_t last = 0;
  intptr_t last_step = 0;
  intptr_t stride = 0;  // the last step that was taken twice running, so that one jump does not lose it

  void advance(uintptr_t address) {
    const auto step = static_cast<intptr_t>(address - std::exchange(last, address));
    if (step == std::exchange(last_step, step)) stride = step;
  }
};

// A site's next short copies, checked in advance: `burst` at `next` and at each stride on, up to `last`.
struct alignas(64) Forecast {
  uint64_t burst = 0;
  uintptr_t next = 1;
  uintptr_t last = 0;
  intptr_t stride = 0;
  intptr_t lead = 0;  // from a copy to the bytes that it prefetches
  simd::CopyBody body = nullptr;

  // Whether it foresaw the copy; if so, it moves on.
  [[gnu::always_inline]] bool take(uintptr_t address, uint64_t asked) {
    if (__builtin_expect(address != next, 0) || __builtin_expect(address > last, 0) ||
        __builtin_expect(asked != burst, 0)) {
      return false;
    }
    next = address + stride;
    return true;
  }
};

class GlobalMemory {
 public:
  // Forgets allocations that may have been freed. With `host_is_global`, all host memory is in bounds.
  void refresh(bool host_is_global);

  // The site's trail in the allocation that the access lies in, or null if `admit` has not seen such an access lately.
  // A site in a shared function has one trail for each allocation.
  Trail* find(Site site, uintptr_t address, uint64_t bytes) {
    Trail* trail = home_of(site);
    const Trail* const end = trail + kProbes;
#pragma nounroll
    while (trail->site != site || !trail->window.covers(address, bytes)) {
      if (++trail == end) return nullptr;
    }
    return trail;
  }

  // For an access that was admitted, however long ago.
  Trail& trail_at(Site site, uintptr_t address) {
    if (Trail* trail = find(site, address, 1)) return *trail;
    return add_trail(site, find_window(address, false));
  }

  // Sites may share one, which costs only speed. Calls to copies are at least 16 bytes apart.
  Forecast& load_forecast(Site site) { return load_forecasts_[slot_of(site)]; }
  Forecast& store_forecast(Site site) { return store_forecasts_[slot_of(site)]; }
  void drop_store_forecasts() { store_forecasts_.fill({}); }

  // Whether the kernel may make the access. If so, `find` finds it.
  bool admit(Site site, uintptr_t address, uint64_t bytes, bool writes);

  // Stays the same while the core reads the same addresses over and over.
  uint64_t fingerprint() const;

 private:
  static constexpr size_t kHomes = 128;
  static constexpr size_t kProbes = 8;

  static size_t slot_of(Site site) { return reinterpret_cast<uintptr_t>(site) / 16 % kHomes; }
  Trail* home_of(Site site) { return &trails_[slot_of(site)]; }
  Trail& add_trail(Site site, Window window);
  Window find_window(uintptr_t address, bool writes);

  uint64_t epoch_ = 0;
  bool host_is_global_ = false;
  uint32_t next_known_ = 0;
  std::array<Window, 16> known_;  // spares a look-up under the allocator's lock
  std::array<Trail, kHomes + kProbes> trails_;
  std::array<Forecast, kHomes> load_forecasts_;
  std::array<Forecast, kHomes> store_forecasts_;
};

// Says where a refused access lies, as in "0x7f00, 64 bytes past the end of an allocation of 1024 bytes".
std::string describe_stray_access(uintptr_t address, uint64_t bytes);

}  // namespace uncanny::aicore
