#include "runtime/event.h"

#include <chrono>

#include "acl/acl.h"
#include "api/acl/timeout.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::guarded;
using api::not_null;
using runtime::Event;
using runtime::find_stream;

namespace {

auto& events() { return runtime::per_process<runtime::HandleTable<Event>>(); }

void create_event(aclrtEvent* event, uint32_t flags, bool resettable) {
  constexpr uint32_t kKnown = ACL_EVENT_SYNC | ACL_EVENT_CAPTURE_STREAM_PROGRESS | ACL_EVENT_TIME_LINE;
  not_null(event, "event");
  require((flags & ~kKnown) == 0, Status::rt_unsupported, "event flags {:#x} are not implemented", flags & ~kKnown);
  runtime::current_context();
  const bool timed = (flags & ACL_EVENT_TIME_LINE) != 0;
  *event = events().add(std::make_shared<Event>(Event::Abilities{.timed = timed, .resettable = resettable}));
  runtime::tell(&runtime::Observer::creates, "an event", *event);
}

}  // namespace

aclError aclrtCreateEvent(aclrtEvent* event) {
  return guarded([&] { create_event(event, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE, /*resettable=*/true); });
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) {
  return guarded([&] { create_event(event, flag, /*resettable=*/true); });
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  return guarded([&] { create_event(event, flag, /*resettable=*/false); });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return guarded([&] {
    events().remove(event);
    runtime::tell(&runtime::Observer::destroys, event);
  });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return guarded([&] { events().at(event)->record(find_stream(stream)); });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return guarded([&] {
    find_stream(stream);
    events().at(event)->reset();
  });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return guarded([&] { events().at(event)->block(find_stream(stream)); });
}

aclError aclrtSetOpWaitTimeout(uint32_t timeout) {
  return guarded([&] { runtime::Event::limit_waits(std::chrono::seconds(timeout)); });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return guarded([&] { events().at(event)->synchronize({}); });
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout) {
  return guarded([&] { events().at(event)->synchronize(api::deadline_after(timeout)); });
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) {
  return guarded([&] {
    const bool done = events().at(event)->has_happened();
    *not_null(status, "status") = done ? ACL_EVENT_STATUS_COMPLETE : ACL_EVENT_STATUS_NOT_READY;
  });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return guarded([&] {
    const bool done = events().at(event)->has_happened();
    *not_null(status, "status") = done ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
  });
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  return guarded([&] {
    const bool done = events().at(event)->waits_have_ended();
    *not_null(status, "status") = done ? ACL_EVENT_WAIT_STATUS_COMPLETE : ACL_EVENT_WAIT_STATUS_NOT_READY;
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return guarded([&] {
    const auto elapsed = events().at(endEvent)->time() - events().at(startEvent)->time();
    *not_null(ms, "ms") = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}

aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t* timestamp) {
  return guarded([&] {
    const auto uptime = events().at(event)->time().time_since_epoch();
    *not_null(timestamp, "timestamp") = std::chrono::duration_cast<std::chrono::microseconds>(uptime).count();
  });
}
