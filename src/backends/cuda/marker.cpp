#include "backends/cuda/marker.h"

#include <mutex>

namespace uncanny::cuda {

using Clock = std::chrono::steady_clock;

struct Marker::Epoch {
  OwnEvent event;
  Clock::time_point time;
};

namespace {

// CUDA gives intervals as floats of milliseconds, which within this time are good to a quarter of a microsecond.
constexpr std::chrono::seconds kEpochLength(4);

OwnEvent record_event(cudaStream_t stream, bool timed) {
  OwnEvent event;
  check(cudaEventCreateWithFlags(event.receive(), timed ? cudaEventDefault : cudaEventDisableTiming),
        "create an event");
  check(cudaEventRecord(event, stream), "record an event");
  return event;
}

Clock::time_point time_of(cudaEvent_t event, const Marker::Epoch& epoch) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, epoch.event, event), "time an event");
  return epoch.time + duration_cast<Clock::duration>(std::chrono::duration<double, std::milli>(milliseconds));
}

// Each epoch is timed from the last, so that the interval between two markers is the GPU's own.
std::shared_ptr<const Marker::Epoch> current_epoch() {
  struct State {
    std::mutex mutex;
    OwnStream idle = make_stream();
    std::shared_ptr<const Marker::Epoch> epoch;
    Clock::time_point ends;
  };
  static auto* state = new State;
  const std::scoped_lock lock(state->mutex);
  if (state->epoch && Clock::now() < state->ends) return state->epoch;
  OwnEvent event = record_event(state->idle, /*timed=*/true);
  check(cudaEventSynchronize(event), "wait for an event");
  const Clock::time_point time = state->epoch ? time_of(event, *state->epoch) : Clock::now();
  state->ends = Clock::now() + kEpochLength;
  return state->epoch = std::make_shared<Marker::Epoch>(std::move(event), time);
}

}  // namespace

Marker::Marker(cudaStream_t stream, bool timed)
    : epoch_(timed ? current_epoch() : nullptr), event_(record_event(stream, timed)) {}

bool Marker::has_happened() const {
  const cudaError_t status = cudaEventQuery(event_);
  if (status != cudaErrorNotReady) check(status, "reach an event");
  return status == cudaSuccess;
}

void Marker::wait() const { check(cudaEventSynchronize(event_), "reach an event"); }

Clock::time_point Marker::time() const { return time_of(event_, *epoch_); }

}  // namespace uncanny::cuda
