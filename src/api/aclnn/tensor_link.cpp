#include "api/aclnn/tensor_link.h"

#include "api/aclnn/objects.h"

namespace uncanny::api {

std::shared_ptr<TensorLink> TensorLink::to(TensorObject& tensor) {
  if (tensor.link.link_ == nullptr) tensor.link.link_ = std::make_shared<TensorLink>(tensor);
  return tensor.link.link_;
}

void TensorLink::reshape(const Dims& shape) {
  const std::scoped_lock lock(mutex_);
  if (tensor_ != nullptr) tensor_->set_dense(shape);
}

void TensorLink::forget() {
  const std::scoped_lock lock(mutex_);
  tensor_ = nullptr;
}

}  // namespace uncanny::api
