// Matmul's entries, and the exchange by which a cube core works for its vector cores.
//
// A vector core leaves a request in its mailbox, rings the cube core's doorbell and waits for its own. The cores of a
// block share a thread, so the cube core can read the request where it is.

#include "aicore/instructions/cross_flags.h"
#include "aicore/matmul/engine.h"
#include "aicore/matmul/moves.h"
#include "aicore/matmul/staging.h"
#include "aicore/run.h"

namespace uncanny::aicore::matmul {

class Block {
 public:
  struct Client {
    Job* job = nullptr;
    Request* request = nullptr;  // null unless it waits for an answer
    Site site = nullptr;
    bool answer = false;
    uint32_t departures = 0;  // that the cube core has not yet acted on
    Staging result;
    std::vector<Engine::Written> written;
  };

  static Block& of(Core& core) {
    if (!core.block_flags) core.block_flags = std::make_shared<BlockFlags>();
    if (!core.block_flags->matmul) core.block_flags->matmul = std::make_shared<Block>();
    return *core.block_flags->matmul;
  }

  Engine engine;
  std::array<Client, 2> clients;
  std::map<const void*, Staging> staged;  // by the matrix that each is a copy of
};

namespace {

using Client = Block::Client;

// Reports name the kernel's call, not the library's instructions.
class ActingFor {
 public:
  ActingFor(Core& core, Site site) : core_(core), outer_(std::exchange(core.caller, site)) {}
  ~ActingFor() { core_.caller = outer_; }
  ActingFor(const ActingFor&) = delete;
  ActingFor& operator=(const ActingFor&) = delete;

 private:
  Core& core_;
  Site outer_;
};

BlockFlag::Member& doorbell(Core& core, uint32_t member) {
  return (*core.block_flags)[kFirstDoorbell + member].members[core.member()];
}

// It rings once the core's earlier stores to global memory have ended.
void ring(Core& core, uint32_t member) {
  const Pipe pipe = core.is_cube ? Pipe::fix : Pipe::mte3;
  core.pipes.require_flowing(core, pipe);
  core.tell(&CoreObserver::sets_cross_flag, isa::CrossCoreMode::cube_and_vectors, pipe, kFirstDoorbell + member);
  ++doorbell(core, member).partner_sets;
}

void await_ring(Core& core) { await_cross_flag(core, kFirstDoorbell + core.member()); }

// Lets the vector cores run, and comes back as soon as they wait: for that while, the last ring counts as unanswered.
void give_way(Core& core) {
  core.awaited_cross_flag = kFirstDoorbell;
  --doorbell(core, 0).waits;
  core.pause(Core::Status::waiting);
  ++doorbell(core, 0).waits;
}

class Server {
 public:
  Server(Core& core, std::span<const adv::MatmulCallbacks> callbacks)
      : core_(core),
        block_(Block::of(core)),
        clients_(block_.clients.data(), core.run().shape().vector_cores),
        callbacks_(callbacks) {}

  void serve() {
    for (;;) {
      while (has_cross_flag(core_, kFirstDoorbell)) await_ring(core_);
      if (std::ranges::all_of(clients_, &Client::departures)) break;
      // Staying with one client for as long as it asks keeps its matrices in L1, and its tile in L0C.
      if (!is_ready(clients_[turn_])) turn_ = (turn_ + 1) % clients_.size();
      if (is_ready(clients_[turn_])) {
        work();
        give_way(core_);
      } else {
        await_ring(core_);
      }
    }
    for (Client& client : clients_) --client.departures;
  }

 private:
  // A client that has left may already be asking the server of a later REGIST_MATMUL_OBJ.
  static bool asks(const Client& client) { return client.request != nullptr && client.departures == 0; }
  static bool asks_jointly(const Client& client) {
    return asks(client) && client.job->is_shared && client.request->kind == Request::Kind::all;
  }

