#include "runtime/capture.h"

#include <algorithm>

#include "runtime/per_process.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

struct UnderWay {
  std::atomic<size_t> count = 0;
  std::mutex mutex;
  std::vector<std::shared_ptr<Capture>> captures;
};

template <typename Predicate>
std::shared_ptr<Capture> find_under_way(const Predicate& matches) {
  auto& all = per_process<UnderWay>();
  if (all.count.load(std::memory_order_relaxed) == 0) return nullptr;
  const std::scoped_lock lock(all.mutex);
  const auto found = std::ranges::find_if(all.captures, [&](const auto& capture) { return matches(*capture); });
  return found != all.captures.end() ? *found : nullptr;
}

thread_local CaptureMode thread_mode = CaptureMode::global;

}  // namespace

Capture::Capture(const Stream& origin, CaptureMode mode)
    : origin_(origin.handle()), context_(origin.context()), mode_(mode), graph_(new Graph(origin.device())) {
  lane_of(origin);
}

void Capture::begin(Stream& origin, CaptureMode mode) {
  require(!origin.is_default(), Status::rt_capture_implicit, "the default stream cannot be captured");
  const auto capture = std::make_shared<Capture>(origin, mode);
  require(origin.enter(capture), Status::rt_capture_stream_captured, "the stream is being captured already");
  auto& all = per_process<UnderWay>();
  const std::scoped_lock lock(all.mutex);
  all.captures.push_back(capture);
  ++all.count;
}

std::shared_ptr<Graph> Capture::finish() {
  auto& all = per_process<UnderWay>();
  const std::scoped_lock lock(all.mutex, mutex_);
  all.count -= std::erase(all.captures, shared_from_this());
  has_ended_ = true;
  return std::move(graph_);
}

std::shared_ptr<Graph> Capture::end(const Stream& stream) {
  require(stream.handle() == origin_, Status::rt_capture_unmatched, "the capture was begun on another stream");
  require(mode_ == CaptureMode::relaxed || thread_ == std::this_thread::get_id(), Status::rt_capture_forbidden_by_mode,
          "the capture was begun by another thread, and its mode is not relaxed");
  const std::shared_ptr<Graph> graph = finish();
  const std::scoped_lock lock(mutex_);
  require(graph != nullptr, Status::rt_capture_not_captured, "the capture has ended already");
  require(spoiled_by_.empty(), Status::rt_capture_spoiled, "the capture has failed: {}", spoiled_by_);
  require(graph->is_joined(), Status::rt_capture_unjoined,
          "another stream has captured tasks that this one does not wait for");
  return graph;
}

void Capture::abandon(const Stream& stream) {
  if (stream.handle() == origin_) finish();
}

bool Capture::is_spoiled() const {
  const std::scoped_lock lock(mutex_);
  return !spoiled_by_.empty();
}

void Capture::check_usable() const {
  require(!has_ended_, Status::rt_capture_event_captured, "it belongs to a capture that has ended");
  require(spoiled_by_.empty(), Status::rt_capture_spoiled, "the capture has failed: {}", spoiled_by_);
}

size_t Capture::lane_of(const Stream& stream) {
  check_usable();
  const auto found = std::ranges::find(streams_, stream.handle());
  if (found != streams_.end()) return found - streams_.begin();
  streams_.push_back(stream.handle());
  return graph_->add_lane();
}

Capture::Mark Capture::mark(const Stream& stream) {
  const std::scoped_lock lock(mutex_);
  const size_t lane = lane_of(stream);
  return {shared_from_this(), graph_->close_segment(lane)};
}

void Capture::await(Stream& stream, size_t segment) {
  require(!has_ended_, Status::rt_capture_event_captured, "the event was last recorded in a capture that has ended");
  if (stream.is_default()) refuse(Status::rt_capture_implicit, "the default stream cannot wait for a captured event");
  if (!stream.enter(shared_from_this()))
    refuse(Status::rt_capture_conflict, "the stream and the event are in different captures");
  const std::scoped_lock lock(mutex_);
  const size_t lane = lane_of(stream);
  graph_->open_segment(lane, segment);
}

void Capture::refuse(Status status, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (spoiled_by_.empty()) spoiled_by_ = reason;
  throw Error(status, reason);
}

void Capture::check_synchronous_transfer() {
  const auto forbidding = find_under_way([](const Capture& capture) {
    if (thread_mode == CaptureMode::relaxed || capture.mode_ == CaptureMode::relaxed) return false;
    return capture.thread_ == std::this_thread::get_id() ||
           (thread_mode == CaptureMode::global && capture.mode_ == CaptureMode::global);
  });
  if (forbidding)
    forbidding->refuse(Status::rt_capture_forbidden_by_mode,
                       "the mode of a capture forbids synchronous copies and fills");
}

void Capture::check_default_stream(Handle context) {
  const auto forbidding = find_under_way([&](const Capture& capture) { return capture.context_ == context; });
  if (forbidding) forbidding->refuse(Status::rt_capture_implicit, "the default stream cannot be used during a capture");
}

CaptureMode Capture::exchange_thread_mode(CaptureMode mode) { return std::exchange(thread_mode, mode); }

}  // namespace uncanny::runtime
