// Tiles of 16-bit factors in shared memory, and their product. A tile is made of panels of 64 lines of 64 elements, in
// which each line's chunks are shuffled by its number: Hopper's 128-byte swizzle.
#pragma once

#include "backends/cuda/matmul/product.h"
#include "backends/cuda/matmul/tensor_cores.cuh"

namespace uncanny::cuda::matmul {

inline constexpr int kPanel = 64, kLineBytes = 2 * kPanel, kPanelBytes = kPanel * kLineBytes;
inline constexpr int kChunk = kChunkBytes / 2, kChunksInLine = kPanel / kChunk;
inline constexpr int kPanelAlignment = 8 * kLineBytes;
inline constexpr int kWarpGroup = 4 * kWarp;

__device__ inline uint32_t place_in_panels(int line, int chunk) {
  return line * kLineBytes + (chunk ^ (line % kChunksInLine)) * kChunkBytes;
}

// One panel deep in k. Its lines run along k or across it, as the factor's do.
template <bool kAlongK>
struct Panels {
  static constexpr bool kIsTransposed = !kAlongK;

  // A 16 by 16 block, whose first row (of a) or column (of b) is `outer`.
  __device__ void load(uint32_t (&to)[4], int outer, int k) const {
    const int lane = threadIdx.x % kWarp, line = lane % 8;
    outer += lane & 8;
    k += lane / 16 * 8;
    load_fragments<kIsTransposed>(
        to, address + (kAlongK ? place_in_panels(outer + line, k / kChunk)
                               : place_in_panels(outer / kPanel * kPanel + k + line, outer % kPanel / kChunk)));
  }

  // How wgmma is told of 16 along k: the address, the steps between panels and between 8 lines, and the swizzle.
  __device__ uint64_t descriptor(int k) const {
    const uint32_t start = address + k * (kAlongK ? 2 : kLineBytes);
    return start % (1 << 18) / 16 | uint64_t{kAlongK ? 1 : kPanelBytes / 16} << 16 |
           uint64_t{kPanelAlignment / 16} << 32 | uint64_t{1} << 62;
  }

  uint32_t address;
};

// Copies a factor to panels, a stage at a time. Its outer dimension is the one that is not k.
template <bool kAlongK, int kOuter, int kThreads>
class Feed {
 public:
  __device__ Feed(const Matrix& by_outer, int64_t strip_step, Span outer, Span k)
      : pitch_(kAlongK ? by_outer.row_step : by_outer.column_step), panel_step_(kPanel / kStrip * strip_step) {
    // Neighbouring lanes take neighbouring chunks, which in strips belong to different lines.
    const int id = threadIdx.x;
    const bool has_strips = strip_step != kStrip;
    const int chunk = has_strips ? id % 2 + id / 8 % 4 * 2 : id % kChunksInLine;
    const int line = has_strips ? id / 2 % 4 + id / kWarp * 4 : id / kChunksInLine;
    const int64_t own_outer = outer.begin + (kAlongK ? line : chunk * kChunk);
    const int64_t own_k = k.begin + (kAlongK ? chunk * kChunk : line);
    const int64_t position = kAlongK ? own_k : own_outer;
    from_ = reinterpret_cast<const uint16_t*>(by_outer.data) + (kAlongK ? own_outer : own_k) * pitch_ +
            position / kStrip * strip_step + position % kStrip;
    place_ = place_in_panels(line, chunk);
    outer_left_ = min(outer.end - own_outer, int64_t{kOuter});
    k_left_ = k.end - own_k;
  }

  __device__ void start_next(uint32_t panels) {
    constexpr int kLinesAtOnce = kThreads / kChunksInLine;
    const int k_left = min(k_left_, int64_t{kPanel});
#pragma unroll
    for (int i = 0; i < kOuter; i += kLinesAtOnce) {
      const int line = kAlongK ? i : i % kPanel, panel = kAlongK ? 0 : i / kPanel;
      const int elements = min(max(kAlongK ? k_left : outer_left_ - panel * kPanel, 0), kChunk);
      start_copy(panels + place_ + i * kLineBytes, from_ + line * pitch_ + panel * panel_step_,
                 line < (kAlongK ? outer_left_ : k_left) ? 2 * elements : 0);
    }
    from_ += kAlongK ? panel_step_ : kPanel * pitch_;
    k_left_ -= kPanel;
  }

