#include "primitives/backend.h"

#include <string>

#include "runtime/accelerator.h"
#include "simd/kernels.h"

namespace uncanny::prim {

Kernel kernel_named(std::string_view name) {
  static const auto find = [] {
    simd::load_kernels();
    return reinterpret_cast<decltype(&uncanny_backend_kernel)>(runtime::backend_symbol("uncanny_backend_kernel"));
  }();
  const Kernel kernel = find(std::string(name).c_str());
  require(kernel != nullptr, Status::op_unsupported, "the back end does not implement the primitive {}", name);
  return kernel;
}

}  // namespace uncanny::prim
