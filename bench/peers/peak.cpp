// The machine's limits: nothing but independent multiply-adds, or nothing but reads, in the CPU's widest vectors.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512F__
using Floats [[gnu::vector_size(64)]] = float;
#elif defined(__AVX__)
using Floats [[gnu::vector_size(32)]] = float;
#else
using Floats [[gnu::vector_size(16)]] = float;
#endif

constexpr int kChains = 12;
constexpr long kRounds = 4'000'000;

[[clang::min_vector_width(512)]] void spin() {
  volatile float given = 0.5F;
  const Floats factor = Floats{} + given;
  Floats chains[kChains];
  for (Floats& chain : chains) chain = Floats{} + given;
  for (long round = 0; round < kRounds; ++round) {
    for (Floats& chain : chains) chain = chain * factor + factor;
  }
  for (const Floats& chain : chains) given = __builtin_reduce_max(chain);
}

// Reads so many equal parts side by side, since a core may need several streams to keep the memory busy.
template <size_t streams>
[[clang::min_vector_width(512)]] void read_all(const Floats* first, size_t count) {
  Floats sums[streams] = {};
  const size_t part = count / streams;
  for (size_t i = 0; i < part; ++i) {
    for (size_t stream = 0; stream < streams; ++stream) sums[stream] += first[stream * part + i];
  }
  [[maybe_unused]] volatile float used;
  for (const Floats& sum : sums) used = __builtin_reduce_max(sum);
}

}  // namespace

// Returns the number of operations.
extern "C" double multiply_and_add(int threads) {
  std::vector<std::thread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(spin);
  spin();
  for (std::thread& other : others) other.join();
  return 2.0 * threads * kRounds * kChains * sizeof(Floats) / sizeof(float);
}

// In bytes a second.
extern "C" double best_reading_rate(int threads, size_t bytes) {
  auto* memory = static_cast<Floats*>(std::aligned_alloc(2 << 20, bytes));
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 0x3c, bytes);
  const size_t share = bytes / sizeof(Floats) / threads;
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    for (const auto read : {read_all<1>, read_all<2>, read_all<4>, read_all<8>}) {
      const auto start = std::chrono::steady_clock::now();
      std::vector<std::thread> others;
      for (int i = 1; i < threads; ++i) others.emplace_back(read, memory + i * share, share);
      read(memory, share);
      for (std::thread& other : others) other.join();
      best = std::max(best, bytes / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
  std::free(memory);
  return best;
}
