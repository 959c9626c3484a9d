#pragma once

#include <cstdint>

namespace uncanny {

// Kernels and operators round to nearest and keep subnormal numbers, whatever the host program has set for itself.
class DefaultFloatMode {
 public:
  DefaultFloatMode() { write(saved_, kDefault); }
  ~DefaultFloatMode() { write(kDefault, saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kDefault = 0x1f80;
  static void write(uint64_t from, uint64_t to) {
    if (from != to) __builtin_ia32_ldmxcsr(to);
  }
  const uint64_t saved_ = __builtin_ia32_stmxcsr() & ~0x3fU;
#else
  static constexpr uint64_t kDefault = 0;
  static void write(uint64_t from, uint64_t to) {
    if (from != to) __builtin_arm_wsr64("fpcr", to);
  }
  const uint64_t saved_ = __builtin_arm_rsr64("fpcr");
#endif
};

}  // namespace uncanny
