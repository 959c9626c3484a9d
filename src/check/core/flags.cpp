#include "check/core/flags.h"

#include <fmt/format.h>

namespace uncanny::check {
namespace {

std::string event_of(isa::Flag flag) { return fmt::format("{}_{}", name_of(flag.from), name_of(flag.to)); }

}  // namespace

void Flags::report_doubled(Site site, isa::Flag flag) {
  doubled_.insert(number_of(flag));
  const Site first = slots_[number_of(flag)].site;
  context_.report({Kind::unpaired_flag, site, first}, [&] {
    return Finding{
        .message = fmt::format("flag {} with id {} is set again before its wait", event_of(flag), flag.id),
        .fix = "wait for it first, or take another id from FetchEventID or AllocEventID, which know the queues' ids",
        .places = {{"sets it again", {site}}, {"set it before", {first}}},
        .pipe = name_of(flag.from)};
  });
}

void Flags::set_again(Site site, isa::Flag flag, bool is_doubled) {
  const size_t number = number_of(flag);
  if (is_doubled) report_doubled(site, flag);
  // The model counts no more.
  if (later_sets_.count(number) + 1 == UINT8_MAX) {
    --pending_;
    return;
  }
  Slot later{{}, site};
  context_.clocks.release(flag.from, later.told);
  later_sets_.emplace(number, later);
}

void Flags::promote(isa::Flag flag) {
  const auto [first, end] = later_sets_.equal_range(number_of(flag));
  if (first != end) slots_[number_of(flag)] = later_sets_.extract(first).mapped();
}

void Flags::end_block(bool finished) {
  const std::set<size_t> doubled = std::exchange(doubled_, {});
  if (std::exchange(pending_, 0) == 0) return;
  later_sets_.clear();
  for (size_t number = 0; number < slots_.size(); ++number) {
    const Site site = std::exchange(slots_[number].site, nullptr);
    if (site == nullptr || !finished || doubled.contains(number)) continue;
    const size_t pair = number / isa::kEventIds;
    const isa::Flag flag{static_cast<Pipe>(pair / isa::kPipes), static_cast<Pipe>(pair % isa::kPipes),
                         static_cast<int32_t>(number % isa::kEventIds)};
    context_.report({Kind::unpaired_flag, site}, [&] {
      return Finding{
          .message = fmt::format(
              "flag {} with id {} is still set when the kernel ends, and would release a later kernel's wait",
              event_of(flag), flag.id),
          .fix = fmt::format("add its WaitFlag<HardEvent::{}>, or the DeQue if this is an EnQue", event_of(flag)),
          .places = {{"sets it", {site}}},
          .pipe = name_of(flag.from)};
    });
  }
}

}  // namespace uncanny::check
