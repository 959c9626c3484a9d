#include "api/aclnn/tensor_link.h"

#include "api/aclnn/objects.h"

namespace uncanny::api {

std::shared_ptr<TensorLink> TensorLink::to(aclTensor& tensor) {
  if (tensor.link.link_ == nullptr) tensor.link.link_ = std::make_shared<TensorLink>(tensor);
  return tensor.link.link_;
}

void TensorLink::reshape(const Dims& shape) {
  const std::scoped_lock lock(mutex_);
  if (tensor_ == nullptr) return;
  tensor_->view = tensor_->view.restrided(shape, dense_strides(shape));
  tensor_->storage_shape = shape;
}

void TensorLink::forget() {
  const std::scoped_lock lock(mutex_);
  tensor_ = nullptr;
}

}  // namespace uncanny::api
