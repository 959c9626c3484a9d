// The GPU's own instructions. This file alone is compiled for it.
using u32 = unsigned;
using u64 = unsigned long long;

namespace {

constexpr u32 kWholeWarp = 0xffffffff;

u32 shared_address(void* pointer) { return static_cast<u32>((u64)(__attribute__((address_space(3))) void*)pointer); }

}  // namespace

extern "C" {

u32 uncanny_gpu_thread() { return __nvvm_read_ptx_sreg_tid_x(); }
u32 uncanny_gpu_block() { return __nvvm_read_ptx_sreg_ctaid_x(); }

void uncanny_gpu_arrive(u32 barrier, u32 threads) {
  asm volatile("barrier.arrive.aligned %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

void uncanny_gpu_arrive_and_wait(u32 barrier, u32 threads) {
  asm volatile("barrier.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

void uncanny_gpu_relax() {}

u32 uncanny_gpu_exchange(u32 value, u32 bits) { return __nvvm_shfl_sync_bfly_i32(kWholeWarp, value, bits, 31); }
u32 uncanny_gpu_ballot(bool vote) { return __nvvm_vote_ballot_sync(kWholeWarp, vote); }

void uncanny_gpu_begin_copy(void* to, u64 from, u32 bytes) {
  const u32 place = shared_address(to);
  if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from) : "memory");
  if (bytes == 8) asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(place), "l"(from) : "memory");
  if (bytes == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(place), "l"(from) : "memory");
}

void uncanny_gpu_await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

void uncanny_gpu_prefetch(u64 address, u32 bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}

u32 uncanny_gpu_compare_and_swap(u32* word, u32 expected, u32 desired) {
  u32 found = 0;
  asm volatile("atom.relaxed.gpu.cas.b32 %0, [%1], %2, %3;"
               : "=r"(found)
               : "l"(word), "r"(expected), "r"(desired)
               : "memory");
  return found;
}

void uncanny_gpu_fence() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

u64 uncanny_gpu_nanoseconds() {
  u64 time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

[[noreturn]] void uncanny_gpu_exit() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}
}