  bool is_ready(const Client& client) const {
    if (!asks_jointly(client)) return asks(client);
    return std::ranges::all_of(clients_, [](const Client& any) { return asks_jointly(any) || any.departures != 0; });
  }

  void work() {
    const bool is_joint = asks_jointly(clients_[turn_]);
    if (is_joint && asks(clients_[0])) turn_ = 0;
    Client& client = clients_[turn_];
    const ActingFor acting(core_, client.site);
    Job& job = *client.job;
    core_.require(static_cast<size_t>(job.object) < callbacks_.size(),
                  "this Matmul was not given to REGIST_MATMUL_OBJ on the cube core");
    client.written.clear();
    const bool answer = block_.engine.run(job, callbacks_[job.object], *client.request,
                                          job.c.home != Memory::global ? &client.written : nullptr);
    for (uint32_t index = 0; index < clients_.size(); ++index) {
      if (index != turn_ && !(is_joint && asks(clients_[index]))) continue;
      clients_[index].answer = answer;
      clients_[index].request = nullptr;
      ring(core_, 1 + index);
    }
  }

  Core& core_;
  Block& block_;
  std::span<Client> clients_;
  std::span<const adv::MatmulCallbacks> callbacks_;
  size_t turn_ = 0;
};

// Copies what was written at `staged` to the same offsets from `target`.
void bring_on_chip(const Side& target, const Side& staged, std::span<const Engine::Written> written) {
  uint64_t bytes = 0;
  uint64_t end = 0;
  for (const auto& [first, bursts, burst_bytes] : written) {
    bytes += bursts * burst_bytes;
    end = std::max(end, first.address + (bursts - 1) * first.pitch + burst_bytes - staged.address);
  }
  isa::hand_over(Pipe::v, Pipe::mte2);
  isa::hand_over(Pipe::mte3, Pipe::mte2);
  if (bytes == end) {
    copy(target, staged, 1, bytes);
  } else {
    for (const auto& [first, bursts, burst_bytes] : written) {
      current_core().require(bursts == 1 || first.pitch % kBlockBytes == 0,
                             "the rows of Matmul's C on chip are {} bytes apart, which needs CubeFormat::ND_ALIGN",
                             first.pitch);
      const auto offset = static_cast<int64_t>(first.address - staged.address);
      copy(with_pitch(advanced(target, offset), first.pitch), first, bursts, burst_bytes);
    }
  }
  for (const Pipe reader : {Pipe::v, Pipe::mte3, Pipe::s}) isa::hand_over(Pipe::mte2, reader);
}

// A tile with no place of its own goes to the user's workspace if the call is asynchronous, and else to Matmul's.
void choose_place(Core& core, Job& job, Request& request) {
  job.c.home = request.kind == Request::Kind::next ? Memory::global : request.c.memory;
  const bool takes = request.kind == Request::Kind::take || request.kind == Request::Kind::take_next;
  if (!takes || request.c.memory != Memory::global || request.c.address != 0 || !request.sequential) return;
  if (request.kind == Request::Kind::take || job.workspace.address == 0) {
    request.c = Block::of(core).staged[&job.c].side(Staging::kBytes);
  }
}

bool ask(Core& core, Job& job, Request& request) {
  core.require(job.object >= 0, "this Matmul was not given to REGIST_MATMUL_OBJ");
  core.require(core.is_mixed, "Matmul needs a cube core beside this vector core, and the kernel's type has none");
  if (request.kind == Request::Kind::await) {
    core.tell(&CoreObserver::awaited_cross_flag, kFirstDoorbell + core.member());
    return true;
  }
  if (request.kind == Request::Kind::fetch) {
    const Side source = advanced(job.workspace, static_cast<int64_t>(request.offset));
    bring_on_chip(request.c, source, {{{source, 1, request.bytes}}});
    return true;
  }
  choose_place(core, job, request);
  core.require(job.c.home == Memory::global || job.c.home == Memory::ub || request.c.is_tscm,
               "from a vector core, Matmul's C must be in global memory, UB or TSCM");
  Client& client = Block::of(core).clients[core.sub_block_index];
  const Side destination = request.c;
  if (job.c.home != Memory::global) {
    core.require(request.atomic == 0, "Matmul's enAtomic needs C in global memory");
    core.require(!job.is_shared, "with both A and B shared, Matmul's C must be in global memory");
    request.c = client.result.side(destination.extent);
  }
  client.job = &job;
  client.request = &request;
  client.site = core.caller;
  ring(core, 0);
  // The model always waits, but the kernel may rely on that only once it has asked to.
  request.is_awaited_later ? await_cross_flag_unseen(core, kFirstDoorbell + core.member()) : await_ring(core);
  if (job.c.home != Memory::global) bring_on_chip(destination, request.c, client.written);
  return client.answer;
}

void stage(Core& core, Job::Matrix& matrix) {
  const Side source = matrix.place;
  const int64_t capacity = core.capacity[static_cast<size_t>(source.memory)];
  const int64_t bytes = std::min(source.extent, capacity - static_cast<int64_t>(source.address));
  core.require(bytes > 0, "a tensor that was given to Matmul begins past the end of its buffer");
  matrix.place = Block::of(core).staged[&matrix].side(bytes);
  for (const Pipe writer : {Pipe::v, Pipe::mte2, Pipe::s}) isa::hand_over(writer, Pipe::mte3);
  Side copied = matrix.place;
  copied.is_tscm = source.memory == Memory::l1;  // a vector core fills a TSCM of its own, so it must also empty it
  copy(copied, source, 1, bytes);
  for (const Pipe next : {Pipe::v, Pipe::mte2, Pipe::s}) isa::hand_over(Pipe::mte3, next);
}

}  // namespace
}  // namespace uncanny::aicore::matmul

