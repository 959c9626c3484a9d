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
  // A run's key is a multiple of this, plus the key of the reduction that ends it, if one does.
  static constexpr uint32_t kKeyStep = 1U << 17;
  static constexpr uint32_t kMostOperands = 15;
  static constexpr uint32_t kMostSteps = 13;

  uint32_t count;  // of whole quads' lanes
  uint32_t offsets[kMostOperands];
  uint32_t reduced_dst, reduced_src;
  uint64_t scalars[kMostSteps];
};

}  // namespace uncanny::gpucore

extern "C" {

// These check and post one instruction. The pass inlines them only once it has found the runs.
void uncanny_gpu_map(uint32_t key, uint32_t dst, uint32_t a, uint32_t b, uint64_t scalar, uint32_t count,
                     uint32_t site);

void uncanny_gpu_reduce(uint32_t key, uint32_t dst, uint32_t src, uint32_t work, uint32_t bits, uint32_t count,
                        uint32_t site);
bool uncanny_gpu_can_reduce(uint32_t key, uint32_t dst, uint32_t src, uint32_t work, uint32_t bits, uint32_t count);

// The pass fills in the run between its beginning and its end.
uncanny::gpucore::Run* uncanny_gpu_begin_run(uint32_t key);
uncanny::gpucore::Run* uncanny_gpu_begin_reduced_run(uint32_t key);
void uncanny_gpu_end_run();
}
