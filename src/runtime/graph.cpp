#include "runtime/graph.h"

#include <atomic>
#include <exception>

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

void Graph::run() {
  const std::scoped_lock lock(running_);
  if (may_block_ && lanes_.size() > 1) return run_side_by_side();
  for (const Segment& segment : segments_) run(segment);
}

void Graph::run(const Segment& segment) {
  auto task = lanes_[segment.lane].tasks.begin() + static_cast<ptrdiff_t>(segment.begin);
  for (size_t left = segment.end - segment.begin; left > 0; --left) check_and_run(*task++);
}

// A kernel of one lane may poll for the work of another, so each lane needs a stream.
void Graph::run_side_by_side() {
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
  };
  attempt([&] {
    for (Segment& segment : segments_) {
      segment.ticket = lanes_[segment.lane].stream->enqueue([&] { attempt([&] { await_and_run(segment); }); });
    }
  });
  for (const Lane& lane : lanes_) lane.stream->synchronize();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace uncanny::runtime