 private:
  const uint16_t* from_;
  int64_t pitch_, panel_step_, k_left_;
  uint32_t place_;
  int outer_left_;
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// clang-format off
#define UNCANNY_FIRST_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define UNCANNY_SECOND_64 \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define UNCANNY_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define UNCANNY_SUMS_16(i) UNCANNY_SUMS_4(i), UNCANNY_SUMS_4(i + 4), UNCANNY_SUMS_4(i + 8), UNCANNY_SUMS_4(i + 12)
#define UNCANNY_SUMS_64(i) UNCANNY_SUMS_16(i), UNCANNY_SUMS_16(i + 16), UNCANNY_SUMS_16(i + 32), UNCANNY_SUMS_16(i + 48)
// The two lists of operands are for 64 sums and for 128, after which the others are numbered.
#define UNCANNY_WGMMA_OF(types, after_64, after_128, ...) \
  if constexpr (kSums == 64) { \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32" types " {" UNCANNY_FIRST_64 "}, " after_64 \
                 : UNCANNY_SUMS_64(0) : __VA_ARGS__ : "memory"); \
  } else { \
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32" types " {" UNCANNY_FIRST_64 ", " UNCANNY_SECOND_64 \
                 "}, " after_128 : UNCANNY_SUMS_64(0), UNCANNY_SUMS_64(64) : __VA_ARGS__ : "memory"); \
  }
#define UNCANNY_WGMMA(...) \
  if constexpr (std::is_same_v<T, F16>) { \
    UNCANNY_WGMMA_OF(".f16.f16", __VA_ARGS__) \
  } else { \
    UNCANNY_WGMMA_OF(".bf16.bf16", __VA_ARGS__) \
  }
// clang-format on

// A thread calls this between filling panels and the barrier.
__device__ inline void publish_panels() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A warp group starts to add a panel of a times 128 or 256 columns of b to its sums. Each warp has 16 rows, in pieces
// of 8 columns that lie as `warp_multiply` has them.
template <typename T, typename A, typename B, int kSums>
__device__ void start_product(float (&sums)[kSums], A a, B b) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < kPanel; k += 16) {
    UNCANNY_WGMMA("%64, %65, 1, 1, 1, %66, %67;", "%128, %129, 1, 1, 1, %130, %131;", "l"(a.descriptor(k)),
                  "l"(b.descriptor(k)), "n"(int{A::kIsTransposed}), "n"(int{B::kIsTransposed}))
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// The same for half of a panel, from `k` on, with a in registers.
template <typename T, int kSums>
__device__ void start_product(float (&sums)[kSums], uint32_t (&a)[2][4], Panels<true> b, int k) {
#pragma unroll
  for (int i = 0; i < 8; ++i) asm volatile("" : "+r"(a[i / 4][i % 4])::"memory");  // all come before the fence
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    UNCANNY_WGMMA("{%64, %65, %66, %67}, %68, 1, 1, 1, 0;", "{%128, %129, %130, %131}, %132, 1, 1, 1, 0;", "r"(a[i][0]),
                  "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "l"(b.descriptor(k + 16 * i)))
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int kProductsLeft, int kSums>
__device__ void await_products(float (&sums)[kSums]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kProductsLeft) : "memory");
  if constexpr (kProductsLeft == 0) {
    // Keeps the compiler from reading the sums any sooner.
#pragma unroll
    for (int i = 0; i < kSums; ++i) asm volatile("" : "+f"(sums[i])::"memory");
  }
}

#else

__device__ inline void publish_panels() {}

template <typename T, typename B, int kSums>
__device__ void add_product(float (&sums)[kSums], const uint32_t (&a)[4], B b, int k) {
#pragma unroll
  for (int i = 0; i < kSums; i += 8) {
    uint32_t columns[4];
    b.load(columns, 2 * i, k);
    warp_multiply<T>(sums + i, a, columns[0], columns[2]);
    warp_multiply<T>(sums + i + 4, a, columns[1], columns[3]);
  }
}

template <typename T, typename A, typename B, int kSums>
__device__ void start_product(float (&sums)[kSums], A a, B b) {
#pragma unroll 1
  for (int k = 0; k < kPanel; k += 16) {
    uint32_t rows[4];
    a.load(rows, threadIdx.x % kWarpGroup / kWarp * 16, k);
    add_product<T>(sums, rows, b, k);
  }
}

template <typename T, int kSums>
__device__ void start_product(float (&sums)[kSums], uint32_t (&a)[2][4], Panels<true> b, int k) {
  add_product<T>(sums, a[0], b, k);
  add_product<T>(sums, a[1], b, k + 16);
}

template <int kProductsLeft, int kSums>
__device__ void await_products(float (& /*sums*/)[kSums]) {}

#endif

}  // namespace uncanny::cuda::matmul
