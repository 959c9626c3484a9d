// Hands each of a core's requests to its launch's server.
#include "aicore/core.h"
#include "aicore/run.h"
#include "mc2/server.h"

using namespace uncanny;
using aicore::Core;
using aicore::CoreObserver;
using aicore::current_core;
using mc2::Server;

namespace {

// In no allocation, so that a kernel which reads a context as the device's own structure faults.
constexpr uintptr_t kContextBytes = 64 << 10;

Server& server_of(Core& core) {
  core.require(core.run().service() != nullptr,
               "it has no communicator: only a custom operator whose definition calls MC2().HcclGroup has one");
  return static_cast<Server&>(*core.run().service());
}

// A core that faults leaves its fiber without unwinding, so it must first be out of the server and of the handler.
template <typename Request>
auto ask(Core& core, const char* call, const Request& request) {
  Server& server = server_of(core);
  try {
    return request(server);
  } catch (...) {
    const Error error = current_error();
    const std::string cause = fmt::format("{}: {}", call, error.what());
    if (error.status() == Status::collective_timeout || error.status() == Status::collective_exception) {
      core.run().fail({error.status(),
                       aicore::describe_fault(core.run().kernel().name, core.name(), isa::Fault::exception, cause)});
    } else {
      core.record_fault(isa::Fault::exception, cause);
    }
  }
  core.pause(Core::Status::faulted);
  __builtin_unreachable();
}

Server::Progress look(Core& core, const char* call, uint32_t group, uint32_t task) {
  const Server::Progress progress = ask(core, call, [&](Server& server) { return server.progress(group, task); });
  // Ranks may be slow to come, and the communicator has a time limit of its own.
  if (progress.is_moving) core.run().expect_progress();
  return progress;
}

}  // namespace

uint8_t* uncanny_core_hccl_context(uint32_t group) {
  Core& core = current_core(UNCANNY_SITE);
  const uint32_t groups = server_of(core).groups();
  core.require(group < groups, "GetHcclContext<{}>: the operator has only {} communicator", group, groups);
  return reinterpret_cast<uint8_t*>((group + 1) * kContextBytes);
}

isa::Membership uncanny_core_hccl_join(const uint8_t* context) {
  Core& core = current_core(UNCANNY_SITE);
  const Server& server = server_of(core);
  const auto address = reinterpret_cast<uintptr_t>(context);
  const uintptr_t group = address / kContextBytes - 1;
  core.require(address % kContextBytes == 0 && group < server.groups(),
               "Hccl is given the context {:#x}, which is not from GetHcclContext", address);
  return server.membership(group);
}

uint8_t* uncanny_core_hccl_window(uint32_t group, uint32_t rank, bool is_out) {
  return ask(current_core(UNCANNY_SITE), is_out ? "GetWindowsOutAddr" : "GetWindowsInAddr",
             [&](Server& server) { return reinterpret_cast<uint8_t*>(server.window(group, rank, is_out).data()); });
}

void uncanny_core_hccl_prepare(uint32_t group, const isa::Collective* collective) {
  Core& core = current_core(UNCANNY_SITE);
  ask(core, mc2::name_of(collective->kind), [&](Server& server) { server.prepare(group, core.name(), *collective); });
}

void uncanny_core_hccl_commit(uint32_t group, uint32_t task) {
  Core& core = current_core(UNCANNY_SITE);
  core.publish_stores();
  ask(core, "Commit", [&](Server& server) {
    server.commit(group, task, [&](const aicore::Transfer& transfer) { core.tell(&CoreObserver::commits, transfer); });
  });
  core.run().note_progress();
}

void uncanny_core_hccl_follow(uint32_t group, uint32_t other_group, uint32_t task) {
  ask(current_core(UNCANNY_SITE), "InterHcclGroupSync",
      [&](Server& server) { server.follow(group, other_group, task); });
}

void uncanny_core_hccl_close(uint32_t group) {
  ask(current_core(UNCANNY_SITE), "Finalize", [&](Server& server) { server.close(group); });
}

uint32_t uncanny_core_hccl_query(uint32_t group, uint32_t task, uint32_t rounds) {
  Core& core = current_core(UNCANNY_SITE);
  const Server::Progress progress = look(core, "Query", group, task);
  if (progress.finished != 0)
    core.tell(&CoreObserver::awaited_transfer, aicore::Transfer::Id{group, progress.last_round});
  if (progress.finished < rounds) core.poll();
  return progress.finished;
}

void uncanny_core_hccl_wait(uint32_t group, uint32_t task, uint32_t rounds) {
  Core& core = current_core(UNCANNY_SITE);
  Server::Progress progress;
  while ((progress = look(core, "Wait", group, task)).finished < rounds) {
    if (!progress.is_moving)
      core.awaited_of_cores = "it waits for HCCL, but " + server_of(core).describe_stall(group, task);
    core.poll();
    core.awaited_of_cores.clear();
  }
  const uint32_t round = progress.last_round - (progress.finished - rounds);
  core.tell(&CoreObserver::awaited_transfer, aicore::Transfer::Id{group, round});
  core.run().note_progress();
}
