#include "mc2/rounds.h"

#include <cstring>

#include "base/chip.h"
#include "collectives/codes.h"
#include "collectives/combine.h"
#include "collectives/windows.h"
#include "runtime/memory.h"

namespace uncanny::mc2 {
namespace {

using collectives::Call;
using collectives::Parts;
using Kind = isa::Collective::Kind;

constexpr Status kInvalid = Status::invalid_parameter;
constexpr uint64_t kMostElements = uint64_t{1} << 40;

// An item of BatchWrite, on the 910B and on the 910_93.
struct WindowItem {
  uint64_t from, to, count;
  uint32_t type, rank;
};
struct AddressItem {
  uint64_t type;
  uint32_t unused[5];
  uint32_t bytes;
  uint64_t from, to;
  uint32_t padding[4];
};

bool has_address_items() { return std::string_view(current_chip().name).starts_with("Ascend910_93"); }

Bytes on_device(Bytes bytes, const char* role) {
  if (bytes.empty()) return bytes;
  require(bytes.data() != nullptr, kInvalid, "{} is null", role);
  const std::optional<runtime::Allocation> allocation = runtime::check_range(bytes.data(), bytes.size(), role);
  require(allocation && allocation->device != runtime::kHost, kInvalid,
          "{} has bytes at {}, which is not device memory", role, fmt::ptr(bytes.data()));
  return bytes;
}

uint64_t bounded(uint64_t elements) {
  require(elements <= kMostElements, kInvalid, "a count or an offset is {}, which no memory holds", elements);
  return elements;
}

uint64_t entry_of(const void* list, uint32_t rank) {
  require(list != nullptr, kInvalid, "a list of counts or offsets is null");
  uint64_t entry = 0;
  std::memcpy(&entry, static_cast<const uint64_t*>(list) + rank, sizeof entry);
  return bounded(entry);
}

// Of the buffer that holds a part for each rank.
Parts parts_of(const isa::Collective& collective, const isa::Collective::Side& side, uint32_t ranks, uint32_t repeat) {
  const uint64_t count = bounded(collective.count);
  Parts parts = collectives::equal_parts(ranks, count, collective.stride != 0 ? bounded(collective.stride) : count);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    if (collective.kind == Kind::all_to_all_v)
      parts[rank] = {entry_of(side.offsets, rank), entry_of(side.counts, rank)};
    parts[rank].offset += repeat * parts[rank].count;
  }
  return parts;
}

Call call_of(const isa::Collective& collective, const collectives::Caller& caller, uint32_t repeat) {
  const Dtype dtype = collectives::dtype_numbered(collective.from.type);
  require(collective.to.type == collective.from.type, kInvalid, "sendType is {}, but recvType is {}", dtype,
          collectives::dtype_numbered(collective.to.type));
  const auto reduction = [&] {
    require(collective.reduction < static_cast<uint32_t>(collectives::Reduction::none), kInvalid, "the op is {}",
            collective.reduction);
    const auto chosen = static_cast<collectives::Reduction>(collective.reduction);
    collectives::require_reducible(dtype, chosen);
    return chosen;
  };
  const uint64_t advance = repeat * bounded(collective.count) * bytes_of(dtype);
  uint8_t *const from = collective.from.buffer, *const to = collective.to.buffer;
  const Parts sent = parts_of(collective, collective.from, caller.ranks, repeat);
  const Parts received = parts_of(collective, collective.to, caller.ranks, repeat);
  switch (collective.kind) {
    case Kind::all_reduce:
      return caller.all_reduce(from + advance, to + advance, collective.count, dtype, reduction());
    case Kind::all_gather:
      return caller.all_gather(from + advance, to, received, dtype);
    case Kind::reduce_scatter:
      return caller.reduce_scatter(from, sent, to + advance, dtype, reduction());
    default:
      return caller.all_to_all(from, sent, to, received, dtype);
  }
}

// Keeps the moves of one step. The call has one for each rank.
Call step_of(const Call& call, const collectives::Caller& caller, uint32_t first, uint32_t peers) {
  const isa::Membership own{0, caller.rank, caller.ranks};
  Call step{.kind = call.kind, .dtype = call.dtype};
  for (uint32_t distance = first; distance < first + peers; ++distance) {
    step.sends.push_back(call.sends[isa::peer_at(distance, own, /*sends=*/true)]);
    step.receives.push_back(call.receives[isa::peer_at(distance, own, /*sends=*/false)]);
  }
  return step;
}

Copy copy_of(uint64_t from, uint64_t to, uint64_t bytes) {
  return {on_device({reinterpret_cast<std::byte*>(from), bytes}, "source of an item"),
          on_device({reinterpret_cast<std::byte*>(to), bytes}, "destination of an item")};
}

Copy copy_of(const WindowItem& item, const collectives::Windows& windows) {
  const Copy copy = copy_of(item.from, item.to, bounded(item.count) * bytes_of(collectives::dtype_numbered(item.type)));
  const auto holds = [&](bool is_out) {
    const Bytes window = windows.of(item.rank, is_out);
    return copy.to.data() >= window.data() && copy.to.data() + copy.to.size() <= window.data() + window.size();
  };
  require(holds(false) || holds(true), kInvalid, "an item's remoteBuf is not in a window of rank {}", item.rank);
  return copy;
}

template <typename Item>
std::vector<Item> items_in(Bytes bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(items.data()));
  return items;
}

