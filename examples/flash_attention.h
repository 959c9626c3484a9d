// Flash attention as a mix kernel. A block's cube core makes the scores and weighs the values; its two vector cores
// each keep the running softmax of half the queries. They pass tiles through global memory, and signal by flags.
#pragma once

#include "gemm.h"

// Queries, keys, values and the result are half[heads][length][width]. The width is 64 or 128.
struct Attention {
  static constexpr uint32_t kQueries = 128;  // in a tile
  static constexpr uint32_t kKeys = 512;
  static constexpr uint32_t kMostWidth = 128;

  // Each block's workspace holds a tile of scores, of weights and of weighed values.
  static constexpr uint32_t kWeightsAt = kQueries * kKeys * sizeof(float);
  static constexpr uint32_t kWeighedAt = kWeightsAt + kQueries * kKeys * sizeof(half);
  static constexpr uint32_t kWorkspaceBytes = kWeighedAt + kQueries * kMostWidth * sizeof(float);

  enum Flag : uint16_t { scores_ready, weights_ready, weighed_ready };

  // A tile of one head's queries against a tile of its keys. Rows count from the first head's start.
  struct Step {
    uint64_t query_row, key_row;
    uint32_t queries, keys;
    bool is_first, is_last;
  };

  // Both kinds of core walk through the same steps.
  template <typename Visit>
  __aicore__ inline void for_each_step(uint32_t block, const Visit& visit) const {
    const uint32_t tiles = AscendC::DivCeil(length, kQueries);
    for (uint32_t task = block; task < heads * tiles; task += AscendC::GetBlockNum()) {
      const uint64_t head_row = uint64_t{task % heads} * length;
      const uint32_t query = task / heads * kQueries;
      const uint32_t queries = min(kQueries, length - query);
      const uint32_t end = is_causal ? query + queries : length;
      for (uint32_t key = 0; key < end; key += kKeys) {
        visit(Step{head_row + query, head_row + key, queries, min(kKeys, end - key), key == 0, key + kKeys >= end});
      }
    }
  }

  uint32_t heads, length, width;
  bool is_causal;
};

__aicore__ inline void multiply_tiles(const Attention& shape, GM_ADDR q, GM_ADDR k, GM_ADDR v, GM_ADDR workspace,
                                      uint32_t block) {
  using namespace AscendC;
  constexpr uint32_t kColumns = TileProduct<half>::kColumns;
  const Matrix<half> queries(q, shape.width), keys(k, shape.width), values(v, shape.width);
  const Matrix<float> scores(workspace, Attention::kKeys), weighed(workspace + Attention::kWeighedAt, shape.width);
  const Matrix<half> weights(workspace + Attention::kWeightsAt, Attention::kKeys);
  TPipe pipe;
  TileProduct<half> product(pipe);
  shape.for_each_step(block, [&](const Attention::Step& step) {
    for (uint32_t key = 0; key < step.keys; key += kColumns) {
      product.multiply<true>(scores.from(0, key), queries.from(step.query_row, 0), keys.from(step.key_row + key, 0),
                             step.queries, shape.width, min(kColumns, step.keys - key));
    }
    CrossCoreSetFlag<2, PIPE_FIX>(Attention::scores_ready);
    CrossCoreWaitFlag(Attention::weights_ready);
    product.multiply<false>(weighed, weights, values.from(step.key_row, 0), step.queries, step.keys, shape.width);
    CrossCoreSetFlag<2, PIPE_FIX>(Attention::weighed_ready);
  });
}

class RunningSoftmax {
 public:
  __aicore__ inline RunningSoftmax(const Attention& shape, GM_ADDR out, GM_ADDR workspace)
      : shape_(shape),
        first_row_(AscendC::GetSubBlockIdx() * kRows),
        out_(out, shape.width),
        scores_(workspace, Attention::kKeys),
        weighed_(workspace + Attention::kWeighedAt, shape.width),
        weights_(workspace + Attention::kWeightsAt, Attention::kKeys) {
    pipe_.InitBuffer(in_queue_, 2, kBandRows * Attention::kKeys * sizeof(float));
    pipe_.InitBuffer(out_queue_, 2, kBandRows * Attention::kKeys * sizeof(half));
    result_ = allocate(kRows * Attention::kMostWidth);
    mask_ = allocate(kRows * Attention::kQueries);
    sum_ = allocate(kRows * kCopies);
    max_ = allocate(kRows * kCopies);
    rescale_ = allocate(kRows * kCopies);
    if (shape.is_causal) make_mask();
  }

  __aicore__ inline void take(const Attention::Step& step) {
    using namespace AscendC;
    const uint32_t rows = step.queries > first_row_ ? min(kRows, step.queries - first_row_) : 0;
    CrossCoreWaitFlag(Attention::scores_ready);
    for (uint32_t row = 0; row < rows; row += kBandRows) weigh_band(step, row, min(kBandRows, rows - row));
    CrossCoreSetFlag<2, PIPE_MTE3>(Attention::weights_ready);
    CrossCoreWaitFlag(Attention::weighed_ready);
    if (rows != 0) add_weighed(step, rows);
    if (rows != 0 && step.is_last) finish(step, rows);
  }

 private:
  static constexpr uint32_t kRows = Attention::kQueries / 2;
  static constexpr uint32_t kBandRows = 16;
  static constexpr uint32_t kCopies = 8;  // a row's statistic fills a block
  static constexpr uint32_t kLanes = 64;

