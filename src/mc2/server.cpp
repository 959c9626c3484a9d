#include "mc2/server.h"

#include <algorithm>
#include <cstring>

#include "collectives/windows.h"

namespace uncanny::mc2 {
namespace {

constexpr Status kInvalid = Status::invalid_parameter;

const collectives::Windows& windows_of(collectives::Communicator& communicator, const isa::Kernel& kernel) {
  try {
    return communicator.windows();
  } catch (const Error& error) {
    fail(error.status(), "kernel {}, as the ranks meet before it: {}", kernel.name, error.what());
  }
}

}  // namespace

void Server::run_kernel(const isa::Kernel& kernel, uint32_t blocks, const void* arguments,
                        std::span<const runtime::Handle> communicators) {
  Server server(communicators);
  try {
    for (Group& group : server.groups_) group.windows = &windows_of(*group.communicator, kernel);
    aicore::run_kernel(kernel, blocks, arguments, &server);
    server.finish(kernel);
  } catch (...) {
    const Error error = current_error();
    for (const Group& group : server.groups_) group.communicator->abandon(error.what());
    throw;
  }
}

Server::Server(std::span<const runtime::Handle> communicators) {
  for (const runtime::Handle handle : communicators) groups_.push_back({collectives::communicator_at(handle)});
}

isa::Membership Server::membership(uint32_t group) const {
  return {group, groups_[group].communicator->rank(), groups_[group].communicator->ranks()};
}

Bytes Server::window(uint32_t group, uint32_t rank, bool is_out) const {
  return groups_.at(group).windows->of(rank, is_out);
}

Server::Group& Server::open_group(uint32_t group) {
  Group& open = groups_.at(group);
  require(!open.is_closed, kInvalid, "it comes after Finalize");
  require(++open.messages <= isa::kMostHcclTasks, kInvalid,
          "a communicator takes at most {} tasks and calls of InterHcclGroupSync in one launch", isa::kMostHcclTasks);
  return open;
}

void Server::prepare(uint32_t group, const std::string& sender, const isa::Collective& collective) {
  const std::scoped_lock lock(mutex_);
  const std::string& earlier = groups_.at(group).sender;
  require(earlier.empty() || earlier == sender, kInvalid,
          "{} sends tasks too; use Hccl on one kind of core, or name a core in HcclServerConfig", earlier);
  Group& own = open_group(group);
  own.sender = sender;
  std::vector<Round> rounds = rounds_of(collective, own.communicator->caller());
  const auto task = static_cast<uint32_t>(own.tasks.size());
  own.tasks.push_back({name_of(collective.kind), static_cast<uint32_t>(own.steps.size()),
                       static_cast<uint32_t>(rounds.size()), std::exchange(own.follows, {})});
  for (Round& round : rounds) own.steps.push_back({std::move(round), task});
}

void Server::commit(uint32_t group, uint32_t task, const std::function<void(const aicore::Transfer&)>& announce) {
  const std::scoped_lock lock(mutex_);
  Group& own = groups_.at(group);
  require(!own.is_closed, kInvalid, "it comes after Finalize");
  Task& chosen = own.tasks.at(task);
  require(chosen.committed < chosen.rounds, kInvalid, "all {} rounds of handle {} ({}) are committed already",
          chosen.rounds, task, chosen.name);
  const uint32_t index = chosen.first_round + chosen.committed;
  Round& round = own.steps[index].round;
  if (!round.call) round.copies = copies_of(round.items, *own.windows);
  aicore::Transfer transfer{{group, index + 1}, round.read(), round.written(), {}};
  for (const auto [other_group, other_task] : chosen.follows) {
    const std::vector<Task>& others = groups_[other_group].tasks;
    if (other_task >= others.size()) continue;
    transfer.follows.push_back({other_group, others[other_task].first_round + others[other_task].rounds});
  }
  announce(transfer);
  ++chosen.committed;
  advance();
}

void Server::follow(uint32_t group, uint32_t other_group, uint32_t task) {
  const std::scoped_lock lock(mutex_);
  require(other_group < groups_.size() && other_group != group, kInvalid,
          "srcGroupID is {}, which is not another of the operator's {} communicators",
          static_cast<int32_t>(other_group), groups_.size());
  open_group(group).follows.push_back({other_group, task});
}

void Server::close(uint32_t group) {
  const std::scoped_lock lock(mutex_);
  Group& own = groups_.at(group);
  own.is_closed = true;
  for (const Task& task : own.tasks) {
    require(task.committed == task.rounds, kInvalid, "handle {} ({}) has {} rounds, but only {} are committed",
            &task - own.tasks.data(), task.name, task.rounds, task.committed);
  }
}

bool Server::has_finished(Place place) const {
  const Group& group = groups_[place.group];
  if (place.task >= group.tasks.size()) return false;
  return group.finished >= group.tasks[place.task].first_round + group.tasks[place.task].rounds;
}

// A BatchWrite is done here and now, so all before it must have finished.
bool Server::may_start(const Group& group) const {
  if (group.started == group.steps.size()) return false;
  const Step& step = group.steps[group.started];
  const Task& task = group.tasks[step.task];
  return group.started < task.first_round + task.committed && (step.round.call || group.finished == group.started) &&
         std::ranges::all_of(task.follows, [&](Place place) { return has_finished(place); });
}

bool Server::advance(Group& group) {
  const uint32_t before = group.started + group.finished;
  while (group.finished < group.started && group.communicator->has_finished(group.steps[group.finished].number)) {
    ++group.finished;
  }
  for (; may_start(group); ++group.started) {
    Step& step = group.steps[group.started];
    if (step.round.call) step.number = group.communicator->start(*step.round.call);
    // A peer may poll the last item's bytes to learn that the others have come.
    for (const auto& [from, to] : step.round.copies) {
      std::atomic_thread_fence(std::memory_order_release);
      if (!to.empty()) std::memmove(to.data(), from.data(), to.size());
    }
  }
  return group.started + group.finished != before;
}

// Returns whether any round is under way.
bool Server::advance() {
  while (std::ranges::count_if(groups_, [this](Group& group) { return advance(group); }) != 0) {
  }
  return std::ranges::any_of(groups_, [](const Group& group) { return group.finished < group.started; });
}

Server::Progress Server::progress(uint32_t group, uint32_t task) {
  const std::scoped_lock lock(mutex_);
  const bool is_moving = advance();
  const Group& own = groups_.at(group);
  if (task >= own.tasks.size() || own.finished <= own.tasks[task].first_round) return {0, 0, is_moving};
  const Task& chosen = own.tasks[task];
  const uint32_t finished = std::min(own.finished - chosen.first_round, chosen.rounds);
  return {finished, chosen.first_round + finished, is_moving};
}

std::string Server::describe_stall(const Group& group) const {
  const uint32_t index = group.steps.at(group.started).task;
  const Task& task = group.tasks[index];
  if (group.started < task.first_round + task.committed) {
    return fmt::format("handle {} ({}) follows, by InterHcclGroupSync, a task that never ends", index, task.name);
  }
  return fmt::format("round {} of handle {} ({}) is never committed by {}", group.started - task.first_round + 1, index,
                     task.name, group.sender);
}

std::string Server::describe_stall(uint32_t group, uint32_t task) {
  const std::scoped_lock lock(mutex_);
  const Group& own = groups_.at(group);
  if (task < own.tasks.size() && own.started < own.steps.size()) return describe_stall(own);
  return fmt::format(
      "handle {} is never prepared by the core that sends tasks, which is core 0 unless "
      "HcclServerConfig names another",
      task);
}

// On a device the server would wait for these until its time ran out.
void Server::finish(const isa::Kernel& kernel) {
  while (advance()) {
    const Group& busy =
        *std::ranges::find_if(groups_, [](const Group& group) { return group.finished < group.started; });
    busy.communicator->wait(busy.steps[busy.finished].number);
  }
  for (const Group& group : groups_) {
    if (group.finished < group.steps.size()) {
      fail(Status::collective_timeout, "kernel {} has ended, but {}", kernel.name, describe_stall(group));
    }
    require(group.tasks.empty() || group.is_closed, Status::collective_timeout,
            "kernel {} has ended, but {} has not called Finalize", kernel.name, group.sender);
  }
}

}  // namespace uncanny::mc2
