// The instructions that feed and use a warp's tensor core.
#pragma once

#include "backends/cuda/elements.cuh"

namespace uncanny::cuda::attention {

// A warp's four 8 x 8 matrices of short floats. Of each, a lane has two neighbours in row lane / 4.
struct Fragment {
  // Each lane names a row of the matrix lane / 8, in shared memory.
  __device__ static Fragment load(const void* row) {
    Fragment f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pairs[0]), "=r"(f.pairs[1]), "=r"(f.pairs[2]), "=r"(f.pairs[3])
                 : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row))));
    return f;
  }
  __device__ static Fragment load_transposed(const void* row) {
    Fragment f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pairs[0]), "=r"(f.pairs[1]), "=r"(f.pairs[2]), "=r"(f.pairs[3])
                 : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row))));
    return f;
  }

  uint32_t pairs[4];
};

// 16 x 8 floats. A lane has two neighbours in row lane / 4, and the two that are eight rows below.
using Sums = float[4];

template <typename T>
__device__ void multiply_add(Sums& sums, const Fragment& a, uint32_t b0, uint32_t b1) {
#define UNCANNY_MMA(type)                                                    \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, F16>) {
    UNCANNY_MMA("f16");
  } else {
    UNCANNY_MMA("bf16");
  }
#undef UNCANNY_MMA
}

// A product of 16 x 16 matrices. `a` has its quarters column by column, and `b` is the transpose, row by row.
template <typename T>
__device__ void multiply_add(Sums& left, Sums& right, const Fragment& a, const Fragment& b) {
  multiply_add<T>(left, a, b.pairs[0], b.pairs[1]);
  multiply_add<T>(right, a, b.pairs[2], b.pairs[3]);
}

// Rounds a matrix of sums to be the first factor of a product, and leaves in it what that loses.
template <typename T>
__device__ Fragment take_rounded(Sums& left, Sums& right) {
  Fragment rounded;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    float* pair = (i < 2 ? left : right) + i % 2 * 2;
    const auto both = [&] {
      if constexpr (std::is_same_v<T, F16>) {
        return __floats2half2_rn(pair[0], pair[1]);
      } else {
        return __floats2bfloat162_rn(pair[0], pair[1]);
      }
    }();
    rounded.pairs[i] = reinterpret_cast<const uint32_t&>(both);
    pair[0] -= __low2float(both);
    pair[1] -= __high2float(both);
  }
  return rounded;
}

// A float as two TF32 numbers. The tensor cores ignore the last 13 bits of each.
struct Split {
  __device__ static Split truncated(float whole) { return less(whole, __float_as_uint(whole)); }
  // Slower, but a bit more exact. If one factor is rounded, the low parts' product, which is left out, has no bias.
  __device__ static Split rounded(float whole) {
    uint32_t high;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(high) : "f"(whole));
    return less(whole, high);
  }
  __device__ static Split less(float whole, uint32_t high) {
    high &= ~0x1fffU;
    return {high, __float_as_uint(whole - __uint_as_float(high))};
  }

  uint32_t high, low;
};

// Sums of products of floats, each made of three in TF32. The tensor cores round towards zero as they add, so this
// should take only a few products.
class SplitSums {
 public:
  // 16 x 8 by 8 x 8. Lane 4g + t has rows g and g + 8 of `a` at column t, and then at t + 4; and those rows of b's
  // column g.
  __device__ void multiply_add(const Split (&a)[4], const Split (&b)[2]) {
    const auto add = [&](Sums& sums, uint32_t Split::* of_a, uint32_t Split::* of_b) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[0].*of_a), "r"(a[1].*of_a), "r"(a[2].*of_a), "r"(a[3].*of_a), "r"(b[0].*of_b), "r"(b[1].*of_b));
    };
    add(corrections_, &Split::low, &Split::high);
    add(leading_, &Split::high, &Split::high);
    add(corrections_, &Split::high, &Split::low);
  }

  // An infinity's low part is NaN, so it takes no correction.
  __device__ void add_to(Sums& sums) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += isnan(corrections_[i]) ? leading_[i] : leading_[i] + corrections_[i];
  }

 private:
  Sums leading_ = {}, corrections_ = {};
};

// Starts to fill 16 aligned bytes of shared memory: with so many from global memory, and then zeros.
__device__ inline void start_copy(void* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))), "l"(from), "r"(bytes)
               : "memory");
}

// Those of the whole block.
__device__ inline void finish_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

}  // namespace uncanny::cuda::attention
