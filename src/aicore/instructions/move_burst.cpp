// The short cuts for one burst between global memory and UB, which is most copies.
#include "aicore/instructions/issue.h"
#include "aicore/instructions/move.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;
using simd::kLineBytes;

bool fits_ub(const Core& core, isa::Local at, uint64_t bytes) {
  return (at.offset | core.detour) % isa::kBlockBytes == 0 &&
         at.offset + isa::whole_blocks(bytes) <= core.direct_ub_bytes;
}

// The index of the body that copies the whole lines of this many bytes with no loop, if there is one.
size_t unrolled_lines(uint64_t bytes) {
  return bytes / kLineBytes <= simd::kMostUnrolledLines ? bytes / kLineBytes : 0;
}

simd::CopyBody plain_body(uint64_t bytes) {
  return (bytes % kLineBytes == 0 ? simd::kernels.copy_short : simd::kernels.copy_ragged)[unrolled_lines(bytes)];
}

// Copies a short tile, and if the site walks steadily forward, lets the next ones skip their checks. `reach` is how
// many bytes of global memory the body touches.
void copy_and_forecast(Forecast& forecast, const Trail& trail, uint64_t burst, simd::CopyBody body, uint64_t reach,
                       Byte* dst, const Byte* src, uint64_t bytes) {
  const uint64_t ahead_bytes = trail.outgrows_cache ? 3072 : 1024;
  constexpr uint64_t kNearBytes = 512 << 10;  // a smaller allocation stays in the core's own cache
  constexpr intptr_t kCopies = 4096;          // after which the choice to stream is made again
  const uint64_t tiles_ahead = std::clamp<uint64_t>(ahead_bytes >> (std::bit_width(bytes | 1) - 1), 2, 16);
  const intptr_t lead = trail.window.bytes < kNearBytes ? 0 : trail.stride * static_cast<intptr_t>(tiles_ahead);
  if (trail.stride > 0) {
    const uintptr_t last =
        std::min(trail.window.begin + trail.window.bytes - reach, trail.last + kCopies * trail.stride);
    forecast = {burst, trail.last + trail.stride, last, trail.stride, lead, body};
  }
  body(dst, src, reinterpret_cast<const Byte*>(trail.last + lead), bytes);
}

bool is_observed_quickly(const Core& core, isa::Local at, uint64_t bytes) {
  return bytes != 0 && may_pass_quickly(core, at.offset, at.offset + isa::whole_blocks(bytes));
}

[[gnu::noinline]] void load(isa::Local dst, isa::Global src, isa::Burst burst, Core& core, Site site) {
  const auto [bytes, element_bytes] = burst;
  const auto address = reinterpret_cast<uintptr_t>(src.address);
  const bool pads = bytes % isa::kBlockBytes != 0;
  const bool is_short = bytes <= kShortBytes;
  const uint64_t reach = pads && is_short ? (bytes + kLineBytes - 1) & -kLineBytes : bytes;
  core.site = site;
  Trail* trail = core.global.find(site, address, reach);
  const auto passes_observer = [&] {
    return is_observed_quickly(core, dst, bytes) && core.quick_observer->passes_load(core.origin(), dst, src, bytes);
  };
  if (rarely(trail == nullptr || (!fits_ub(core, dst, bytes) && !passes_observer()))) {
    return issue_move(core, {side_of(dst), side_of(src), 1, bytes, {static_cast<uint8_t>(element_bytes), 0, 0, 0}});
  }
  begin_load(core, *trail, address);
  const auto* from = static_cast<const Byte*>(src.address);
  Byte* to = core.ub + dst.offset;
  if (is_short) {
    const simd::CopyBody body =
        pads ? simd::kernels.copy_padded[size_index(element_bytes | 8)][unrolled_lines(bytes)] : plain_body(bytes);
    copy_and_forecast(core.global.load_forecast(site), *trail, std::bit_cast<uint64_t>(burst), body, reach, to, from,
                      bytes);
  } else {
    core.prefetcher.expect(*trail, bytes);
    core.prefetcher.interleave(bytes, 1,
                               [&](uint64_t done, uint64_t step) { simd::kernels.copy(to + done, from + done, step); });
    if (pads) pad_with_first_element(to, from, bytes, element_bytes);
  }
  if (core.observer != nullptr) core.observer->loaded(dst, from, bytes);
}

