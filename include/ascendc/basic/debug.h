// Printing, dumping and asserting in a kernel. -DASCENDC_DUMP=0 turns the output off.
#pragma once

#include <type_traits>

#include "ascendc/basic/system.h"
#include "ascendc/frame/global_tensor.h"
#include "ascendc/isa/debug.h"

namespace uncanny::basic {

#if defined(ASCENDC_DUMP) && ASCENDC_DUMP == 0
constexpr bool kDumps = false;
#else
constexpr bool kDumps = true;
#endif

template <typename T>
UNCANNY_INLINE isa::PrintArgument print_argument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return {isa::Type::other, reinterpret_cast<uintptr_t>(value)};
  } else if constexpr (std::is_enum_v<T>) {
    return print_argument(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (isa::type_of<T> != isa::Type::other) {
    return {isa::type_of<T>, isa::scalar_bits(value)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return print_argument(static_cast<double>(value));
  } else if constexpr (std::is_unsigned_v<T>) {
    return print_argument(static_cast<uint64_t>(value));
  } else {
    return print_argument(static_cast<int64_t>(value));
  }
}

template <typename... Args>
[[noreturn]] UNCANNY_INLINE void assert_failed(const char* file, int line, const char* condition,
                                               const char* format = "", Args... args) {
  const isa::PrintArgument arguments[] = {print_argument(args)..., {}};
  uncanny_core_assert_failed(file, line, condition, format, arguments, sizeof...(args));
}

template <typename T>
UNCANNY_INLINE void dump(const AscendC::LocalTensor<T>& tensor, isa::Dump request) {
  request.memory = tensor.memory();
  request.address = tensor.operand().offset;
  uncanny_core_dump(&request);
}

template <typename T>
UNCANNY_INLINE void dump(const AscendC::GlobalTensor<T>& tensor, isa::Dump request) {
  request.memory = isa::Memory::global;
  request.address = reinterpret_cast<uintptr_t>(tensor.address_);
  uncanny_core_dump(&request);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename... Args>
UNCANNY_INLINE void printf(const char* format, Args... args) {
  const uncanny::isa::PrintArgument arguments[] = {uncanny::basic::print_argument(args)..., {}};
  uncanny_core_print(format, arguments, sizeof...(args), uncanny::basic::kDumps);
}

template <typename... Args>
UNCANNY_INLINE void PRINTF(const char* format, Args... args) {
  printf<Args...>(format, args...);
}

template <template <typename> class Tensor, typename T>
UNCANNY_INLINE void DumpTensor(const Tensor<T>& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {}) {
  if (!uncanny::basic::kDumps) return;
  uncanny::basic::dump(tensor, {uncanny::isa::type_of<T>, {}, 0, count, label, shape.shapeDim, shape.shape});
}

template <template <typename> class Tensor, typename T>
UNCANNY_INLINE void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t label, uint32_t offset, uint32_t count) {
  DumpTensor(tensor[offset], label, count);
}

UNCANNY_INLINE void PrintTimeStamp([[maybe_unused]] uint32_t label) {
#ifdef ASCENDC_TIME_STAMP_ON
  PRINTF("descId is %u, rsv is 0, timeStamp is %d.\n", label, uncanny_core_system_cycle());
#endif
}

// Marks for a profiler, which change no result.
UNCANNY_INLINE void MetricsProfStart() {}
UNCANNY_INLINE void MetricsProfStop() {}

// Tells the device's checker of a range that the kernel may use. Here every allocation is already known.
template <typename T>
UNCANNY_INLINE void OOMCheckAddrRange(__gm__ T* /*address*/, uint64_t /*bytes*/) {}

[[noreturn]] UNCANNY_INLINE void Trap() { uncanny_core_fault(uncanny::isa::Fault::trap, "the kernel called Trap"); }

}  // namespace AscendC

#define ascendc_assert(condition, ...) \
  ((condition) ? static_cast<void>(0) : uncanny::basic::assert_failed(__FILE__, __LINE__, #condition, ##__VA_ARGS__))

#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif

#define TRACE_START(point)
#define TRACE_STOP(point)

enum KernelLogLevel : uint8_t { KERNEL_DEBUG, KERNEL_INFO, KERNEL_WARN, KERNEL_ERROR };

// These act on the CPU-debug route alone, as they do in CANN.
#ifdef ASCENDC_CPU_DEBUG
#define ASSERT(condition) ascendc_assert(condition)
#define KERNEL_LOG(level, ...) (AscendC::PRINTF(__VA_ARGS__), AscendC::PRINTF("\n"))
#define ASCENDC_ASSERT(condition, ...)                               \
  do {                                                               \
    if (!(condition)) {                                              \
      __VA_ARGS__;                                                   \
      uncanny::basic::assert_failed(__FILE__, __LINE__, #condition); \
    }                                                                \
  } while (false)
#else
#define ASSERT(...)
#define KERNEL_LOG(...)
#define ASCENDC_ASSERT(...)
#endif

#define ASCENDC_REPORT_NOT_SUPPORT(condition, name) \
  ASCENDC_ASSERT(condition, KERNEL_LOG(KERNEL_ERROR, "%s is not supported", name))
