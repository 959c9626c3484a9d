#include "runtime/heap.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <iterator>

namespace uncanny::runtime {
namespace {

constexpr size_t kAlignment = 512;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargestRange = size_t{4} << 40;
constexpr size_t kSmallestRange = 32 * kHugePage;

constexpr uintptr_t round_down(uintptr_t value, size_t unit) { return value / unit * unit; }
constexpr uintptr_t round_up(uintptr_t value, size_t unit) { return round_down(value + unit - 1, unit); }

void advise(uintptr_t begin, uintptr_t end, int advice) {
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, advice);
}

// The most that a block leaves unused of its last huge page.
constexpr size_t kMostWaste = kHugePage / 8;

bool is_large(const Allocation& allocation) { return allocation.bytes + kMostWaste >= kHugePage; }

// Equal buffers that all began on a huge page would contend for the same cache sets. An odd number of steps moves
// each start both within a small page and across pages.
size_t stagger(size_t index, size_t staggers) { return index * 11 % staggers * kAlignment; }

}  // namespace

Arena::Arena(uintptr_t begin, uintptr_t end, size_t kept_bytes, bool is_hosts)
    : accessible_end_(begin), kept_bytes_(kept_bytes), is_hosts_(is_hosts) {
  add(begin, {.bytes = end - begin, .resident_bytes = 0});
}

std::optional<uintptr_t> Arena::take(size_t bytes) {
  const auto best = holes_by_size_.lower_bound({bytes, 0});
  if (best == holes_by_size_.end()) return std::nullopt;
  const uintptr_t begin = best->second;

  if (const uintptr_t end = round_up(begin + bytes, kHugePage); is_hosts_ && end > accessible_end_) {
    if (mprotect(reinterpret_cast<void*>(accessible_end_), end - accessible_end_, PROT_READ | PROT_WRITE) != 0) {
      return std::nullopt;
    }
    accessible_end_ = end;
  }

  const Hole hole = remove(holes_.find(begin));
  if (hole.bytes > bytes) add(begin + bytes, {hole.bytes - bytes, std::max(hole.resident_bytes, bytes) - bytes});
  return begin;
}

void Arena::give_back(uintptr_t begin, size_t bytes) {
  Hole merged{.bytes = bytes, .resident_bytes = bytes};
  if (const auto next = holes_.find(begin + bytes); next != holes_.end()) {
    const Hole after = remove(next);
    merged = {bytes + after.bytes, bytes + after.resident_bytes};
  }
  if (const auto next = holes_.lower_bound(begin); next != holes_.begin()) {
    if (const auto previous = std::prev(next); previous->first + previous->second.bytes == begin) {
      const Hole before = remove(previous);
      begin -= before.bytes;
      merged = {before.bytes + merged.bytes, before.bytes + merged.resident_bytes};
    }
  }
  add(begin, merged);
  if (is_hosts_ && resident_bytes_ > kept_bytes_) release_pages();
}

void Arena::add(uintptr_t begin, Hole hole) {
  holes_.emplace(begin, hole);
  holes_by_size_.emplace(hole.bytes, begin);
  if (hole.resident_bytes > 0) resident_holes_.insert(begin);
  resident_bytes_ += hole.resident_bytes;
}

Arena::Hole Arena::remove(Holes::iterator hole) {
  const auto [begin, removed] = *hole;
  holes_.erase(hole);
  holes_by_size_.erase({removed.bytes, begin});
  resident_holes_.erase(begin);
  resident_bytes_ -= removed.resident_bytes;
  return removed;
}

void Arena::release_pages() {
  const size_t page = getpagesize();
  for (const uintptr_t begin : std::exchange(resident_holes_, {})) {
    Hole& hole = holes_.at(begin);
    const uintptr_t resident_end = round_up(begin + std::exchange(hole.resident_bytes, 0), page);
    advise(round_up(begin, page), std::min(resident_end, round_down(begin + hole.bytes, page)), MADV_DONTNEED);
  }
  resident_bytes_ = 0;
}

