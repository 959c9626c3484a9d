// The usual frame of a vector kernel: one row to a tile, double buffered, computing in float.
#pragma once

#include "problem.h"

template <typename T>
inline constexpr bool kIsFloat = std::is_same_v<T, float>;

template <typename T>
class RowInput {
 public:
  __aicore__ inline RowInput(AscendC::TPipe& pipe, GM_ADDR address, uint32_t columns)
      : global_(global<T>(address)), columns_(columns) {
    pipe.InitBuffer(queue_, 2, columns * sizeof(T));
    if constexpr (!kIsFloat<T>) pipe.InitBuffer(floats_, columns * sizeof(float));
  }

  __aicore__ inline void CopyIn(uint64_t offset) {
    const AscendC::LocalTensor<T> row = queue_.template AllocTensor<T>();
    AscendC::DataCopyPad(row, global_[offset], {1, static_cast<uint32_t>(columns_ * sizeof(T)), 0, 0, 0},
                         AscendC::DataCopyPadExtParams<T>{});
    queue_.EnQue(row);
  }

  __aicore__ inline AscendC::LocalTensor<T> Take() { return queue_.template DeQue<T>(); }

  __aicore__ inline AscendC::LocalTensor<float> AsFloats(const AscendC::LocalTensor<T>& row) {
    if constexpr (kIsFloat<T>) {
      return row;
    } else {
      AscendC::Cast(floats_.Get<float>(), row, AscendC::RoundMode::CAST_NONE, columns_);
      AscendC::PipeBarrier<PIPE_V>();
      return floats_.Get<float>();
    }
  }

  __aicore__ inline void Free(const AscendC::LocalTensor<T>& row) { queue_.FreeTensor(row); }

 private:
  AscendC::GlobalTensor<T> global_;
  uint32_t columns_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> queue_;
  AscendC::TBuf<> floats_;
};

template <typename T>
class RowOutput {
 public:
  __aicore__ inline RowOutput(AscendC::TPipe& pipe, GM_ADDR address, uint32_t columns)
      : global_(global<T>(address)), columns_(columns) {
    pipe.InitBuffer(queue_, 2, columns * sizeof(T));
    if constexpr (!kIsFloat<T>) pipe.InitBuffer(floats_, columns * sizeof(float));
  }

  __aicore__ inline AscendC::LocalTensor<T> Allocate() { return queue_.template AllocTensor<T>(); }
  __aicore__ inline void Give(const AscendC::LocalTensor<T>& row) { queue_.EnQue(row); }

  // Where to compute the row in float; GiveFloats then rounds it.
  __aicore__ inline AscendC::LocalTensor<float> FloatsFor(const AscendC::LocalTensor<T>& row) {
    if constexpr (kIsFloat<T>) {
      return row;
    } else {
      return floats_.Get<float>();
    }
  }

  __aicore__ inline void GiveFloats(const AscendC::LocalTensor<T>& row) {
    if constexpr (!kIsFloat<T>) {
      AscendC::PipeBarrier<PIPE_V>();
      AscendC::Cast(row, floats_.Get<float>(), AscendC::RoundMode::CAST_RINT, columns_);
    }
    Give(row);
  }

  __aicore__ inline void CopyOut(uint64_t offset) {
    const AscendC::LocalTensor<T> row = queue_.template DeQue<T>();
    AscendC::DataCopyPad(global_[offset], row, {1, static_cast<uint32_t>(columns_ * sizeof(T)), 0, 0, 0});
    queue_.FreeTensor(row);
  }

 private:
  AscendC::GlobalTensor<T> global_;
  uint32_t columns_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> queue_;
  AscendC::TBuf<> floats_;
};

// Reads the first element of what the vector unit has just written.
__aicore__ inline float FirstValue(const AscendC::LocalTensor<float>& tensor) {
  const auto id = GetTPipePtr()->FetchEventID(AscendC::HardEvent::V_S);
  AscendC::SetFlag<AscendC::HardEvent::V_S>(id);
  AscendC::WaitFlag<AscendC::HardEvent::V_S>(id);
  return tensor.GetValue(0);
}
