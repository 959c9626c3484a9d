#include "collectives/transport.h"

#include <ucc/api/ucc.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"

namespace uncanny::collectives {

// UCC reads the counts for as long as the request lives.
struct Transport::Request {
  ucc_coll_req_h handle = nullptr;
  std::vector<uint64_t> numbers;
};

namespace {

void check(ucc_status_t status, const char* what) {
  require(status >= UCC_OK, Status::collective_exception, "UCC cannot {}: {}", what, ucc_status_string(status));
}

// UCX tears itself down when the process exits, whatever other threads are doing.
std::atomic<bool> is_exiting = false;
std::atomic<int> users = 0;

[[gnu::destructor]] void wait_for_users() {
  is_exiting = true;
  for (int naps = 0; users > 0 && naps < 100; ++naps) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

struct Use {
  Use() {
    ++users;
    if (!is_exiting) return;
    --users;
    fail(Status::collective_exception, "the process is exiting");
  }
  ~Use() { --users; }
};

ucc_lib_h library() {
  static ucc_lib_h started = [] {
    // Its log would go to the program's stdout, and it opens that before it reads ucc.conf.
    setenv("UCC_LOG_FILE", "stderr", /*replace=*/0);
    ucc_lib_config_h config = nullptr;
    check(ucc_lib_config_read(nullptr, nullptr, &config), "read its settings");
    ucc_lib_params_t parameters = {};
    parameters.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCC_THREAD_MULTIPLE;
    ucc_lib_h made = nullptr;
    const ucc_status_t status = ucc_init(&parameters, config, &made);
    ucc_lib_config_release(config);
    check(status, "start");
    return made;
  }();
  return started;
}

// It has no part in setting up, so that destroying it waits for no other rank.
ucc_context_h make_context(const std::string& interface) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  ucc_context_config_h config = nullptr;
  check(ucc_context_config_read(library(), nullptr, &config), "read its settings");
  const std::shared_ptr<void> releaser(nullptr, [&](void*) { ucc_context_config_release(config); });
  check(ucc_context_config_modify(config, nullptr, "NET_DEVICES", interface.c_str()), "choose an interface");
  // An idle context would otherwise skip 999 calls in 1000, and keep waiting a peer that closes.
  check(ucc_context_config_modify(config, nullptr, "THROTTLE_PROGRESS", "0"), "set its pace");
  const ucc_context_params_t parameters = {};
  ucc_context_h context = nullptr;
  check(ucc_context_create(library(), &parameters, config, &context), "make a context");
  return context;
}

// UCC's structs hold enums that have no zero, in fields that their masks leave out.
template <typename Struct>
Struct zeroed() {
  Struct fields;
  std::memset(&fields, 0, sizeof fields);
  return fields;
}

class UccTransport final : public Transport {
 public:
  explicit UccTransport(const Setup& setup) : setup_(setup), context_(make_context(setup.interface)) {
    auto parameters = zeroed<ucc_team_params_t>();
    parameters.mask =
        UCC_TEAM_PARAM_FIELD_EP | UCC_TEAM_PARAM_FIELD_EP_RANGE | UCC_TEAM_PARAM_FIELD_OOB | UCC_TEAM_PARAM_FIELD_ID;
    parameters.ep = setup.rank;
    parameters.ep_range = UCC_COLLECTIVE_EP_RANGE_CONTIG;
    parameters.id = 1;
    const auto is_done = [](void* /*request*/) { return UCC_OK; };
    parameters.oob = {all_gather, is_done, is_done, this, setup.ranks, setup.rank};
    ucc_status_t status = ucc_team_create_post(&context_, 1, &parameters, &team_);
    while (status >= UCC_OK && !setup_error_ && (status = ucc_team_create_test(team_)) == UCC_INPROGRESS) {
      ucc_context_progress(context_);
      setup.pause();
    }
    if (setup_error_) std::rethrow_exception(setup_error_);
    check(status, "make a team");
  }

  // Closing cannot be cancelled, so if a peer does not answer it is left to go on alone.
  ~UccTransport() override {
    if (is_exiting) return;
    std::packaged_task<void()> close([team = team_, context = context_] {
      const Use use;
      while (ucc_team_destroy(team) == UCC_INPROGRESS) ucc_context_progress(context);
      ucc_context_destroy(context);
    });
    const std::future<void> closed = close.get_future();
    std::thread(std::move(close)).detach();
    closed.wait_for(std::chrono::seconds(5));
  }

