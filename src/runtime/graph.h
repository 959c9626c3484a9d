#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/handle_table.h"
#include "runtime/task.h"

namespace uncanny::runtime {

class Stream;

// Tasks that were captured, and can be run again and again. There is a lane for each stream that took part, made of
// segments, each of which may wait for an earlier one of another lane. Building it is not thread-safe.
class Graph {
 public:
  static constexpr const char* kKind = "model";
  static constexpr size_t kNone = SIZE_MAX;

  explicit Graph(int device) : device_(device) {}
  ~Graph();

  int device() const { return device_; }
  size_t add_lane();

  template <typename Callable, typename... Args>
  void emplace(size_t lane, bool may_block, Args&&... args) {
    if (!lanes_[lane].is_open) open_segment(lane, kNone);
    lanes_[lane].tasks.emplace_back(std::in_place_type<Callable>, std::forward<Args>(args)...);
    ++segments_[lanes_[lane].last_segment].end;
    may_block_ |= may_block;
  }

  // The lane's later tasks go into a new segment. Gives the one that they follow, if any.
  size_t close_segment(size_t lane);
  void open_segment(size_t lane, size_t awaited);

  // Whether the end of the first lane waits for every task.
  bool is_joined() const;

  // Whether a task may wait for something outside the graph.
  bool may_block() const { return may_block_; }

  // Runs of one graph take turns. A run ends at its first failure, and throws it. It is a task of the stream.
  void run(Handle stream);

 private:
  struct Lane {
    std::deque<Task> tasks;
    size_t last_segment = kNone;
    bool is_open = false;
    std::shared_ptr<Stream> stream;
  };
  struct Segment {
    size_t lane, begin, end;
    size_t previous, awaited;
    uint64_t ticket = 0;  // in the lane's stream, during a run
  };
  // The whole graph as one piece of work for an accelerator's queue.
  struct Kept {
    uint64_t runs = 0;
    uint64_t checked_epoch = 0;
    std::unique_ptr<Recording> recording;
  };

  void run(const Segment& segment);
  void run_in_order();
  void run_on(Queue& queue, Kept& kept);
  void run_side_by_side();

  const int device_;
  std::deque<Lane> lanes_;
  std::vector<Segment> segments_;
  bool may_block_ = false;
  std::mutex running_;
  std::map<Handle, Kept> kept_;  // by stream, since work refers to its queue's scratch memory
};

}  // namespace uncanny::runtime
