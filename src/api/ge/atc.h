#pragma once

#include <span>
#include <string_view>
#include <utility>

namespace uncanny::api {

// The flags are given without their dashes. Throws on failure.
[[gnu::visibility("default")]] void run_atc(std::span<const std::pair<std::string_view, std::string_view>> flags);

}  // namespace uncanny::api
