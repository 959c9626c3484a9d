// Maps over consecutive lanes, and the runs of them that the pass makes into one job.
#pragma once

#include <algorithm>

#include "gpucore/machine.h"
#include "simd/gpu_piece.h"

namespace uncanny::gpucore {

// What a piece's key says.
struct Operation {
  UNCANNY_INLINE explicit Operation(uint32_t key) {
    const isa::Opcode code{static_cast<uint16_t>(key), 0};
    const bool is_formula = key >= isa::Opcode::kCount;
    dst_bits = isa::bits_of(code.dst());
    src_bits = isa::bits_of(code.src());
    sources = is_formula ? isa::sources_of(simd::function_of_key(key)) : isa::sources_of(code.op());
    reads_dst = !is_formula && isa::reads_dst(code.op());
    counts_lanes = !is_formula && code.op() == isa::Op::iota;
  }

  UNCANNY_INLINE uint32_t width() const { return 8 * isa::kRepeatBytes / std::max(dst_bits, src_bits); }

  uint32_t dst_bits, src_bits, sources;
  bool reads_dst, counts_lanes;
};

// A run's piece takes UB as `dst`, this as `a`, and a quad's number as `scalar`.
struct Run {
  static constexpr uint32_t kFirstKey = 1U << 24;
  static constexpr uint32_t kMostOperands = 15;
  static constexpr uint32_t kMostSteps = 14;

  uint32_t count;  // of whole quads' lanes
  uint32_t offsets[kMostOperands];
  uint64_t scalars[kMostSteps];
};

}  // namespace uncanny::gpucore

extern "C" {

// Checks and posts one map. The pass inlines it only once it has found the runs.
void uncanny_gpu_map(uint32_t key, uint32_t dst, uint32_t a, uint32_t b, uint64_t scalar, uint32_t count,
                     uint32_t site);

// The pass fills in the run between these.
uncanny::gpucore::Run* uncanny_gpu_begin_run(uint32_t key);
void uncanny_gpu_end_run();
}