void add(std::vector<Bytes>& all, Bytes bytes) {
  const bool repeats = !all.empty() && all.back().data() == bytes.data() && all.back().size() == bytes.size();
  if (!bytes.empty() && !repeats) all.push_back(bytes);
}

}  // namespace

std::vector<Bytes> Round::read() const {
  std::vector<Bytes> all;
  add(all, items);
  for (const Copy& copy : copies) add(all, copy.from);
  if (!call) return all;
  for (const Call::Move& move : call->sends) add(all, move.bytes);
  return all;
}

std::vector<Bytes> Round::written() const {
  std::vector<Bytes> all;
  for (const Copy& copy : copies) add(all, copy.to);
  if (!call) return all;
  for (const Call::Move& move : call->receives) add(all, move.bytes);
  add(all, call->result);
  return all;
}

const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {"AllReduce", "AllGather", "ReduceScatter", "AlltoAll", "AlltoAllV", "BatchWrite"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<Round> rounds_of(const isa::Collective& collective, const collectives::Caller& caller) {
  if (collective.kind == Kind::batch_write) {
    const size_t bytes = collective.count * (has_address_items() ? sizeof(AddressItem) : sizeof(WindowItem));
    return {{std::nullopt, on_device({reinterpret_cast<std::byte*>(collective.from.buffer), bytes}, "batchWriteInfo")}};
  }
  std::vector<Round> rounds;
  for (uint32_t repeat = 0; repeat < collective.repeats; ++repeat) {
    Call call = call_of(collective, caller, repeat);
    if (collective.skips_own_part) call.sends[caller.rank].bytes = call.receives[caller.rank].bytes = {};
    if (collective.step == 0) rounds.push_back({call});
    for (uint32_t first = 0; collective.step != 0 && first < caller.ranks; first += collective.step) {
      rounds.push_back({step_of(call, caller, first, collective.step)});
    }
  }
  for (const Round& round : rounds) {
    for (const Bytes bytes : round.read()) on_device(bytes, "sendBuf");
    for (const Bytes bytes : round.written()) on_device(bytes, "recvBuf");
  }
  return rounds;
}

std::vector<Copy> copies_of(Bytes items, const collectives::Windows& windows) {
  std::vector<Copy> copies;
  if (has_address_items()) {
    for (const AddressItem& item : items_in<AddressItem>(items))
      copies.push_back(copy_of(item.from, item.to, item.bytes));
  } else {
    for (const WindowItem& item : items_in<WindowItem>(items)) copies.push_back(copy_of(item, windows));
  }
  return copies;
}

}  // namespace uncanny::mc2