  __aicore__ inline AscendC::LocalTensor<float> allocate(uint32_t count) {
    AscendC::TBuf<AscendC::TPosition::VECCALC>& buffer = buffers_[buffers_used_++];
    pipe_.InitBuffer(buffer, count * sizeof(float));
    return buffer.Get<float>();
  }

  // To be added to the scores of the square on the diagonal.
  __aicore__ inline void make_mask() {
    AscendC::Duplicate(mask_, -INFINITY, kRows * Attention::kQueries);
    for (uint32_t row = 0; row < kRows; ++row)
      AscendC::Duplicate(mask_[row * Attention::kQueries], 0.0F, first_row_ + row + 1);
  }

  __aicore__ inline void weigh_band(const Attention::Step& step, uint32_t row, uint32_t rows) {
    using namespace AscendC;
    const uint32_t pitch = AlignUp(step.keys, kLanes);
    const uint32_t gap = Attention::kKeys - pitch;
    LocalTensor<float> scores = in_queue_.AllocTensor<float>();
    DataCopy(scores, scores_.from(first_row_ + row, 0).elements, DataCopyParams(rows, pitch / 8, gap / 8, 0));
    in_queue_.EnQue(scores);

    scores = in_queue_.DeQue<float>();
    Muls(scores, scores, 1 / sqrt(static_cast<float>(shape_.width)), rows * pitch);
    for (uint32_t column = 0; shape_.is_causal && step.is_last && column < step.queries; column += kLanes) {
      const LocalTensor<float> diagonal = scores[step.keys - step.queries + column];
      Add(diagonal, diagonal, mask_[row * Attention::kQueries + column], kLanes, rows,
          BinaryRepeatParams(1, 1, 1, pitch / 8, pitch / 8, Attention::kQueries / 8));
    }
    const SoftMaxShapeInfo band{rows, pitch, rows, step.keys};
    const SoftMaxTiling tiling = SoftMaxFlashV2TilingFunc(band, sizeof(float), sizeof(float), 16 << 10, !step.is_first);
    const LocalTensor<float> sum = sum_[row * kCopies], max = max_[row * kCopies], rescale = rescale_[row * kCopies];
    if (step.is_first) {
      SoftmaxFlashV2<float, false, true>(scores, sum, max, scores, rescale, sum, max, tiling, band);
    } else {
      SoftmaxFlashV2<float, true, true>(scores, sum, max, scores, rescale, sum, max, tiling, band);
    }
    LocalTensor<half> weights = out_queue_.AllocTensor<half>();
    Cast(weights, scores, RoundMode::CAST_RINT, rows * pitch);
    out_queue_.EnQue(weights);
    in_queue_.FreeTensor(scores);

    weights = out_queue_.DeQue<half>();
    DataCopy(weights_.from(first_row_ + row, 0).elements, weights, DataCopyParams(rows, pitch / 16, 0, gap / 16));
    out_queue_.FreeTensor(weights);
  }

  __aicore__ inline void add_weighed(const Attention::Step& step, uint32_t rows) {
    using namespace AscendC;
    LocalTensor<float> weighed = in_queue_.AllocTensor<float>();
    DataCopy(weighed, weighed_.from(first_row_, 0).elements, rows * shape_.width);
    in_queue_.EnQue(weighed);
    weighed = in_queue_.DeQue<float>();
    if (step.is_first) {
      DataCopy(result_, weighed, rows * shape_.width);
    } else {
      for (uint32_t column = 0; column < shape_.width; column += kLanes) {
        Mul(result_[column], result_[column], rescale_, kLanes, rows, by_row());
      }
      Add(result_, result_, weighed, rows * shape_.width);
    }
    in_queue_.FreeTensor(weighed);
  }

  __aicore__ inline void finish(const Attention::Step& step, uint32_t rows) {
    using namespace AscendC;
    for (uint32_t column = 0; column < shape_.width; column += kLanes) {
      Div(result_[column], result_[column], sum_, kLanes, rows, by_row());
    }
    LocalTensor<half> out = out_queue_.AllocTensor<half>();
    Cast(out, result_, RoundMode::CAST_RINT, rows * shape_.width);
    out_queue_.EnQue(out);
    out = out_queue_.DeQue<half>();
    DataCopy(out_.from(step.query_row + first_row_, 0).elements, out, rows * shape_.width);
    out_queue_.FreeTensor(out);
  }

  // A repeat for each row of the result, all of whose blocks meet that row's statistic.
  __aicore__ inline AscendC::BinaryRepeatParams by_row() const {
    const auto blocks = static_cast<uint8_t>(shape_.width / 8);
    return {1, 1, 0, blocks, blocks, 1};
  }

  Attention shape_;
  uint32_t first_row_;
  Matrix<half> out_;
  Matrix<float> scores_, weighed_;
  Matrix<half> weights_;
  AscendC::TPipe pipe_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> in_queue_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> out_queue_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffers_[5];
  uint32_t buffers_used_ = 0;
  AscendC::LocalTensor<float> result_, mask_, sum_, max_, rescale_;
};

// `workspace` has Attention::kWorkspaceBytes for each block.
__global__ __aicore__ void flash_attention(GM_ADDR q, GM_ADDR k, GM_ADDR v, GM_ADDR out, GM_ADDR workspace,
                                           Attention shape) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  const uint32_t block = AscendC::GetBlockIdx() / AscendC::GetTaskRation();
  workspace += uint64_t{block} * Attention::kWorkspaceBytes;
  if ASCEND_IS_AIC {
    multiply_tiles(shape, q, k, v, workspace, block);
  } else {
    RunningSoftmax softmax(shape, out, workspace);
    shape.for_each_step(block, [&](const Attention::Step& step) { softmax.take(step); });
  }
}