  Request* exchange(std::span<const Bytes> sends, std::span<const Bytes> receives) override {
    Request& request = spare_request();
    request.numbers.resize(4 * sends.size());
    auto arguments = zeroed<ucc_coll_args_t>();
    arguments.mask = UCC_COLL_ARGS_FIELD_FLAGS;
    arguments.flags = UCC_COLL_ARGS_FLAG_COUNT_64BIT | UCC_COLL_ARGS_FLAG_DISPLACEMENTS_64BIT;
    arguments.coll_type = UCC_COLL_TYPE_ALLTOALLV;
    arguments.src.info_v = describe(sends, request.numbers.data());
    arguments.dst.info_v = describe(receives, request.numbers.data() + 2 * sends.size());
    return post(request, arguments);
  }

  // A broadcast within a set of two is UCC's form of a message.
  Request* pass(uint32_t from, uint32_t to, uint16_t tag, Bytes bytes) override {
    auto arguments = zeroed<ucc_coll_args_t>();
    arguments.mask = UCC_COLL_ARGS_FIELD_ACTIVE_SET | UCC_COLL_ARGS_FIELD_TAG;
    arguments.coll_type = UCC_COLL_TYPE_BCAST;
    arguments.src.info = {bytes.data(), bytes.size(), UCC_DT_UINT8, UCC_MEMORY_TYPE_HOST};
    arguments.root = from;
    arguments.tag = tag;
    arguments.active_set = {from, int64_t{to} - from, 2};
    return post(spare_request(), arguments);
  }

  void progress() override {
    const Use use;
    check(ucc_context_progress(context_), "make progress");
  }

  bool has_finished(Request*& request) override {
    if (request == nullptr) return true;
    const Use use;
    const ucc_status_t status = ucc_collective_test(request->handle);
    check(status, "move data");
    if (status != UCC_OK) return false;
    ucc_collective_finalize(request->handle);
    spare_.push_back(std::exchange(request, nullptr));
    return true;
  }

 private:
  static ucc_status_t all_gather(void* own, void* all, size_t bytes, void* self, void** request) {
    auto& transport = *static_cast<UccTransport*>(self);
    *request = self;
    try {
      transport.setup_.all_gather(own, all, bytes);
      return UCC_OK;
    } catch (...) {
      transport.setup_error_ = std::current_exception();
      return UCC_ERR_NO_MESSAGE;
    }
  }

  // The parts lie anywhere, so their displacements are from the lowest.
  static ucc_coll_buffer_info_v_t describe(std::span<const Bytes> parts, uint64_t* numbers) {
    std::byte* lowest = nullptr;
    for (const Bytes part : parts) {
      if (!part.empty() && (lowest == nullptr || part.data() < lowest)) lowest = part.data();
    }
    uint64_t *counts = numbers, *displacements = numbers + parts.size();
    for (size_t i = 0; i < parts.size(); ++i) {
      counts[i] = parts[i].size();
      displacements[i] = parts[i].empty() ? 0 : parts[i].data() - lowest;
    }
    return {lowest, counts, displacements, UCC_DT_UINT8, UCC_MEMORY_TYPE_HOST};
  }

  Request& spare_request() {
    if (spare_.empty()) return requests_.emplace_back();
    Request& request = *spare_.back();
    spare_.pop_back();
    return request;
  }

  Request* post(Request& request, ucc_coll_args_t& arguments) {
    const Use use;
    check(ucc_collective_init(&arguments, &request.handle, team_), "prepare a collective");
    check(ucc_collective_post(request.handle), "start a collective");
    return &request;
  }

  const Setup setup_;
  std::exception_ptr setup_error_;
  ucc_context_h context_;
  ucc_team_h team_ = nullptr;
  std::deque<Request> requests_;
  std::vector<Request*> spare_;
};

}  // namespace
}  // namespace uncanny::collectives

uncanny::collectives::Transport* uncanny_make_transport(const uncanny::collectives::Transport::Setup& setup) {
  return new uncanny::collectives::UccTransport(setup);
}
