// Does nothing but independent multiply-adds, in the CPU's widest vectors.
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

}  // namespace

// Returns the number of operations.
extern "C" double multiply_and_add(int threads) {
  std::vector<std::thread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(spin);
  spin();
  for (std::thread& other : others) other.join();
  return 2.0 * threads * kRounds * kChains * sizeof(Floats) / sizeof(float);
}
