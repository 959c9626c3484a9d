// The names of pipes, of ordered pairs of pipes, and of the ids that tell one pair's flags apart.
#pragma once

#include "ascendc/isa/sync.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// clang-format off
#define UNCANNY_HARD_EVENTS(X) \
  X(MTE2, MTE1) X(MTE1, MTE2) X(MTE1, M) X(M, MTE1) X(MTE2, V) X(V, MTE2) X(MTE3, V) X(V, MTE3) X(M, V) X(V, M) \
  X(V, V) X(MTE3, MTE1) X(MTE1, MTE3) X(MTE1, V) X(MTE2, M) X(M, MTE2) X(V, MTE1) X(M, FIX) X(FIX, M) \
  X(MTE3, MTE2) X(MTE2, MTE3) X(S, V) X(V, S) X(S, MTE2) X(MTE2, S) X(S, MTE3) X(MTE3, S) X(MTE2, FIX) \
  X(FIX, MTE2) X(FIX, S) X(M, S) X(FIX, MTE3) X(MTE1, FIX) X(FIX, MTE1) X(FIX, FIX)
// clang-format on

namespace AscendC {

using TEventID = int8_t;

#define UNCANNY_EVENT_NAME(from, to) from##_##to,
enum class HardEvent : uint8_t { UNCANNY_HARD_EVENTS(UNCANNY_EVENT_NAME) MAX };
#undef UNCANNY_EVENT_NAME

}  // namespace AscendC

namespace uncanny::frame {

constexpr isa::Pipe pipe_of(pipe_t pipe) {
  if (pipe == PIPE_FIX) return isa::Pipe::fix;
  return pipe == PIPE_ALL ? isa::Pipe::all : static_cast<isa::Pipe>(pipe);
}

#define UNCANNY_EVENT_PIPES(from, to) {pipe_of(PIPE_##from), pipe_of(PIPE_##to)},
inline constexpr isa::Pipe kEventPipes[][2] = {UNCANNY_HARD_EVENTS(UNCANNY_EVENT_PIPES)};
#undef UNCANNY_EVENT_PIPES

constexpr isa::Flag flag_of(AscendC::HardEvent event, int32_t id = 0) {
  return {kEventPipes[static_cast<int>(event)][0], kEventPipes[static_cast<int>(event)][1], id};
}

}  // namespace uncanny::frame

#undef UNCANNY_HARD_EVENTS
