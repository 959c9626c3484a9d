// The memory that a task uses.
#pragma once

#include <span>
#include <vector>

#include "check/launch/log.h"
#include "runtime/observer.h"

namespace uncanny::check {

// Of one operand, or of one line of a kernel.
struct Area {
  static Area of(const char* user, const runtime::Region& region);

  Deed deed;
  Site site = nullptr;
  const char* user = nullptr;
  const char* name = nullptr;
  bool polls = false;
  Range hull = Range::none();
  std::vector<Pattern> patterns = {};
};

struct Clash {
  const Area* first;
  const Area* second;
  Range range;
};

// Bytes that both use in ways that conflict, unless one waits for the other by polling.
std::optional<Clash> find_clash(std::span<const Area> first, std::span<const Area> second);

}  // namespace uncanny::check
