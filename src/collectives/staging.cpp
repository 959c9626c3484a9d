#include "collectives/staging.h"

#include <algorithm>
#include <cstring>

#include "runtime/accelerator.h"

namespace uncanny::collectives {
namespace {

void copy_bytes(std::byte* to, const std::byte* from, size_t bytes) {
  runtime::Queue* queue = runtime::current_queue();
  queue != nullptr ? queue->copy(to, from, {.row_bytes = bytes}) : void(std::memcpy(to, from, bytes));
}

bool is_usable(std::span<const Bytes> parts) { return parts.size() == 1 && runtime::current_queue() == nullptr; }

}  // namespace

Bytes Staging::allocate(std::span<const Bytes> parts) {
  size_t bytes = 0;
  for (const Bytes part : parts) bytes += part.size();
  return {copies_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get(), bytes};
}

Bytes Staging::to_send(std::span<const Bytes> parts) {
  if (parts.empty()) return {};
  if (is_usable(parts)) return parts[0];
  // Many calls send all ranks the same bytes.
  const Bytes only = parts.size() == 1 ? parts[0] : Bytes();
  if (!only.empty() && only.data() == last_original_.data() && only.size() == last_original_.size()) return last_copy_;
  last_original_ = only;
  last_copy_ = allocate(parts);
  std::byte* next = last_copy_.data();
  for (const Bytes part : parts) {
    copy_bytes(next, part.data(), part.size());
    next += part.size();
  }
  return last_copy_;
}

Bytes Staging::to_receive(std::span<const Bytes> parts, bool is_still_read) {
  if (parts.empty()) return {};
  if (is_usable(parts) && !is_still_read) return parts[0];
  const Bytes whole = allocate(parts);
  const std::byte* next = whole.data();
  for (const Bytes part : parts) {
    deliveries_.push_back({next, part});
    next += part.size();
  }
  return whole;
}

Bytes Staging::shortened(Bytes received, size_t bytes) {
  const std::byte* const end = received.data() + bytes;
  for (auto& [from, to] : deliveries_) {
    if (from >= received.data() && from < received.data() + received.size())
      to = to.first(std::clamp<ptrdiff_t>(end - from, 0, std::ssize(to)));
  }
  return received.first(bytes);
}

void Staging::await_copies() { runtime::drain_current_queue(); }  // NOLINT(*-to-static)

void Staging::deliver() {
  for (const auto& [from, to] : deliveries_) copy_bytes(to.data(), from, to.size());
  await_copies();
}

}  // namespace uncanny::collectives
