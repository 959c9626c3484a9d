#include "runtime/capture.h"

#include "acl/acl.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::guarded;
using api::not_null;
using runtime::Capture;
using runtime::find_stream;

namespace {

auto& graphs() { return runtime::per_process<runtime::HandleTable<runtime::Graph>>(); }

runtime::CaptureMode mode_of(aclmdlRICaptureMode mode) {
  require(mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED, Status::rt_invalid_parameter, "there is no capture mode {}",
          fmt::underlying(mode));
  return static_cast<runtime::CaptureMode>(mode);
}

}  // namespace

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
  return guarded([&] { Capture::begin(runtime::own_stream(stream), mode_of(mode)); });
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI) {
  return guarded([&] {
    not_null(modelRI, "modelRI");
    const auto found = find_stream(stream);
    const auto capture = found->capture();
    require(capture != nullptr, Status::rt_capture_not_captured, "the stream is not being captured");
    *modelRI = runtime::tell_created("a model", graphs().add(capture->end(*found), capture->handle()));
  });
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI) {
  return guarded([&] {
    const auto capture = find_stream(stream)->capture();
    require(status != nullptr || modelRI != nullptr, Status::invalid_parameter, "status and modelRI are both null");
    if (modelRI != nullptr) *modelRI = capture ? capture->handle() : nullptr;
    if (status == nullptr) return;
    *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (!capture) return;
    *status = capture->is_spoiled() ? ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED : ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
  });
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  return guarded([&] {
    *mode = static_cast<aclmdlRICaptureMode>(Capture::exchange_thread_mode(mode_of(*not_null(mode, "mode"))));
  });
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  return guarded([&] {
    const auto graph = graphs().at(modelRI);
    runtime::Stream& queue = runtime::own_stream(stream);
    require(graph->device() == queue.device(), Status::rt_wrong_context,
            "the model was captured on device {}, but the stream is of device {}", graph->device(), queue.device());
    queue.refuse_if_captured("running a model");
    const auto replay = [graph, handle = queue.handle()] { graph->run(handle); };
    graph->may_block() ? queue.enqueue(replay) : queue.run_or_enqueue(replay);
  });
}

aclError aclmdlRIDestroy(aclmdlRI modelRI) {
  return guarded([&] {
    graphs().remove(modelRI);
    runtime::tell(&runtime::Observer::destroys, modelRI);
  });
}
