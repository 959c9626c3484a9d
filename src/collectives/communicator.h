// One rank of a group of devices.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/error.h"
#include "collectives/call.h"
#include "runtime/handle_table.h"
#include "runtime/sequence.h"

namespace uncanny::collectives {

class Group;
class Engine;
class Windows;

// Calls run one at a time, in the order in which they are made. Any thread may make them. The first failure spoils the
// communicator on every rank, and all later calls throw it.
class Communicator {
 public:
  // Counts the calls that have been started, from 1.
  using Number = uint64_t;

  // Returns once all ranks have come this far.
  Communicator(std::unique_ptr<Group> group, int device, std::string name, size_t buffer_bytes);
  ~Communicator();

  uint32_t rank() const { return caller_.rank; }
  uint32_t ranks() const { return caller_.ranks; }
  const Caller& caller() const { return caller_; }
  int device() const { return device_; }
  const std::string& name() const { return name_; }
  runtime::Handle handle() const { return handle_; }
  // HCCL_BUFFSIZE, or what the configuration gave. Collectives do not need it.
  size_t buffer_bytes() const { return buffer_bytes_; }
  Group& group() const { return *group_; }

  // Every task that makes calls is enqueued through this; a plan says so with `launch_in`.
  const std::shared_ptr<runtime::Sequence>& sequence() const { return sequence_; }

  // On the calling thread. In a task of a stream that has an accelerator's queue, the bytes go through that.
  void run(const Call& call);
  // They proceed together, so their order matters only among those of one peer and kind.
  void run(std::span<const Message> messages);

  // On the communicator's own thread, which reads and writes the bytes directly. The caller must keep them until the
  // call has finished. In a task that has an accelerator's queue this is `run`.
  Number start(Call call);
  // These three throw if the communicator has failed. The first never blocks.
  bool has_finished(Number number) const;
  void wait(Number number);
  void wait_for_all();

  // For a rank that cannot make the calls that its peers expect. It returns when no call touches memory any more.
  void abandon(const std::string& reason);

  std::optional<Error> failure() const;

  // The first use is a call, which all ranks must make.
  const Windows& windows();

 private:
  template <typename Work>
  void attempt(const Work& work);
  void throw_if_failed() const;
  void serve();

  const std::unique_ptr<Group> group_;
  const Caller caller_;
  const int device_;
  const std::string name_;
  const size_t buffer_bytes_;
  const runtime::Handle handle_ = runtime::new_handle();
  const std::shared_ptr<runtime::Sequence> sequence_;

  std::mutex engine_mutex_;
  const std::unique_ptr<Engine> engine_;

  std::mutex windows_mutex_;
  std::shared_ptr<const Windows> windows_;

  std::mutex mutex_;  // guards the rest
  std::condition_variable has_work_, has_progressed_;
  std::deque<Call> started_;
  Number last_started_ = 0;
  std::atomic<Number> last_finished_ = 0;
  std::atomic<bool> has_failed_ = false;
  bool is_closing_ = false;
  std::thread thread_;
};

// The communicators of this process.
runtime::Handle add_communicator(std::shared_ptr<Communicator> communicator);
std::shared_ptr<Communicator> communicator_at(runtime::Handle handle);
std::shared_ptr<Communicator> remove_communicator(runtime::Handle handle);
// By the name that HcclGetCommName gives, which all its ranks share. Null if the device has none of that name.
std::shared_ptr<Communicator> find_communicator(std::string_view name, int device);

}  // namespace uncanny::collectives
