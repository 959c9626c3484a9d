#include "check/core/misuse.h"

#include <fmt/format.h>

#include "aicore/cross_core.h"

namespace uncanny::check {

void report_part_block(const Context& context, Site site, uint64_t bytes) {
  context.report({Kind::part_block, site}, [&] {
    return Finding{fmt::format("DataCopy is asked for {} bytes, but moves whole blocks of 32 and drops the last {}",
                               bytes, bytes % isa::kBlockBytes),
                   "use DataCopyPad, or round the count up if both tensors have room",
                   {{"copies", {site}}}};
  });
}

void report_part_repeat(const Context& context, Site site, uint64_t bytes) {
  context.report({Kind::alignment, site}, [&] {
    return Finding{fmt::format("Compare is given {} bytes, and the chip compares only whole repeats of 256", bytes),
                   "round the count up, with buffers to match",
                   {{"compares", {site}}}};
  });
}

void report_unset_size(const Context& context, Site site) {
  context.report({Kind::unset_size, site}, [&] {
    return Finding{"GetSize is asked of a GlobalTensor that was given no size",
                   "give SetGlobalBuffer the number of elements",
                   {{"asks", {site}}}};
  });
}

void report_atomic_mode(const Context& context, Site site) {
  context.report({Kind::atomic_left_on, site}, [&] {
    return Finding{"the kernel ends with an atomic mode on, which the next kernel's stores would obey",
                   "call SetAtomicNone() after the last atomic copy",
                   {{"turns it on", {site}}}};
  });
}

void report_overflow(const Context& context, Site set, Site wait, uint32_t id) {
  context.report({Kind::unpaired_flag, set, wait}, [&] {
    return Finding{
        fmt::format("cross-core flag {} is set more than {} times before its wait, and its counter overflows", id,
                    aicore::kMostCrossSets),
        "have the waiter answer with a flag of its own, at least that often",
        {{"waits", {wait}}, {"set it", {set}}}};
  });
}

}  // namespace uncanny::check
