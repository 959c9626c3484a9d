// Moves a tensor through UB a tile at a time, with two buffers so that copies overlap the arithmetic.
#pragma once

#include "kernel_operator.h"

__aicore__ inline uint64_t Least(uint64_t a, uint64_t b) { return a < b ? a : b; }

// Copies move whole blocks of 32 bytes, except for DataCopyPad, which the 310P lacks.
template <typename T>
__aicore__ inline uint32_t InWholeBlocks(uint32_t count) {
  return (count * sizeof(T) + 31) / 32 * 32 / sizeof(T);
}

template <typename T>
__aicore__ inline void Zero(const AscendC::LocalTensor<T>& tile, uint32_t count) {
  AscendC::Duplicate<int16_t>(tile.template ReinterpretCast<int16_t>(), 0, (count * sizeof(T) + 1) / 2);
}

struct Pipe {
  __aicore__ explicit Pipe(uint32_t elements) : perTile(elements) {}

  AscendC::TPipe buffers;
  uint32_t perTile;
};

template <typename T, AscendC::TPosition position>
class Tiles {
 public:
  __aicore__ Tiles(Pipe& pipe, GM_ADDR address) {
    global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    pipe.buffers.InitBuffer(queue_, 2, pipe.perTile * sizeof(T));
  }

 protected:
  AscendC::GlobalTensor<T> global_;
  AscendC::TQue<position, 2> queue_;
  AscendC::LocalTensor<T> tile_;
};

template <typename T>
struct Reader : Tiles<T, AscendC::TPosition::VECIN> {
  using Tiles<T, AscendC::TPosition::VECIN>::Tiles;

  __aicore__ void Read(uint64_t first, uint32_t count) {
    AscendC::LocalTensor<T> tile = this->queue_.template AllocTensor<T>();
#if __CCE_AICORE__ >= 220
    const AscendC::DataCopyExtParams whole{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    AscendC::DataCopyPad(tile, this->global_[first], whole, AscendC::DataCopyPadExtParams<T>{});
#else
    AscendC::DataCopy(tile, this->global_[first], InWholeBlocks<T>(count));
#endif
    this->queue_.EnQue(tile);
  }

  __aicore__ const AscendC::LocalTensor<T>& Take() { return this->tile_ = this->queue_.template DeQue<T>(); }
  __aicore__ void Free() { this->queue_.FreeTensor(this->tile_); }
};

template <typename T>
struct Writer : Tiles<T, AscendC::TPosition::VECOUT> {
  using Tiles<T, AscendC::TPosition::VECOUT>::Tiles;

  __aicore__ const AscendC::LocalTensor<T>& Take([[maybe_unused]] uint32_t count) {
    this->tile_ = this->queue_.template AllocTensor<T>();
#if __CCE_AICORE__ < 220
    // The whole of the last block will be stored.
    const uint32_t block = InWholeBlocks<T>(1);
    if (count % block != 0) Zero(this->tile_[count / block * block], block);
#endif
    return this->tile_;
  }

  __aicore__ void Write(uint64_t first, uint32_t count) {
    this->queue_.EnQue(this->tile_);
    AscendC::LocalTensor<T> tile = this->queue_.template DeQue<T>();
#if __CCE_AICORE__ >= 220
    const AscendC::DataCopyExtParams whole{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    AscendC::DataCopyPad(this->global_[first], tile, whole);
#else
    AscendC::DataCopy(this->global_[first], tile, InWholeBlocks<T>(count));
#endif
    this->queue_.FreeTensor(tile);
  }
};
