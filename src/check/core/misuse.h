// Reports of calls that are wrong whatever memory holds.
#pragma once

#include "check/core/context.h"

namespace uncanny::check {

void report_part_block(const Context& context, Site site, uint64_t bytes);
void report_part_repeat(const Context& context, Site site, uint64_t bytes);
void report_unset_size(const Context& context, Site site);
void report_atomic_mode(const Context& context, Site site);
void report_overflow(const Context& context, Site set, Site wait, uint32_t id);

}  // namespace uncanny::check
