// The flags between a core's pipes: what each tells, and whether sets and waits pair up.
#pragma once

#include <map>
#include <set>

#include "check/core/context.h"

namespace uncanny::check {

class Flags {
 public:
  explicit Flags(Context& context) : context_(context) {}

  void set(Site site, isa::Flag flag, bool is_doubled = false) {
    Slot& slot = slots_[number_of(flag)];
    ++pending_;
    if (slot.site != nullptr) [[unlikely]] {
      return set_again(site, flag, is_doubled);
    }
    context_.clocks.release(flag.from, slot.told);
    slot.site = site;
  }

  void await(isa::Flag flag) {
    Slot& slot = slots_[number_of(flag)];
    context_.clocks.acquire(flag.to, slot.told);
    slot.site = nullptr;
    --pending_;
    if (!later_sets_.empty()) [[unlikely]] {
      promote(flag);
    }
  }

  void end_block(bool finished);

 private:
  struct Slot {
    Clock told;
    Site site;  // null unless it is set
  };

  static size_t number_of(isa::Flag flag) {
    return (index_of(flag.from) * isa::kPipes + index_of(flag.to)) * isa::kEventIds + flag.id;
  }
  void set_again(Site site, isa::Flag flag, bool is_doubled);
  void report_doubled(Site site, isa::Flag flag);
  void promote(isa::Flag flag);

  Context& context_;
  uint64_t pending_ = 0;
  std::multimap<size_t, Slot> later_sets_;
  std::set<size_t> doubled_;  // and so sure to be left set
  std::array<Slot, isa::kPipes * isa::kPipes * isa::kEventIds> slots_ = {};
};

}  // namespace uncanny::check
