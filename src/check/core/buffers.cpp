#include "check/core/buffers.h"

#include <fmt/format.h>

#include <ranges>

#include "aicore/forms/form.h"

namespace uncanny::check {

using isa::BufferStep;

void Buffers::begin_block() {
  if (known_.empty()) {
    known_.push_back({0, UINT32_MAX, Memory::global, nullptr, nullptr});
    for (size_t memory = 0; memory < indices_.size(); ++memory) {
      indices_[memory].resize(context_.core->capacity[memory] / isa::kBlockBytes + 1);
    }
  }
  release(/*all=*/true);
}

void Buffers::paint(const Known& buffer, uint16_t index) {
  std::vector<uint16_t>& indices = indices_[index_of(buffer.memory)];
  const auto at = [&](uint32_t offset) {
    return indices.begin() + std::min<size_t>(offset / isa::kBlockBytes, indices.size());
  };
  std::fill(at(buffer.begin), at(buffer.end), index);
}

// Pools share memory, and lay the same buffers again and again.
Buffers::Known& Buffers::lay(const isa::Buffer& buffer) {
  if (known_.size() > UINT16_MAX) release(/*all=*/true);
  const auto [offset, bytes] = buffer.place;
  auto known = index_at(buffer.memory, offset) == 0 && bytes != 0
                   ? known_.end()
                   : std::ranges::find_if(known_, [&](const Known& any) { return any.is(buffer); });
  if (known == known_.end()) known = known_.insert(known, {offset, offset + bytes, buffer.memory, nullptr, nullptr});
  paint(*known, known - known_.begin());
  return *known;
}

void Buffers::create(Site site, const isa::Buffer& buffer) {
  Known& known = lay(buffer);
  known.maker = site;
  known.freer = nullptr;
}

void Buffers::step(Site site, BufferStep step, const isa::Buffer& buffer) {
  if (step == BufferStep::settle || (step != BufferStep::overflow && pass_step(site, step, buffer))) return;
  Known& known = lay(buffer);
  // Empty buffers share an address, so one cannot be told from another.
  if (known.freer != nullptr && known.begin != known.end && step != BufferStep::allocate)
    report_freed(site, step == BufferStep::free ? "FreeTensor" : "EnQue", known);
  known.freer = step == BufferStep::free ? site : nullptr;
  if (step != BufferStep::overflow) return;
  context_.report({Kind::queue, site}, [&] {
    Finding finding{"EnQue finds the queue full, and drops the tensor",
                    "DeQue first, or raise the queue's depth",
                    {{"enqueues", {site}}}};
    locate(finding, known.memory, {known.begin, known.end});
    return finding;
  });
}

void Buffers::release(bool all) {
  for (Known& buffer : known_ | std::views::drop(1)) {
    buffer.freer = nullptr;
    if (all) paint(buffer, 0);
  }
  if (all) known_.resize(1);
}

Range Buffers::rest_from(Memory memory, uint64_t offset) const {
  return {offset, std::min(known_[index_at(memory, offset)].end, context_.core->capacity[index_of(memory)])};
}

// Nothing else can begin in the rest of a tensor's last block.
void Buffers::check_tensor(const Act& act, const Operand& operand, uint64_t end) const {
  if (operand.extent > 0 && act.pipe != Pipe::s && end <= isa::whole_blocks(operand.address + operand.extent)) return;
  report_overrun(act, operand, end, operand.extent, "tensor");
}

// Pools may share their memory, so any buffer that holds it all will do.
void Buffers::check_pointer(const Act& act, const Operand& operand, uint64_t end) const {
  int64_t room = 0;
  for (const Known& buffer : known_) {
    if (!buffer.holds(operand.memory, operand.address)) continue;
    if (buffer.holds(operand.memory, end - 1)) return;
    room = buffer.end - static_cast<int64_t>(operand.address);
  }
  if (room != 0) report_overrun(act, operand, end, room, "buffer");
}

// A tensor knows only its end. If that is the end of a later buffer, its index is below zero.
void Buffers::check_start(const Act& act, const Operand& operand, uint64_t end) const {
  const uint64_t tensor_end = isa::whole_blocks(operand.address + operand.extent);
  const auto ends_it = [&](const Known& buffer) { return buffer.memory == operand.memory && buffer.end == tensor_end; };
  const auto owner = std::ranges::find_if(known_, ends_it);
  const auto holds_it = [&](const Known& buffer) { return ends_it(buffer) && buffer.begin <= operand.address; };
  if (owner == known_.end() || std::ranges::any_of(known_, holds_it)) return;
  context_.report({Kind::bounds, act.site, operand.name}, [&] {
    const char* verb = aicore::verb_of(operand.use);
    Finding finding{.message = fmt::format("{} {} {} from {} bytes before the start of its buffer", act.name, verb,
                                           operand.name, owner->begin - operand.address),
                    .fix = "keep the index from going below zero, and SetSize within the buffer",
                    .places = {{verb, {act.site}}},
                    .pipe = name_of(act.pipe)};
    locate(finding, operand.memory, {operand.address, end});
    return finding;
  });
}

void Buffers::report_overrun(const Act& act, const Operand& operand, uint64_t end, int64_t room,
                             const char* whole) const {
  context_.report({Kind::bounds, act.site, operand.name}, [&] {
    const char* verb = aicore::verb_of(operand.use);
    const uint64_t bytes = end - operand.address;
    Finding finding{.message = room > 0 ? fmt::format("{} {} {} over {} bytes, but its {} has only {} from there",
                                                      act.name, verb, operand.name, bytes, whole, room)
                                        : fmt::format("{} {} {} from {} bytes past the end of its {}", act.name, verb,
                                                      operand.name, -room, whole),
                    .fix = "lower the count, index or strides, or give InitBuffer a greater length",
                    .places = {{verb, {act.site}}},
                    .pipe = name_of(act.pipe)};
    locate(finding, operand.memory, {std::min<uint64_t>(operand.address, operand.address + room - 1), end});
    return finding;
  });
}

void Buffers::report_freed(Site site, const char* user, const Known& buffer) const {
  context_.report({Kind::use_after_free, site, buffer.freer}, [&] {
    Finding finding{fmt::format("{} is given a tensor that was freed, whose buffer the queue may lend again", user),
                    "call FreeTensor once, after the tensor's last use",
                    {{"uses it", {site}}, {"freed it", {buffer.freer}}}};
    locate(finding, buffer.memory, {buffer.begin, buffer.end});
    return finding;
  });
}

void Buffers::locate(Finding& finding, Memory memory, Range range) const {
  finding.buffer = fmt::format("bytes {} to {} of {}", range.begin, range.end - 1, name_of(memory));
  const Known& buffer =
      known_[range.begin < context_.core->capacity[index_of(memory)] ? index_at(memory, range.begin) : 0];
  if (buffer.maker == nullptr) return;
  finding.places.push_back(
      {fmt::format("made the buffer of {} bytes at {}", buffer.end - buffer.begin, buffer.begin), {buffer.maker}});
}

}  // namespace uncanny::check
