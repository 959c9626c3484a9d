#include "check/core/rehearsal.h"

#include <cstring>

namespace uncanny::check {
namespace {

// As floats of any width these are NaN and a vast number.
constexpr uint8_t kNotANumber = 0xff;
constexpr uint8_t kVast = 0x7a;
constexpr uint8_t kVastBelowZero = 0xfa;

}  // namespace

std::span<const Written> Rehearsal::run(const aicore::Work& work, aicore::CoreObserver::Memories memories,
                                        std::span<const Undefined> undefined, std::span<const Written> written) {
  const auto bytes_of = [&](const auto& part) {
    return std::span(memories[index_of(part.operand->memory)] + part.range.begin, part.range.size());
  };
  const auto save = [&](std::vector<uint8_t>& to, const auto& parts) {
    for (const auto& part : parts) to.insert(to.end(), bytes_of(part).begin(), bytes_of(part).end());
  };
  const auto restore = [&](const uint8_t* from, const auto& parts) {
    for (const auto& part : parts) from = std::ranges::copy_n(from, part.range.size(), bytes_of(part).begin()).in;
    return from;
  };
  const auto attempt = [&](std::vector<uint8_t>& results, uint8_t value, uint8_t bits) {
    for (const Undefined& part : undefined)
      std::ranges::fill(bytes_of(part), part.operand->lane_bits <= 8 ? bits : value);
    work.run();
    results.clear();
    save(results, written);
    restore(restore(saved_.data(), undefined), written);
  };

  tainted_.clear();
  if (written.empty()) return {};
  if (written.front().operand->lane_bits == 1) return follow_lanes(undefined, *written.front().operand);
  saved_.clear();
  save(saved_, undefined);
  save(saved_, written);
  // Bytes may be masks, or the halves of wider numbers.
  const bool are_masks =
      std::ranges::any_of(undefined, [](const Undefined& part) { return part.operand->lane_bits == 1; });
  attempt(first_, kNotANumber, kNotANumber);
  attempt(second_, kVast, are_masks ? 0 : kVast);

  compare_all(written);
  // The place of a maximum is the same for both of those.
  if (const bool is_reduction = 2 * first_.size() <= saved_.size() - first_.size(); is_reduction && !are_masks) {
    attempt(second_, kVastBelowZero, kVastBelowZero);
    compare_all(written);
  }
  return tainted_;
}

// No two values can show that a test for equality depends on them. A byte that holds several lanes counts only if they
// all do, here and below, since the others may be all that is used.
std::span<const Written> Rehearsal::follow_lanes(std::span<const Undefined> undefined, const Operand& bits) {
  std::vector<uint8_t>& lanes = first_;
  lanes.assign(bits.span(), 0);
  for (const Undefined& part : undefined) {
    const Operand& source = *part.operand;
    source.for_each_run([&](uint64_t repeat, uint64_t first, uint64_t count, uint64_t address) {
      const Range shared = part.range.within({address, address + source.bytes_of(count)});
      for (uint64_t at = shared.begin; at < shared.end; ++at) {
        const uint64_t lane = repeat * source.selection.width + first + (at - address) * 8 / source.lane_bits;
        lanes[lane / 8] |= 1U << lane % 8;
      }
    });
  }
  for (uint64_t byte = 0; byte < lanes.size(); ++byte) {
    if (lanes[byte] == 0xff) add(bits, {bits.address + byte, bits.address + byte + 1});
  }
  return tainted_;
}

void Rehearsal::add(const Operand& operand, Range range) {
  if (!tainted_.empty() && tainted_.back().operand == &operand && tainted_.back().range.end == range.begin) {
    tainted_.back().range.end = range.end;
  } else {
    tainted_.push_back({&operand, range});
  }
}

void Rehearsal::compare_all(std::span<const Written> written) {
  size_t done = 0;
  for (const Written& result : written) {
    if (std::memcmp(&first_[done], &second_[done], result.range.size()) != 0)
      compare(result, &first_[done], &second_[done]);
    done += result.range.size();
  }
}

void Rehearsal::compare(const Written& result, const uint8_t* first, const uint8_t* second) {
  const uint32_t bits = result.operand->lane_bits;
  // A sort's record may have a score and no index.
  const uint64_t unit = bits >= 16 && bits <= 64 ? std::min(bits / 8, 4U) : 1;
  const auto differs = [&](uint64_t at, uint64_t bytes) {
    uint8_t changed = 0;
    for (uint64_t i = at; i < at + bytes; ++i) changed |= first[i] ^ second[i];
    return bits == 4 ? (changed & 0xf) != 0 && changed >> 4 != 0 : changed != 0;
  };
  for (uint64_t at = 0; at < result.range.size(); at += unit) {
    const uint64_t bytes = std::min(unit, result.range.size() - at);
    if (differs(at, bytes)) add(*result.operand, {result.range.begin + at, result.range.begin + at + bytes});
  }
}

}  // namespace uncanny::check
