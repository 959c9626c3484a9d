#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "primitives/dims.h"

namespace uncanny::api {

struct TensorObject;

// Lets a launch give an output's handle the shape that the data have shown, though any thread may destroy the handle.
class TensorLink {
 public:
  // The handle's end. The link is cut when the handle is destroyed, or made to describe something else.
  class End {
   public:
    End() = default;
    End(End&&) = default;
    End& operator=(End&& /*other*/) noexcept {
      cut();
      return *this;
    }
    ~End() { cut(); }

   private:
    friend TensorLink;

    void cut() {
      if (link_ != nullptr) std::exchange(link_, nullptr)->forget();
    }

    std::shared_ptr<TensorLink> link_;
  };

  explicit TensorLink(TensorObject& tensor) : tensor_(&tensor) {}

  static std::shared_ptr<TensorLink> to(TensorObject& tensor);

  // Does nothing once the link is cut.
  void reshape(const Dims& shape);

 private:
  void forget();

  std::mutex mutex_;
  TensorObject* tensor_;
};

}  // namespace uncanny::api
