#include "oppkg/mirrors.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "register/tilingdata_base.h"

namespace uncanny::oppkg {
namespace {

thread_local Mirrors* current = nullptr;

}  // namespace

Mirrors::Mirrors(std::span<std::byte> tiling_data) : tiling_data_(tiling_data), outer_(std::exchange(current, this)) {}

Mirrors::~Mirrors() {
  while (!mirrors_.empty()) end(mirrors_.front().structure);
  current = outer_;
}

void Mirrors::add(const void* structure, size_t bytes, void* place) {
  end(structure);
  const size_t offset = reinterpret_cast<uintptr_t>(place) - reinterpret_cast<uintptr_t>(tiling_data_.data());
  const bool fits = offset <= tiling_data_.size() && bytes <= tiling_data_.size() - offset;
  has_refused_ |= !fits;
  if (fits) mirrors_.push_back({structure, tiling_data_.subspan(offset, bytes)});
}

void Mirrors::end(const void* structure) {
  const auto found = std::ranges::find(mirrors_, structure, &Mirror::structure);
  if (found == mirrors_.end()) return;
  std::memmove(found->place.data(), structure, found->place.size());
  mirrors_.erase(found);
}

}  // namespace uncanny::oppkg

void uncanny::tiling::mirror(const void* structure, size_t bytes, void* place) {
  if (place == nullptr) return;
  if (oppkg::current != nullptr) return oppkg::current->add(structure, bytes, place);
  std::fputs("uncanny: error: SetDataPtr is implemented only inside a tiling function\n", stderr);
}

void uncanny::tiling::end_mirror(const void* structure) {
  if (oppkg::current != nullptr) oppkg::current->end(structure);
}