// Takes less where addresses are scarce: under `ulimit -v`, a sanitizer or a 39-bit kernel.
Heap::Range Heap::reserve() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  for (size_t bytes = std::bit_floor(std::min<size_t>(kLargestRange, limit.rlim_cur / 4)); bytes >= kSmallestRange;
       bytes /= 2) {
    void* mapping = mmap(nullptr, bytes + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) continue;
    const uintptr_t begin = round_up(reinterpret_cast<uintptr_t>(mapping), kHugePage);
    advise(begin, begin + bytes, MADV_NOHUGEPAGE);
    return {begin, bytes};
  }
  return {0, 0};
}

// The sixteenths that neither arena gets are guards.
Heap::Heap(Range range, Backing* backing, bool is_hosts)
    : range_(range),
      backing_(backing),
      is_hosts_(is_hosts),
      small_(sixteenth(1), sixteenth(5), 4 << 20, is_hosts),
      large_(sixteenth(6), sixteenth(15), 0, is_hosts) {}

// A wide gap keeps a wrong offset from landing in the next allocation. On the host it is free once it spans whole
// pages.
size_t Heap::small_span(size_t bytes) const {
  const size_t gap = bytes < 64 * 1024 || !is_hosts_ ? kAlignment : bytes;
  return round_up(bytes + gap, is_hosts_ && backing_ != nullptr ? getpagesize() : kAlignment);
}

std::optional<Allocation> Heap::allocate(Allocation allocation) {
  const bool large = is_large(allocation);
  // The first of the least used, so that a layout, and hence a kernel's speed, does not depend on blocks long freed.
  const size_t index = large ? std::ranges::min_element(stagger_users_) - stagger_users_.begin() : 0;
  const size_t offset = is_hosts_ ? stagger(index, kStaggers) : 0;
  const size_t span_bytes =
      large ? round_up(offset + allocation.bytes, kHugePage) + kHugePage : small_span(allocation.bytes);
  Arena& arena = large ? large_ : small_;
  const std::optional<uintptr_t> span = arena.take(span_bytes);
  if (!span) return std::nullopt;

  allocation.begin = *span + offset;
  // A short tail stays in small pages, or each block could waste most of a huge one.
  if (large) advise(*span, round_down(allocation.begin + allocation.bytes + kMostWaste, kHugePage), MADV_HUGEPAGE);
  if (backing_ != nullptr && !backing_->attach(allocation.begin, allocation.bytes)) {
    arena.give_back(*span, span_bytes);
    return std::nullopt;
  }
  blocks_.emplace(allocation.begin, Block{allocation, {*span, span_bytes}, index});
  if (large) ++stagger_users_[index];
  return allocation;
}

void Heap::free(uintptr_t begin) {
  const auto [allocation, span, stagger_index] = blocks_.extract(begin).mapped();
  if (backing_ != nullptr) backing_->detach(allocation.begin, allocation.bytes);
  if (is_large(allocation)) {
    --stagger_users_[stagger_index];
    advise(span.begin, span.begin + span.bytes, MADV_NOHUGEPAGE);
  }
  (is_large(allocation) ? large_ : small_).give_back(span.begin, span.bytes);
}

std::optional<uintptr_t> Heap::take_span(size_t bytes) { return large_.take(bytes + kHugePage); }

void Heap::give_back_span(uintptr_t begin, size_t bytes) {
  advise(begin, begin + bytes, MADV_NOHUGEPAGE);
  large_.give_back(begin, bytes + kHugePage);
}

void Heap::set_mapped(uintptr_t begin, size_t bytes, std::span<const Allocation> allocations) {
  blocks_.erase(blocks_.lower_bound(begin), blocks_.lower_bound(begin + bytes));
  for (const Allocation& allocation : allocations) blocks_.emplace(allocation.begin, Block{allocation, {}, 0});
}

std::vector<Allocation> Heap::all() const {
  std::vector<Allocation> allocations;
  allocations.reserve(blocks_.size());
  for (const auto& [begin, block] : blocks_) allocations.push_back(block.allocation);
  return allocations;
}

std::optional<Allocation> Heap::at_or_below(uintptr_t address) const {
  const auto above = blocks_.upper_bound(address);
  if (above == blocks_.begin()) return std::nullopt;
  return std::prev(above)->second.allocation;
}

}  // namespace uncanny::runtime
