// The SPM buffer, to which a kernel spills tensors that UB has no room for.
#pragma once

#include "ascendc/basic/copy.h"

namespace uncanny::frame {

// TPipe's part in it. Offsets are in bytes.
class SpmBuffer {
 public:
  template <typename T>
  UNCANNY_INLINE void InitSpmBuffer(const AscendC::GlobalTensor<T>& workspace, int32_t bytes) {
    place(isa::Memory::global, reinterpret_cast<uintptr_t>(workspace.GetPhyAddr()), bytes);
  }

  template <typename T>
  UNCANNY_INLINE void WriteSpmBuffer(const AscendC::LocalTensor<T>& tensor, const AscendC::DataCopyParams& params,
                                     int32_t offset = 0) {
    transfer(tensor, params, offset, true);
  }
  template <typename T>
  UNCANNY_INLINE void WriteSpmBuffer(const AscendC::LocalTensor<T>& tensor, int32_t count, int32_t offset = 0) {
    transfer(tensor, one_burst<T>(count), offset, true);
  }
  template <typename T>
  UNCANNY_INLINE void ReadSpmBuffer(const AscendC::LocalTensor<T>& tensor, const AscendC::DataCopyParams& params,
                                    int32_t offset = 0) {
    transfer(tensor, params, offset, false);
  }
  template <typename T>
  UNCANNY_INLINE void ReadSpmBuffer(const AscendC::LocalTensor<T>& tensor, int32_t count, int32_t offset = 0) {
    transfer(tensor, one_burst<T>(count), offset, false);
  }

 protected:
  UNCANNY_INLINE void place(isa::Memory memory, uint64_t address, int32_t bytes) {
    whole_ = {memory, address, bytes, 0};
  }

 private:
  template <typename T>
  UNCANNY_INLINE static AscendC::DataCopyParams one_burst(int32_t count) {
    const auto blocks = static_cast<int64_t>(bytes_of<T>(static_cast<uint32_t>(count)) / isa::kBlockBytes);
    isa::require_field(blocks, 0, UINT16_MAX, "a copy to or from the SPM buffer has {} blocks; the limit is 65535");
    return {1, static_cast<uint16_t>(blocks), 0, 0};
  }

  // The kernel orders nothing around these copies, so they wait for all pipes, and all wait for them.
  template <typename T>
  UNCANNY_INLINE void transfer(const AscendC::LocalTensor<T>& tensor, const AscendC::DataCopyParams& params,
                               int64_t offset, bool writes) {
    if (params.blockCount == 0 || params.blockLen == 0) return;
    const uint32_t burst = params.blockLen * isa::kBlockBytes;
    const uint64_t dst_pitch = burst + params.dstStride * isa::kBlockBytes;
    const uint64_t src_pitch = burst + params.srcStride * isa::kBlockBytes;
    const isa::Move::Side spm{whole_.memory, whole_.address + static_cast<uint64_t>(offset), whole_.extent - offset,
                              writes ? dst_pitch : src_pitch};
    const auto span = static_cast<int64_t>((params.blockCount - 1U) * spm.pitch + burst);
    if (offset < 0 || span > spm.extent) {
      uncanny_core_fault(isa::Fault::exception,
                         "a copy spans {} bytes from offset {} of the SPM buffer, which InitSpmBuffer gave {}", span,
                         offset, whole_.extent);
    }
    const isa::Move::Side local = basic::side(tensor, writes ? src_pitch : dst_pitch);
    const isa::Move move{writes ? spm : local, writes ? local : spm, params.blockCount, burst, {1, 0, 0, 0}};
    isa::barrier(isa::Pipe::all);
    uncanny_core_move(&move);
    isa::barrier(isa::Pipe::all);
  }

  isa::Move::Side whole_ = {};
};

}  // namespace uncanny::frame
