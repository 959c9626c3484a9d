// A matrix product on the cube cores, written with the Basic API: global memory, L1, L0A and L0B, L0C, and back.
#pragma once

#include <type_traits>

#include "kernel_operator.h"

// A row-major matrix in global memory.
template <typename T>
struct Matrix {
  __aicore__ inline Matrix(GM_ADDR address, uint32_t row_elements) : pitch(row_elements) {
    elements.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  }
  __aicore__ inline Matrix from(uint64_t row, uint32_t column) const {
    Matrix rest = *this;
    rest.elements = elements[row * pitch + column];
    return rest;
  }

  AscendC::GlobalTensor<T> elements;
  uint32_t pitch;
};

// Multiplies tiles of up to 128 rows and 256 columns, of half, bfloat16_t or int8_t. Rows have at most 65535 elements.
template <typename T>
class TileProduct {
 public:
  using Sum = std::conditional_t<sizeof(T) == 1, int32_t, float>;
  static constexpr uint32_t kRows = 128;
  static constexpr uint32_t kColumns = 256;

  __aicore__ inline explicit TileProduct(AscendC::TPipe& pipe) {
    pipe.InitBuffer(a1_, 2, kRows * kL1Depth * sizeof(T));
    pipe.InitBuffer(b1_, 2, kColumns * kL1Depth * sizeof(T));
    pipe.InitBuffer(a2_, 2, kRows * kL0Depth * sizeof(T));
    pipe.InitBuffer(b2_, 2, kColumns * kL0Depth * sizeof(T));
    pipe.InitBuffer(sums_, 1, kRows * kColumns * sizeof(Sum));
  }

  // c = a b, or with `b_is_transposed` a bᵀ.
  template <bool b_is_transposed, typename Out>
  __aicore__ inline void multiply(const Matrix<Out>& c, const Matrix<T>& a, const Matrix<T>& b, uint32_t m, uint32_t k,
                                  uint32_t n) {
    using namespace AscendC;
    LocalTensor<Sum> sums = sums_.AllocTensor<Sum>();
    for (uint32_t outer = 0; outer < k; outer += kL1Depth) {
      const uint32_t depth = min(kL1Depth, k - outer);
      LocalTensor<T> a1 = copy_in(a1_, a.from(0, outer), m, depth);
      LocalTensor<T> b1 =
          b_is_transposed ? copy_in(b1_, b.from(0, outer), n, depth) : copy_in(b1_, b.from(outer, 0), depth, n);
      for (uint32_t inner = 0; inner < depth; inner += kL0Depth) {
        const uint32_t step = min(kL0Depth, depth - inner);
        LocalTensor<T> a2 = load_a(a1[inner * AlignUp(m, kBlock)], m, step);
        LocalTensor<T> b2 = b_is_transposed ? load_transposed_b(b1[inner * AlignUp(n, kBlock)], step, n)
                                            : load_b(b1[inner * kBlock], depth, step, n);
        // With an m of 1, Mmad would take A for a plain vector.
        Mmad(sums, a2, b2, MmadParams(max(m, 2U), AlignUp(n, kBlock), step, 0, false, outer + inner == 0));
        PipeBarrier<PIPE_M>();
        a2_.FreeTensor(a2);
        b2_.FreeTensor(b2);
      }
      a1_.FreeTensor(a1);
      b1_.FreeTensor(b1);
    }
    sums_.EnQue(sums);

    sums = sums_.DeQue<Sum>();
    FixpipeParamsV220 out(n, m, AlignUp(m, BLOCK_CUBE), c.pitch, false);
    out.quantPre = std::is_same_v<Out, Sum> ? NoQuant : std::is_same_v<Out, half> ? F322F16 : F322BF16;
    Fixpipe(c.elements, sums, out);
    sums_.FreeTensor(sums);
  }

 private:
  static constexpr uint32_t kBlock = 32 / sizeof(T);
  static constexpr uint32_t kFractal = 16 * kBlock;
  static constexpr uint32_t kL0Depth = 4 * kBlock;
  static constexpr uint32_t kL1Depth = 4 * kL0Depth;