[[gnu::noinline]] void store(isa::Global dst, isa::Local src, uint32_t bytes, Core& core, Site site) {
  const auto address = reinterpret_cast<uintptr_t>(dst.address);
  const isa::Registers& registers = core.registers;
  core.site = site;
  Trail* trail = core.global.find(site, address, bytes);
  const auto passes_observer = [&] {
    return is_observed_quickly(core, src, bytes) && core.quick_observer->passes_store(core.origin(), dst, src, bytes);
  };
  if (rarely(trail == nullptr || registers.atomic != isa::Atomic::none ||
             (!fits_ub(core, src, bytes) && !passes_observer()))) {
    return issue_move(core,
                      {side_of(dst), side_of(src), 1, bytes, {1, 0, 0, 0}, registers.atomic, registers.atomic_type});
  }
  const bool streams = begin_store(core, *trail, bytes, 1);
  trail->advance(address);
  auto* to = reinterpret_cast<Byte*>(address);
  const Byte* from = core.ub + src.offset;
  // A plain store after streamed ones needs a fence each time, so it gets no forecast.
  if (bytes <= kShortBytes && streams == core.streams) {
    const bool on_lines = (address | trail->stride | bytes) % kLineBytes == 0;
    const simd::CopyBody body =
        streams ? simd::kernels.stream_short[on_lines ? unrolled_lines(bytes) : 0] : plain_body(bytes);
    return copy_and_forecast(core.global.store_forecast(site), *trail, bytes, body, bytes, to, from, bytes);
  }
  if (!streams) core.prefetcher.expect(*trail, bytes);
  constexpr uint64_t kStreamCost = 12;
  // The steps end on the destination's lines.
  const uint64_t head = std::min<uint64_t>(bytes, -address % kLineBytes);
  if (head != 0) simd::kernels.copy(to, from, head);
  core.prefetcher.interleave(bytes - head, streams ? kStreamCost : 1, [&](uint64_t done, uint64_t step) {
    (streams ? simd::kernels.stream : simd::kernels.copy)(to + head + done, from + head + done, step);
  });
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

// The time of a short copy is mostly its number of machine instructions.

void uncanny_core_load(isa::Local dst, isa::Global src, isa::Burst burst, isa::CoreState* state) {
  Core& core = *static_cast<Core*>(state);
  Forecast& forecast = core.global.load_forecast(UNCANNY_SITE);
  const auto* from = static_cast<const Byte*>(src.address);
  if (!are_low_and_aligned(core, dst.offset) ||
      !forecast.take(reinterpret_cast<uintptr_t>(from), std::bit_cast<uint64_t>(burst))) {
    return load(dst, src, burst, core, UNCANNY_SITE);
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  forecast.body(core.ub + dst.offset, from, from + forecast.lead, burst.bytes);
}

void uncanny_core_store(isa::Global dst, isa::Local src, uint32_t bytes, isa::CoreState* state) {
  Core& core = *static_cast<Core*>(state);
  Forecast& forecast = core.global.store_forecast(UNCANNY_SITE);
  auto* to = static_cast<Byte*>(const_cast<void*>(dst.address));
  if (!are_low_and_aligned(core, src.offset) || rarely(core.registers.atomic != isa::Atomic::none) ||
      !forecast.take(reinterpret_cast<uintptr_t>(to), bytes)) {
    return store(dst, src, bytes, core, UNCANNY_SITE);
  }
  core.stored_bytes += bytes;
  std::atomic_thread_fence(std::memory_order_release);
  forecast.body(to, core.ub + src.offset, to + forecast.lead, bytes);
}
