// Diverts the tasks of streams into a graph.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/graph.h"
#include "runtime/handle_table.h"

namespace uncanny::runtime {

// Whose synchronous copies and fills a capture forbids: every thread's, those of the one that began it, or none.
enum class CaptureMode { global, thread_local_only, relaxed };

// A capture's mutex is taken after a stream's, never before.
class Capture : public std::enable_shared_from_this<Capture> {
 public:
  // What an event holds when it was recorded in a capture.
  struct Mark {
    std::shared_ptr<Capture> capture;  // null if there is none
    size_t segment = Graph::kNone;
  };

  Capture(const Stream& origin, CaptureMode mode);

  static void begin(Stream& origin, CaptureMode mode);
  // Frees the streams even if it throws, unless the stream or the thread is the wrong one.
  std::shared_ptr<Graph> end(const Stream& stream);
  // For a stream that is being destroyed.
  void abandon(const Stream& stream);

  // The handle that the graph will have.
  Handle handle() const { return handle_; }
  bool has_ended() const { return has_ended_; }
  bool is_spoiled() const;

  template <typename Callable, typename... Args>
  void emplace(const Stream& stream, bool may_block, Args&&... args) {
    const std::scoped_lock lock(mutex_);
    const size_t lane = lane_of(stream);
    graph_->emplace<Callable>(lane, may_block, std::forward<Args>(args)...);
  }
  Mark mark(const Stream& stream);
  // Draws the stream into the capture, if it is in none.
  void await(Stream& stream, size_t segment);

  // Spoils the capture, and throws.
  [[noreturn]] void refuse(Status status, const std::string& reason);

  // These throw if a capture that is under way forbids the call.
  static void check_synchronous_transfer();
  static void check_default_stream(Handle context);

  // Sets which captures restrain this thread, and gives the mode that it had.
  static CaptureMode exchange_thread_mode(CaptureMode mode);

 private:
  size_t lane_of(const Stream& stream);
  void check_usable() const;
  std::shared_ptr<Graph> finish();

  const Handle handle_ = new_handle();
  const Handle origin_;
  const Handle context_;
  const CaptureMode mode_;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> has_ended_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<Graph> graph_;
  std::vector<Handle> streams_;  // by lane
  std::string spoiled_by_;
};

}  // namespace uncanny::runtime
