// Each call here must fail to compile, with a message that names the chip that has it.
#include "kernel_operator.h"

using namespace AscendC;

constexpr SortConfig kRadixSort{SortType::RADIX_SORT, true};
constexpr TopKConfig kRadixSelect{TopKAlgo::RADIX_SELECT, TopKOrder::UNSET, true};
constexpr AntiQuantConfig kInterleaved{AntiQuantMode::INPUT_INTLV};

void calls(LocalTensor<half> x, LocalTensor<int8_t> bytes, LocalTensor<int32_t> indices) {
  Sort<int32_t, true, kRadixSort>(indices, indices.ReinterpretCast<uint32_t>(), indices, 32);
  AscendAntiQuant<int8_t, half, false, kInterleaved>(x, bytes, x, x, 32, AntiQuantShapeInfo{});
  TopK<half, false, false, false, TopKMode::TOPK_NORMAL, kRadixSelect>(x, indices, x, {}, {}, 1, {}, {1, 32, 32});
}
