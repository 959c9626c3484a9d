#pragma once

#include <fmt/format.h>

#include <cstdio>

namespace uncanny::tiling {

// Most tiling functions return nothing, or a bare -1, so the cause goes to stderr.
template <typename... Args>
void report(const char* function, fmt::format_string<Args...> cause, Args&&... args) {
  fmt::print(stderr, "uncanny: error: {}: {}\n", function, fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace uncanny::tiling
