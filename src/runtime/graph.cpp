#include "runtime/graph.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "runtime/memory.h"
#include "runtime/stream.h"

namespace uncanny::runtime {

Graph::~Graph() {
  for (const Lane& lane : lanes_) {
    if (lane.stream) lane.stream->close(Stream::Pending::drop);
  }
}

size_t Graph::add_lane() {
  lanes_.emplace_back();
  return lanes_.size() - 1;
}

size_t Graph::close_segment(size_t lane) {
  lanes_[lane].is_open = false;
  return lanes_[lane].last_segment;
}

void Graph::open_segment(size_t lane, size_t awaited) {
  const size_t begin = lanes_[lane].tasks.size();
  segments_.push_back({lane, begin, begin, lanes_[lane].last_segment, awaited});
  lanes_[lane].last_segment = segments_.size() - 1;
  lanes_[lane].is_open = true;
}

bool Graph::is_joined() const {
  std::vector<bool> reached(segments_.size());
  for (size_t index = segments_.size(); index-- > 0;) {
    const Segment& segment = segments_[index];
    if (segment.lane != 0 && !reached[index]) {
      if (segment.begin != segment.end) return false;
      continue;
    }
    for (const size_t earlier : {segment.previous, segment.awaited}) {
      if (earlier != kNone) reached[earlier] = true;
    }
  }
  return true;
}

void Graph::run(Handle stream) {
  const std::scoped_lock lock(running_);
  if (may_block_ && lanes_.size() > 1) return run_side_by_side();
  if (Queue* queue = current_queue(); queue != nullptr && !may_block_) return run_on(*queue, kept_[stream]);
  run_in_order();
}

void Graph::run_in_order() {
  for (const Segment& segment : segments_) run(segment);
}

// The first run is not recorded: libraries set themselves up in it, and a graph that is run once is not worth it.
void Graph::run_on(Queue& queue, Kept& kept) {
  const uint64_t epoch = allocation_epoch();
  if (++kept.runs == 2) kept.recording = queue.record([&] { run_in_order(); });
  if (!kept.recording) return run_in_order();
  if (kept.checked_epoch != epoch) {
    for (Lane& lane : lanes_) std::ranges::for_each(lane.tasks, check_accesses);
    kept.checked_epoch = epoch;
  }
  kept.recording->replay();
}

void Graph::run(const Segment& segment) {
  auto task = lanes_[segment.lane].tasks.begin() + static_cast<ptrdiff_t>(segment.begin);
  for (size_t left = segment.end - segment.begin; left > 0; --left) check_and_run(*task++);
}

// A kernel of one lane may poll for the work of another, so each lane needs a stream.
void Graph::run_side_by_side() {
  drain_current_queue();
  for (Lane& lane : lanes_) {
    if (!lane.stream) lane.stream = std::make_shared<Stream>(device_, nullptr);
  }
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto await_and_run = [&](const Segment& segment) {
    if (segment.awaited != kNone) {
      const Segment& awaited = segments_[segment.awaited];
      lanes_[awaited.lane].stream->wait(awaited.ticket);
    }
    if (!has_failed) run(segment);
    drain_current_queue();
  };
  attempt([&] {
    for (Segment& segment : segments_) {
      segment.ticket = lanes_[segment.lane].stream->enqueue([&] { attempt([&] { await_and_run(segment); }); });
    }
  });
  for (const Lane& lane : lanes_) attempt([&] { lane.stream->synchronize(); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace uncanny::runtime
