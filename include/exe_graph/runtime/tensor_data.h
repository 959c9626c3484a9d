#pragma once

#include <cstddef>
#include <utility>

#include "graph/types.h"

namespace gert {

using TensorAddress = void*;
using ConstTensorAddressPtr = const void*;

// kFollowing is host memory straight after the Tensor.
enum TensorPlacement : int32_t { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };

// What a manager is asked to do with its block of memory.
enum TensorOperateType : int32_t { kGetTensorAddress, kFreeTensor, kPlusShareCount, kTensorOperateType };
using TensorAddrManager = ge::graphStatus (*)(TensorAddress block, TensorOperateType operation, void** address);

// A plain address, or a share of a block that has a manager.
class TensorData {
 public:
  explicit TensorData(TensorAddress block = nullptr, TensorAddrManager manager = nullptr, size_t bytes = 0,
                      TensorPlacement placement = kTensorPlacementEnd)
      : block_(block), manager_(manager), bytes_(bytes), placement_(placement) {}
  TensorData(TensorData&& other) noexcept { swap(other); }
  TensorData& operator=(TensorData&& other) noexcept {
    TensorData(std::move(other)).swap(*this);
    return *this;
  }
  ~TensorData() { Free(); }

  TensorAddress GetAddr() const {
    void* address = block_;
    const bool is_known =
        manager_ == nullptr || block_ == nullptr || manager_(block_, kGetTensorAddress, &address) == ge::GRAPH_SUCCESS;
    return is_known ? address : nullptr;
  }
  size_t GetSize() const { return bytes_; }
  void SetSize(size_t bytes) { bytes_ = bytes; }
  TensorPlacement GetPlacement() const { return placement_; }
  void SetPlacement(TensorPlacement placement) { placement_ = placement; }

  // A plain address stays.
  ge::graphStatus Free() {
    if (manager_ == nullptr) return ge::GRAPH_SUCCESS;
    const ge::graphStatus status = manager_(block_, kFreeTensor, nullptr);
    if (status == ge::GRAPH_SUCCESS) {
      block_ = nullptr;
      manager_ = nullptr;
    }
    return status;
  }

  ge::graphStatus SetAddr(ConstTensorAddressPtr block, TensorAddrManager manager) {
    const ge::graphStatus status = Free();
    if (status != ge::GRAPH_SUCCESS) return status;
    block_ = const_cast<void*>(block);
    manager_ = manager;
    return status;
  }

  bool IsSharedWith(const TensorData& other) const {
    return block_ == other.block_ && manager_ == other.manager_ && bytes_ == other.bytes_ &&
           placement_ == other.placement_;
  }

  ge::graphStatus ShareFrom(const TensorData& other) {
    if (IsSharedWith(other)) return ge::GRAPH_SUCCESS;
    const ge::graphStatus status = SetAddr(other.block_, other.manager_);
    if (status != ge::GRAPH_SUCCESS) return status;
    bytes_ = other.bytes_;
    placement_ = other.placement_;
    return manager_ != nullptr ? manager_(block_, kPlusShareCount, nullptr) : status;
  }

 private:
  void swap(TensorData& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(manager_, other.manager_);
    std::swap(bytes_, other.bytes_);
    std::swap(placement_, other.placement_);
  }

  TensorAddress block_ = nullptr;
  TensorAddrManager manager_ = nullptr;
  size_t bytes_ = 0;
  TensorPlacement placement_ = kTensorPlacementEnd;
};

}  // namespace gert
