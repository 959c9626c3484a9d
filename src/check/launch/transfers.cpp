#include "check/launch/transfers.h"

namespace uncanny::check {
namespace {

void log_access(CoreLog& log, Site site, Deed deed, std::span<std::byte> bytes, Time time) {
  const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
  const Range range{begin, begin + bytes.size()};
  const runtime::Allocation allocation = allocation_at(begin);
  auto walk = std::ranges::find_if(log.walks, [&](const Walk& other) {
    return other.site == site && other.deed == deed && other.allocation.begin == allocation.begin;
  });
  if (walk == log.walks.end()) {
    walk = log.walks.insert(walk, {site, Pipe::s, deed, false, kNoEntry, 0, Range::none(), allocation});
  }
  const auto view = static_cast<uint32_t>(log.views.size());
  log.entries.push_back({{Rows::of(range)}, time, 0, 0, walk->last_entry, view, view});
  walk->last_entry = log.entries.size() - 1;
  walk->last_time = time;
  walk->hull.include(range);
}

}  // namespace

View Transfers::told_by(aicore::Transfer::Id id) {
  const std::map<uint32_t, View>& told = servers_[id.group].told_by_round;
  const auto found = told.find(id.round);
  return (found != told.end() ? found->second : View(blocks_ + id.group))
      .with(rank_of(id.group), {{static_cast<Time>(id.round)}});
}

void Transfers::commit(Site site, const aicore::Transfer& transfer, const View& told) {
  const std::scoped_lock lock(mutex_);
  const auto [group, round] = transfer.id;
  Server& server = servers_[group];
  if (server.told_by_round.empty()) server.view = View(blocks_ + group);
  server.view.learn(told);
  for (const aicore::Transfer::Id earlier : transfer.follows) server.view.learn(told_by(earlier));
  server.told_by_round[round] = server.view;
  server.log.rank = rank_of(group);
  server.log.views.push_back(server.view);
  for (const auto bytes : transfer.read) log_access(server.log, site, Deed::read, bytes, round);
  for (const auto bytes : transfer.written) log_access(server.log, site, Deed::write, bytes, round);
}

void Transfers::await(aicore::Transfer::Id id, View& view) {
  const std::scoped_lock lock(mutex_);
  if (!view.knows(rank_of(id.group), Pipe::s, id.round)) view.learn(told_by(id));
}

void Transfers::move_logs_to(std::vector<CoreLog>& logs) {
  for (auto& [group, server] : servers_) {
    if (!server.log.entries.empty()) logs.push_back(std::move(server.log));
  }
}

}  // namespace uncanny::check
