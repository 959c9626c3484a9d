#include "backends/kernels.h"

#include <map>

namespace uncanny::prim {
namespace {

std::map<std::string_view, Kernel>& kernels() {
  static auto* all = new std::map<std::string_view, Kernel>;
  return *all;
}

}  // namespace

bool add_kernel(const char* name, Kernel kernel) { return kernels().emplace(name, kernel).second; }

}  // namespace uncanny::prim

uncanny::prim::Kernel uncanny_backend_kernel(const char* name) {
  const auto found = uncanny::prim::kernels().find(name);
  return found != uncanny::prim::kernels().end() ? found->second : nullptr;
}
