#include "backends/cpu/kernel.h"

#include <map>

namespace uncanny::cpu {
namespace {

std::map<std::string_view, prim::Kernel>& kernels() {
  static auto* all = new std::map<std::string_view, prim::Kernel>;
  return *all;
}

}  // namespace

bool add_kernel(const char* name, prim::Kernel kernel) { return kernels().emplace(name, kernel).second; }

}  // namespace uncanny::cpu

uncanny::prim::Kernel uncanny_backend_kernel(const char* name) {
  const auto found = uncanny::cpu::kernels().find(name);
  return found != uncanny::cpu::kernels().end() ? found->second : nullptr;
}
