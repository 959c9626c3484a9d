#include "check/core/buffers.h"

#include <fmt/format.h>

#include <ranges>

#include "aicore/forms/form.h"

namespace uncanny::check {

using isa::BufferStep;

void Buffers::create(Site site, const isa::Buffer& buffer) {
  const Known made = Known::of(site, buffer);
  std::erase_if(freed_, [&](const Known& other) { return other.meets(made); });
  // Pools lay the same buffers again and again.
  std::erase_if(made_, [&](const Known& other) {
    return other.offset == made.offset && other.bytes == made.bytes && other.memory == made.memory;
  });
  made_.push_back(made);
}

void Buffers::step(Site site, BufferStep step, const isa::Buffer& buffer) {
  if (step == BufferStep::dequeue || step == BufferStep::settle) return;
  const Known own = Known::of(site, buffer);
  for (size_t i = freed_.size(); i-- > 0;) {
    if (!freed_[i].meets(own)) continue;
    if (step != BufferStep::allocate) report_freed(site, step == BufferStep::free ? "FreeTensor" : "EnQue", freed_[i]);
    freed_[i] = freed_.back();
    freed_.pop_back();
  }
  if (step == BufferStep::free) freed_.push_back(own);
  if (step != BufferStep::overflow) return;
  context_.report({Kind::queue, site}, [&] {
    Finding finding{"EnQue finds the queue full, and drops the tensor",
                    "DeQue first, or raise the queue's depth",
                    {{"enqueues", {site}}}};
    locate(finding, own.memory, {own.offset, own.offset + own.bytes});
    return finding;
  });
}

void Buffers::release(bool all) {
  freed_.clear();
  if (all) made_.clear();
}

const Buffers::Known* Buffers::find(Memory memory, uint64_t offset) const {
  for (const Known& buffer : made_ | std::views::reverse) {
    if (buffer.holds(memory, offset)) return &buffer;
  }
  return nullptr;
}

Range Buffers::rest_from(Memory memory, uint64_t offset) const {
  const Known* buffer = find(memory, offset);
  return {offset, buffer != nullptr ? buffer->offset + buffer->bytes : context_.core->capacity[index_of(memory)]};
}

// Nothing else can begin in the rest of a tensor's last block.
void Buffers::check_tensor(const Act& act, const Operand& operand, uint64_t end) const {
  if (operand.extent > 0 && act.pipe != Pipe::s && end <= isa::whole_blocks(operand.address + operand.extent)) return;
  report_overrun(act, operand, end, operand.extent, "tensor");
}

// Pools may share their memory, so any buffer that holds it all will do.
void Buffers::check_pointer(const Act& act, const Operand& operand, uint64_t end) const {
  int64_t room = 0;
  for (const Known& buffer : made_) {
    if (!buffer.holds(operand.memory, operand.address)) continue;
    if (buffer.holds(operand.memory, end - 1)) return;
    room = buffer.offset + buffer.bytes - static_cast<int64_t>(operand.address);
  }
  if (room != 0) report_overrun(act, operand, end, room, "buffer");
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
  context_.report({Kind::use_after_free, site, buffer.site}, [&] {
    Finding finding{fmt::format("{} is given a tensor that was freed, whose buffer the queue may lend again", user),
                    "call FreeTensor once, after the tensor's last use",
                    {{"uses it", {site}}, {"freed it", {buffer.site}}}};
    locate(finding, buffer.memory, {buffer.offset, buffer.offset + buffer.bytes});
    return finding;
  });
}

void Buffers::locate(Finding& finding, Memory memory, Range range) const {
  finding.buffer = fmt::format("bytes {} to {} of {}", range.begin, range.end - 1, name_of(memory));
  if (const Known* buffer = find(memory, range.begin)) {
    finding.places.push_back(
        {fmt::format("made the buffer of {} bytes at {}", buffer->bytes, buffer->offset), {buffer->site}});
  }
}

}  // namespace uncanny::check
