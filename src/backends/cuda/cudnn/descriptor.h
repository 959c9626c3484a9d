// The objects of cuDNN's graph interface, which are all bags of attributes.
#pragma once

#include <cudnn_graph.h>

#include <span>

#include "backends/cuda/handles.h"
#include "primitives/dims.h"

namespace uncanny::cuda::cudnn {

// `doing` completes "cuDNN failed to ...".
inline void check(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) [[likely]] {
    return;
  }
  char cause[512] = "";
  cudnnGetLastErrorString(cause, sizeof cause);
  fail(Status::internal, "cuDNN failed to {}: {} {}", doing, cudnnGetErrorString(status), cause);
}

// cuDNN does not take what it was given.
struct Refusal {};

class Descriptor {
 public:
  using Handle = cudnnBackendDescriptor_t;
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind) {
    check(cudnnBackendCreateDescriptor(kind, handle_.receive()), "create a descriptor");
  }

  Handle handle() const { return handle_; }

  template <typename T>
  Descriptor& set_all(Name name, Type type, std::span<const T> values) {
    check(cudnnBackendSetAttribute(handle_, name, type, std::ssize(values), static_cast<const void*>(values.data())),
          "set an attribute");
    return *this;
  }
  template <typename T>
  Descriptor& set(Name name, Type type, const T& value) {
    return set_all(name, type, std::span(&value, 1));
  }
  Descriptor& set(Name name, int64_t value) { return set(name, CUDNN_TYPE_INT64, value); }
  Descriptor& set(Name name, const Dims& values) { return set_all<int64_t>(name, CUDNN_TYPE_INT64, values); }
  Descriptor& set(Name name, cudnnDataType_t type) { return set(name, CUDNN_TYPE_DATA_TYPE, type); }
  Descriptor& set(Name name, Handle other) { return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other); }

  Handle finish() {
    if (cudnnBackendFinalize(handle_) != CUDNN_STATUS_SUCCESS) throw Refusal();
    return handle_;
  }

  int64_t count(Name name, Type type) const {
    int64_t count = 0;
    if (cudnnBackendGetAttribute(handle_, name, type, 0, &count, nullptr) != CUDNN_STATUS_SUCCESS) throw Refusal();
    return count;
  }

  // Returns the part of `room` that it fills.
  template <typename T>
  std::span<T> get(Name name, Type type, std::span<T> room) const {
    int64_t count = 0;
    if (cudnnBackendGetAttribute(handle_, name, type, std::ssize(room), &count, static_cast<void*>(room.data())) !=
        CUDNN_STATUS_SUCCESS) {
      throw Refusal();
    }
    return room.first(std::min<size_t>(count, room.size()));
  }

 private:
  Own<Handle, cudnnBackendDestroyDescriptor> handle_;
};

}  // namespace uncanny::cuda::cudnn
