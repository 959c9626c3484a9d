// The kinds of fault, and how a checked process hands its findings to `uncanny check`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace uncanny::check {

// Names a file, to which each process appends lines of JSON.
inline constexpr char kLogVariable[] = "UNCANNY_CHECK_LOG";

enum class Kind : uint8_t {
  pipe_race,
  core_race,
  stale_cache,
  lost_write,
  bounds,
  alignment,
  part_block,
  use_after_free,
  uninitialised,
  unpaired_flag,
  queue,
  unset_size,
  atomic_left_on,
  deadlock,
  device_fault,
  stream_race,
  pending_memory,
  wrong_context,
  refused_call,
  leak,
};

struct KindText {
  const char* name;
  const char* summary;
};

inline constexpr std::array<KindText, 20> kKinds = {{
    {"pipe-race", "Two instructions of one core touch the same bytes, and no flag or barrier orders them."},
    {"core-race", "Two cores touch the same global memory, and nothing orders them."},
    {"stale-cache", "A read misses a write, because the scalar cache is not coherent."},
    {"lost-write", "A scalar cache writes a whole line back over another write."},
    {"bounds", "An access runs past its tensor, buffer, allocation or memory."},
    {"alignment", "An operand is not aligned as its instruction requires."},
    {"part-block", "A copy drops a last part of 32 bytes."},
    {"use-after-free", "A tensor or handle is used after it was given back."},
    {"uninitialised", "Data that nothing wrote reach global memory or scalar code."},
    {"unpaired-flag", "A flag is set twice, or is left set when the kernel ends."},
    {"queue", "A queue is full, or no event id is left."},
    {"unset-size", "GetSize is asked of a tensor that was given no size."},
    {"atomic-left-on", "A kernel ends with an atomic mode on."},
    {"deadlock", "A pipe or core waits for what never comes."},
    {"device-fault", "The chip would stop the task."},
    {"stream-race", "Two streams touch the same memory, and no event or synchronisation orders them."},
    {"pending-memory", "The host frees, reads or writes memory while work on it is pending."},
    {"wrong-context", "Work goes to a stream, or uses memory, of another context or device."},
    {"refused-call", "The runtime refused a call."},
    {"leak", "A handle or allocation is never released."},
}};
static_assert(kKinds.size() == static_cast<size_t>(Kind::leak) + 1);

}  // namespace uncanny::check
