#include "check/core/scalar_accesses.h"

#include <cstring>

namespace uncanny::check {
namespace {

using isa::Touch;

// For an element that holds nothing, so that any store shows. Adding to it leaves its high bytes, even as a float: it
// is NaN.
constexpr std::array<uint8_t, 4> kBait = {0x20, 0xa5, 0xc5, 0xff};

}  // namespace

void* ScalarAccesses::touch(Site site, const Operand& operand, Touch touch, uint8_t* place) {
  settle();
  if (operand.is_empty()) {
    if (!context_.shows_pointers && operand.memory == Memory::ub)
      chip_.trust(Memory::ub, buffers_.rest_from(Memory::ub, operand.address));
    return place;
  }
  if (touch != Touch::either) return access(site, operand, touch, place, /*is_done=*/false);
  if (!context_.shows_pointers) {
    lend(site, operand, place);
  } else if (operand.memory == Memory::ub) {
    buffers_.check({site, "scalar code", Pipe::s, 0, 0}, operand, operand.address + operand.span(),
                   /*was_held=*/false);
  }
  return place;
}

void* ScalarAccesses::access(Site site, const Operand& operand, Touch touch, uint8_t* place, bool is_done) {
  const Act act{site, "scalar code", Pipe::s, context_.interlocks_of(Pipe::s), context_.clocks.now()};
  const bool is_cached = touch == Touch::read || touch == Touch::write;
  if (operand.memory == Memory::global) {
    if (!isa::writes(touch)) return global_.read_scalar(act, operand, is_cached, !is_done);
    global_.write_scalar(act, operand, is_cached, place);
    return place;
  }
  const Range range{operand.address, operand.address + operand.span()};
  buffers_.check(act, operand, range.end, /*was_held=*/false);
  if (isa::writes(touch)) {
    chip_.write_scalar(act, operand, range);
    return place;
  }
  global_.note_scalar_use();
  chip_.read_scalar(act, operand, range);
  if (chip_.undefined.empty()) return place;
  // A struct's padding is never written.
  const Undefined first = std::exchange(chip_.undefined, {}).front();
  if (range.size() <= sizeof(uint64_t) || first.range.size() == range.size()) {
    chip_.report_undefined(act, first, "scalar code reads uninitialised data");
  }
  return place;
}

void ScalarAccesses::lend(Site site, const Operand& operand, uint8_t* place) {
  const uint64_t bytes = operand.span();
  const bool is_empty =
      operand.memory == Memory::ub && chip_.holds_nothing(Memory::ub, {operand.address, operand.address + bytes});
  for (uint64_t byte = 0; is_empty && byte < bytes; ++byte) place[byte] = kBait[byte % kBait.size()];
  reference_ = {site, operand, place, {place, place + bytes}, is_empty};
}

void ScalarAccesses::settle_reference() {
  auto [site, operand, place, old, holds_bait] = *std::exchange(reference_, std::nullopt);
  const bool has_changed = std::memcmp(place, old.data(), old.size()) != 0;
  const bool was_added_to =
      holds_bait && old.size() >= kBait.size() && std::memcmp(place + 1, &old[1], old.size() - 1) == 0;
  if (!has_changed || was_added_to) access(site, operand, Touch::read, old.data(), /*is_done=*/true);
  operand.use = Use::write;
  if (has_changed) access(site, operand, Touch::write, old.data(), /*is_done=*/true);
}

}  // namespace uncanny::check
