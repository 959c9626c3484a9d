// What a kernel can ask about its core and its launch.
#pragma once

#include "ascendc/basic/constants.h"
#include "ascendc/isa/core.h"

namespace uncanny::basic {

template <int8_t first, int8_t last>
constexpr void require_saturation_bit() {
  static_assert(first == 48 && last == 48, "of the CTRL register, only bit 48 is modelled");
}

}  // namespace uncanny::basic

namespace AscendC {

inline constexpr int32_t MIX = 0;
inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;

// In a launch of N blocks with two vector cores to each, this spans 2N on the vector cores.
UNCANNY_INLINE int64_t GetBlockIdx() { return uncanny::isa::core().block_index; }
UNCANNY_INLINE int64_t GetBlockNum() { return uncanny::isa::core().block_count; }
UNCANNY_INLINE int64_t GetSubBlockIdx() { return uncanny::isa::core().sub_block_index; }
UNCANNY_INLINE int64_t GetSubBlockNum() { return uncanny::isa::core().sub_block_count; }
UNCANNY_INLINE int64_t GetTaskRatio() { return GetSubBlockNum(); }
UNCANNY_INLINE int64_t GetTaskRation() { return GetTaskRatio(); }

// Counts at the device's 50 MHz, in the host's time.
UNCANNY_INLINE UNCANNY_NOT_ON_310P int64_t GetSystemCycle() { return uncanny_core_system_cycle(); }
UNCANNY_INLINE void GetArchVersion(uint32_t& version) { version = uncanny::isa::kIs310P ? 0x200 : 0x220; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }

// An address in the host's code.
inline __attribute__((noinline)) int64_t GetProgramCounter() {
  return reinterpret_cast<intptr_t>(__builtin_return_address(0));
}

// While bit 48 is 0, results in half and bfloat16 saturate.
template <int8_t startBit, int8_t endBit>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void SetCtrlSpr(int64_t value) {
  using uncanny::isa::Saturation;
  uncanny::basic::require_saturation_bit<startBit, endBit>();
  uncanny_core_set_saturation((value & 1) == 0 ? Saturation::short_floats : Saturation::none);
}

template <int8_t startBit, int8_t endBit>
UNCANNY_INLINE UNCANNY_NOT_ON_310P int64_t GetCtrlSpr() {
  uncanny::basic::require_saturation_bit<startBit, endBit>();
  return uncanny::isa::core().saturation == uncanny::isa::Saturation::none ? 1 : 0;
}

template <int8_t startBit, int8_t endBit>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void ResetCtrlSpr() {
  uncanny::basic::require_saturation_bit<startBit, endBit>();
  uncanny_core_set_saturation(uncanny::isa::Saturation::none);
}

UNCANNY_INLINE void SetSysWorkspace(GM_ADDR workspace) { uncanny_core_set_workspace(workspace); }
UNCANNY_INLINE void SetSysWorkSpace(GM_ADDR workspace) { SetSysWorkspace(workspace); }
UNCANNY_INLINE void SetSysWorkspaceForce(GM_ADDR workspace) { SetSysWorkspace(workspace); }

}  // namespace AscendC

UNCANNY_INLINE GM_ADDR GetSysWorkSpacePtr() { return static_cast<uint8_t*>(uncanny::isa::registers().workspace); }

namespace AscendC {

using ::GetSysWorkSpacePtr;

// The user's part follows the system's. Once the system's is known, the argument may already be the user's part.
UNCANNY_INLINE GM_ADDR GetUserWorkspace(GM_ADDR workspace) {
  GM_ADDR system = GetSysWorkSpacePtr();
  return (system != nullptr ? system : workspace) + RESERVED_WORKSPACE;
}

}  // namespace AscendC

// The compiler driver builds each kind of core apart; any other compiler builds one body for both.
#if UNCANNY_310P || defined(__UNCANNY_CC__)
#if UNCANNY_310P
constexpr int32_t g_coreType = AscendC::MIX;
#elif defined(__DAV_C220_CUBE__)
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
#define UNCANNY_CORE_IS(comparison) constexpr(g_coreType comparison)
#else
#define g_coreType (uncanny::isa::core().is_cube ? AscendC::AIC : AscendC::AIV)
#define UNCANNY_CORE_IS(comparison) (g_coreType comparison)
#endif

#define ASCEND_IS_AIV UNCANNY_CORE_IS(== AscendC::AIV)
#define ASCEND_IS_AIC UNCANNY_CORE_IS(== AscendC::AIC)
#define ASCEND_IS_NOT_AIV UNCANNY_CORE_IS(!= AscendC::AIV)
#define ASCEND_IS_NOT_AIC UNCANNY_CORE_IS(!= AscendC::AIC)

namespace AscendC {

enum class EngineType : uint8_t { AIC = 1, AIV = 2 };

// Calls the function on one kind of core.
template <EngineType engine, auto function, typename... Arguments>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Async(Arguments... arguments) {
  if UNCANNY_CORE_IS (== static_cast<int32_t>(engine)) function(arguments...);
}

}  // namespace AscendC
