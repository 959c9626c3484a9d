#include "primitives/backend.h"

#include <string>

#include "primitives/offers.h"
#include "runtime/accelerator.h"
#include "simd/kernels.h"

namespace uncanny::prim {
namespace {

Kernel find_kernel(std::string_view name) {
  static const auto find = [] {
    simd::load_kernels();
    return reinterpret_cast<decltype(&uncanny_backend_kernel)>(runtime::backend_symbol("uncanny_backend_kernel"));
  }();
  return find(std::string(name).c_str());
}

}  // namespace

bool is_offered(std::string_view name) { return find_kernel(name) != nullptr; }

Kernel kernel_named(std::string_view name) {
  const Kernel kernel = find_kernel(name);
  require(kernel != nullptr, Status::op_unsupported, "the back end does not implement the primitive {}", name);
  return kernel;
}

}  // namespace uncanny::prim