using namespace uncanny;
using namespace uncanny::aicore;

bool uncanny_aic_matmul(adv::MatmulJob* job, adv::MatmulRequest* request) {
  Core& core = current_core(UNCANNY_SITE);
  if (!core.is_cube && !core.has_both_units) return false;
  const matmul::ActingFor acting(core, core.site);
  matmul::choose_place(core, *job, *request);
  return matmul::Block::of(core).engine.run(*job, job->callbacks, *request, nullptr);
}

bool uncanny_aiv_matmul(adv::MatmulJob* job, adv::MatmulRequest* request) {
  Core& core = current_core(UNCANNY_SITE);
  const matmul::ActingFor acting(core, core.site);
  core.require(!core.is_cube, "a cube core called Matmul; it needs MatmulImpl, or ASCENDC_CUBE_ONLY defined");
  return matmul::ask(core, *job, *request);
}

void uncanny_core_matmul_stage(adv::MatmulJob::Matrix* matrix, bool is_served) {
  Core& core = current_core(UNCANNY_SITE);
  const matmul::ActingFor acting(core, core.site);
  if (matrix->home == isa::Memory::l1 && !is_served) return;
  core.require(matrix->home == isa::Memory::ub || matrix->home == isa::Memory::l1,
               "Matmul's operands must be in global memory, UB or L1");
  core.require(!core.is_cube, "a cube core cannot give Matmul a tensor in UB");
  matmul::stage(core, *matrix);
}

void uncanny_aic_matmul_serve(const adv::MatmulCallbacks* callbacks, int32_t objects) {
  Core& core = current_core(UNCANNY_SITE);
  core.require(core.is_mixed,
               "REGIST_MATMUL_OBJ has no vector core to serve; define ASCENDC_CUBE_ONLY, or mix the cores");
  const matmul::ActingFor acting(core, core.site);
  matmul::Server(core, {callbacks, static_cast<size_t>(objects)}).serve();
}

void uncanny_aiv_matmul_leave() {
  Core& core = current_core(UNCANNY_SITE);
  if (!core.is_mixed) return;
  ++matmul::Block::of(core).clients[core.sub_block_index].departures;
  matmul::ring(core, 0);
}
