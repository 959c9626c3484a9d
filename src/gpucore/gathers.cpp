// Picking elements by offset, and spreading them over blocks.
#include "aicore/forms/gather.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

constexpr uint32_t kWordLanes = isa::kRepeatBytes / sizeof(uint32_t);
constexpr uint32_t kBlockQuads = isa::kBlockBytes / sizeof(Words4);

// Whole blocks move as eight words each.
UNCANNY_INLINE Active as_words(const Selection& blocks) {
  constexpr uint32_t kBlockWords = kWordLanes / isa::kRepeatBlocks;
  Active words = Active::of(blocks);
  words.lanes *= kBlockWords;
  words.last_lanes *= kBlockWords;
  const uint64_t block_bits = std::exchange(words.mask.low, 0);
#pragma unroll
  for (uint32_t block = 0; block < isa::kRepeatBlocks; ++block) {
    words.mask.low |= (block_bits >> block & 1) * 0xff << block * kBlockWords;
  }
  return words;
}

struct Picks {
  Layout dst;
  Order order;
  Active active;
  uint32_t table, offsets, site;
};

[[gnu::noinline]] UNCANNY_SELDOM void refuse_pick(uint32_t site, uint32_t number, uint32_t offset, uint32_t table,
                                                  uint32_t bytes) {
  const WorkerCore core{site};
  aicore::check_offset(core, bytes == isa::kBlockBytes ? "Gatherb" : "Gather", number, offset, table, bytes, kUbBytes);
}

UNCANNY_INLINE void gather(const Picks& fields, uint32_t bytes) {
  const uint32_t table = fields.table;
  const uint32_t width = aicore::width_of(bytes);
  const auto place_of = [&](uint32_t number) {
    const uint32_t offset = in_ub<uint32_t>(fields.offsets + number * sizeof(uint32_t));
    if (!rarely(offset > kUbBytes - table - bytes || offset % bytes != 0)) return table + offset;
    refuse_pick(fields.site, number, offset, table, bytes);
    return table;
  };
  const bool takes_blocks = bytes == isa::kBlockBytes;
  sweep_into(fields.dst, takes_blocks ? 32 : 8 * bytes, fields.active, takes_blocks ? kWordLanes : width, fields.order,
             [&](uint32_t repeat, uint32_t quad, uint32_t lanes) {
               if (takes_blocks) {
                 return Quad::load(place_of(repeat * width + quad / kBlockQuads) + quad % kBlockQuads * sizeof(Words4),
                                   32);
               }
               Quad value;
#pragma unroll
               for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
                 if ((lanes >> lane & 1) == 0) continue;
                 value.put(lane, 8 * bytes, load_element(place_of(repeat * width + quad * kQuadLanes + lane), bytes));
               }
               return value;
             });
}

struct Copies {
  Layout dst;
  Order order;
  Active active;
  uint32_t src;
};

UNCANNY_INLINE void spread(const Copies& fields, uint32_t bytes) {
  sweep_into(fields.dst, 32, fields.active, kWordLanes, fields.order,
             [&](uint32_t repeat, uint32_t quad, uint32_t /*lanes*/) {
               const uint32_t element =
                   load_element(fields.src + (repeat * isa::kRepeatBlocks + quad / kBlockQuads) * bytes, bytes);
               return Quad::of_copies(bytes == 2 ? element * 0x10001 : element, 32);
             });
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_gather(const isa::Gather* given) {
  const Core core;
  const auto [dst, table, offsets] = checked_operands<aicore::GatherForm>(core, *given);
  if (dst.is_empty()) return;
  // One repeat can shuffle a tensor in place.
  Order order = Order::of(dst, offsets);
  order.fenced |= dst.address == table.address;
  const bool takes_blocks = given->element_bytes == isa::kBlockBytes;
  post<gather>(Picks{Layout::of(dst), order, takes_blocks ? as_words(dst.selection) : Active::of(dst.selection),
                     given->table.offset, given->offsets.offset, core.site},
               given->element_bytes);
}

void uncanny_aiv_spread(const isa::Spread* given) {
  const auto [dst, src] = checked_operands<aicore::SpreadForm>(Core(), *given);
  if (dst.is_empty()) return;
  post<spread>(Copies{Layout::of(dst), Order::of(dst, src), as_words(dst.selection), given->src.offset},
               given->element_bytes);
}
