// How the scalar thread hands instructions to the workers. As on the device it runs ahead of them, and waits only when
// it needs their results. They do one job at a time, in order.
//
// Jobs pass through a ring of slots, each with a hardware barrier. The workers wait there, for each other and for the
// scalar thread, which arrives once it has filled the slot.
#pragma once

#include <new>
#include <utility>

#include "gpucore/machine.h"

// Merging such calls would move the work on their arguments into the usual path.
#define UNCANNY_SELDOM __attribute__((cold, nomerge))

namespace uncanny::gpucore {

inline constexpr uint32_t kSlots = 8;
inline constexpr uint32_t kWorkersBarrier = kSlots;
inline constexpr uint32_t kSlotThreads = kWorkers + kWarpThreads;

// Other jobs are numbered from kFirstJob.
inline constexpr uint32_t kIdleJob = 0;
inline constexpr uint32_t kLastJob = 1;
inline constexpr uint32_t kFirstJob = 2;
// With this bit, loads that are under way end first.
inline constexpr uint32_t kAfterLoads = 1U << 31;

struct alignas(16) Slot {
  uint32_t job;
  uint32_t turn;
  alignas(16) uint8_t fields[176];
};

// Of a reduction; more would have to overlap, or be shorter than two blocks.
inline constexpr uint32_t kMostPartials = kUbBytes / (2 * isa::kBlockBytes);

// In shared memory.
struct Mailbox {
  Slot slots[kSlots];
  alignas(16) float partials[kMostPartials];
  uint8_t partial_lanes[kMostPartials];
  uint64_t results[6];  // by isa::Result
  Launch launch;
  uint64_t deadline;
  Window last_window;  // that scalar code has touched
  uint32_t begun;      // the workers' turn
};

// The scalar thread's own, in registers. It starts as zeros.
struct Issuer {
  uint32_t turn;
  uint32_t begun;  // as last seen
  bool is_ahead;
  uint32_t loads_begin, loads_end;  // what loads that are under way write in UB; the end is 0 if there are none
  uint32_t ticks;
};

}  // namespace uncanny::gpucore

extern "C" uncanny::gpucore::Mailbox uncanny_gpu_mailbox;
extern "C" uncanny::gpucore::Issuer uncanny_gpu_issuer;

namespace uncanny::gpucore {

UNCANNY_INLINE Mailbox& mailbox() { return uncanny_gpu_mailbox; }
UNCANNY_INLINE uint8_t* ub(uint32_t offset) { return uncanny_gpu_ub + offset; }
UNCANNY_INLINE uint64_t& result(isa::Result which) { return mailbox().results[static_cast<uint8_t>(which)]; }
UNCANNY_INLINE uint32_t worker() { return uncanny_gpu_thread(); }
UNCANNY_INLINE void sync_workers() { uncanny_gpu_arrive_and_wait(kWorkersBarrier, kWorkers); }

// What is not inlined cannot see the Issuer. These two return the workers' turn, and the next one.
UNCANNY_SELDOM uint32_t await_slot(uint32_t turn);
uint32_t await_workers(uint32_t turn, bool loads);

template <typename Fields>
UNCANNY_INLINE Fields* open_slot(uint32_t job) {
  static_assert(sizeof(Fields) <= sizeof(Slot::fields));
  Issuer& issuer = uncanny_gpu_issuer;
  const uint32_t turn = issuer.turn;
  if (turn - issuer.begun >= kSlots) issuer.begun = await_slot(turn);
  Slot& slot = mailbox().slots[turn % kSlots];
  slot.job = job;
  slot.turn = turn;
  return reinterpret_cast<Fields*>(slot.fields);
}

UNCANNY_INLINE void close_slot() {
  Issuer& issuer = uncanny_gpu_issuer;
  uncanny_gpu_arrive(issuer.turn++ % kSlots, kSlotThreads);
  issuer.is_ahead = true;
}

template <typename Fields>
UNCANNY_INLINE void fill_slot(uint32_t job, const Fields& fields) {
  new (open_slot<Fields>(job)) Fields(fields);
  close_slot();
}

UNCANNY_INLINE uint32_t after_loads(uint32_t job) {
  return std::exchange(uncanny_gpu_issuer.loads_end, 0) != 0 ? job | kAfterLoads : job;
}

// `body` takes the fields and the key, and then the key's piece if it has a parameter for that.
template <auto body, typename Fields>
UNCANNY_INLINE uint32_t job_of(uint32_t key) {
  constexpr bool needs_piece = requires(const Fields& fields, Piece piece) { body(fields, 0U, piece); };
  const Job job = [](const void* fields, uint32_t known_key, [[maybe_unused]] Piece piece) {
    const auto& given = *static_cast<const Fields*>(__builtin_assume_aligned(fields, alignof(Slot)));
    if constexpr (needs_piece) {
      body(given, known_key, piece);
    } else {
      body(given, known_key);
    }
  };
  return uncanny_gpu_job(job, key, needs_piece);
}

template <auto body, typename Fields>
UNCANNY_INLINE void post(const Fields& fields, uint32_t key = 0) {
  fill_slot(after_loads(job_of<body, Fields>(key)), fields);
}

// For a job that begins copies into this part of UB. Several may be under way at once.
template <auto body, typename Fields>
UNCANNY_INLINE void post_load(const Fields& fields, uint32_t begin, uint32_t end) {
  Issuer& issuer = uncanny_gpu_issuer;
  const bool collides = begin < issuer.loads_end && issuer.loads_begin < end;
  const bool is_alone = collides || issuer.loads_end == 0;
  issuer.loads_begin = is_alone || begin < issuer.loads_begin ? begin : issuer.loads_begin;
  issuer.loads_end = is_alone || end > issuer.loads_end ? end : issuer.loads_end;
  fill_slot(job_of<body, Fields>(0) | (collides ? kAfterLoads : 0), fields);
}

// Waits for every instruction so far.
UNCANNY_INLINE void settle() {
  Issuer& issuer = uncanny_gpu_issuer;
  if (!issuer.is_ahead) return;
  issuer.turn = await_workers(issuer.turn, issuer.loads_end != 0);
  issuer.begun = issuer.turn - 1;
  issuer.is_ahead = false;
  issuer.loads_end = 0;
}

// Ends the block, from anywhere in the scalar thread.
[[noreturn]] UNCANNY_SELDOM void stop();

}  // namespace uncanny::gpucore
