#pragma once

#include <map>
#include <string>

namespace uncanny::api {

// The flags are given without their dashes. Throws on failure.
[[gnu::visibility("default")]] void run_atc(const std::map<std::string, std::string, std::less<>>& options);

}  // namespace uncanny::api