  // Leaves strips of one block, whose rows are rounded up to whole squares.
  template <typename Queue>
  __aicore__ inline AscendC::LocalTensor<T> copy_in(Queue& queue, const Matrix<T>& from, uint32_t rows,
                                                    uint32_t columns) {
    AscendC::LocalTensor<T> strips = queue.template AllocTensor<T>();
    AscendC::DataCopy(strips, from.elements,
                      AscendC::Nd2NzParams(1, rows, columns, 0, from.pitch, AscendC::AlignUp(rows, kBlock), 1, 0));
    queue.EnQue(strips);
    return queue.template DeQue<T>();
  }

  __aicore__ inline AscendC::LocalTensor<T> load_a(const AscendC::LocalTensor<T>& strips, uint32_t m, uint32_t k) {
    using namespace AscendC;
    const uint32_t across = DivCeil(k, kBlock);
    LocalTensor<T> a2 = a2_.AllocTensor<T>();
    for (uint32_t strip = 0; strip < across; ++strip) {
      LoadData(a2[strip * kFractal], strips[strip * AlignUp(m, kBlock) * kBlock],
               LoadData2DParams(0, DivCeil(m, BLOCK_CUBE), 1, 0, across - 1, false, 0));
    }
    a2_.EnQue(a2);
    return a2_.DeQue<T>();
  }

  // `strips` has `depth` rows.
  __aicore__ inline AscendC::LocalTensor<T> load_b(const AscendC::LocalTensor<T>& strips, uint32_t depth, uint32_t k,
                                                   uint32_t n) {
    using namespace AscendC;
    LocalTensor<T> b2 = b2_.AllocTensor<T>();
    for (uint32_t row = 0; row < k; row += kBlock) {
      LoadDataWithTranspose(
          b2[row * AlignUp(n, kBlock)], strips[row * kBlock],
          LoadData2dTransposeParams(0, DivCeil(n, kBlock), DivCeil(depth, kBlock), kBlock / 16 - 1, 0));
    }
    b2_.EnQue(b2);
    return b2_.DeQue<T>();
  }

  __aicore__ inline AscendC::LocalTensor<T> load_transposed_b(const AscendC::LocalTensor<T>& strips, uint32_t k,
                                                              uint32_t n) {
    using namespace AscendC;
    LocalTensor<T> b2 = b2_.AllocTensor<T>();
    LoadData(b2, strips, LoadData2DParams(0, DivCeil(k, kBlock) * AlignUp(n, kBlock) / 16, 1, 0, 0, false, 0));
    b2_.EnQue(b2);
    return b2_.DeQue<T>();
  }

  AscendC::TQue<AscendC::TPosition::A1, 1> a1_;
  AscendC::TQue<AscendC::TPosition::B1, 1> b1_;
  AscendC::TQue<AscendC::TPosition::A2, 1> a2_;
  AscendC::TQue<AscendC::TPosition::B2, 1> b2_;
  AscendC::TQue<AscendC::TPosition::CO1, 1> sums_;
};

// c[m, n] = a[m, k] b[k, n]. The cores take tiles in turn.
template <typename T, typename Out>
__global__ __aicore__ void gemm(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t m, uint32_t k, uint32_t n) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  using namespace AscendC;
  constexpr uint32_t kRows = TileProduct<T>::kRows;
  constexpr uint32_t kColumns = TileProduct<T>::kColumns;
  TPipe pipe;
  TileProduct<T> product(pipe);
  const uint32_t tiles_across = DivCeil(n, kColumns);
  for (uint32_t tile = GetBlockIdx(); tile < DivCeil(m, kRows) * tiles_across; tile += GetBlockNum()) {
    const uint32_t row = tile / tiles_across * kRows;
    const uint32_t column = tile % tiles_across * kColumns;
    product.template multiply<false>(Matrix<Out>(c, n).from(row, column), Matrix<T>(a, k).from(row, 0),
                                     Matrix<T>(b, n).from(0, column), min(kRows, m - row), k,
                                     min(kColumns, n - column));
  }
}
