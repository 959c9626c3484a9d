#include "acl/acl.h"
#include "api/acl/timeout.h"
#include "api/status.h"
#include "runtime/callbacks.h"
#include "runtime/context.h"

using namespace uncanny;
using api::guarded;
using api::not_null;
using runtime::find_stream;

namespace {

void create_stream(aclrtStream* stream, uint32_t priority, uint32_t flags) {
  // These only tune the device's queues.
  constexpr uint32_t kHints = ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC | ACL_STREAM_HUGE;
  not_null(stream, "stream");
  require(priority <= 7, Status::rt_invalid_parameter, "the priority is {}, not in 0 to 7", priority);
  require((flags & ~kHints) == 0, Status::rt_unsupported, "stream flags {:#x} are not implemented", flags & ~kHints);
  *stream = runtime::create_stream();
}

}  // namespace

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded([&] { create_stream(stream, 0, 0); });
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag) {
  return guarded([&] { create_stream(stream, priority, flag); });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guarded([&] { runtime::destroy_stream(stream, runtime::Stream::Pending::finish); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return guarded([&] { runtime::destroy_stream(stream, runtime::Stream::Pending::drop); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded([&] { find_stream(stream)->synchronize(); });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return guarded([&] { find_stream(stream)->synchronize(api::deadline_after(timeout)); });
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
  return guarded([&] {
    const auto found = find_stream(stream);
    found->refuse_if_captured("a query");
    const bool done = found->is_idle();
    *not_null(status, "status") = done ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
  });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return guarded([&] { *not_null(streamId, "streamId") = find_stream(stream)->id(); });
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
  return guarded([&] {
    require(mode <= ACL_STOP_ON_FAILURE, Status::rt_invalid_parameter, "there is no failure mode {}", mode);
    runtime::set_stop_on_failure(*find_stream(stream), mode == ACL_STOP_ON_FAILURE);
  });
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc func, void* args) {
  return guarded([&] {
    find_stream(stream)->enqueue([func = not_null(func, "func"), args] {
      runtime::drain_current_queue();
      runtime::tell(&runtime::Observer::calls_host);
      func(args);
    });
  });
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded([&] { runtime::subscribe(threadId, *find_stream(stream)); });
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return guarded([&] { runtime::unsubscribe(threadId, *find_stream(stream)); });
}

aclError aclrtLaunchCallback(aclrtCallback fn, void* userData, aclrtCallbackBlockType blockType, aclrtStream stream) {
  return guarded([&] {
    const auto callback = [fn = not_null(fn, "fn"), userData] { fn(userData); };
    runtime::enqueue_callback(*find_stream(stream), callback, blockType == ACL_CALLBACK_BLOCK);
  });
}

aclError aclrtProcessReport(int32_t timeout) {
  return guarded([&] { runtime::process_callback(api::deadline_after(timeout)); });
}
