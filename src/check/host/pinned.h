// Catches the host's own code at pinned memory that a copy may still be using, by protecting its pages.
#pragma once

#include "check/host/streams.h"

namespace uncanny::check {

void guard_pinned(std::shared_ptr<Task> copy, Area area);

// For the runtime's own access. The guards of the running task come back when it ends.
void lift_guards(Range range);
void restore_guards(const Task& ended);
void drop_awaited_guards();

// False if the address is not guarded.
bool handle_guard_fault(uint64_t address);

}  // namespace uncanny::check
