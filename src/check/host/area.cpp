#include "check/host/area.h"

#include "check/coverage.h"

namespace uncanny::check {
namespace {

using Axis = runtime::Region::Axis;

// Past this an area is taken to be all that it spans.
constexpr uint64_t kMostPatterns = 1 << 14;

void expand(std::vector<Pattern>& patterns, const Pattern& inner, std::span<const Axis> outer) {
  if (outer.empty()) return patterns.push_back(inner);
  for (uint64_t i = 0; i < outer[0].count; ++i) {
    expand(patterns, {inner.rows.moved(static_cast<int64_t>(i * outer[0].step)), inner.times, inner.stride},
           outer.subspan(1));
  }
}

std::optional<Range> shared_by(const Area& a, const Area& b) {
  if (!conflict(a.deed, b.deed) || !a.hull.meets(b.hull)) return std::nullopt;
  const Range both = a.hull.within(b.hull);
  const auto for_each_near = [&](const Area& area, const auto& visit) {
    for (const Pattern& pattern : area.patterns) {
      if (pattern.hull().meets(both)) visit(pattern);
    }
  };
  Grid grid;
  for (const Area* area : {&a, &b}) for_each_near(*area, [&](const Pattern& pattern) { grid.fit(pattern); });
  if (grid.unit == 0) return std::nullopt;
  Coverage coverage(grid);
  std::optional<Range> shared;
  for_each_near(a, [&](const Pattern& pattern) { coverage.add(pattern); });
  for_each_near(b, [&](const Pattern& pattern) { shared = shared ? shared : coverage.find(pattern); });
  return shared;
}

}  // namespace

Area Area::of(const char* user, const runtime::Region& region) {
  const auto begin = reinterpret_cast<uintptr_t>(region.begin);
  std::vector<Axis> axes(region.axes.begin(), region.axes.end());
  std::ranges::sort(axes, {}, &Axis::step);
  uint64_t bytes = region.bytes;
  uint64_t span = bytes;
  uint64_t patterns = 1;
  std::vector<Axis> apart;
  for (const auto [count, step] : axes) {
    span += (count - 1) * step;
    if (apart.empty() && step <= bytes) {
      bytes = span;
    } else if (!apart.empty() && step == apart.back().count * apart.back().step) {
      apart.back().count *= count;
    } else if (count > 1) {
      apart.push_back({count, step});
    }
  }
  apart.resize(std::max<size_t>(apart.size(), 2), {1, 0});
  for (const Axis& axis : std::span(apart).subspan(2)) patterns *= axis.count;

  Area area{.deed = region.writes ? Deed::write : Deed::read,
            .user = user,
            .name = region.name,
            .hull = {begin, begin + span}};
  if (patterns > kMostPatterns) {
    area.patterns = {{Rows::of(area.hull)}};
  } else {
    const Pattern inner{Rows::of(begin, bytes, apart[0].count, apart[0].step), apart[1].count,
                        static_cast<int64_t>(apart[1].step)};
    expand(area.patterns, inner, std::span(apart).subspan(2));
  }
  return area;
}

std::optional<Clash> find_clash(std::span<const Area> first, std::span<const Area> second) {
  std::optional<Clash> clash;
  for (const Area& a : first) {
    for (const Area& b : second) {
      if (clash && !a.polls && !b.polls) continue;
      const std::optional<Range> shared = shared_by(a, b);
      if (shared && (a.polls || b.polls)) return std::nullopt;
      if (shared) clash = {&a, &b, *shared};
    }
  }
  return clash;
}

}  // namespace uncanny::check
