// How the CPU back end's files offer their primitives.
#pragma once

#include "backends/kernels.h"

namespace uncanny::cpu {

using prim::Operands;

template <typename Primitive, void (*run)(const Primitive&, Operands, Operands)>
bool implement() {
  return prim::add_kernel(Primitive::kName, [](const void* primitive, Operands inputs, Operands outputs) {
    run(*static_cast<const Primitive*>(primitive), inputs, outputs);
  });
}

// For a fault that only the data show. The stream reports it, as it would a kernel's.
template <typename... Args>
[[noreturn]] void fault(fmt::format_string<Args...> text, Args&&... args) {
  fail(Status::vector_exception, text, std::forward<Args>(args)...);
}

}  // namespace uncanny::cpu

// At the end of a file that defines `void run(const prim::Name&, Operands inputs, Operands outputs)`.
#define UNCANNY_IMPLEMENT(Name) [[maybe_unused]] static const bool has_##Name = implement<prim::Name, run>()
