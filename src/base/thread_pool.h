#pragma once

#include <atomic>
#include <cstdint>

namespace uncanny {

// Tells the CPU that this thread is spinning.
inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// Workers that help whichever thread offers them a job. The offering thread works too, and never waits for a worker
// to arrive, so a job must be one that any subset of threads can finish.
class [[gnu::visibility("default")]] ThreadPool {
 public:
  static constexpr uint32_t kMaxThreads = 256;

  class Job {
   public:
    // `worker` counts from 1.
    virtual void help(uint32_t worker) noexcept = 0;

   protected:
    ~Job() = default;
  };

  // With as many threads as UNCANNY_THREADS says, or as the process has CPUs. It must never be destroyed.
  ThreadPool();

  // The offering thread included.
  uint32_t threads() const { return threads_; }

  // False if the workers have another job.
  bool offer(Job& job);

  // Ends a successful offer. Returns once no worker is inside the job.
  void withdraw();

 private:
  void work(uint32_t worker);

  // From the low bits up: the workers inside the job, whether more may enter, and the job's serial number.
  static constexpr uint32_t kInside = 0x3ff;
  static constexpr uint32_t kOpen = 0x400;
  static constexpr uint32_t kSerial = 0x800;

  const uint32_t threads_;
  std::atomic<bool> owned_ = false;
  alignas(64) std::atomic<uint32_t> state_ = 0;
  Job* job_ = nullptr;
};

}  // namespace uncanny
